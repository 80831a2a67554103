"""programs.py FOLDER: writes the small archives that the tests run, and damaged ones."""

import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

from archive import Graph, Program, Tensor, argument, meta, symbol

PAIR, SQUARE, NUMBER = meta([2]), meta([2, 2]), meta([])


def tied(p: Program) -> None:
    """sum(w relu(w x)), with w = [[1, 2], [-3, 1]] stored by columns after one spare element."""
    stored = (meta([2, 2], strides=[1, 2], offset=1), [9, 1, -3, 2, 1], "parameter")
    first, second = p.weight("a.weight", *stored), p.weight("b.weight", *stored)
    x = p.op("aten.linear.default", PAIR, input=p.user("x", PAIR), weight=first)
    x = p.op("aten.relu_.default", PAIR, self_=x)
    x = p.op("aten.linear.default", PAIR, input=x, weight=second)
    p.giving(p.op("aten.sum.default", NUMBER, self_=x))


def views(p: Program) -> None:
    """y = x.clone(); row = y[0]; copy = y.t().reshape(4); y.t()[1] *= y[1, 0].clone()."""
    y = p.op("aten.clone.default", SQUARE, self_=p.user("x", SQUARE))
    row = p.op("aten.select.int", PAIR, self_=y, dim=0, index=0)
    turned = p.op("aten.t.default", meta([2, 2], strides=[1, 2]), self_=y)
    copy = p.op("aten.reshape.default", meta([4]), self_=turned, shape=[-1])
    flat = p.op("aten.reshape.default", meta([4]), self_=y, shape=[4])
    column = p.op("aten.select.int", meta([2], strides=[2]), self_=turned, dim=0, index=1)
    factor = p.op("aten.select_copy.int", NUMBER, self_=flat, dim=0, index=2)
    p.op("aten.mul_.Tensor", meta([2], strides=[2]), self_=column, other=factor)
    p.giving(flat, row, copy)


def dynamic(p: Program) -> None:
    """x.view(n, 2)[-1] * y[:, None], for x of 2 n elements and y of n, with 3 <= n <= 5."""
    n = symbol("s1")
    p.ranges["s1"] = {"min_val": 3, "max_val": 5}
    x, y = p.user("x", meta([f"Mul(Integer(2), {n})"])), p.user("y", meta([n]))
    x = p.op("aten.view.default", meta([n, 2]), self_=x, size=[-1, 2])
    x = p.op("aten.slice.Tensor", meta([1, 2]), self_=x, start=-1, end=2**63 - 1)
    y = p.op("aten.unsqueeze.default", meta([n, 1]), self_=y, dim=1)
    p.giving(p.op("aten.mul.Tensor", meta([n, 2]), self_=x, other=y))


def branches(p: Program) -> None:
    """cond(x > 0, log(x), x * x), times x under no_grad."""
    x = p.user("x", NUMBER)
    yes, no, frozen = Graph(), Graph(), Graph()
    yes.giving(yes.op("aten.log.default", NUMBER, self_=yes.input("a", NUMBER)))
    no.giving(no.op("aten.square.default", NUMBER, self_=no.input("a", NUMBER)))
    frozen.giving(frozen.op("aten.clone.default", NUMBER, self_=frozen.input("a", NUMBER)))
    test = p.op("aten.gt.Scalar", meta([], "bool"), self_=x, other=0)
    y = p.op("higher_order.cond", NUMBER, test, yes, no, [x])
    fixed = p.op("higher_order.wrap_with_set_grad_enabled", NUMBER, False, frozen, x)
    p.giving(p.op("aten.mul.Tensor", NUMBER, self_=y, other=fixed))


def training(p: Program) -> None:
    """Batch norm, whose statistics change in place, and a counter that is updated by an output."""
    one, column, counter = meta([1]), meta([2, 1]), meta([], "i64")
    mean, variance = p.weight("mean", one, [0], "buffer"), p.weight("var", one, [1], "buffer")
    calls = p.weight("calls", counter, [7], "buffer")
    options = {"weight": None, "bias": None, "training": True, "momentum": 0.5, "eps": 0.0}
    x = p.user("x", column)
    y = p.op(
        "aten.batch_norm.default",
        column,
        input=x,
        running_mean=mean,
        running_var=variance,
        **options,
    )
    p.updates.append({"buffer_mutation": {"buffer_name": "calls"}})
    p.giving(p.op("aten.add.Tensor", counter, self_=calls, other=1), y)


