"""weft as a contender: through the JIT, and ahead of time for `?` shapes."""

import ctypes
import os
import shlex
from ctypes import byref, c_double, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from bench.native import BUILD, Job, Timer, pipe, timer_with_descriptors
from tests.samples.directives import MEMREF

# In the order of weft_type, from 1.
TYPES = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
TYPES += ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


def defines(job: Job) -> dict[str, str]:
    positions = {name: position for position, name in enumerate(job.arguments)}
    scalars = {f"arg{positions[name]}": str(int(job.arguments[name])) for name in job.bound}
    return job.call.defines | scalars


def options(job: Job) -> dict[str, str]:
    return {"threads": str(job.threads), "cpu": job.cpu, "fp": job.call.fp}


def command_options(job: Job) -> list[str]:
    flags = [f"--{name}={value}" for name, value in options(job).items()]
    return flags + [f"-D{name}={value}" for name, value in defines(job).items()]


def dynamic(job: Job) -> Timer:
    library = job.scratch / "weft.so"
    source = job.call.source_alone()
    pipe(BUILD / "weft", "compile", "-", *command_options(job), "-o", library, text=source)
    return timer_with_descriptors(
        ctypes.CDLL(str(library))[f"weft_call_{job.call.kernel.name}"], job
    )


class Value(ctypes.Structure):
    """weft_value."""

    _fields_ = (
        *((name, c_int) for name in ("type", "rank", "flags")),
        *((name, c_void_p) for name in ("data", "shape", "strides")),
        ("integer", c_int64),
        *((name, c_double) for name in ("real", "imaginary")),
        ("owner", c_void_p),
    )

    def __init__(self, value: Any) -> None:
        super().__init__(1 + TYPES.index(value.dtype.name))
        if isinstance(value, np.ndarray):
            self.extents = np.array(value.shape, np.int64)
            self.rank, self.data, self.shape = (
                value.ndim,
                value.ctypes.data,
                self.extents.ctypes.data,
            )
        else:
            self.rank, self.integer, self.real = -1, int(value), float(value)


def specialised(job: Job) -> Timer:
    """The kernel that `weft run` would compile, called through its plain function pointer."""
    weft = ctypes.CDLL(str(BUILD / "libweft.so"))
    weft.weft_options_create.restype = weft.weft_kernel_address.restype = c_void_p
    weft.weft_error_text.restype = ctypes.c_char_p

    def call(function: str, *arguments: Any) -> None:
        error = c_void_p()
        encoded = (a.encode() if isinstance(a, str) else a for a in arguments)
        if weft[f"weft_{function}"](*encoded, byref(error)) != 0:
            raise RuntimeError(weft.weft_error_text(error).decode())

    settings = c_void_p(weft.weft_options_create())
    for name, value in (options(job) | {"specialize": "shapes"}).items():
        call("options_set", settings, name, value)
    for name, value in defines(job).items():
        call("options_define", settings, name, value)
    module, function, kernel = c_void_p(), c_void_p(), c_void_p()
    values = [Value(argument) for argument in job.arguments.values()]
    call("load_file", str(job.call.kernel.path), settings, byref(module))
    call("find", module, job.call.kernel.name, byref(function))
    call("specialize", function, (Value * len(values))(*values), len(values), byref(kernel))
    return timer_with_descriptors(weft.weft_kernel_address(kernel), job)


def command_line(job: Job) -> str:
    """What follows `weft bench` or `weft explain` for the same kernel."""
    words = [os.path.relpath(job.call.kernel.path), "-e", job.call.kernel.name]
    for name, value in job.arguments.items():
        if memref := MEMREF.match(job.call.types[name]):
            words.append("x".join([*map(str, value.shape), memref[2]]) + "=random")
        else:
            words.append(str(value + 0))
    return shlex.join(words + command_options(job))
