"""What a call asks of CUDA's driver, as mock_cuda.c records it. No kernel runs."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

# As a program that uses CUDA itself would: in the primary context, with its data on the device.
HOST = """
import ctypes as c, os, sys
cuda, context = c.CDLL("libcuda.so.1"), c.c_void_p()
cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0)
cuda.cuCtxPushCurrent_v2(context)

def on_device(*shape):
    data = c.c_int64()
    cuda.cuMemAllocFromPoolAsync(c.byref(data), c.c_size_t(4 * max(shape)), None, None)
    strides = [max(shape)] + [1] * (len(shape) - 1)
    return (c.c_int64 * (3 + 2 * len(shape)))(data, data, 0, *shape, *strides)

arguments = on_device(1, 1 << 20, 1), on_device(1, 1), on_device(1, 1)
for _ in range(2):
    os.write(2, b"call\\n")
    c.CDLL(sys.argv[1])._mlir_ciface_arg_max(*arguments)
"""


@pytest.fixture(scope="module")
def mocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("mock_cuda.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"], check=True)

    def run(*command, text="", fails="", status=0):
        environment = os.environ | {"LD_LIBRARY_PATH": str(folder), "MOCK_CUDA_FAILS": fails}
        done = subprocess.run(command, input=text, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


def sizes(log, function):
    return [int(line.split()[1]) for line in log.splitlines() if line.startswith(function)]


def test_a_second_call_only_finds_its_arguments_launches_and_waits(mocked, root, tmp_path):
    library = tmp_path / "k.so"
    mocked("weft", "compile", "--device=cuda", root / "samples/reduce_indexed.mlir", "-o", library)
    second = mocked(sys.executable, "-c", HOST, library).split("call\n")[-1]
    assert Counter(second.split()[::2]) == dict(
        cuPointerGetAttributes=3, cuLaunchKernel=2, cuStreamSynchronize=1, cuCtxGetCurrent=6
    )


def nest(body, rows="%m", columns="%n"):
    return f"""!M = memref<?x?xi32>
    func.func @f(%x: !M, %y: !M, %m: index, %n: index) {{
      affine.for %i = 0 to {rows} {{ affine.for %j = 0 to {columns} {{
        %v = affine.load %x[%i, %j] : !M
        {body}
      }} }}
      return
    }}"""


COPY = "affine.store %v, %y[%i, %j] : !M"
RUN = "weft", "run", "--device=cuda", "-"


@pytest.mark.parametrize(
    ("body", "rows", "is_uploaded"),
    [
        (COPY, 20, False),
        ("affine.store %v, %y[19 - %j, %i] : !M", 20, False),
        (COPY, 19, True),
        (f"affine.if affine_set<(i, j) : (i - j >= 0)>(%i, %j) {{ {COPY} }}", 20, True),
        ("affine.store %v, %y[%i, 0] : !M", 20, True),
        ("affine.store %v, %y[%i, %j floordiv 2] : !M", 20, True),
        (
            "%w = affine.load %y[%i, %j] : !M\n%s = arith.addi %v, %w : i32\n"
            "affine.store %s, %y[%i, %j] : !M",
            20,
            True,
        ),
    ],
    ids=["whole", "turned", "short", "triangle", "column", "half", "updated"],
)
def test_an_output_is_uploaded_only_if_some_of_it_matters(body, rows, is_uploaded, mocked):
    log = mocked(*RUN, "21x20xi32=1", "20x20xi32=1", str(rows), "20", text=nest(body))
    assert sorted(sizes(log, "cuMemcpyHtoD")) == [1600] * is_uploaded + [1680]
    assert sizes(log, "cuMemcpyDtoH") == [1600]


@pytest.mark.parametrize("is_returned", [False, True])
def test_a_temporary_comes_back_only_if_it_is_returned(is_returned, mocked):
    source = f"""!M = memref<?xi32>
    func.func @f(%x: !M, %y: !M, %n: index) -> !M {{
      %t = memref.alloc(%n) : !M
      memref.copy %x, %t : !M to !M
      affine.for %i = 0 to %n {{
        %v = affine.load %t[symbol(%n) - 1 - %i] : !M
        affine.store %v, %y[%i] : !M
      }}
      return {"%t" if is_returned else "%y"} : !M
    }}"""
    log = mocked(*RUN, "99xi32=1", "99xi32=1", "99", text=source)
    assert sizes(log, "cuMemcpyHtoD") == [396]
    assert sizes(log, "cuMemcpyDtoH") == [396] * (1 + is_returned)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("cuInit", "could not start"),
        ("cuMemAllocFromPoolAsync", "no room for"),
        ("cuMemcpyHtoD_v2", "could not copy to"),
        ("cuModuleLoadDataEx", "could not load"),
        ("cuLaunchKernel", "could not launch"),
        ("cuMemcpyDtoH_v2", "could not copy from"),
        ("cuStreamSynchronize", "could not finish"),
    ],
)
def test_a_failure_is_located_and_leaves_nothing_behind(function, message, mocked):
    arguments = "600x600xi32=1", "600x600xi32=1", "600", "600"
    log = mocked(*RUN, *arguments, text=nest(COPY), fails=function, status=1)
    [error] = (line for line in log.splitlines() if "error: " in line)
    assert message in error and error.split(":")[1] in ("2", "3")
    assert len(sizes(log, "cuCtxPush")) == len(sizes(log, "cuCtxPop"))
    if function != "cuMemAllocFromPoolAsync":
        assert sorted(sizes(log, "cuMemAlloc")) == sorted(sizes(log, "cuMemFree"))


def test_a_grid_past_the_limit_is_refused(mocked):
    source = """func.func @f(%x: memref<?xi8>, %n: index, %v: i8) {
      affine.for %i = 0 to %n { affine.store %v, %x[%i] : memref<?xi8> }
      return
    }"""
    log = mocked(*RUN, "68000000xi8=0", "68000000", "1", text=source, status=1)
    assert "the GPU's limit is 65535" in log and not sizes(log, "cuLaunchKernel")
