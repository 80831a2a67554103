"""random_products.py SEED COUNT: prints products of random sizes, layouts and types."""

import random
import sys

SIZES = [1, 7, 8, 9, 16, 31, 33, 40, 64, 65, 127, 130]
DEPTHS = [1, 4, 5, 16, 31, 32, 33, 48, 97, 160, 530]
TEXT = """// sizes: {sizes}
func.func @product{number}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
  %r = linalg.generic {{indexing_maps = [{maps}],
                        iterator_types = ["parallel", "parallel", "reduction"]}}
      ins(%a, %b : {a}, {b}) outs(%c : {c}) {{
  ^bb0(%x: {factor}, %y: {factor}, %s: {total}):
    %u = {widen} %x : {factor} to {total}
    %v = {widen} %y : {factor} to {total}
    %p = arith.mulf %u, %v : {total}
    %t = arith.addf %s, %p : {total}
    linalg.yield %t : {total}
  }} -> {c}
  return %r : {c}
}}"""


def product(rng, number):
    factor = ["f16", "f32", "bf16", "f64"][number % 4]
    total = "f64" if factor == "f64" else "f32"
    size = {"i": rng.choice(SIZES), "j": rng.choice(SIZES), "k": rng.choice(DEPTHS)}
    unknown = [axis for axis in size if rng.random() < 0.25]
    layouts = [rng.sample(axes, 2) for axes in ("ik", "kj", "ij")]
    shown = {axis: "?" if axis in unknown else size[axis] for axis in size}
    a, b, c = (
        f"tensor<{shown[axes[0]]}x{shown[axes[1]]}x{element}>"
        for axes, element in zip(layouts, [factor, factor, total], strict=True)
    )
    return TEXT.format(
        sizes=" ".join(str(size[axis]) for axes in layouts for axis in axes if axis in unknown),
        maps=", ".join(f"affine_map<(i, j, k) -> ({', '.join(axes)})>" for axes in layouts),
        widen="arith.bitcast" if factor == total else "arith.extf",
        number=number,
        factor=factor,
        total=total,
        a=a,
        b=b,
        c=c,
    )


numbers = random.Random(int(sys.argv[1]))
print(*(product(numbers, i) for i in range(int(sys.argv[2]))), sep="\n")
