"""One tiny model of each of many families, with random weights, against PyTorch."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from against_torch import Subject, main
from torch import Tensor, nn

FORMS = ("exported", "traced")


class Keywords(nn.Module):
    """A model of Hugging Face's, which takes these keywords and gives its first output."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def stirred(module: nn.Module) -> nn.Module:
    """Gains start as ones or zeros, and weights so small that many paths hardly count."""
    for weight in module.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return module.eval()


def given(kind: str) -> dict[str, Tensor]:
    words, mask = torch.randint(3, 50, (2, 6)), torch.tensor([[1] * 6, [1] * 4 + [0] * 2])
    text = {"input_ids": words, "attention_mask": mask}
    return {
        "text": text,
        "pair": text | {"decoder_input_ids": words[:, :4].clone()},
        "image": {"pixel_values": torch.randn(1, 3, 32, 32)},
        "sound": {"input_values": torch.randn(1, 90)},
    }[kind]


def transformer(kind: str, takes: str, forms: tuple[str, ...] = FORMS, **settings: Any) -> Subject:
    from transformers import AutoConfig, AutoModel

    model = AutoModel.from_config(AutoConfig.for_model(kind, use_cache=False, **settings))
    inputs = given(takes)
    return Subject(stirred(Keywords(model, list(inputs))), tuple(inputs.values()), forms=forms)


def detr() -> Subject:
    from transformers import ResNetConfig

    stages = {"hidden_sizes": [8, 8], "depths": [1, 1], "embedding_size": 4}
    backbone = ResNetConfig(**stages, out_features=["stage2"])
    return transformer("detr", "image", backbone_config=backbone, num_queries=3, **CODER)


def vision(name: str, **settings: Any) -> Subject:
    import timm

    model = timm.create_model(name, num_classes=5, **settings)
    return Subject(stirred(model), (torch.randn(1, 3, 32, 32),), forms=FORMS)


class GraphAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.score = nn.Linear(5, 8), nn.Linear(8, 1)

    def forward(self, x: Tensor, edges: Tensor) -> Any:
        source, target = edges[0], edges[1]
        h = self.project(x).view(-1, 2, 4)
        scores = F.leaky_relu(self.score(torch.cat([h[source], h[target]], -1)), 0.2).exp()
        places = target.view(-1, 1, 1)
        sums = h.new_zeros(len(x), 2, 1).scatter_add(0, places.expand_as(scores), scores)
        sent = scores / sums[target] * h[source]
        return F.elu(torch.zeros_like(h).scatter_add(0, places.expand_as(sent), sent)).mean(1)


class Filters(nn.Module):
    """Continuous filters over all pairs of atoms, with a cutoff, as in SchNet."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds, self.filter = nn.Embedding(4, 8), nn.Linear(6, 8)

    def forward(self, positions: Tensor, kinds: Tensor) -> Any:
        i, j = torch.triu_indices(len(kinds), len(kinds), 1)
        length, h = torch.pdist(positions)[:, None], self.kinds(kinds)
        weights = F.softplus(self.filter((-((length - torch.linspace(0, 3, 6)) ** 2)).exp()))
        weights = weights * (length < 3) * (torch.cos(length * torch.pi / 3) + 1)
        return h.index_add(0, i, h[j] * weights).index_add(0, j, h[i] * weights).tanh().sum()


class Experts(nn.Module):
    """Each token goes to two of three experts, whose batches therefore depend on the data."""

    def __init__(self) -> None:
        super().__init__()
        self.gate, self.experts = nn.Linear(4, 3), nn.ModuleList(nn.Linear(4, 4) for _ in range(3))

    def forward(self, x: Tensor) -> Any:
        shares, chosen = self.gate(x).softmax(-1).topk(2)
        y = torch.zeros_like(x)
        for k, expert in enumerate(self.experts):
            token, turn = torch.where(chosen == k)
            y.index_add_(0, token, F.silu(expert(x[token])) * shares[token, turn, None])
        return y


class Listener(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.front, self.memory = nn.Conv1d(1, 6, 4, 2), nn.GRU(3, 5, 2, bidirectional=True)

    def forward(self, sound: Tensor) -> Any:
        features = F.glu(self.front((sound * torch.hann_window(sound.shape[1]))[:, None]), 1)
        return self.memory(features.permute(2, 0, 1))


class Warper(nn.Module):
    """A spatial transformer, then a pool and its inverse as in SegNet."""

    def __init__(self) -> None:
        super().__init__()
        self.locate, self.mix = nn.Linear(2 * 6 * 8, 6), nn.Conv2d(2, 2, 1)

    def forward(self, x: Tensor) -> Any:
        grid = F.affine_grid(self.locate(x.flatten(1)).view(-1, 2, 3), list(x.shape), False)
        pooled, places = F.max_pool2d(F.grid_sample(x, grid), 2, return_indices=True)
        return F.max_unpool2d(self.mix(pooled), places, 2)


class Rotary(nn.Module):
    """Attention whose positions are complex turns, as the first Llama had them."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(8, 24)
        angles = torch.outer(torch.arange(9.0), torch.tensor([1, 0.1]))
        self.turns = torch.polar(torch.ones_like(angles), angles)

    def forward(self, x: Tensor) -> Any:
        def turned(y: Tensor) -> Tensor:
            z = torch.view_as_complex(y.float().reshape(*y.shape[:-1], -1, 2))
            return torch.view_as_real(z * self.turns[1 : 1 + x.shape[1]]).flatten(3).type_as(y)

        q, k, v = self.project(x).unflatten(-1, (3, 2, 4)).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(turned(q), turned(k), v, is_causal=True)


