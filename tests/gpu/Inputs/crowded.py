"""crowded.py CARRIED DERIVED [WIDE]: a kernel in which many values are alive at one point.

A loop carries CARRIED values, which cannot be recomputed, and uses DERIVED cheap ones from ahead of
it. One chain after the loop uses all that it gives. With WIDE, so many more values come and go
ahead of that chain, which uses only signs. Taking all signs at once would then free vector
registers, and fill the scalar ones.
"""

import sys

carried, derived, wide = (range(int(word)) for word in [*sys.argv, "0"][1:4])
types = ", ".join("f32" for _ in carried)
lines = [f"%s{i} = arith.addf %x, %k{i} : f32" for i in max(carried, derived, key=len)]
lines += [f"%d{i} = arith.mulf %s{i}, %x : f32" for i in derived]
starts = ", ".join(f"%a{i} = %s{i}" for i in carried)
lines.append(f"%r:{len(carried)} = scf.for %t = %c0 to %n step %c1")
lines.append(f"iter_args({starts}) -> ({types}) {{")
lines += [f"%b{i} = math.fma %a{i}, %x, %a{i} : f32" for i in carried]
lines += [f"%e{i} = arith.addf %{f'e{i - 1}' if i else 'b0'}, %d{i} : f32" for i in derived]
lines.append(f"scf.yield %e{derived[-1]}, {', '.join(f'%b{i}' for i in carried[1:])} : {types}\n}}")
total = "%r#0"
for i in wide:
    lines.append(f"%w{i} = math.fma {total}, %x, %x : f32")
    total = f"%w{i}"
for i in wide:
    lines.append(f"%v{i} = math.fma {total}, %x, %w{i} : f32")
    total = f"%v{i}"
for i in carried[1:]:
    term = f"%r#{i}"
    if wide:
        lines.append(f"%sign{i} = arith.cmpf olt, {term}, %k1 : f32")
        lines.append(f"%term{i} = arith.select %sign{i}, {total}, %x : f32")
        term = f"%term{i}"
    lines.append(f"%total{i} = math.fma {total}, %k0, {term} : f32")
    total = f"%total{i}"

newline = "\n"
constants = [f"%k{i} = arith.constant {(i + 1) / 64} : f32" for i in max(carried, derived, key=len)]
print(f"""func.func @crowded(%data: memref<?xf32>, %n: index) {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
{newline.join(constants)}
%size = memref.dim %data, %c0 : memref<?xf32>
scf.parallel (%p) = (%c0) to (%size) step (%c1) {{
%x = memref.load %data[%p] : memref<?xf32>
{newline.join(lines)}
memref.store {total}, %data[%p] : memref<?xf32>
}}
return
}}""")
