"""Compare pretrained models, as ONNX files, with PyTorch and ONNX Runtime. It downloads them."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download

TOLERANCE, GRADIENT_TOLERANCE = 1e-4, 1e-3  # relative to the largest value
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Inputs = dict[str, np.ndarray]


def cotan(*arguments: str | Path) -> None:
    subprocess.run(["cotan", *arguments], check=True, stdout=subprocess.DEVNULL)


def run(target: Path, inputs: Inputs, scratch: Path, *flags: str | Path) -> np.ndarray:
    for name, array in inputs.items():
        np.save(scratch / f"{name}.npy", array)
        flags += ("--input", f"{name}={scratch / name}.npy")
    cotan("run", target, *flags, "--output", scratch / "out")
    return np.load(scratch / "out/result0.npy")


def agrees(what: str, got: np.ndarray, wanted: np.ndarray, tolerance: float = TOLERANCE) -> bool:
    error = np.abs(got - wanted).max() / np.abs(wanted).max() if got.shape == wanted.shape else 1
    print(f"{what}: {error:.1e}", flush=True)
    return bool(error <= tolerance)


def tokens(batch: int, length: int) -> Inputs:
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    mask = np.ones_like(ids)
    mask[-1, length - 2 :] = 0
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def resnet(scratch: Path) -> bool:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    x = torch.randn(1, 3, 224, 224, requires_grad=True)
    torch.onnx.export(model, (x,), scratch / "model.onnx", input_names=["x"], verbose=False)
    y = model(x)
    seed = torch.randn_like(y)
    (gradient,) = torch.autograd.grad(y, x, seed)
    np.save(scratch / "seed.npy", seed.numpy())
    flags = ("--grad", "x", "--seed", scratch / "seed.npy")
    got = run(scratch / "model.onnx", {"x": x.detach().numpy()}, scratch, *flags)
    slopes = np.load(scratch / "out/grad.x.npy")
    return agrees("ResNet-18", got, y.detach().numpy()) & agrees(
        "its gradient", slopes, gradient.numpy(), GRADIENT_TOLERANCE
    )


def at_several_sizes(path: Path, scratch: Path, oracle: Callable[[Inputs], np.ndarray]) -> bool:
    cotan("build", path, "-o", scratch / "library")
    cases = {size: tokens(*size) for size in [(1, 7), (3, 20)]}
    results = [
        agrees(f"{path.name} at {size}", run(scratch / "library", inputs, scratch), oracle(inputs))
        for size, inputs in cases.items()
    ]
    return all(results)


def minilm(scratch: Path) -> bool:
    from transformers import AutoModel

    model = AutoModel.from_pretrained(MINILM).eval()

    def tensors(inputs: Inputs) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array) for name, array in inputs.items()}

    example, path = tensors(tokens(2, 9)), scratch / "minilm.onnx"
    sizes = {name: {0: "batch", 1: "length"} for name in example}
    torch.onnx.export(model, (), path, kwargs=example, dynamic_shapes=sizes, verbose=False)
    return at_several_sizes(path, scratch, lambda x: model(**tensors(x))[0].detach().numpy())


def published_minilm(scratch: Path) -> bool:
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(path)
    return at_several_sizes(Path(path), scratch, lambda inputs: session.run(None, inputs)[0])


def main() -> int:
    models = {check.__name__: check for check in (resnet, minilm, published_minilm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(models), help=", ".join(models))
    failures = 0
    for name in parser.parse_args().names:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as scratch:
            failures += not models[name](Path(scratch))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
