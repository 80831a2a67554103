"""The models of bench/models, with seeded random weights. As a script it exports them:

    subjects.py FOLDER NAME...

FOLDER/NAME then has model.pt2, input0.npy and so on, and PyTorch's result0.npy. A model for
inference also has model.onnx, and one for training has seed.npy and some grad.WEIGHT.npy.
"""

import copy
import json
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

Subject = tuple[nn.Module, tuple[Tensor, ...]]
TOKENS, CHECKED_GRADIENTS = 128, 6


class Text(nn.Module):
    """A model of Hugging Face's, with plain arguments and its first output alone."""

    def __init__(self, model: nn.Module, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Any:
        return self.model(tokens, attention_mask=mask, **self.options)[0]


class Product(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b


def mlp(batch: int) -> Subject:
    layers = [nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)]
    return nn.Sequential(*layers), (torch.randn(batch, 64),)


def vision(name: str, batch: int, trains: bool = False) -> Subject:
    import torchvision

    model = torchvision.models.get_model(name)
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in norms:
        layer.momentum = 1
    with torch.no_grad():
        model(torch.randn(4, 3, 224, 224))  # gives it statistics that keep its activations alive
    for layer in norms:
        layer.momentum = 0.1
    return model.train(trains), (torch.randn(batch, 3, 224, 224),)


def minilm(batch: int) -> Subject:
    from transformers import BertConfig, BertModel

    config = BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
    )
    tokens = torch.randint(config.vocab_size, (batch, TOKENS))
    mask = torch.ones_like(tokens)
    mask[-1, -5:] = 0
    return Text(BertModel(config, add_pooling_layer=False)).eval(), (tokens, mask)


def distilgpt2() -> Subject:
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(n_layer=6))
    tokens = torch.randint(model.config.vocab_size, (1, TOKENS))
    return Text(model, use_cache=False).eval(), (tokens,)


def product(side: int) -> Subject:
    return Product(), (torch.randn(side, side), torch.randn(side, side))


SUBJECTS: dict[str, Callable[[], Subject]] = {
    "mlp": partial(mlp, 1),
    "resnet18": partial(vision, "resnet18", 1),
    "mobilenetv3": partial(vision, "mobilenet_v3_large", 1),
    "mobilenetv3-small": partial(vision, "mobilenet_v3_small", 1),
    "minilm": partial(minilm, 1),
    "distilgpt2": distilgpt2,
    "mlp-train": partial(mlp, 64),
    "resnet18-train": partial(vision, "resnet18", 8, trains=True),
    "minilm-train": partial(minilm, 8),
    **{f"product{side}": partial(product, side) for side in (1023, 1024, 1025)},
}


def make(name: str) -> Subject:
    torch.manual_seed(0)
    return SUBJECTS[name]()


def save_gradients(model: nn.Module, result: Tensor, folder: Path) -> None:
    seed = torch.randn_like(result)
    np.save(folder / "seed.npy", seed.numpy())
    result.backward(seed)
    matrices = [(name, p.grad) for name, p in model.named_parameters() if p.dim() > 1]
    for name, gradient in matrices[:: max(1, len(matrices) // CHECKED_GRADIENTS)]:
        np.save(folder / f"grad.{name}.npy", np.asarray(gradient))


def export(name: str, folder: Path) -> None:
    model, inputs = make(name)
    trains = name.endswith("-train")
    folder.mkdir(parents=True, exist_ok=True)
    program = torch.export.export(copy.deepcopy(model), inputs)
    torch.export.save(program, folder / "model.pt2")
    if not trains:
        torch.onnx.export(program, f=folder / "model.onnx", verbose=False)
    for i, value in enumerate(inputs):
        np.save(folder / f"input{i}.npy", value.numpy())
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        result = model(*inputs)
        if trains:
            save_gradients(model, result, folder)
    np.save(folder / "result0.npy", result.detach().numpy())
    about = {"flops": counter.get_total_flops()}
    (folder / "about.json").write_text(json.dumps(about))  # last, so it shows that all is there


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for chosen in sys.argv[2:]:
        export(chosen, Path(sys.argv[1], chosen))