def noise(p: Program) -> None:
    """Two dropouts of x, which is spread over many elements, and normal numbers."""
    many = meta([40000], "f64")
    x = p.op("aten.expand.default", many, self_=p.user("x", meta([], "f64")), size=[40000])
    kept = [p.op("aten.dropout.default", many, input=x, p=0.25, train=True) for _ in range(2)]
    p.giving(*kept, p.op("aten.randn.default", many, size=[40000]))


def layer(p: Program) -> None:
    """tanh(dropout(batch_norm(x)) + bias) * mean, with the mean after its update."""
    one, column = meta([1], "f64"), meta([symbol("s0"), 1], "f64")
    mean, variance = p.weight("mean", one, [0], "buffer"), p.weight("var", one, [1], "buffer")
    bias = p.weight("bias", one, [0.25], "parameter")
    options = {"weight": None, "bias": None, "training": True, "momentum": 0.5, "eps": 0.1}
    statistics = {"running_mean": mean, "running_var": variance}
    y = p.op("aten.batch_norm.default", column, input=p.user("x", column), **statistics, **options)
    y = p.op("aten.dropout.default", column, input=y, p=0.5, train=True)
    y = p.op(
        "aten.tanh.default", column, self_=p.op("aten.add.Tensor", column, self_=y, other=bias)
    )
    p.giving(p.op("aten.mul.Tensor", column, self_=y, other=mean))


def attention(p: Program) -> None:
    """Over a sequence so long that the scores are not worth keeping."""
    rows = meta([1, 160, 2], "f64")
    x = p.op("aten.layer_norm.default", rows, input=p.user("x", rows), normalized_shape=[160, 2])
    x = p.op("aten.gelu.default", rows, self_=x)
    p.giving(p.op("aten.scaled_dot_product_attention.default", rows, query=x, key=x, value=x))


def memory(p: Program) -> None:
    """An LSTM in both directions."""
    n, state = symbol("s0"), meta([2, 1, 2], "f64")
    numbers = iter(((i * i * 37 % 101) - 48.3) / 60 for i in range(100))
    weights = [
        p.weight(f"w{i}", meta([8, 2], "f64"), [next(numbers) for _ in range(16)], "parameter")
        for i in range(4)
    ]
    x, starts = p.user("x", meta([n, 1, 2], "f64")), [p.user("h", state), p.user("c", state)]
    rows = meta([n, 1, 4], "f64")
    options = {"has_biases": False, "num_layers": 1, "bidirectional": True}
    p.giving(p.op("aten.lstm.input", rows, input=x, hx=starts, params=weights, **options))


def recurrent(p: Program) -> None:
    """h = relu(2 x + h / 2) over a sequence of any length."""
    n, cell = symbol("s0"), meta([1, 1])
    weights = [p.weight(k, cell, [v], "parameter") for k, v in (("in", 2), ("back", 0.5))]
    x = p.op("aten.view.default", meta([n, 1, 1]), self_=p.user("x", meta([n])), size=[-1, 1, 1])
    h = p.op("aten.zeros.default", meta([1, 1, 1]), size=[1, 1, 1])
    options = {"has_biases": False, "num_layers": 1}
    p.giving(p.op("aten.rnn_relu.input", meta([n, 1, 1]), input=x, hx=h, params=weights, **options))


def matrices(p: Program) -> None:
    """Of a: the inverse, the determinant and its logarithm. Of a a^T: Cholesky's factor."""
    square, number = meta([3, 3], "f64"), meta([], "f64")
    a = p.user("a", square)
    gram = p.op("aten.linear.default", square, input=a, weight=a)
    p.giving(
        p.op("aten.linalg_inv.default", square, A=a),
        p.op("aten.linalg_det.default", number, A=a),
        p.op("aten.logdet.default", number, self_=a),
        p.op("aten.linalg_cholesky.default", square, self_=gram),
    )


