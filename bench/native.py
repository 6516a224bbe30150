"""What every contender is made of: its settings, its buffers, and timed calls of C functions."""

import ctypes
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.samples.directives import Arguments, Array, Call, descriptor

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))
PEER_LIBRARIES = ROOT / ".peers/lib"


@dataclass(frozen=True)
class Job:
    """What a contender is asked to do, in a process of its own."""

    call: Call
    arguments: Arguments  # its own copies
    bound: tuple[str, ...]  # scalars that are template values
    threads: int
    cpu: str
    scratch: Path

    @property
    def arrays(self) -> list[Array]:
        return [self.arguments[name] for name in self.call.arrays]


Timer = Callable[[int], float]
"""Does the job so many times, and returns the seconds taken."""
Contender = Callable[[Job], Timer]


class Unsupported(Exception):
    """The contender has no way to do this job."""


class Step(ctypes.Structure):
    """One call, for timer.c. Arguments are integers, NumPy's floats, and arrays by address."""

    _fields_ = (
        ("function", ctypes.c_void_p),
        ("words", ctypes.c_int64 * 14),
        ("reals", ctypes.c_uint64 * 4),
    )

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.keep_alive = arguments
        reals = [a for a in arguments if isinstance(a, np.floating)]
        words = [a for a in arguments if not isinstance(a, np.floating)]
        super().__init__(
            ctypes.cast(function, ctypes.c_void_p),
            tuple(a.ctypes.data if isinstance(a, np.ndarray) else int(a) for a in words),
            tuple(int.from_bytes(a.tobytes(), "little") for a in reals),
        )


def timer_of(*steps: Step) -> Timer:
    time_steps = ctypes.CDLL(str(BUILD / "bench/timer.so")).time_steps
    time_steps.argtypes = (ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
    time_steps.restype = ctypes.c_double
    table = (Step * len(steps))(*steps)
    return lambda repeats: float(time_steps(table, len(steps), repeats))


def timer_with_descriptors(function: Any, job: Job) -> Timer:
    """For a function with MLIR's C interface."""
    arguments = (descriptor(a) if isinstance(a, np.ndarray) else a for a in job.arguments.values())
    return timer_of(Step(function, *arguments))


def aligned_copy(array: Array, place: int = 0) -> Array:
    """A copy at an offset in its page that depends only on `place`, and so is every peer's."""
    storage = np.empty(array.nbytes + 4096, np.uint8)
    offset = (place * 320 - storage.ctypes.data) % 4096
    copy: Array = np.ndarray(array.shape, array.dtype, storage, offset)
    copy[...] = array
    return copy


def pipe(*command: str | Path, text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]}: {done.stderr.strip()[:400]}")
    return done.stdout
