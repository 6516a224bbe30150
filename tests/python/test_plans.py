"""Products and convolutions reach a full register tile, in every common layout."""

import math
import re

import numpy as np
import pytest
import weft

PRODUCT = dict(i=400, j=600, k=500)
LAYER = dict(n=1, h=28, w=28, f=128, c=128, p=3, q=3)
# The subscripts of the result and the two operands; the extents; the axes that may hold the lanes.
FORMS = {
    "product": ("i,j i,k k,j", PRODUCT, "j"),
    "second transposed": ("i,j i,k j,k", PRODUCT, "j"),
    "both transposed": ("i,j k,i j,k", PRODUCT, "ij"),
    "four rows": ("i,j i,k j,k", PRODUCT | dict(i=4), "k"),
    "channels last": ("n,h,w,f n,h+p,w+q,c p,q,c,f", LAYER, "f"),
    "filters first": ("n,h,w,f n,h+p,w+q,c f,p,q,c", LAYER, "f"),
    "channels first": ("n,f,h,w n,c,h+p,w+q f,c,p,q", LAYER, "fw"),
    "strided": ("n,f,h,w n,c,2*h+p,2*w+q f,c,p,q", LAYER | dict(f=16, p=7, q=7), "fw"),
    "depthwise": ("n,h,w,c n,h+p,w+q,c p,q,c", LAYER, "c"),
    "image": ("h,w h+p,w+q p,q", dict(h=512, w=512, p=5, q=5), "w"),
}


def source(arrays, extents):
    """The result is cleared inside the loops that pick its element, as people write it."""
    types = [f"memref<{'?x' * len(axes)}f32>" for axes in arrays]
    indices = [re.sub("([a-z])", r"%\1", ", ".join(axes)) for axes in arrays]
    out, a, b = (f"%arg{i}[{indices[i]}] : {types[i]}" for i in range(3))
    owners = {
        x: (i, n) for i, axes in enumerate(arrays) for n, x in enumerate(axes) if x in extents
    }
    return "\n".join(
        [
            f"func.func @f(%arg0: {types[0]}, %arg1: {types[1]}, %arg2: {types[2]}) {{",
            "%zero = arith.constant 0.0 : f32",
            *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
            *(f"%{x}_end = memref.dim %arg{i}, %c{n} : {types[i]}" for x, (i, n) in owners.items()),
            *(f"affine.for %{x} = 0 to %{x}_end {{" for x in arrays[0]),
            f"affine.store %zero, {out}",
            *(f"affine.for %{x} = 0 to %{x}_end {{" for x in owners if x not in arrays[0]),
            f"%a = affine.load {a}\n%b = affine.load {b}\n%old = affine.load {out}",
            "%term = arith.mulf %a, %b : f32\n%new = arith.addf %old, %term : f32",
            f"affine.store %new, {out}",
            "}" * len(owners) + "return }",
        ]
    )


@pytest.mark.parametrize(("subscripts", "extents", "axes"), FORMS.values(), ids=FORMS)
def test_register_tile(subscripts, extents, axes):
    arrays = [array.split(",") for array in subscripts.split()]
    last = {axis: extent - 1 for axis, extent in extents.items()}
    arguments = [np.empty([eval(x, {}, last) + 1 for x in array], "f4") for array in arrays]
    module = weft.compile(source(arrays, extents), cpu="x86-64-v3", specialize="shapes", threads=1)
    plan = module.f.explain(*arguments)
    ((axis, vectors),) = re.findall(r"loop %(\w)\w* is vectorised: (\d+) x 8 lanes", plan)
    copies = re.findall(r"is unrolled by (\d+) into the register tile", plan)
    assert axis in axes
    assert int(vectors) * math.prod(map(int, copies)) >= 7, plan
