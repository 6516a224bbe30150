"""Integer contractions give NumPy's answer when their operands are gathered into words."""

import ctypes
import subprocess

import numpy as np
import pytest

from tests.samples.directives import descriptor

KINDS = {"s8": ("i8", "extsi", np.int8), "u8": ("i8", "extui", np.uint8)}
KINDS["s16"] = ("i16", "extsi", np.int16)
# A strided window and a reversed filter layout: C[i, j] += A[2 * i + w + 1, k] * B[j, k, w].
NEST = """
!A = memref<?x?x{a[0]}>
!B = memref<?x?x?x{b[0]}>
!C = memref<?x?xi32>
func.func @f(%A: !A, %B: !B, %C: !C, %M: index, %N: index, %K: index) {{
  affine.for %i = 0 to %M {{ affine.for %j = 0 to %N {{
    affine.for %w = 0 to 3 {{ affine.for %k = 0 to %K {{
      %a = affine.load %A[2 * %i + %w + 1, %k] : !A
      %b = affine.load %B[%j, %k, %w] : !B
      %c = affine.load %C[%i, %j] : !C
      %x = arith.{a[1]} %a : {a[0]} to i32
      %y = arith.{b[1]} %b : {b[0]} to i32
      %product = arith.muli %x, %y : i32
      %sum = arith.addi %product, %c : i32
      affine.store %sum, %C[%i, %j] : !C
  }} }} }} }}
  return
}}"""


def weft(*arguments, text):
    command = ["weft", *map(str, arguments)]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("cpu", "lhs", "rhs", "op"),
    [
        ("haswell", "s8", "s8", "dot_i16"),
        ("haswell", "s16", "s16", "dot_i16"),
        ("alderlake", "u8", "u8", "dot_i16"),
        ("alderlake", "s8", "u8", "dot_u8_i8"),
        ("alderlake", "s8", "s8", "dot_u8_i8"),
    ],
)
def test_every_tail_and_sign(tmp_path, cpu, lhs, rhs, op):
    source = NEST.format(a=KINDS[lhs], b=KINDS[rhs])
    planned = weft("opt", "-", "--cpu", cpu, "--threads=1", text=source)
    assert f'"weft.{op}"' in planned
    weft("compile", "-", "-O0", "-o", tmp_path / "k.so", text=planned)
    kernel = np.ctypeslib.load_library("k.so", tmp_path).weft_call_f
    random = np.random.default_rng(0)

    def draw(kind, shape):
        limits = np.iinfo(KINDS[kind][2])
        return random.choice([limits.min, limits.max, 1, 77], shape).astype(limits.dtype)

    for m, n, k in [(0, 5, 7), (3, 4, 0), (1, 1, 1), (7, 19, 34), (13, 33, 67), (6, 16, 64)]:
        a, b = draw(lhs, (2 * m + 2, k + 1)), draw(rhs, (n, k + 1, 3))
        c = np.ones((m, n), np.int32)
        windows = np.stack([a[w + 1 :: 2][:m, :k] for w in range(3)], axis=-1).astype(np.int64)
        expected = (1 + np.einsum("ikw,jkw->ij", windows, b[:, :k])).astype(np.int32)
        arrays = [descriptor(array).ctypes for array in (a, b, c)]
        assert kernel(*arrays, *map(ctypes.c_int64, (m, n, k))) == 0
        np.testing.assert_array_equal(c, expected)