def determinant(p: Program) -> None:
    a = p.user("a", meta([4, 4], "f64"))
    p.giving(p.op("aten.linalg_det.default", meta([], "f64"), A=a))


def ordered(p: Program) -> None:
    """An inverse after run_decompositions(), where a token goes through the check for faults."""
    empty, status = meta([0]), meta([], "i64")
    p.input_specs.append({"token": {"arg": {"name": "token"}}})
    token, a = p.input("token", empty), p.user("a", SQUARE)
    inverse, faults = p.op("aten.linalg_inv_ex.default", SQUARE, A=a), Tensor("faults")
    p.json["tensor_values"][faults.name] = status
    p.json["nodes"][-1]["outputs"].append(argument(faults))
    token = p.op("higher_order.with_effects", empty, token, None, faults, "linalg.inv")
    check = {"as_operator": "torch.ops.aten._linalg_check_errors.default"}
    p.json["nodes"][-1]["inputs"][1]["arg"] = check
    p.updates.append({"token": {"arg": {"name": token.name}}})
    p.giving(token, inverse)


def unpooled(p: Program) -> None:
    """Puts three elements at the places 1, 1 and 3."""
    x = p.user("x", meta([1, 1, 3]))
    indices = p.weight("places", meta([1, 1, 3], "i64"), [1, 1, 3], "buffer")
    given = {"self_": x, "indices": indices, "output_size": [2, 2]}
    p.giving(p.op("aten.max_unpool2d.default", meta([1, 2, 2]), **given))


def gamma(p: Program) -> None:
    row = meta([3], "f64")
    x = p.user("x", row)
    p.giving(*(p.op(f"aten.{name}.default", row, self_=x) for name in ("lgamma", "digamma")))


def circle(p: Program) -> None:
    """Drops the first element, and then goes round by two."""
    x = p.user("x", meta([1, 1, 4]))
    p.giving(p.op("aten.pad.default", meta([1, 1, 5]), self_=x, pad=[-1, 2], mode="circular"))


def regions(p: Program) -> None:
    """Which of two boxes to keep, and the mean of an image of 2 by 3 pixels in each."""
    image, scores = p.user("image", meta([1, 1, 2, 3])), p.user("scores", PAIR)
    rois = p.weight("rois", meta([2, 5]), [0, 0, 0, 2, 2, 0, 0, 0, 2, 1], "buffer")
    boxes = p.op("aten.slice_copy.Tensor", meta([2, 4]), self_=rois, dim=1, start=1)
    kept = meta([symbol("u0")], "i64")
    limit = 0.5 - 1e-8  # as a float it would equal their overlap
    options = {"pooled_height": 1, "pooled_width": 1, "sampling_ratio": -1, "aligned": True}
    p.giving(
        p.op("torchvision.nms.default", kept, dets=boxes, scores=scores, iou_threshold=limit),
        p.op("torchvision.roi_align.default", meta([2, 1, 1, 1]), x=image, rois=rois, **options),
    )


def deformed(p: Program) -> None:
    """Ten times each of two pixels, at its offset."""
    row = meta([1, 1, 1, 2])
    x, offset = p.user("x", row), p.user("offset", meta([1, 2, 1, 2]))
    weight = p.weight("w", meta([1, 1, 1, 1]), [10], "parameter")
    given = {"input": x, "weight": weight, "offset": offset, "pad_h": 0, "pad_w": 0}
    p.giving(p.op("torchvision.deform_conv2d.default", row, **given))


def lookup(p: Program) -> None:
    table = p.weight("table", meta([3, 1]), [10, 20, 30], "parameter")
    words = p.user("words", meta([3], "i64"))
    p.giving(
        p.op("aten.embedding.default", meta([3, 1]), weight=table, indices=words, padding_idx=0)
    )


