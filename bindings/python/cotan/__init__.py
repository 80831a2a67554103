"""Compile models and numerical code, with their derivatives, and call them from Python."""

from ._compile import compile
from ._model import Error, Model, load

__all__ = ["Error", "Model", "compile", "load"]
