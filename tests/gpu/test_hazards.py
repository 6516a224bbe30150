"""Programs whose answer, or whose fault, a careless mapping would change. The CPU is the judge."""

import numpy as np
import pytest
import weft


def outcome(source, arguments, **options):
    """The result and the arguments afterwards, or the message of a fault."""
    arguments = [np.copy(a) if isinstance(a, np.ndarray) else a for a in arguments]
    try:
        result = weft.compile(source, **options).f(*arguments)
    except weft.FaultError as fault:
        return str(fault)
    return [result, *arguments]


def check(source, *arguments, **options):
    expected = outcome(source, arguments, O=0)
    for specialize in ("shapes", "none"):
        got = outcome(source, arguments, specialize=specialize, verify_each=True, **options)
        np.testing.assert_equal(got, expected)
    return expected


# Written column by column, though threads go along the rows.
SEARCH = """
func.func @f(%x: memref<?x?xi32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %low = arith.constant -9 : i32
  %R = memref.dim %x, %c0 : memref<?x?xi32>
  %C = memref.dim %x, %c1 : memref<?x?xi32>
  %all:2 = affine.for %j = 0 to %C iter_args(%b = %low, %a = %c0) -> (i32, index) {
    %own:2 = affine.for %i = 0 to %R iter_args(%best = %b, %at = %a) -> (i32, index) {
      %v = affine.load %x[%i, %j] : memref<?x?xi32>
      %wins = arith.cmpi ORDER, %v, %best : i32
      %here = affine.apply affine_map<(i, j) -> (i * 1000 + j)>(%i, %j)
      %new_best = arith.select %wins, %v, %best : i32
      %new_at = arith.select %wins, %here, %at : index
      affine.yield %new_best, %new_at : i32, index
    }
    affine.yield %own#0, %own#1 : i32, index
  }
  return %all#1 : index
}
"""


@pytest.mark.parametrize("order", ["sgt", "sge"])
def test_ties_go_by_the_written_order(order, device):
    source = SEARCH.replace("ORDER", order)
    search, written = weft.compile(source, device=device, specialize="shapes"), weft.compile(source)
    for row in range(1, 40):
        x = np.zeros((40, 100), np.int32)
        x[0, 96] = x[row, 0:96:4] = 1
        assert search(x) == written(x)
        x[row, : row % 24 * 4] = x[row, row % 24 * 4 + 1 :] = 0
        assert search(x) == written(x)
    for seed in range(40):
        x = np.random.default_rng(seed).integers(0, 2, (40, 100), np.int32)
        assert search(x) == written(x)


# The division is outside the loop that uses it, which may be empty or not need it.
HOISTED = """
func.func @f(%d: memref<?xi32>, %y: memref<?x?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %k = arith.constant 100 : i32
  %m = memref.dim %d, %c0 : memref<?xi32>
  affine.for %i = 0 to %m {
    %by = affine.load %d[%i] : memref<?xi32>
    %q = arith.divsi %k, %by : i32
    affine.for %j = 0 to %n {
      affine.if affine_set<(i, j) : (j - i >= 0)>(%i, %j) {
        affine.store %q, %y[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}
"""
# Nothing uses the load in the sum.
IDLE_LOAD = """
func.func @f(%A: memref<32x32xi32>, %T: memref<9xi32>, %C: memref<32x32xi32>) {
  affine.for %i = 0 to 32 { affine.for %j = 0 to 32 { affine.for %k = 0 to 32 {
    %a = affine.load %A[%i, %k] : memref<32x32xi32>
    %b = affine.load %A[%k, %j] : memref<32x32xi32>
    %at = arith.index_cast %a : i32 to index
    %idle = memref.load %T[%at] : memref<9xi32>
    %old = affine.load %C[%i, %j] : memref<32x32xi32>
    %product = arith.muli %a, %b : i32
    %new = arith.addi %old, %product : i32
    affine.store %new, %C[%i, %j] : memref<32x32xi32>
  } } }
  return
}
"""


def test_a_fault_counts_though_nothing_needs_its_value(device):
    divisors, y = np.arange(-30, 1, dtype=np.int32), np.zeros((31, 20), np.int32)
    assert "division by zero" in check(HOISTED, divisors, y, 20, device=device)
    check(HOISTED, divisors - 1, y, 20, device=device)
    a = np.ones((32, 32), np.int32)
    a[3, 4] = 9
    assert "[9]" in check(IDLE_LOAD, a, np.zeros(9, np.int32), a, device=device)


# Threads with nothing to do go through the motions, on values that are no subscripts.
SCAN_OVER_ITS_KEYS = """
func.func @f(%x: memref<?xi32>, %T: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %n = memref.dim %x, %c0 : memref<?xi32>
  %end = affine.for %i = 1 to %n iter_args(%sum = %zero) -> i32 {
    %key = affine.load %x[%i] : memref<?xi32>
    %at = arith.index_cast %key : i32 to index
    %v = memref.load %T[%at] : memref<4xi32>
    %next = arith.addi %sum, %v : i32
    affine.store %next, %x[%i] : memref<?xi32>
    affine.yield %next : i32
  }
  return
}
"""
LEAST_AS_A_KEY = """
func.func @f(%x: memref<3x64xi32>, %T: memref<4xi32>, %y: memref<3x64xi32>) {
  %huge = arith.constant 2000000000 : i32
  affine.for %r = 0 to 3 {
    %least = affine.for %i = 0 to 64 iter_args(%best = %huge) -> i32 {
      %v = affine.load %x[%r, %i] : memref<3x64xi32>
      %next = arith.minsi %best, %v : i32
      affine.yield %next : i32
    }
    %at = arith.index_cast %least : i32 to index
    %found = memref.load %T[%at] : memref<4xi32>
    affine.for %i = 0 to 64 {
      affine.store %found, %y[%r, %i] : memref<3x64xi32>
    }
  }
  return
}
"""


