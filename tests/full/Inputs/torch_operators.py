"""Each operator of the .pt2 importer against PyTorch. The cases of a family make one model."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from against_torch import Subject, main
from torch import Tensor, nn
from torch._higher_order_ops import while_loop
from torch.utils._pytree import tree_leaves

Case = tuple[Any, ...]  # a function, then for each input a tensor, or the shape of a random one
T = torch.tensor
M, V, CUBE, IMAGE = (3, 4), (4,), (2, 3, 4), (2, 4, 5, 6)
KINKS = T([-4.0, -3, -1, -0.5, 0, 0.5, 1, 2.5, 3, 6, 25])
TIES = T([[1.0, 3, 3, 0], [2, 2, 2, 2], [0, -1, 5, 5]])
ODD = T([math.nan, math.inf, -math.inf, 0, 1.5])
UNIT = T([0.1, 0.25, 0.6, 0.9])
INTS = T([[-7, 3, 0, 5], [2, -2, 9, -1], [4, 4, -6, 8]])
PICKS, MASK = T([2, 0, 2, 1, 0]), INTS > 2
PLACES = T([[0, 2, 2, 1], [1, 2, 0, 1]])


class Family(nn.Module):
    def __init__(self, cases: Sequence[Case]) -> None:
        super().__init__()
        self.cases = cases
        self.layers = nn.ModuleList(case[0] for case in cases if isinstance(case[0], nn.Module))

    def forward(self, *x: Tensor) -> list[Any]:
        inputs, layers = iter(x), iter(self.layers)
        functions = [next(layers) if isinstance(f, nn.Module) else f for f, *_ in self.cases]
        return [
            tree_leaves(f(*(next(inputs) for _ in case[1:])))
            for f, case in zip(functions, self.cases, strict=True)
        ]


def subject(family: Callable[[], list[Case]]) -> Subject:
    cases = family()
    inputs: list[Tensor] = []
    labels: dict[str, str] = {}
    result_count = 0
    for f, *given in cases:
        own = [x.clone() if isinstance(x, Tensor) else torch.randn(x) for x in given]
        code = getattr(f, "__code__", None)
        label = f"({code.co_name}, line {code.co_firstlineno})" if code else f"({f})"
        count = len(tree_leaves(f(*(x.clone() for x in own))))
        labels |= {f"result{result_count + i}": label for i in range(count)}
        labels |= {f"grad.x_{len(inputs) + i}": label for i in range(len(own))}
        inputs, result_count = inputs + own, result_count + count
    survives = family not in (arithmetic, activations, reductions, rarities, losses, control)
    return Subject(Family(cases), tuple(inputs), labels=labels, survives_decomposing=survives)


def arithmetic() -> list[Case]:
    smooth = "sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh"
    smooth += " tanh asinh atanh erf erfc reciprocal neg square logit sinc deg2rad rad2deg"
    stepped = "abs sign floor ceil trunc round frac"
    pairs = "maximum minimum fmax fmin atan2 hypot logaddexp copysign remainder fmod"
    return [
        *((getattr(torch, name), UNIT) for name in smooth.split()),
        *((getattr(torch, name), KINKS) for name in stepped.split()),
        *((getattr(torch, name), M, V) for name in pairs.split()),
        (lambda x, y: (torch.maximum(x, y), torch.fmin(x, y)), TIES, TIES[1]),
        (lambda x, y: (x.add(y, alpha=2), x.sub(y, alpha=3), 2 - x, x * y, x / y, 2 / y), M, V),
        (lambda x, y: [x.div(y, rounding_mode=m) for m in ("trunc", "floor")], M, V),
        (lambda x: [x**p for p in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7)] + [2**x, x**x], UNIT),
        (lambda x, y: (x.lerp(y, 0.3), x.addcmul(x, y, value=2), x.addcdiv(x, y)), M, V),
        (lambda x: (x.clamp(-1, 1), x.clamp(min=0), x.clamp_max(0.5), x.clamp(1, -1)), KINKS),
        (lambda x, y: (x.clamp(y, y + 1), x.clamp_min(y)), M, V),
        (lambda x: (x.isnan(), x.isinf(), x.isfinite(), x.nan_to_num(1, 2), x.isneginf()), ODD),
        (lambda x: (x.isclose(x + 0.1, 0.1), x.isclose(-x, equal_nan=True)), ODD),
        (lambda x: (torch.where(x > 0, x, 2.0), x.masked_fill(x < 0, -math.inf)), M),
        (lambda x: ((x + 1).acosh(), torch.xlogy(x, x), x.round(decimals=1)), UNIT + 0.01),
    ]


def activations() -> list[Case]:
    names = "relu relu6 leaky_relu hardtanh elu celu selu gelu silu mish hardswish hardsigmoid"
    names += " softplus sigmoid logsigmoid hardshrink softshrink softsign tanhshrink"
    return [
        *((getattr(F, name), KINKS) for name in names.split()),
        (lambda x: (F.gelu(x, approximate="tanh"), F.softplus(x, 2, 3), F.celu(x, 2)), KINKS),
        (lambda x: (F.threshold(x, 0.5, 7), F.elu(x, 0.5), F.leaky_relu(x, 0.2)), KINKS),
        (F.prelu, IMAGE, V),
        (F.glu, M),
    ]


def dtypes() -> list[Case]:
    small, half = T([200, 3, 0, 77], dtype=torch.uint8), torch.randn(M).half()
    return [
        (lambda i: (i + 1, i * 0.5, i / 2, i // 2, i % 3, i.fmod(3), i**2, -i, i.abs()), INTS),
        (lambda i: (i & 6, i | 1, i ^ i.flip(0), ~i, i << 2, i >> 1, i > 0.5, i.sin()), INTS),
        (lambda i: (i.sum(), i.max(), i.cumsum(1), i.clamp(0, 4), i.argmin(), i @ i.T), INTS),
        (lambda i: (i.div(2, rounding_mode="trunc"), i.float(), i.bool(), i.int() + i), INTS),
        (lambda u: (u + u, u // 2, u > 100, u.max(), u.sum(), u.float(), u + u.char()), small),
        (lambda m: (m & ~m.flip(0), m + m, m * 2.5, m.sum(), m.any(0), m.all(), m == 1), MASK),
        (
            lambda m, x: (torch.logical_xor(m, x), x.logical_not(), x.long(), m * x),
            MASK,
            KINKS[3:7],
        ),
        (lambda x, s: (x * s, x.double() + s, x.double() * 0.1, x >= s), M, T(0.5).double()),
        (lambda h: (h * 3 + 1, h.softmax(1), h @ h.T, h.float().exp(), h.sum(0)), half),
        (lambda x: (x.bfloat16().tanh(), F.layer_norm(x.bfloat16(), (4,))), half.bfloat16()),
    ]


def shapes() -> list[Case]:
    return [
        (lambda x: (x.view(6, -1), x.flatten(1), x.unflatten(2, (2, 2)), x.mT.reshape(-1)), CUBE),
        (lambda x: (x.permute(2, 0, 1), x.transpose(0, -1), x.movedim(0, 2), x[0].t()), CUBE),
        (lambda x: (x[1], x[:, -1], x[..., 1::2], x[:, None, 5:], x.narrow(2, -3, 2)), CUBE),
        (lambda x: (x[:1].squeeze(), x[:, :1].expand(2, -1, 5, 4), x[0].expand_as(x)), CUBE),
        (lambda x: (x.split(3, 2), x.split([1, 2], 1), x.chunk(2, 1), x.unbind(0)), CUBE),
        (lambda x: (x.tensor_split(3, 2), x.tensor_split([1, 3], 2)), CUBE),
        (lambda x: (x.diagonal(1, 1, 2), x.diagonal(-1, 2, 0), x.unfold(2, 2, 1)), CUBE),
        (lambda x: (x.as_strided((2, 3), (2, 4), 1), x.T.as_strided((3,), (4,))), M),
        (
            lambda x, y: (torch.cat([x, y[None]]), torch.stack([y, y], 1), torch.vstack([x, y])),
            M,
            V,
        ),
        (lambda x: (x.repeat(2, 1, 2), x.tile(2), x.repeat_interleave(2, 0)), M),
        (lambda x: (x.flip(0, 1), x.roll(1), x.roll((-1, 6), (0, 1)), x.diff(), x.fliplr()), M),
        (
            lambda x: [F.pad(x, (1, 2, 2, 0), m) for m in ("reflect", "replicate", "circular")],
            IMAGE,
        ),
        (lambda x: [F.pad(x, (-2, 3, 1, -1), m) for m in ("reflect", "circular")], IMAGE),
        (lambda x: (F.pad(x, (1, -1, 0, 2), value=3), x.tril(), x.triu(1), x.diag_embed(1)), M),
        (lambda x, y: (x.select_scatter(y, 0, -1), x.slice_scatter(x[:, :2], 1, 0, 4, 2)), M, V),
        (lambda x, y: (x.diagonal_scatter(y[:3], 1), x.diag(-1), y.diag(2)), M, V),
        (lambda x: (F.pixel_shuffle(x, 2), F.pixel_unshuffle(x[:, :, 1:], 2)), IMAGE),
        (lambda x: F.channel_shuffle(x, 2), IMAGE),
        (lambda x, y: torch.meshgrid(x, y, indexing="xy"), V, (3,)),
        (lambda x: (x.new_ones(2), torch.full_like(x, 2), torch.zeros(2, 0), torch.eye(2, 3)), M),
        (lambda x: (torch.arange(2, 9, 3), torch.arange(0, 1, 0.3), torch.linspace(0, 2, 5)), M),
        (lambda i: F.one_hot(i, 4), PICKS),
    ]


def indexing() -> list[Case]:
    def scatters(x: Tensor, i: Tensor, y: Tensor) -> list[Tensor]:
        kinds = [(k, s) for k in ("sum", "mean", "amax", "amin", "prod") for s in (True, False)]
        return [x.scatter_reduce(0, i, y, k, include_self=s) for k, s in kinds]

    def bags(w: Tensor, i: Tensor, at: Tensor) -> list[Tensor]:
        return [F.embedding_bag(i, w, at, mode=mode) for mode in ("sum", "mean")]

    return [
        (lambda x, i: (x[:, i], x[:, i, i - 1], x[i % 2, :, i], x.index_select(2, i)), CUBE, PICKS),
        (lambda x, i: (x.gather(0, i), x.take_along_dim(i, 0), x.take(i)), M, PLACES),
        (
            lambda x, i, y: (x.scatter_add(0, i, y), x.scatter(1, i[:, :2], y[:, :2])),
            M,
            PLACES,
            (2, 4),
        ),
        (lambda x, i: (x.scatter(0, i, 2.0), x.index_fill(1, i[0], -1)), M, PLACES),
        (scatters, M, PLACES, (2, 4)),
        (lambda x, i: (x.gather(0, i), x.scatter_add(0, i, x), x.sort(), x.topk(1)), (), T(0)),
        (
            lambda x, i, y: (x.index_add(0, i, y, alpha=2), x.index_put((i,), y, True)),
            M,
            PICKS,
            (5, 4),
        ),
        (lambda x, i, y: x.index_copy(0, i[:2], y), M, PICKS, (2, 4)),
        (lambda x, i, y: x.index_reduce(0, i, y, "mean", include_self=False), M, PICKS, (5, 4)),
        (lambda w, i: (F.embedding(i, w), F.embedding(i, w, padding_idx=2)), M, PLACES),
        (bags, M, PICKS, T([0, 2, 2])),
        (lambda x, m: (x[m], x.masked_select(m), m.nonzero(), torch.where(m)), M, MASK),
        (lambda x, m, y: (x.masked_scatter(m, y), x[:, m[0]].sum(1)), M, MASK, M),
        (lambda x, b: (torch.bucketize(x, b), torch.searchsorted(b, x, right=True)), TIES, KINKS),
        (lambda x, i: (x.repeat_interleave(i[:3], 0), i.bincount()), M, PICKS),
    ]


def reductions() -> list[Case]:
    return [
        (lambda x: (x.sum(), x.sum((0, 2), True), x.mean(1), x.prod(2), x.logsumexp(1)), CUBE),
        (lambda x: (x.max(), x.amax(1), x.amin((0, 1)), x.max(1), x.min(0, True)), TIES),
        (lambda x: (x.argmax(), x.argmin(1), x.count_nonzero(1), x.prod(1), x.cumprod(1)), TIES),
        (lambda x: (x.var(), x.std(1, correction=0), torch.var_mean(x, 0), x.cumsum(0)), CUBE),
        (lambda x: [x.norm(p, 1) for p in (1, 2, 3, math.inf)] + [torch.linalg.norm(x)], M),
        (lambda x: (x.norm(dim=1), x.std(1), F.normalize(x)), torch.cat([TIES, 0 * TIES])),
        (lambda x: (x.softmax(0), x.log_softmax(-1)), M),
        (lambda x: (x.sort(stable=True, descending=True), x.argsort(dim=0, stable=True)), TIES),
        (lambda x: (x.topk(2), x.topk(1, 0, largest=False)), M),
        (lambda x, y: (F.cosine_similarity(x, y), F.pairwise_distance(x, y)), M, M),
        (lambda x, y: (torch.cdist(x, y), torch.cdist(x, x), torch.cdist(x, y, 1)), M, (5, 4)),
    ]


def rarities() -> list[Case]:
    def unpooled(x: Tensor) -> Any:
        return F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2)

    def windows(x: Tensor) -> Any:
        return [torch.hann_window(5), torch.hamming_window(4, False), torch.blackman_window(1)]

    return [
        (lambda x: (x.cummax(1), x.cummin(0), x.rot90(), x.rot90(-1, (1, 0)), x.median()), TIES),
        (lambda x: (x.median(1), x.kthvalue(2, 0, True), torch.pdist(x), x.inner(x)), M),
        (lambda x: (x.nansum(), x.nanmean(0)), ODD[[0, 3, 4]]),
        (lambda i: (torch.isin(i, i[0]), torch.isin(i, 4, invert=True), i.heaviside(i + 2)), INTS),
        (lambda i: (i.float().histc(4, -2, 8), torch.tril_indices(3, 4, -1)), INTS),
        (lambda x: (windows(x), torch.logspace(0, 2, 3)), V),
        (lambda x: [F.affine_grid(x, [2, 1, 3, 4], way) for way in (True, False)], (2, 2, 3)),
        (F.grid_sample, (1, 2, 3, 4, 5), (1, 2, 2, 3, 3)),
        (unpooled, IMAGE),
        (lambda x: x.exp().float_power(1.5), M),
        (lambda x: (x.new_empty(9999).exponential_(0.5).mean().round(), x), V),
    ]


def products() -> list[Case]:
    attend, heads = F.scaled_dot_product_attention, (2, 4, 3, 5)
    void = T([[True, False, True], [False, False, False], [True, True, True]])
    return [
        (lambda x, y, v: (x @ y.T, x @ v, v @ y.T, v @ v, v.outer(v), x @ x.mT), CUBE, M, V),
        (lambda x, w, b: (F.linear(x, w, b), torch.addmm(b, x[0], w.T, beta=2)), CUBE, M, (3,)),
        (lambda b, x: (torch.baddbmm(b, x, x.mT, alpha=0.5), torch.addbmm(b, x, x.mT)), (3,), CUBE),
        (lambda x, y: (torch.einsum("bij,kj->bki", x, y), torch.tensordot(x, y)), CUBE, M),
        (
            lambda x, y: (torch.linalg.cross(x, y, dim=0), x.trace(), torch.linalg.vecdot(x, y)),
            M,
            M,
        ),
        (nn.Bilinear(4, 2, 5), M, (3, 2)),
        (lambda q, k, v: (attend(q, k, v), attend(q, k, v, is_causal=True)), heads, heads, heads),
        (lambda q, k, m: attend(q, k, k, m, scale=0.3), heads, heads, void),
        (lambda q, k, m: attend(q, k, k, m, enable_gqa=True), heads, (2, 2, 3, 5), (3, 3)),
        (nn.TransformerEncoderLayer(4, 2, 8, 0, batch_first=True), CUBE),
    ]


def matrices() -> list[Case]:
    linalg, square, stack = torch.linalg, (4, 4), (2, 3, 3)
    swapped = T([[0.0, 2, 1], [0, 0, 3], [-4, 1, 0]])

    def positive(x: Tensor) -> Tensor:
        return x @ x.mT + torch.eye(x.shape[-1])

    def triangles(a: Tensor, b: Tensor) -> Any:
        solve = partial(linalg.solve_triangular, a + 3 * torch.eye(3))
        return solve(b, upper=True), solve(b.mT, upper=False, left=False, unitriangular=True)

    def by_factor(x: Tensor, b: Tensor) -> Any:
        factor = linalg.cholesky(positive(x))
        return b.cholesky_solve(factor), factor.mT.cholesky_inverse(upper=True)

    return [
        (lambda a: (a.inverse(), a.det(), linalg.slogdet(a), linalg.inv_ex(a)), stack),
        (lambda a: (linalg.inv(a), linalg.det(a), a.slogdet(), a[:1, 1:2].det()), swapped),
        (lambda a, b: (linalg.solve(a, b), linalg.solve(a, b[..., 0])), stack, CUBE),
        (lambda a, b: (linalg.solve(a, b, left=False), linalg.solve(a, b[0]), a.det()), square, M),
        (triangles, stack, M),
        (lambda a: (linalg.cholesky(a, upper=True), a.logdet()), positive(torch.randn(stack))),
        (lambda a: (linalg.cholesky_ex(a).info, linalg.inv_ex(a.tril()).info > 0), swapped),
        (by_factor, stack, CUBE),
        (lambda x: (x.lgamma(), x.digamma()), T([-7.3, -0.4, 0.2, 1, 2.5, 9.9, 10, 31])),
    ]


def detection() -> list[Case]:
    from torchvision import ops

    rois = T([[0, 0.6, 1, 9.5, 7], [1, -4, -3, 3, 2.2], [1, 8, 6, 15, 14], [0, 3, 3, 3, 3]])
    corners = torch.rand(20, 2) * 4
    boxes = torch.cat([corners, corners + 2 + torch.rand(20, 2)], 1)

    def regions(x: Tensor, rois: Tensor) -> Any:
        ways = [(2, False), (-1, False), (0, True)]
        return [ops.roi_align(x, rois, (2, 3), 0.5, *way) for way in ways]

    def deformed(x: Tensor, offsets: Tensor, w: Tensor, b: Tensor, mask: Tensor) -> Any:
        convolve = partial(ops.deform_conv2d, stride=(2, 1), padding=(1, 0), dilation=(1, 2))
        return convolve(x, offsets, w, b, mask=mask), convolve(x, offsets[:, :12], w)

    return [
        (regions, IMAGE, rois),
        (lambda b, s: (b[ops.nms(b, s, 0.3)], ops.nms(b, s.round(), 0.5)), boxes, (20,)),
        (deformed, IMAGE, (2, 24, 3, 4), (6, 2, 3, 2), (6,), (2, 12, 3, 4)),
    ]


def vision() -> list[Case]:
    def sampled(x: Tensor, grid: Tensor) -> list[Tensor]:
        ways = [
            ("bilinear", "zeros", False),
            ("bilinear", "border", True),
            ("nearest", "zeros", True),
            ("bilinear", "reflection", False),
            ("bicubic", "border", False),
        ]
        return [F.grid_sample(x, grid, *way) for way in ways]

    resize, volume, smooth = F.interpolate, (1, 2, 3, 4, 5), ("bilinear", "bicubic")
    return [
        (nn.Conv1d(3, 2, 2, padding="same", dilation=3), CUBE),
        (nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), groups=2), IMAGE),
        (nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect", bias=False), CUBE),
        (nn.Conv3d(2, 2, 2), volume),
        (nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, groups=2), IMAGE),
        (lambda x: (F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, None, 0, 1, True, True)), IMAGE),
        (lambda x: (F.max_pool1d(x, 2, 1), F.max_pool2d(x[None], 2, 1)), TIES),
        (lambda x: (F.avg_pool2d(x, 3, 2, 1, True, False), F.avg_pool2d(x, 2, 2, 1)), IMAGE),
        (lambda x: (F.avg_pool3d(x, 2, divisor_override=3), F.max_pool3d(x, 2)), volume),
        (lambda x: (F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (3, 4))), IMAGE),
        (lambda x: (F.adaptive_max_pool2d(x, (3, 4), True), F.adaptive_avg_pool1d(x[0], 4)), IMAGE),
        (lambda x: [resize(x, (7, 4), mode=m) for m in ("nearest", "nearest-exact")], IMAGE),
        (lambda x: [resize(x, scale_factor=1.5, mode=m) for m in smooth], IMAGE),
        (lambda x: resize(x, (8, 3), mode="bilinear", align_corners=True), IMAGE),
        (lambda x: (resize(x, 6, mode="trilinear"), resize(x[0, 0], 9, mode="linear")), volume),
        (lambda x: F.fold(F.unfold(x, 2, 2, 1, 2) ** 2, (5, 6), 2, 2, 1, 2), IMAGE),
        (lambda x: [resize(x, (3, 8), mode=m, antialias=True) for m in smooth], IMAGE),
        (sampled, IMAGE, (2, 3, 3, 2)),
    ]


def layers() -> list[Case]:
    norms = [nn.BatchNorm2d(4), nn.BatchNorm2d(4).eval(), nn.GroupNorm(2, 4), nn.RMSNorm(6)]
    norms += [nn.InstanceNorm2d(4, affine=True, track_running_stats=True), nn.LayerNorm((5, 6))]
    for weight in nn.ModuleList(norms).parameters():
        nn.init.normal_(weight)
    return [
        *((norm, IMAGE) for norm in norms),
        (nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)), M),
        (nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True, proj_size=2), CUBE),
        (nn.GRU(4, 3, bias=False), CUBE, (1, 3, 3)),
        (nn.RNN(4, 3, nonlinearity="relu"), CUBE),
        *((cell(4, 3), M) for cell in (nn.LSTMCell, nn.GRUCell, nn.RNNCell)),
    ]


def complexes() -> list[Case]:
    def on_pairs(f: Callable[..., Any], *shapes: tuple[int, ...]) -> Case:
        def real(*pairs: Tensor) -> Any:
            results = tree_leaves(f(*map(torch.view_as_complex, pairs)))
            return [torch.view_as_real(z.resolve_conj()) if z.is_complex() else z for z in results]

        return (real, *((*shape, 2) for shape in shapes))

    def writes(z: Tensor, w: Tensor) -> Any:
        y = torch.zeros(3, 6, dtype=z.dtype)
        y[:, 1:5] = z
        y[0, :4] *= w
        y[1] += 1j
        y[2, :4] = w.real
        y.imag[2].mul_(3)
        source = z.real.clone()
        wide = source.to(z.dtype)
        source += 1
        return y, wide

    return [
        on_pairs(lambda z, w: (z * w, z / w, z + 2, 1j - z, z * z.imag, z / 2, 2j * z.real), M, V),
        on_pairs(lambda z: (z.abs(), z.angle(), z.exp(), z.conj() * z, z**3, 1 / z, -z), M),
        (lambda x: torch.complex(x, x.relu()).abs(), KINKS),
        on_pairs(lambda z, w: (z @ w.T, torch.einsum("ij,kj,k->ik", z, w, w[:, 0])), M, (2, 4)),
        on_pairs(lambda z: (z.T[1:], z.sum(0), z.mean(), z.chunk(2, 1), z[:, PICKS]), M),
        on_pairs(lambda z: (torch.cat([z, z.real]), F.pad(z, (1, 0), value=2)), M),
        on_pairs(lambda z: (torch.polar(z.real.exp(), z.imag), torch.complex(z.imag, z.real)), V),
        on_pairs(lambda z: (torch.where(MASK, z, 3), torch.ones_like(z), z.cdouble()), M),
        on_pairs(writes, M, V),
    ]


def spectra() -> list[Case]:
    fft, real, window = torch.fft, torch.view_as_real, torch.hann_window(6)

    def forward(x: Tensor) -> Any:
        one = (
            fft.fft(x),
            fft.rfft(x, 7, 1),
            fft.ifft(x, 3, norm="ortho"),
            fft.rfft(x, norm="forward"),
        )
        several = fft.rfft2(x, (2, 5)), fft.fftn(x), fft.rfftn(x, dim=(2, 0)), fft.ifft2(x)
        return [real(z.resolve_conj()) for z in (*one, *several)]

    def backward(x: Tensor) -> Any:
        z = torch.view_as_complex(x)
        signals = fft.irfft(z), fft.irfft(z, 5, 1), fft.irfft2(z, (4, 9), norm="ortho")
        return signals, fft.irfftn(z), real(fft.ifftn(fft.fftshift(z), (2, 5)))

    def short_times(x: Tensor) -> Any:
        z = torch.stft(x, 8, 3, 6, window, normalized=True, return_complex=True)
        return real(z), real(torch.stft(x[0], 8, center=False, onesided=False, return_complex=True))

    def from_short_times(x: Tensor) -> Any:
        z = torch.view_as_complex(x)
        return torch.istft(z, 8, 2, 6, window), torch.istft(z[0], 8, normalized=True, length=7)

    return [
        (forward, CUBE),
        (backward, (*CUBE, 2)),
        (lambda x: (real(fft.rfft(x, 1200)), fft.irfft(fft.rfft(x) ** 2, 1001)), (2, 1001)),
        (
            lambda x: (fft.ifftshift(x, 1), fft.fftfreq(4, 0.5), fft.fftfreq(5), fft.rfftfreq(4)),
            CUBE,
        ),
        (short_times, (2, 20)),
        (from_short_times, (2, 5, 6, 2)),
    ]


def losses() -> list[Case]:
    entropy, labels = F.cross_entropy, T([3, -100, 0])
    return [
        *((f, M, M) for f in (F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.huber_loss)),
        (lambda x, t, w: entropy(x, t, w.detach(), label_smoothing=0.1), M, labels, UNIT),
        (lambda x, t: (entropy(x, t), F.nll_loss(x, t, reduction="none")), M, labels),
        (lambda x, t: entropy(x, t, reduction="sum"), CUBE, PLACES),
        (lambda x, t: (entropy(x, t.softmax(1)), F.kl_div(x, t.exp(), reduction="sum")), M, M),
        (lambda p, t: F.binary_cross_entropy(p, t), UNIT, UNIT.flip(0)),
        (lambda x, t: F.binary_cross_entropy_with_logits(x, t, pos_weight=t.detach()), V, UNIT),
    ]


def mutation() -> list[Case]:
    def through_views(x: Tensor, y: Tensor) -> Any:
        x = x * 1
        row, flat, turned = x[1], x.view(-1), x.t()
        turned[::2].mul_(y[:3])
        flat[5:7] = y[:2].exp()
        row.neg_()
        x.diagonal().zero_()
        x.narrow(1, 2, 2).unsqueeze(0).sigmoid_()
        return x, row, flat, turned

    def copies_or_views(x: Tensor) -> Any:
        x = x + 1
        aliases = x.reshape(2, 6), x.contiguous(), x.float(), x.t().reshape(2, 2, 3)
        copies = x.t().reshape(-1), x.t().contiguous(), x.double(), x[:, :2].flatten(), x.clone()
        x += 2
        return aliases, copies

    def subscripts(x: Tensor, i: Tensor, m: Tensor) -> Any:
        x = x.clone()
        x[:, i[:2]] = x[:, 2:] * 3
        x[m] = 0.5
        x.index_add_(0, i[:3], x * 2)
        m = m.clone()
        m |= x > 1
        return x.masked_fill_(m, 2).unsqueeze_(0), m

    def of_an_input(x: Tensor) -> Any:
        return x.add_(1) * 2

    return [
        (through_views, M, V),
        (copies_or_views, M),
        (subscripts, M, PICKS, MASK),
        (lambda x: x.clone().fill_diagonal_(7), M),
        (of_an_input, M),
    ]


def control() -> list[Case]:
    def branches(x: Tensor, y: Tensor) -> Any:
        return torch.cond(x.sum() > 0, lambda: (x.log() @ y, y * 2), lambda: (x @ y, y.sin()))

    def loop(x: Tensor, y: Tensor) -> Any:
        return while_loop(lambda i, z: i < 3, lambda i, z: (i + 1, (z * y).sin()), (T(0), x))

    def numbers(x: Tensor, i: Tensor) -> Any:
        count = i[0].item()
        torch._check(count >= 0)
        torch._check(count <= 3)
        return x[:count] * count, x * x.max().item()

    def unseen(x: Tensor) -> Any:
        y = x + 1
        with torch.no_grad():
            scale = x.exp()
            y[0].mul_(3)
        y.detach()[1].add_(x[2].detach())
        return y * y * scale + x.detach() * x

    def unseen_turns(x: Tensor) -> Any:
        z = torch.complex(x, x * x)
        with torch.no_grad():
            w = z.exp()
        return (z * w).imag

    def mixed(x: Tensor) -> Any:
        with torch.autocast("cpu", torch.bfloat16):
            return x.detach() @ x.detach().T

    return [
        (branches, TIES + 2, V),
        (branches, -TIES, V),
        (loop, M, V),
        (numbers, M, PICKS),
        (unseen, M),
        (unseen_turns, M),
        (mixed, M),
    ]


FAMILIES = [arithmetic, activations, dtypes, shapes, indexing, reductions, products, vision]
FAMILIES += [rarities, layers, losses, mutation, control, complexes, spectra, matrices, detection]

if __name__ == "__main__":
    sys.exit(main({family.__name__: partial(subject, family) for family in FAMILIES}))
