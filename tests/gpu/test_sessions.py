"""What holds around the kernels: copies, overlap, faults, --fp and errors."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import weft

MATRIX = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
SCALE = f"""
func.func @scale(%x: {MATRIX}, %y: {MATRIX}, %m: index, %n: index) {{
  %two = arith.constant 2.0 : f32
  affine.for %i = 0 to %m {{
    affine.for %j = 0 to %n {{
      %v = affine.load %x[%i, %j] : {MATRIX}
      %w = arith.mulf %v, %two : f32
      affine.store %w, %y[%i, %j] : {MATRIX}
    }}
  }}
  return
}}
"""
GATHER = """
func.func @gather(%table: memref<?x7xi32>, %at: memref<?xi32>, %by: i32, %y: memref<?x7xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %at, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 7 {
      %number = affine.load %at[%i] : memref<?xi32>
      %row = arith.index_cast %number : i32 to index
      %v = memref.load %table[%row, %j] : memref<?x7xi32>
      %w = arith.divsi %v, %by : i32
      affine.store %w, %y[%i, %j] : memref<?x7xi32>
    }
  }
  return
}
"""
# The middle nest is a recurrence, so the data goes to the host and back.
SANDWICH = """
func.func @sandwich(%x: memref<1000xi32>) -> i32 {
  %three = arith.constant 3 : i32
  %t = memref.alloc() : memref<1000xi32>
  affine.for %i = 0 to 1000 {
    %v = affine.load %x[%i] : memref<1000xi32>
    %w = arith.muli %v, %three : i32
    affine.store %w, %t[%i] : memref<1000xi32>
  }
  affine.for %i = 2 to 1000 {
    %a = affine.load %t[%i - 2] : memref<1000xi32>
    %b = affine.load %x[%i] : memref<1000xi32>
    %c = arith.xori %a, %b : i32
    %d = arith.muli %c, %three : i32
    affine.store %d, %t[%i] : memref<1000xi32>
    affine.store %c, %x[%i] : memref<1000xi32>
  }
  %sum = affine.for %i = 0 to 1000 iter_args(%s = %three) -> i32 {
    %v = affine.load %t[999 - %i] : memref<1000xi32>
    %old = affine.load %x[%i] : memref<1000xi32>
    %new = arith.addi %old, %v : i32
    affine.store %new, %x[%i] : memref<1000xi32>
    %next = arith.addi %s, %v : i32
    affine.yield %next : i32
  }
  memref.dealloc %t : memref<1000xi32>
  return %sum : i32
}
"""


def uniform(*shape):
    return np.random.default_rng(sum(shape)).uniform(-1, 1, shape).astype(np.float32)


def on_the_gpu(kernel, *arguments):
    return "on the GPU" in kernel.explain(*arguments)


@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a[:9, :20], a[10:19, 1:21]),
        lambda a: (a[:9, :20][::-1, ::-1], a[20:, :9].T),
        lambda a: (a[:9, :20], a[:9, :20]),
        lambda a: (a[:9, :20], a[:9, 1:21]),
        lambda a: (a[:9, :40:2], a[:9, 1:40:2]),
    ],
    ids=["misaligned", "flipped", "in-place", "overlapping", "interleaved"],
)
def test_views_give_the_cpus_answer(views, device):
    got, expected = uniform(40, 44), uniform(40, 44)
    weft.compile(SCALE, device=device)(*views(got), 9, 20)
    weft.compile(SCALE, O=0)(*views(expected), 9, 20)
    assert np.array_equal(got, expected)


def test_threads_that_share_an_array_keep_each_others_columns(device):
    scale, x, y = weft.compile(SCALE, device=device), uniform(64, 8), np.zeros((64, 64), np.float32)

    def fill(first):
        for _ in range(10):
            scale(x, y[:, first : first + 8], 64, 8)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fill, range(0, 64, 8)))
    assert np.array_equal(y, np.tile(2 * x, 8))


def test_the_guard_reports_a_buffer_that_is_too_small(device):
    with pytest.raises(weft.FaultError, match=r"8:7.*\[4, 0\]"):
        weft.compile(SCALE, device=device)(uniform(9, 20), uniform(4, 20), 9, 20)


def test_data_follows_the_work_between_host_and_device(device):
    got, expected = np.arange(1000, dtype=np.int32), np.arange(1000, dtype=np.int32)
    sandwich = weft.compile(SANDWICH, device=device).sandwich
    assert sandwich.explain(got).count("on the GPU") == 2
    assert sandwich(got) == weft.compile(SANDWICH, O=0)(expected)
    assert np.array_equal(got, expected)


def test_kernels_check_subscripts_and_divisors(device):
    gather = weft.compile(GATHER, device=device).gather
    table = np.arange(35, dtype=np.int32).reshape(5, 7)
    at, y = np.arange(300, dtype=np.int32) % 5, np.zeros((300, 7), np.int32)
    assert on_the_gpu(gather, table, at, 3, y)
    gather(table, at, 3, y)
    assert np.array_equal(y, table[at] // 3)
    with pytest.raises(weft.FaultError, match=r"10:12.*division by zero"):
        gather(table, at, 0, y)
    for stray in (5, -1):
        at[123] = stray
        with pytest.raises(weft.FaultError, match=rf"9:12.*\[{stray}, \d\].*5x7"):
            gather(table, at, 3, y)


@pytest.mark.parametrize(
    ("sample", "name", "shapes"),
    [
        ("matmul", "matmul", [(70, 3000), (3000, 68), (70, 68)]),
        ("reduce", "sum", [(3, 9000, 1), (3, 1)]),
    ],
)
def test_strict_keeps_the_bits(sample, name, shapes, device, root):
    results = []
    for options in ({"O": 0}, {"device": device, "fp": "strict", "specialize": "shapes"}):
        arrays = [uniform(*shape) for shape in shapes]
        kernel = weft.load(root / f"samples/{sample}.mlir", **options)[name]
        kernel(*arrays)
        results.append(arrays[-1].tobytes())
    assert ("runs on the CPU" in kernel.explain(*arrays)) == (device == "vulkan")
    assert results[0] == results[1]


def test_alignment_does_not_change_a_sum(device, root):
    total = weft.load(root / "samples/reduce.mlir", device=device, specialize="shapes").sum
    storage, values, sums = np.zeros(50004, np.float32), uniform(50000), set()
    for offset in range(4):
        x, out = storage[offset : offset + 50000], np.zeros((1, 1), np.float32)
        x[:] = values
        total(x.reshape(1, -1, 1), out)
        sums.add(out.item())
    assert len(sums) == 1


@pytest.mark.parametrize("function", ["exp", "log", "tanh", "erf", "sin", "tan", "erfc", "sinh"])
def test_cuda_math_is_within_an_ulp(function, device):
    if device != "cuda":
        pytest.skip("Vulkan's follows the device")
    source = SCALE.replace("arith.mulf %v, %two", f"math.{function} %v")
    x = 9 * np.abs(uniform(100, 1000))
    got, exact = np.zeros_like(x), np.zeros(x.shape)
    weft.compile(source, device=device)(x, got, 100, 1000)
    weft.compile(source.replace("f32", "f64"), O=0)(x.astype(float), exact, 100, 1000)
    assert np.all(np.abs(got - exact) <= np.spacing(np.abs(got)))


def test_torch_tensors_are_used_in_place(device):
    if device != "cuda":
        pytest.skip("DLPack has no Vulkan tensors")
    torch = pytest.importorskip("torch")
    x = torch.rand(40, 44, device="cuda")
    before = x.clone()
    weft.compile(SCALE, device=device)(x[:9, :20], x[10:30, 3:12].T, 9, 20)
    before[10:30, 3:12] = 2 * before[:9, :20].T
    assert torch.equal(x, before)

    expected = np.arange(1000, dtype=np.int32)
    got = torch.from_numpy(expected).cuda()
    assert weft.compile(SANDWICH, device=device)(got) == weft.compile(SANDWICH, O=0)(expected)
    assert np.array_equal(got.cpu(), expected)


@pytest.mark.parametrize(
    ("target", "hidden", "message"),
    [("cuda", "CUDA_VISIBLE_DEVICES", "CUDA"), ("vulkan", "VK_ICD_FILENAMES", "Vulkan")],
)
def test_a_missing_device_is_an_error(target, hidden, message):
    command = ["weft", "run", "-", f"--device={target}", "1000xi32=0"]
    environment = os.environ | {hidden: "none"}
    environment.pop("VK_DRIVER_FILES", None)
    done = subprocess.run(command, input=SANDWICH, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "2:1: error: " in done.stderr and message in done.stderr