@pytest.mark.parametrize("unchecked", [False, True])
@pytest.mark.parametrize("source", [SCAN_OVER_ITS_KEYS, LEAST_AS_A_KEY], ids=["scan", "least"])
def test_idle_threads_neither_fault_nor_stray(source, unchecked, device):
    keys, table = np.arange(40_002, dtype=np.int32) % 4, np.arange(4, dtype=np.int32) * 30_000
    rows = keys[:192].reshape(3, 64)
    arguments = (keys, table) if source is SCAN_OVER_ITS_KEYS else (rows, table, rows)
    check(source, *arguments, device=device, unchecked=unchecked)


@pytest.mark.parametrize("name", ["divsi", "remsi", "floordivsi", "ceildivsi"])
@pytest.mark.parametrize("width", [32, 64])
def test_the_least_integer_over_minus_one_wraps(name, width, device):
    source = f"""func.func @f(%x: memref<64xi{width}>, %y: memref<64xi{width}>) {{
      affine.for %i = 0 to 64 {{
        %a = affine.load %x[%i] : memref<64xi{width}>
        %b = affine.load %y[%i] : memref<64xi{width}>
        %c = arith.{name} %a, %b : i{width}
        affine.store %c, %y[%i] : memref<64xi{width}>
      }}
      return
    }}"""
    x = np.arange(64, dtype=f"int{width}") + np.iinfo(f"int{width}").min
    check(source, x, np.full_like(x, -1), device=device)


def fill(memref, type_, size, value="%seven"):
    return f"affine.for %i = 0 to {size} {{ affine.store {value}, {memref}[%i] : {type_} }}"


def total(memref, type_, size, result):
    return f"""{result} = affine.for %i = 0 to {size} iter_args(%s = %seven) -> i32 {{
      %v = affine.load {memref}[%i] : {type_}
      %next = arith.addi %s, %v : i32
      affine.yield %next : i32
    }}"""


ROW, TAIL = "memref<?xi32>", "memref<?xi32, strided<[1], offset: ?>>"
# Buffers this large go back to the system when they are freed, so a later copy would crash.
LIFETIMES = {
    "freed under a branch": f"""
      %a = memref.alloc(%n) : {ROW}
      {fill("%a", ROW, "%n")}
      {total("%a", ROW, "%n", "%first")}
      %b = scf.if %yes -> {ROW} {{
        memref.dealloc %a : {ROW}
        %new = memref.alloc(%half) : {ROW}
        scf.yield %new : {ROW}
      }} else {{
        scf.yield %a : {ROW}
      }}
      {fill("%b", ROW, "%half", "%first")}
      {total("%b", ROW, "%half", "%sum")}
      memref.dealloc %b : {ROW}""",
    "shrunk": f"""
      %a = memref.alloc(%n) : {ROW}
      {fill("%a", ROW, "%n")}
      %b = memref.realloc %a(%half) : {ROW} to {ROW}
      {total("%b", ROW, "%half", "%sum")}
      memref.dealloc %b : {ROW}""",
    "freed by its base": f"""
      %a = memref.alloc(%n) : {ROW}
      memref.store %seven, %a[%c0] : {ROW}
      %front = memref.subview %a[%c0][%half][1] : {ROW} to {TAIL}
      %back = memref.subview %a[%half][%half][1] : {ROW} to {TAIL}
      %b = arith.select %yes, %back, %front : {TAIL}
      {fill("%b", TAIL, "%half")}
      {total("%b", TAIL, "%half", "%sum")}
      %base:4 = memref.extract_strided_metadata %b : {TAIL} -> memref<i32>, index, index, index
      memref.dealloc %base#0 : memref<i32>""",
}


def lifetime_program(body):
    return f"""func.func @f(%n: index, %half: index, %yes: i1) -> i32 {{
      %c0 = arith.constant 0 : index
      %seven = arith.constant 7 : i32
      {body}
      return %sum : i32
    }}"""


@pytest.mark.parametrize("body", LIFETIMES.values(), ids=LIFETIMES)
def test_freed_memory_is_not_copied(body, device):
    source, arguments = lifetime_program(body), (9_000_000, 4_500_000, True)
    assert weft.compile(source, device=device)(*arguments) == weft.compile(source)(*arguments)


def test_a_result_of_one_kernel_bounds_the_next(device):
    source = f"""func.func @f(%x: memref<99xi32>, %y: {ROW}) {{
      %seven = arith.constant 7 : i32
      {total("%x", "memref<99xi32>", 99, "%sum")}
      %n = arith.index_cast %sum : i32 to index
      {fill("%y", ROW, "%n")}
      return
    }}"""
    check(source, np.ones(99, np.int32), np.zeros(200, np.int32), device=device)


COPIES = """
func.func @f(%x: memref<?x?xi32>, %y: memref<?x?xi32>, %m: index, %n: index) {
  %t = memref.alloc(%m, %n) : memref<?x?xi32>
  memref.copy %x, %t : memref<?x?xi32> to memref<?x?xi32>
  memref.copy %t, %y : memref<?x?xi32> to memref<?x?xi32>
  return
}
"""


def test_copies_are_kernels_that_still_compare_shapes(device):
    x = np.arange(35, dtype=np.int32).reshape(5, 7)
    assert weft.compile(COPIES, device=device).f.explain(x, -x, 5, 7).count("on the GPU") == 2
    check(COPIES, x, -x, 5, 7, device=device)
    assert "memref.copy" in check(COPIES, x, -x, 5, 8, device=device)
