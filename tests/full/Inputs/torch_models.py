"""Whole models against PyTorch: some with random weights, and some pretrained ones."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from against_torch import Subject, main
from torch import Tensor, nn
from torch.export import Dim


class First(nn.Module):
    """A model of Hugging Face's, with plain arguments and its first output alone."""

    def __init__(self, model: nn.Module, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options
        self.eval()

    def forward(self, x: Tensor) -> Any:
        return self.model(x, **self.options)[0]


class Masked(First):
    def forward(self, x: Tensor, mask: Tensor) -> Any:  # type: ignore[override]
        return self.model(x, attention_mask=mask, **self.options)[0]


def on_text(model: nn.Module, words: int, **options: Any) -> Subject:
    def text(batch: int, length: int) -> tuple[Tensor, Tensor]:
        mask = torch.ones(batch, length, dtype=torch.int64)
        mask[-1, length - 2 :] = 0
        return torch.randint(words, (batch, length)), mask

    sizes = {0: Dim("batch", max=16), 1: Dim("length", max=64)}
    further = [text(3, 5), text(1, 12)]
    return Subject(Masked(model, **options), text(2, 8), (sizes, sizes), further)


def mobilenet() -> Subject:
    import timm

    model = timm.create_model("mobilenetv3_small_100", num_classes=10)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    model(torch.randn(8, 3, 64, 64))  # gives it statistics that keep its activations alive
    return Subject(model.eval(), (torch.randn(2, 3, 64, 64),))


def llama() -> Subject:
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"vocab_size": 100, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "tie_word_embeddings": True}
    return on_text(LlamaForCausalLM(LlamaConfig(**sizes, **heads)), 100, use_cache=False)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(self.block(*pair) for pair in ((3, 4), (4, 8), (8, 16)))
        self.up = nn.ModuleList(self.block(*pair) for pair in ((16, 8), (12, 4)))
        self.grow, self.head = nn.ConvTranspose2d(16, 8, 2, 2), nn.Conv2d(4, 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1),
            nn.GroupNorm(2, outputs),
            nn.SiLU(inplace=True),
        )

    def forward(self, x: Tensor) -> Any:
        fine = self.down[0](x)
        coarse = self.down[1](F.max_pool2d(fine, 2))
        x = self.grow(self.down[2](F.avg_pool2d(coarse, 2)))
        x = F.interpolate(self.up[0](torch.cat([x, coarse], 1)), scale_factor=2, mode="bilinear")
        return self.head(self.up[1](torch.cat([x, fine], 1)))


def unet() -> Subject:
    sizes = {0: Dim.DYNAMIC, 2: 4 * Dim("rows", min=2, max=16), 3: 4 * Dim("cols", min=2, max=16)}
    return Subject(UNet(), (torch.randn(2, 3, 16, 12),), (sizes,), [(torch.randn(3, 3, 8, 20),)])


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.tags = nn.Embedding(50, 16), nn.Linear(48, 5)
        self.lstm = nn.LSTM(16, 24, 2, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Any:
        states, (last, _) = self.lstm(self.words(x))
        return self.tags(states).log_softmax(-1), last


def lstm() -> Subject:
    return Subject(Tagger(), (torch.randint(50, (3, 10)),))


class Potential(nn.Module):
    """An energy by message passing, whose gradient by the positions is minus the forces."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds, self.energy = nn.Embedding(4, 16), nn.Linear(16, 1)
        self.messages = nn.ModuleList(nn.Linear(40, 16) for _ in range(2))
        self.update = nn.GRUCell(32, 16)
        self.register_buffer("centers", torch.linspace(0, 3, 8))

    def forward(self, positions: Tensor, kinds: Tensor, edges: Tensor) -> Any:
        source, target = edges
        length = (positions[source] - positions[target]).norm(dim=1, keepdim=True)
        basis, h = (-((length - self.centers) ** 2)).exp(), self.kinds(kinds)
        for layer in self.messages:
            sent = F.silu(layer(torch.cat([h[source], h.index_select(0, target), basis], 1)))
            total = torch.zeros_like(h).index_add_(0, target, sent)
            places = target[:, None].expand_as(sent)
            top = h.new_zeros(h.shape).scatter_reduce(0, places, sent, "amax", include_self=False)
            h = self.update(torch.cat([total, top], 1), h)
        return self.energy(h).sum()


def message_passing() -> Subject:
    def graph(nodes: int, edges: int) -> tuple[Tensor, ...]:
        pairs = torch.randperm(nodes * nodes)[:edges]
        ends = torch.stack([pairs // nodes, pairs % nodes])
        return torch.randn(nodes, 3), torch.randint(4, (nodes,)), ends

    nodes = Dim("nodes")
    sizes = ({0: nodes}, {0: nodes}, {1: Dim("edges")})
    return Subject(Potential(), graph(7, 20), sizes, [graph(12, 50)])


def resnet() -> Subject:
    import timm

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    first, second = torch.randn(2, 1, 3, 224, 224)
    return Subject(model.eval(), (first.clone(),), further=[(second,)])


def pretrained(kind: str, name: str) -> Any:
    import transformers

    return getattr(transformers, kind).from_pretrained(name)


def minilm() -> Subject:
    return on_text(pretrained("AutoModel", "sentence-transformers/all-MiniLM-L6-v2"), 30000)


def distilgpt2() -> Subject:
    model = pretrained("AutoModelForCausalLM", "distilbert/distilgpt2")
    return Subject(First(model, use_cache=False), (torch.randint(50000, (1, 8)),))


def on_array(load: Callable[[], nn.Module], *shape: int) -> Subject:
    return Subject(First(load()), (torch.randn(shape),))


def vit() -> Any:
    return pretrained("AutoModelForImageClassification", "google/vit-base-patch16-224")


def whisper() -> Any:
    return pretrained("AutoModel", "openai/whisper-tiny").encoder


def in_all_forms(make: Callable[[], Subject]) -> Subject:
    return replace(make(), forms=("exported", "decomposed", "onnx"))


MAKERS: dict[str, Callable[[], Subject]] = {
    **{f.__name__: f for f in (mobilenet, llama, unet, lstm, message_passing)},
    **{f.__name__: f for f in (resnet, minilm, distilgpt2)},
    "vit": partial(on_array, vit, 1, 3, 224, 224),
    "whisper": partial(on_array, whisper, 1, 80, 3000),
}

if __name__ == "__main__":
    sys.exit(main({name: partial(in_all_forms, make) for name, make in MAKERS.items()}))
