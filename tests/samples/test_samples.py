"""Every function in samples/, through each way of compiling it, against its answer in NumPy."""

import ctypes
import mmap
import subprocess

import numpy as np
import pytest

from tests.samples.directives import Call, descriptor, mismatch, sample_kernels

every_kernel = pytest.mark.parametrize(
    "kernel", sample_kernels(), ids=lambda kernel: f"{kernel.path.stem}.{kernel.name}"
)
SCALARS = {np.float32: ctypes.c_float, np.float64: ctypes.c_double}


def calls(kernel):
    assert kernel.cases and kernel.expect, "a sample's function needs ARGS, EXPECT and CASE"
    return [Call(kernel, eval(f"dict({case})")) for case in kernel.cases]


def weft(*arguments, text=None):
    command = ["weft", *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{' '.join(command)}\n{done.stderr}"
    return done.stdout


def fenced(array):
    """A copy with the same strides that ends where a page begins that cannot be touched."""
    low, high = np.lib.array_utils.byte_bounds(array)
    size = high - low if array.size else 0
    usable = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, usable + mmap.PAGESIZE), np.uint8)
    fence = ctypes.c_void_p(pages.ctypes.data + usable)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    first = usable - size + array.ctypes.data - low
    copy = np.ndarray(array.shape, array.dtype, pages, first, array.strides if size else None)
    copy[...] = array
    return copy


def check_library(library, function, call, arguments):
    """Calls a function of a compiled library, with some of the call's arguments."""
    arrays = {name: fenced(array) for name, array in call.arrays.items()}
    descriptors = {name: descriptor(array) for name, array in arrays.items()}
    values = [
        descriptors[name].ctypes
        if name in arrays
        else SCALARS.get(type(a), ctypes.c_int64)(a.item())
        for name, a in arguments.items()
    ]
    status = ctypes.CDLL(library)[f"weft_call_{function}"](*values)
    assert status == 0, f"{call.settings}: the call failed with status {status}"
    assert not (problem := mismatch(arrays, call.expected)), f"{call.settings}: {problem}"


def compile_as_written(source, options, library):
    weft("compile", "-", "-O0", *options, "-o", library, text=source)


def compile_optimised(source, options, library):
    weft("compile", "-", "--threads=2", *options, "-o", library, text=source)


def compile_avx512_plan(source, options, library):
    """Plans for a CPU that this one need not be, and runs the loops that come out."""
    planned = weft("opt", "-", "--cpu=skylake-avx512", "--threads=2", *options, text=source)
    compile_as_written(planned, [], library)


@every_kernel
@pytest.mark.parametrize("compile_", [compile_as_written, compile_optimised, compile_avx512_plan])
def test_dynamic_shapes(kernel, compile_, tmp_path):
    libraries = {}
    for call in calls(kernel):
        options = tuple(call.options)
        if options not in libraries:
            libraries[options] = tmp_path / f"{len(libraries)}.so"
            compile_(call.source_alone(), options, libraries[options])
        check_library(libraries[options], kernel.name, call, call.arguments)


@every_kernel
def test_static_shapes_on_avx512(kernel, tmp_path):
    call = max(calls(kernel), key=lambda call: sum(array.size for array in call.arrays.values()))
    compile_avx512_plan(call.static_source(), call.options, tmp_path / "static.so")
    check_library(tmp_path / "static.so", "entry", call, call.arrays)


def run_specialised(call, threads, folder):
    """The arrays after `weft run`, which compiles for their shapes and the bound integers."""
    folder.mkdir()
    words = []
    for position, (name, value) in enumerate(call.arguments.items()):
        if name in call.arrays:
            np.save(folder / name, value)
            words.append(folder / f"{name}.npy")
        elif isinstance(value, np.floating):
            words.append(value)
        else:
            words += [f"-Darg{position}={int(value)}", int(value)]
    options = [*call.options, f"--threads={threads}", "--no-cache", "-o", folder]
    weft("run", call.kernel.path, "-e", call.kernel.name, *options, *words)
    saved = {name: folder / f"arg{position}.npy" for position, name in enumerate(call.arguments)}
    return call.arrays | {name: np.load(path) for name, path in saved.items() if path.exists()}


@every_kernel
def test_specialised(kernel, tmp_path):
    for index, call in enumerate(calls(kernel)):
        one, two = (run_specialised(call, n, tmp_path / f"{index}-on-{n}") for n in (1, 2))
        assert not (problem := mismatch(one, call.expected)), f"{call.settings}: {problem}"
        for name, array in one.items():
            assert array.tobytes() == two[name].tobytes(), (
                f"{call.settings}: threads change %{name}"
            )