class Spectral(nn.Module):
    """A layer of a Fourier neural operator, with complex weights."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.randn(2, 2, 3, 3, 2, dtype=torch.cfloat))

    def forward(self, x: Tensor) -> Any:
        z = torch.fft.rfft2(x)
        y = torch.zeros(len(x), 3, *z.shape[2:], dtype=z.dtype)
        for rows, weight in zip((slice(3), slice(-3, None)), self.weights, strict=True):
            y[:, :, rows, :2] = torch.einsum("bixy,ioxy->boxy", z[:, :, rows, :2], weight)
        return F.gelu(torch.fft.irfft2(y, x.shape[2:]))


def own(kind: type[nn.Module], *inputs: Any, forms: tuple[str, ...] = FORMS) -> Subject:
    """An input is the shape of random numbers, or a list of integers."""
    example = (torch.tensor(x) if isinstance(x, list) else torch.randn(x) for x in inputs)
    return Subject(kind().eval(), tuple(example), forms=forms)


LAYER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TINY = {**LAYER, "intermediate_size": 8}
TEXT = {**TINY, "vocab_size": 50, "pad_token_id": 1}
DECODER = {**TEXT, "num_key_value_heads": 1}
CODER = {"d_model": 16, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
CODER |= {f"{side}coder_{what}": n for side in ("en", "de") for what, n in
          (("layers", 1), ("attention_heads", 2))}  # fmt: skip
WAVES = {"conv_dim": (8, 8), "conv_kernel": (6, 3), "conv_stride": (3, 2), **TINY}
STAGES = {"depths": (2, 1), "num_heads": (2, 2)}
PYRAMID = {"depths": [1], "sr_ratios": [2], "hidden_sizes": [8], "num_attention_heads": [2]}
EDGES = [[0, 1, 2, 3, 3, 1], [1, 0, 0, 2, 1, 3]]
PT2 = ("exported", "decomposed")

SUBJECTS: dict[str, Callable[[], Subject]] = {
    "t5": partial(transformer, "t5", "pair", d_model=16, d_ff=8, num_layers=1, vocab_size=50),
    "bart": partial(transformer, "bart", "pair", vocab_size=50, **CODER),
    "roberta": partial(transformer, "roberta", "text", **TEXT),
    "mpnet": partial(transformer, "mpnet", "text", **TEXT),
    "deberta": partial(transformer, "deberta-v2", "text", relative_attention=True, **TEXT),
    "mistral": partial(transformer, "mistral", "text", sliding_window=3, **DECODER),
    "qwen3": partial(transformer, "qwen3", "text", head_dim=8, **DECODER),
    "gemma2": partial(transformer, "gemma2", "text", head_dim=8, **DECODER),
    "mixtral": partial(transformer, "mixtral", "text", PT2, num_local_experts=3, **DECODER),
    "bloom": partial(transformer, "bloom", "text", vocab_size=50, **LAYER),
    "mamba": partial(transformer, "mamba", "text", PT2, state_size=2, **TEXT),
    "dinov2": partial(transformer, "dinov2", "image", image_size=24, patch_size=8, **LAYER),
    "swin": partial(transformer, "swin", "image", embed_dim=8, window_size=4, **STAGES),
    "segformer": partial(transformer, "segformer", "image", num_encoder_blocks=1, **PYRAMID),
    "detr": detr,
    "wav2vec2": partial(transformer, "wav2vec2", "sound", num_conv_pos_embeddings=4, **WAVES),
    "convnext": partial(vision, "convnextv2_atto", depths=(1, 1, 1, 1), dims=(4, 4, 8, 8)),
    "efficientnet": partial(vision, "test_efficientnet", pad_type="same"),
    "gat": partial(own, GraphAttention, (4, 5), EDGES),
    "schnet": partial(own, Filters, (4, 3), [0, 3, 1, 1], forms=PT2),
    "experts": partial(own, Experts, (7, 4), forms=PT2),
    "rotary": partial(own, Rotary, (2, 5, 8), forms=PT2),
    "fno": partial(own, Spectral, (2, 2, 8, 6), forms=PT2),
    "gru": partial(own, Listener, (2, 16)),
    "warper": partial(own, Warper, (2, 2, 6, 8), forms=PT2),
}

if __name__ == "__main__":
    sys.exit(main(SUBJECTS))
