"""Compare published ONNX files with ONNX Runtime. It downloads them."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

TOLERANCE = 1e-4  # relative to the largest value

Inputs = dict[str, np.ndarray]


def cotan(*arguments: str | Path) -> None:
    subprocess.run(["cotan", *arguments], check=True, stdout=subprocess.DEVNULL)


def agrees(path: str, cases: Sequence[Inputs], scratch: Path) -> bool:
    """One library serves all cases."""
    session, errors = onnxruntime.InferenceSession(path), []
    cotan("build", path, "-o", scratch / "library")
    for inputs in cases:
        for name, array in inputs.items():
            np.save(scratch / f"{name}.npy", array)
        flags = [f"--input={name}={scratch / name}.npy" for name in inputs]
        cotan("run", scratch / "library", *flags, "--output", scratch / "out")
        got, wanted = np.load(scratch / "out/result0.npy"), session.run(None, inputs)[0]
        gap = np.abs(got - wanted).max() if got.shape == wanted.shape else np.inf
        errors.append(gap / np.abs(wanted).max())
        print(f"{Path(path).name}, giving {wanted.shape}: {errors[-1]:.1e}", flush=True)
    return all(error <= TOLERANCE for error in errors)


def minilm(scratch: Path) -> bool:
    def tokens(batch: int, length: int) -> Inputs:
        ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
        mask = np.ones_like(ids)
        mask[-1, length - 2 :] = 0
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return agrees(path, [tokens(1, 7), tokens(3, 20)], scratch)


def piper(scratch: Path) -> bool:
    """A voice, with its two kinds of noise scaled to zero."""

    def phonemes(length: int) -> Inputs:
        ids = np.random.default_rng(0).integers(3, 60, (1, length))
        return {"input": ids, "input_lengths": np.array([length]), "scales": np.float32([0, 1, 0])}

    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return agrees(hf_hub_download("rhasspy/piper-voices", voice), [phonemes(9)], scratch)


def main() -> int:
    models = {check.__name__: check for check in (minilm, piper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(models), help=", ".join(models))
    failures = 0
    for name in parser.parse_args().names:
        with tempfile.TemporaryDirectory() as scratch:
            failures += not models[name](Path(scratch))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
