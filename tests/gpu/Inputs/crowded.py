"""crowded.py CARRIED DERIVED [compare]: a kernel in which many values are alive at one point.

A loop gives CARRIED values, which cannot be recomputed. DERIVED cheap ones are made ahead of it.
One chain after the loop uses them all, or with `compare`, only the signs of the first kind.
"""

import sys

carried, derived = (range(int(word)) for word in sys.argv[1:3])
types = ", ".join("f32" for _ in carried)
lines = [f"%d{i} = arith.mulf %x, %k{i} : f32" for i in derived]
lines += [f"%s{i} = arith.addf %x, %k{i} : f32" for i in carried]
starts = ", ".join(f"%a{i} = %s{i}" for i in carried)
lines.append(
    f"%r:{len(carried)} = scf.for %t = %c0 to %n step %c1 iter_args({starts}) -> ({types}) {{"
)
lines += [f"%b{i} = math.fma %a{i}, %x, %a{i} : f32" for i in carried]
lines += [f"%e{i} = arith.addf %{f'e{i - 1}' if i else 'b0'}, %d{i} : f32" for i in derived]
lines.append(f"scf.yield %e{derived[-1]}, {', '.join(f'%b{i}' for i in carried[1:])} : {types}\n}}")
total = "%r#0"
for i in carried[1:]:
    term = f"%r#{i}"
    if "compare" in sys.argv:
        lines.append(f"%sign{i} = arith.cmpf olt, {term}, %k1 : f32")
        lines.append(f"%term{i} = arith.select %sign{i}, {total}, %x : f32")
        term = f"%term{i}"
    lines.append(f"%total{i} = math.fma {total}, %k0, {term} : f32")
    total = f"%total{i}"

newline = "\n"
constants = [f"%k{i} = arith.constant {(i + 1) / 64} : f32" for i in max(carried, derived, key=len)]
print(f"""func.func @crowded(%in: memref<?xf32>, %n: index) -> memref<?xf32> {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
{newline.join(constants)}
%size = memref.dim %in, %c0 : memref<?xf32>
%out = memref.alloc(%size) : memref<?xf32>
scf.parallel (%p) = (%c0) to (%size) step (%c1) {{
%x = memref.load %in[%p] : memref<?xf32>
{newline.join(lines)}
memref.store {total}, %out[%p] : memref<?xf32>
}}
return %out : memref<?xf32>
}}""")
