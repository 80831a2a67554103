"""The kernels on which rematerialization is measured. Given a name, it prints one as MLIR."""

import sys
from functools import partial

import formulas as f
from tracing import Kernel

eddies = partial(f.collision, eddies=True)
mooney = partial(f.element, mooney=True)

KERNELS = [
    Kernel("lbm_d2q9_f64", "f64", eddies, 9, 9, in_planes=True),
    Kernel("lbm_d3q19", "f32", f.collision, 19, 19, in_planes=True),
    Kernel("lbm_d3q19_f64", "f64", f.collision, 19, 19, in_planes=True),
    Kernel("lbm_d3q27", "f32", f.collision, 27, 27, in_planes=True),
    Kernel("lbm_eddies_d3q19", "f32", eddies, 19, 19, in_planes=True),
    Kernel("lbm_eddies_d3q27_f64", "f64", eddies, 27, 27, in_planes=True),
    Kernel("neo_hooke_tet4", "f32", f.element, 12, 12),
    Kernel("neo_hooke_tet4_f64", "f64", f.element, 12, 12),
    Kernel("neo_hooke_hex8", "f32", f.element, 24, 24, sets=8, in_planes=True),
    Kernel("mooney_tet10", "f32", mooney, 30, 30, sets=4),
    Kernel("mooney_hex8_f64", "f64", mooney, 24, 24, sets=8),
    Kernel("harmonics_3_rgb", "f32", f.harmonics, 3 + 3 * 16, 3, in_planes=True),
    Kernel("harmonics_4_f64", "f64", f.harmonics, 3 + 25, 1),
    Kernel("harmonics_6", "f32", f.harmonics, 3 + 49, 1),
    Kernel("harmonics_7_f64", "f64", f.harmonics, 3 + 64, 1),
    Kernel("attention_4x4", "f32", f.attention, 4 * 9, 4),
    Kernel("attention_6x8", "f32", f.attention, 8 * 13, 8),
    Kernel("attention_4x8_f64", "f64", f.attention, 8 * 9, 8),
    Kernel("attention_loop_16", "f32", f.attention_term, 16, 17, sets=16, in_planes=True),
    Kernel("attention_loop_32", "f32", f.attention_term, 32, 33, sets=16),
    Kernel("cluster_6", "f32", f.cluster, 18, 0),
    Kernel("cluster_7_f64", "f64", f.cluster, 21, 0),
    Kernel("chain_6", "f32", f.chain, 24, 3),
    Kernel("chain_8_f64", "f64", f.chain, 32, 3),
    Kernel("features_48", "f32", partial(f.features, count=48), 12, 1, sets=8),
    Kernel("features_96", "f32", partial(f.features, count=96), 24, 1, sets=8),
    Kernel("generated_1", "f32", partial(f.generated, seed=1, steps=60), 12, 4),
    Kernel("generated_2", "f32", partial(f.generated, seed=2, steps=120), 24, 4),
    Kernel("generated_3_f64", "f64", partial(f.generated, seed=3, steps=100), 16, 4),
    Kernel("generated_4", "f32", partial(f.generated, seed=4, steps=80), 8, 8, sets=4),
]
BY_NAME = {kernel.name: kernel for kernel in KERNELS}

if __name__ == "__main__":
    print(BY_NAME[sys.argv[1]].module())
