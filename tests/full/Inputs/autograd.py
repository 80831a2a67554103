"""autograd.py ENERGY.c: compiled entries as ops of PyTorch's autograd."""

import sys
import unittest

import cotan
import torch
from cotan.torch import Op
from torch import nn
from torch.testing import assert_close

SOURCE = sys.argv.pop()


class Autograd(unittest.TestCase):
    def test_training_follows_the_original(self) -> None:
        torch.manual_seed(0)
        net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 1))
        x = torch.randn(3, 8).T
        model = cotan.compile(net, (x,))
        op = Op(model)
        for module in (net, op):
            optimizer = torch.optim.SGD(module.parameters(), 0.1)
            for _ in range(3):
                optimizer.zero_grad()
                (module(x) - 1).square().mean().backward()
                optimizer.step()
        for name, want in net.state_dict().items():
            assert_close(torch.tensor(model.weight(name)), want)
        with self.assertRaisesRegex(cotan.Error, "requires a gradient"):
            op(x.requires_grad_())

    def test_the_gradient_sees_the_mask_of_its_own_call(self) -> None:
        x = torch.ones(64, dtype=torch.bfloat16, requires_grad=True)
        op = Op(cotan.compile(nn.Dropout(), kwargs={"input": x.detach()}, grad=["input"]))
        first, second = op(x), op(x)
        self.assertFalse(torch.equal(first, second))
        assert_close(torch.autograd.grad(first.sum(), x)[0], first.detach())

    def test_a_function_in_c(self) -> None:
        op = Op(cotan.compile(SOURCE, ["x:in[n]"], ["x", "stiffness"]))
        x, stiffness = (torch.randn(s, dtype=torch.float64, requires_grad=True) for s in (3, ()))
        self.assertTrue(torch.autograd.gradcheck(lambda x, k: op(3, x.sin(), k), (x, stiffness)))
        with self.assertRaisesRegex(cotan.Error, "no second derivative"):
            torch.autograd.grad(op(3, x, stiffness), x, create_graph=True)


unittest.main()