def promotion(p: Program) -> None:
    i, f = p.user("i", meta([2], "i64")), p.user("f", PAIR)
    tenth = p.op("aten.scalar_tensor.default", meta([], "f64"), s=0.1)
    p.giving(
        p.op("aten.div.Tensor", PAIR, self_=i, other=2),
        p.op("aten.gt.Scalar", meta([2], "bool"), self_=i, other=-3.5),
        p.op("aten.eq.Tensor", meta([2], "bool"), self_=f, other=tenth),
        p.op("aten.remainder.Scalar", meta([2], "i64"), self_=i, other=2),
    )


def spectrum(p: Program) -> None:
    """z = rfft(x); z *= [1, i, 2]; gives irfft(z), z, and the 150th of 600 frequencies of x."""
    half, x = meta([3], "complex"), p.user("x", meta([4]))
    gains = p.weight("gains", half, [1, 0, 0, 1, 2, 0], "parameter")
    z = p.op("aten.fft_rfft.default", half, self_=x)
    p.op("aten.mul_.Tensor", half, self_=z, other=gains)
    fine = p.op("aten.fft_fft.default", meta([600], "complex"), self_=x, n=600)
    one = p.op("aten.select.int", meta([], "complex"), self_=fine, dim=0, index=150)
    p.giving(p.op("aten.fft_irfft.default", meta([4]), self_=z), z, one)


def through_pairs(p: Program) -> None:
    z = p.user("z", meta([2], "complex"))
    pairs = p.op("aten.view_as_real.default", SQUARE, self_=z)
    p.op("aten.neg_.default", SQUARE, self_=pairs)
    p.giving(z)


def unsupported(p: Program) -> None:
    x, inner = p.user("x", SQUARE), Graph()
    inner.giving(inner.op("mine.spin\x1b.default", SQUARE, x=inner.input("a", SQUARE)))
    for _ in range(2):
        x = p.op("aten.linalg_pinv.default", SQUARE, A=x)
    p.giving(p.op("higher_order.wrap_with_set_grad_enabled", SQUARE, False, inner, x))


def overlapping(p: Program) -> None:
    x = p.op(
        "aten.unfold.default", SQUARE, self_=p.user("x", meta([3])), dimension=0, size=2, step=1
    )
    p.giving(p.op("aten.neg_.default", SQUARE, self_=x))


DAMAGE: dict[str, Callable[[Program], object]] = {
    "short_weight": lambda p: p.files.update(w0=bytes(16)),
    "no_weight": lambda p: p.files.clear(),
    "pickled": lambda p: p.config["a.weight"].update(use_pickle=True),
    "other_weight": lambda p: p.config["a.weight"].update(tensor_meta=meta([4])),
    "other_shape": lambda p: p.json["tensor_values"].update(linear_0=meta([3])),
    "complex": lambda p: p.json["tensor_values"].update(x=meta([2], "complex")),
    "undefined": lambda p: p.json["nodes"].pop(0),
    "new_argument": lambda p: p.json["nodes"][3]["inputs"].append({"name": "twice", "arg": {}}),
    "new_schema": lambda p: setattr(p, "schema", 9),
}


def write(path: Path, *steps: Callable[[Program], object]) -> None:
    program = Program()
    for step in steps:
        step(program)
    program.save(path.with_suffix(".pt2"))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sound = (tied, views, dynamic, branches, training, noise, recurrent, lookup, promotion)
    for make in (
        *sound,
        layer,
        attention,
        memory,
        spectrum,
        matrices,
        determinant,
        ordered,
        unpooled,
        gamma,
        circle,
        regions,
        deformed,
        through_pairs,
        unsupported,
        overlapping,
    ):
        write(folder / make.__name__, make)
    for name, harm in DAMAGE.items():
        write(folder / name, tied, harm)
    whole = (folder / "tied.pt2").read_bytes()
    (folder / "cut.pt2").write_bytes(whole[: len(whole) // 2])
    (folder / "flipped.pt2").write_bytes(whole.replace(b"\0\0\x10\x41", b"\0\0\x10\x42"))
    with zipfile.ZipFile(folder / "saved.pt2", "w") as archive:
        archive.writestr("saved/data.pkl", "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
