"""Long or deep programs compile in about linear time, and keep their answers and their checks."""

import time

import numpy as np
import pytest
import weft

ROW = "memref<?xi32>"
# Several times what any of them needs, and a fraction of what a quadratic step would.
SECONDS = 10


def compiled(parameters, lines):
    text = "\n".join([f"func.func @f({parameters}) {{", *lines, "return", "}"])
    return weft.compile(text, threads=1, specialize="none").f


@pytest.fixture(autouse=True)
def _is_quick():
    start = time.process_time()
    yield
    assert time.process_time() - start < SECONDS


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
