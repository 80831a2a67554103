"""Prints a function for each of linalg's named ops, for against_mlir.py.

Every letter has a size of its own, so MLIR's verifier confirms these shapes, and axes that were
mixed up cannot agree by chance. A capital is an axis that a window slides along.
"""

import sys

SIZES = dict(zip("bmnkacefgdhwxyz", (2, 3, 2, 4, 2, 2, 3, 3, 2, 2, 3, 2, 2, 2, 3), strict=True))
STRIDES, DILATIONS = {"D": 1, "H": 2, "W": 3}, {"D": 3, "H": 1, "W": 2}
WINDOWS = dict(zip("DHW", "xyz", strict=True))
PRODUCTS = """dot k,k, matvec mk,k,m vecmat k,kn,n matmul mk,kn,mn batch_matvec bmk,bk,bm
batch_vecmat bk,bkn,bn batch_matmul bmk,bkn,bmn batch_reduce_matmul bmk,bkn,mn
mmt4d mkac,nkec,mnae batch_mmt4d bmkac,bnkec,bmnae quantized_matmul mk,kn,0,0,mn
quantized_batch_matmul bmk,bkn,0,0,bmn conv_1d W,z,w conv_2d HW,yz,hw conv_3d DHW,xyz,dhw"""
CONVOLUTIONS = """conv_1d_nwc_wcf nWc,zcf,nwf conv_1d_ncw_fcw ncW,fcz,nfw
conv_2d_nhwc_hwcf nHWc,yzcf,nhwf conv_2d_nhwc_fhwc nHWc,fyzc,nhwf conv_2d_nchw_fchw ncHW,fcyz,nfhw
conv_2d_ngchw_fgchw ngcHW,fgcyz,ngfhw conv_2d_ngchw_gfchw ngcHW,gfcyz,ngfhw
conv_2d_nhwgc_gfhwc nHWgc,gfyzc,nhwgf conv_3d_ndhwc_dhwcf nDHWc,xyzcf,ndhwf
conv_3d_ncdhw_fcdhw ncDHW,fcxyz,nfdhw conv_2d_nhwc_hwcf_q nHWc,yzcf,0,0,nhwf
depthwise_conv_1d_nwc_wc nWc,zc,nwc depthwise_conv_1d_ncw_cw ncW,cz,ncw
depthwise_conv_1d_nwc_wcm nWc,zcm,nwcm depthwise_conv_2d_nhwc_hwc nHWc,yzc,nhwc
depthwise_conv_2d_nchw_chw ncHW,cyz,nchw depthwise_conv_2d_nhwc_hwcm nHWc,yzcm,nhwcm
depthwise_conv_3d_ndhwc_dhwc nDHWc,xyzc,ndhwc depthwise_conv_3d_ncdhw_cdhw ncDHW,cxyz,ncdhw
depthwise_conv_3d_ndhwc_dhwcm nDHWc,xyzcm,ndhwcm"""
POOLINGS = """pooling_nwc_sum nWc,z,nwc pooling_ncw_max ncW,z,ncw pooling_nhwc_min nHWc,yz,nhwc
pooling_nchw_max ncHW,yz,nchw pooling_ndhwc_sum nDHWc,xyz,ndhwc
pooling_nhwc_max_unsigned nHWc,yz,nhwc pooling_nwc_min_unsigned nWc,z,nwc"""
UNARY = "exp abs ceil floor negf round tanh erf reciprocal square copy"
BINARY = "add sub mul div max min"


def size(letter: str, is_plain: bool) -> int:
    if letter.islower():
        return SIZES[letter]
    stride, dilation = (1, 1) if is_plain else (STRIDES[letter], DILATIONS[letter])
    return (size(letter.lower(), True) - 1) * stride + (SIZES[WINDOWS[letter]] - 1) * dilation + 1


def function(name: str, line: str, kind: str, is_plain: bool) -> str:
    scalar = "i32" if "0" in line or "unsigned" in name else "f64"
    types = [
        f"{kind}<{''.join(f'{size(c, is_plain)}x' for c in axes)}{scalar}>"
        if axes != "0"
        else scalar
        for axes in line.split(",")
    ]
    names = [f"%a{i}" for i in range(len(types))]
    slid = [c for c in line if c.isupper() and not is_plain]
    attributes = ", ".join(
        f"{key} = dense<{[table[c] for c in slid]}> : tensor<{len(slid)}xi64>"
        for key, table in (("strides", STRIDES), ("dilations", DILATIONS))
        if slid
    )
    params = ", ".join(f"{n}: {t}" for n, t in zip(names, types, strict=True))
    inputs = f"{', '.join(names[:-1])} : {', '.join(types[:-1])}"
    op = f"linalg.{name} {{{attributes}}} ins({inputs}) outs({names[-1]} : {types[-1]})"
    if kind == "memref":
        return f"func.func @{name}.memref({params}) {{\n  {op}\n  return\n}}\n"
    body = f"  %r = {op} -> {types[-1]}\n  return %r : {types[-1]}"
    return f"func.func @{name}.tensor({params}) -> {types[-1]} {{\n{body}\n}}\n"


def pairs(text: str) -> list[tuple[str, str]]:
    return list(zip(text.split()[::2], text.split()[1::2], strict=True))


def main(family: str) -> None:
    rows = {
        "products": pairs(PRODUCTS),
        "convolutions": pairs(CONVOLUTIONS),
        "poolings": pairs(POOLINGS),
        "functions": [(n, "k,k") for n in UNARY.split()] + [(n, "k,k,k") for n in BINARY.split()],
    }[family]
    for i, (name, line) in enumerate(rows):
        for kind in ("tensor", "memref")[: 2 if i % 3 == 0 else 1]:
            print(function(name, line, kind, family == "products"))


if __name__ == "__main__":
    main(sys.argv[1])
