"""A network of a hundred layers, bufferised with no dealloc, as one function."""

import re
import subprocess

import numpy as np
import weft

LAYERS = 100
MATRIX, WEIGHTS = "memref<48x48xf32>", f"memref<{LAYERS}x48x48xf32>"
LAYER = """
%x{next} = memref.alloc() : {matrix}
linalg.fill ins(%zero : f32) outs(%x{next} : {matrix})
affine.for %i = 0 to 48 {{ affine.for %j = 0 to 48 {{ affine.for %k = 0 to 48 {{
  %x = affine.load %x{at}[%i, %k] : {matrix}
  %w = affine.load %W[{at}, %k, %j] : {weights}
  %old = affine.load %x{next}[%i, %j] : {matrix}
  %active = arith.maximumf %x, %zero : f32
  %term = arith.mulf %active, %w : f32
  %new = arith.addf %old, %term : f32
  affine.store %new, %x{next}[%i, %j] : {matrix}
}} }} }}"""
TEXT = "\n".join(
    [
        f"func.func @network(%x0: {MATRIX}, %W: {WEIGHTS}) -> {MATRIX} {{",
        "%zero = arith.constant 0.0 : f32",
        *(LAYER.format(at=i, next=i + 1, matrix=MATRIX, weights=WEIGHTS) for i in range(LAYERS)),
        f"return %x{LAYERS} : {MATRIX}",
        "}",
    ]
)


def test_it_matches_numpy():
    random = np.random.default_rng(0)
    x = random.random((48, 48), np.float32)
    weights = random.random((LAYERS, 48, 48), np.float32) / 24
    result = weft.compile(TEXT, threads=1).network(x, weights)
    for layer in weights:
        x = np.maximum(x, 0) @ layer
    np.testing.assert_allclose(result, x, rtol=1e-4)


def test_its_temporaries_share_memory(build):
    text = subprocess.check_output([build / "weft", "opt", "-"], input=TEXT, text=True)
    live = most = 0
    for function in text.split("func.func"):
        for op in re.findall(
            r"memref\.(alloc|dealloc)\b", function * ("weft.in_bounds" in function)
        ):
            live += 1 if op == "alloc" else -1
            most = max(most, live)
    assert 1 <= most <= 3
