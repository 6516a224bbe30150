"""Runs a case with upstream MLIR and no optimisation, as a check on weft's own reference."""

import re

import numpy as np
from dialects import TILED
from program import memref

from tests.reference import upstream_output

LOWERING = (
    "builtin.module(func.func(convert-linalg-to-loops,convert-vector-to-scf),"
    "expand-strided-metadata,lower-affine,convert-complex-to-standard,convert-complex-to-llvm,"
    "convert-scf-to-cf,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,"
    "arith-expand,finalize-memref-to-llvm,convert-arith-to-llvm,convert-func-to-llvm,"
    "convert-index-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)"
)


def _driver(case, memory):
    """A @main that calls @f on copies of the buffers, and prints their bits."""
    top, body, prints = [], ["%c0 = arith.constant 0 : index"], []
    for at, (buffer, data) in enumerate(zip(case.buffers, memory, strict=True)):
        padded = data.tobytes() + bytes(8 - data.nbytes % 8)
        raw, words = memref([len(padded)], "i8"), memref([len(padded) // 4], "i32")
        typed = memref([len(padded) // data.itemsize], buffer.element)
        top.append(f'memref.global @b{at} : {raw} = dense<"0x{padded.hex()}"> {{alignment = 64}}')
        body.append(f"%raw{at} = memref.get_global @b{at} : {raw}")
        prints.append(f"%w{at} = memref.view %raw{at}[%c0][] : {raw} to {words}")
        prints.append(f"%u{at} = memref.cast %w{at} : {words} to memref<*xi32>")
        prints.append(f"func.call @printMemrefI32(%u{at}) : (memref<*xi32>) -> ()")
        top.append(f"!raw{at} = {raw}\n!typed{at} = {typed}")
    names, types = [], []
    for array, place in zip(case.program.arrays, case.placements, strict=True):
        name, at, shape = array.name, place.buffer, array.stored_shape
        if array.strided:
            exact = memref(shape, array.element)[:-1]
            exact += f", strided<{place.strides}, offset: {place.offset}>>"
            body.append(f"%{name}_all = memref.view %raw{at}[%c0][] : !raw{at} to !typed{at}")
            window = f"offset: [{place.offset}], sizes: {shape}, strides: {place.strides}"
            view = f"memref.reinterpret_cast %{name}_all to {window} : !typed{at} to {exact}"
        else:
            exact = memref(shape, array.element)
            body.append(f"%{name}_at = arith.constant {place.offset * memory[at].itemsize} : index")
            view = f"memref.view %raw{at}[%{name}_at][] : !raw{at} to {exact}"
        body.append(f"%{name}_exact = {view}")
        body.append(f"%{name} = memref.cast %{name}_exact : {exact} to !{name}")
        names.append(f"%{name}")
        types.append(f"!{name}")
    for name, type_, value in case.program.scalars():
        body.append(f"{name} = arith.constant {value} : {type_}")
        names.append(name)
        types.append(type_)
    body.append(f"func.call @f({', '.join(names)}) : ({', '.join(types)}) -> ()")
    top.append("func.func private @printMemrefI32(memref<*xi32>)")
    return "\n".join([*top, "func.func @main() {", *body, *prints, "return", "}"])


def can_run(case):
    """Upstream takes no static stride of 0, tiled layout, DMA or clone, and cannot link bf16. It
    rounds an f16 vector.fma twice, also in an outer product, where weft rounds once."""
    pairs = zip(case.program.arrays, case.placements, strict=True)
    return (
        case.options["cpu"] == "host"
        and TILED not in case.text
        and "dma" not in case.text
        and "bf16" not in case.text
        and not ("f16" in case.text and re.search("vector.(fma|outerproduct)", case.text))
        and "clone" not in case.text
        and all(all(place.strides) for array, place in pairs if array.strided)
    )


def run(case):
    """The buffers afterwards."""
    memory = case.fresh_memory()
    printed = upstream_output(case.text + _driver(case, memory), LOWERING)
    rows = re.findall(r"data = \n\[([^]]*)]", printed)
    return [
        np.array(row.split(","), np.int32).view(data.dtype)[: data.size]
        for row, data in zip(rows, memory, strict=True)
    ]
