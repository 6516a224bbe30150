"""Measures the machine's peak f32 rate and the rate at which it reads memory."""

import ctypes
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import numpy as np

from bench.native import ROOT, aligned_copy, pipe

FLOPS, BYTES = 10**9, 256 << 20


def measure_limits(threads: int, cpu: str) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        flags = "-O2", f"-march={cpu}", "-ffp-contract=fast", "-shared", "-fPIC"
        pipe("clang-22", *flags, ROOT / "bench/limits.c", "-o", f"{scratch}/limits.so")
        library = ctypes.CDLL(f"{scratch}/limits.so")
    library.multiply_add.argtypes = ctypes.c_int64, ctypes.c_float
    library.read_memory.argtypes = ctypes.c_void_p, ctypes.c_int64
    shares = [aligned_copy(np.ones(BYTES // 4 // threads, np.float32)) for _ in range(threads)]

    def seconds(work: Callable[[int], object]) -> float:
        with ThreadPoolExecutor(threads) as pool:
            return min(
                timeit.repeat(lambda: list(pool.map(work, range(threads))), number=1, repeat=10)
            )

    computing = seconds(lambda _: library.multiply_add(FLOPS, 0.5))
    reading = seconds(lambda i: library.read_memory(shares[i].ctypes, shares[i].nbytes))
    return {"GFLOP/s": threads * FLOPS / computing / 1e9, "GB/s": BYTES / reading / 1e9}
