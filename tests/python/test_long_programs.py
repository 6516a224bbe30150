"""Long or deep programs keep their answers and checks. A quadratic step would take minutes."""

import subprocess
import sys

import numpy as np
import pytest
import weft

ROW = "memref<?xi32>"


def compiled(parameters, lines):
    text = "\n".join([f"func.func @f({parameters}) {{", *lines, "return", "}"])
    return weft.compile(text, threads=1, specialize="none").f


def test_many_checks_beside_a_planned_loop():
    count = 8000
    lines = [f"affine.for %i = 0 to 1000 {{ affine.store %v0, %A[%i] : {ROW} }}"]
    for at in range(count):
        lines += [
            f"%j{at} = affine.load %T[{at}] : memref<?xindex>",
            f"%v{at + 1} = arith.addi %v{at}, %v0 : i32",
            f"memref.store %v{at + 1}, %A[%j{at}] : {ROW}",
        ]
    f = compiled(f"%A: {ROW}, %T: memref<?xindex>, %v0: i32", lines)
    data, places = np.zeros(count, "i4"), np.arange(count)[::-1].copy()
    f(data, places, 1)
    assert (data == places + 2).all()
    places[5000] = count
    with pytest.raises(weft.FaultError, match=f":{3 * 5000 + 5}:.*%A\\[{count}\\]"):
        f(data, places, 1)


def test_many_arrays():
    count = 300
    lines = [
        f"affine.for %i = 0 to %n {{ %x = affine.load %A{at}[%i] : {ROW}"
        f" affine.store %x, %A{at + 1}[%i] : {ROW} }}"
        for at in range(count)
    ]
    arrays = np.zeros((count + 1, 9), "i4")
    arrays[0] = range(9)
    compiled("".join(f"%A{at}: {ROW}, " for at in range(count + 1)) + "%n: index", lines)(
        *arrays, 9
    )
    assert (arrays == range(9)).all()


def test_a_long_chain_of_subscripts():
    count = 2000
    lines = ["affine.for %v0 = 0 to %n {"]
    for at in range(count):
        lines += [
            f"%v{at + 1} = arith.addi %v{at}, %k : index",
            f"memref.store %x, %A[%v{at + 1}] : {ROW}",
        ]
    data = np.zeros(3 * count + 2, "i4")
    compiled(f"%A: {ROW}, %n: index, %k: index, %x: i32", [*lines, "}"])(data, 2, 3, 1)
    assert data.sum() == 2 * count


def test_nested_remainders():
    subscript, places = "%i", np.arange(50)
    for divisor in range(7, 47):
        subscript, places = (
            f"({subscript} * 3 + %i) mod {divisor}",
            (places * 3 + range(50)) % divisor,
        )
    store = f"affine.for %i = 0 to %n {{ affine.store %x, %A[{subscript}] : {ROW} }}"
    data = np.zeros(46, "i4")
    compiled(f"%A: {ROW}, %n: index, %x: i32", [store])(data, 50, 1)
    assert set(np.nonzero(data)[0]) == set(places)


def test_a_view_is_checked_against_a_distant_allocation():
    filler = [f"memref.store %x, %A[%k] : {ROW}"] * 400
    lines = [
        *filler,
        f"%buffer = memref.alloc(%k) : {ROW}",
        f"%part = memref.subview %buffer[0] [%k] [1] : {ROW} to memref<?xi32, strided<[1]>>",
        *filler,
        "%more = memref.reinterpret_cast %part to offset: [0], sizes: [%n], strides: [1]"
        f" : memref<?xi32, strided<[1]>> to {ROW}",
        f"memref.store %x, %more[%k] : {ROW}",
        *filler,
    ]
    f = compiled(f"%A: {ROW}, %k: index, %n: index, %x: i32", lines)
    with pytest.raises(weft.FaultError, match=r"reinterpret_cast .* out of bounds"):
        f(np.zeros(9, "i4"), 4, 5, 1)


def test_a_dot_product_far_from_its_sum():
    lines = [
        "%zero = arith.constant 0 : i32",
        '%dot = "weft.dot_i16"(%x, %x, %zero) : (i32, i32, i32) -> i32',
        *[f"memref.store %x, %A[%k] : {ROW}"] * 700,
        "%sum = arith.addi %dot, %x : i32",
        f"memref.store %sum, %A[%k] : {ROW}",
    ]
    data = np.zeros(1, "i4")
    compiled(f"%A: {ROW}, %k: index, %x: i32", lines)(data, 0, 3)
    assert data[0] == 12


def test_proofs_leave_no_memory_behind():
    """Unrolling a wavefront inside skewed tiles takes millions of steps of the prover."""
    text = """
    func.func @f(%D: memref<?x?xi32>, %T: memref<?xi8>, %m: index, %n: index) {
      affine.for %i = 0 to %m {
        affine.for %j = 0 to %n {
          %a = affine.load %D[%i, %j] : memref<?x?xi32>
          %b = affine.load %D[%i, %j + 1] : memref<?x?xi32>
          %c = affine.load %D[%i + 1, %j] : memref<?x?xi32>
          %least = arith.minsi %b, %c : i32
          %letter = affine.load %T[%j] : memref<?xi8>
          %cost = arith.extui %letter : i8 to i32
          %both = arith.minsi %a, %least : i32
          %sum = arith.addi %both, %cost : i32
          affine.store %sum, %D[%i, %j + 1] : memref<?x?xi32>
        }
      }
      return
    }"""
    script = f"""
import re, weft
weft.emit(weft.compile({text!r}, cpu="x86-64-v3", threads=2), "mlir")
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    peak_kib = int(subprocess.check_output([sys.executable, "-c", script]))
    assert peak_kib < 600_000
