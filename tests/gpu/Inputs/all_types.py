"""Prints kernels with each op, conversion and atomic update that a back end may lack for a type."""

FLOATS, INTEGERS = ["f16", "bf16", "f32", "f64"], ["i8", "i16", "i32", "i64"]
UNARY = {
    "f": "arith.negf math.absf math.floor math.ceil math.trunc math.round math.roundeven "
    "math.sqrt math.rsqrt math.exp",
    "i": "math.absi math.ctlz math.cttz math.ctpop",
}
BINARY = {
    "f": "addf subf mulf divf remf maximumf minimumf maxnumf minnumf",
    "i": "muli divsi divui remsi remui ceildivsi floordivsi maxsi minui",
}
UPDATES = {"f": "addf mulf maximumf minimumf", "i": "addi muli maxs mins"}


def bits(kind):
    return int(kind.lstrip("bfi"))


def conversions(kind):
    """Pairs of ops, to each other type and back."""
    for other in FLOATS + INTEGERS:
        if (other in FLOATS) != (kind in FLOATS):
            pair = ["fptosi", "sitofp"]
            yield other, *(pair if kind in FLOATS else reversed(pair))
        elif bits(other) < bits(kind):
            yield other, *(["truncf", "extf"] if kind in FLOATS else ["trunci", "extsi"])


def formulas(kind):
    """Each makes %r of %a and %b."""
    letter = "f" if kind in FLOATS else "i"
    yield from (f"%r = {op} %a : {kind}" for op in UNARY[letter].split())
    yield from (f"%r = arith.{op} %a, %b : {kind}" for op in BINARY[letter].split())
    if kind in FLOATS:
        yield from (f"%r = math.{op} : {kind}" for op in ["fma %a, %b, %a", "copysign %b, %a"])
    for other, there, back in conversions(kind):
        yield f"%t = arith.{there} %a : {kind} to {other}\n%r = arith.{back} %t : {other} to {kind}"


def kernel(kind):
    letter, plus = ("f", "3.0") if kind in FLOATS else ("i", "3")
    row, table = f"memref<4x{kind}>", f"memref<36x4x{kind}>"
    lines = ["gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)"]
    lines += ["threads(%i, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {"]
    lines += [f"%a = memref.load %{kind}[%i] : {row}", f"%k = arith.constant {plus} : {kind}"]
    lines += [f"%b = arith.add{letter} %a, %k : {kind}"]
    updates = [f"%r = memref.atomic_rmw {op} %b, PLACE : ({kind}, {table}) -> {kind}"
               for op in UPDATES[letter].split()]  # fmt: skip
    for n, text in enumerate([*formulas(kind), *updates]):
        place = f"%out_{kind}[%n{n}, %i]"
        lines.append(f"%n{n} = arith.constant {n} : index")
        lines.append(text.replace("%r", f"%r{n}").replace("%t", f"%t{n}").replace("PLACE", place))
        lines += [] if text in updates else [f"memref.store %r{n}, {place} : {table}"]
    return "\n".join([*lines, "gpu.terminator", "}"])


KINDS = FLOATS + INTEGERS
ports = (f"%{kind}: memref<4x{kind}>, %out_{kind}: memref<36x4x{kind}>" for kind in KINDS)
print(f"func.func @main({', '.join(ports)}) {{")
print("%c1 = arith.constant 1 : index\n%c4 = arith.constant 4 : index")
print(*map(kernel, KINDS), "return\n}", sep="\n")
