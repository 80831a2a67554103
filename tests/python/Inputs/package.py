"""package.py FOLDER: the Python package, on the archives in that folder and on a C function."""

import gc
import sys
import unittest
from pathlib import Path
from typing import Any

import cotan
import numpy as np
from numpy.testing import assert_array_equal

FOLDER = Path(sys.argv.pop())
X = np.array([1, 2], np.float32)


class Foreign:
    """A tensor of another library."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__ = array.__dlpack__


class Package(unittest.TestCase):
    def test_a_model_runs_trains_and_is_saved(self) -> None:
        m = cotan.compile(FOLDER / "tied.pt2")
        for x in (X, [1, 2], Foreign(X), np.array([1, 0, 2], np.float32)[::2]):
            self.assertEqual(m(x), -10)
        y, gradients = m.grad(x=X, seed=2)
        self.assertEqual((y, sorted(gradients)), (-10, ["a.weight", "b.weight"]))
        assert_array_equal(gradients["b.weight"], [[6, -8], [10, 0]])

        m.save(FOLDER / "out")
        m.weight("a.weight")[:] *= 2
        self.assertEqual((m(X), cotan.load(FOLDER / "out")(X)), (-40, -10))
        m.save(FOLDER / "out")
        weight = cotan.load(FOLDER / "out").weight("b.weight")
        gc.collect()
        assert_array_equal(weight, [[2, 4], [-6, 2]])

        with self.assertRaisesRegex(cotan.Error, "expected type f32, got f64"):
            m(X.astype(float))
        with self.assertRaisesRegex(cotan.Error, "expected size 2"):
            m([1, 2, 3])
        with self.assertRaisesRegex(TypeError, "each once"):
            m(X, x=X)

    def test_results_outlast_the_next_call(self) -> None:
        m = cotan.compile(FOLDER / "promotion.pt2")
        first = m([-3, 4], X)
        m([0, 0], X)
        self.assertEqual([r.tolist() for r in first[:2]], [[-1.5, 2], [True, True]])
        with self.assertRaisesRegex(cotan.Error, "expected type i64"):
            m([0.5, 1], X)
        with self.assertRaisesRegex(cotan.Error, "without 'grad'"):
            m.grad([0, 0], X)

    def test_a_function_in_c(self) -> None:
        source = Path(__file__).with_name("energy.c")
        m = cotan.compile(source, ["x:in[n]"], ["x", "stiffness"], options=["--jvp", "x"])
        y, gradients = m.grad(2, [1, 2], 3)
        self.assertEqual((y, gradients["x"].tolist(), gradients["stiffness"]), (27, [9, 36], 9))
        found = m.call("jvp", {"n": 1, "x": [2], "stiffness": 1, "tangent.x": [0.5]})
        self.assertEqual(list(found.values()), [8, 6])

    def test_a_refusal_has_the_words_of_the_compiler(self) -> None:
        with self.assertRaisesRegex(cotan.Error, "2 unsupported operators"):
            cotan.compile(FOLDER / "unsupported.pt2")


unittest.main()
