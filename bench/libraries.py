"""OpenBLAS, LIBXSMM and NumPy as contenders. The first two compute C += A B, as weft does."""

import ctypes
import timeit

import numpy as np

from bench.native import BUILD, PEER_LIBRARIES, Job, Step, Timer, Unsupported, timer_of
from tests.samples.directives import Array

ROW_MAJOR, AS_IS, TRANSPOSED = 101, 111, 112


def matmul_operands(job: Job) -> tuple[Array, Array, Array, int, int, int, str]:
    """A, B, C, M, N, K and BLAS's letter for the type."""
    if job.call.kernel.name != "matmul":
        raise Unsupported
    a, b, c = job.arrays
    return a, b, c, c.shape[0], c.shape[1], a.shape[1], "s" if c.dtype == np.float32 else "d"


def openblas_gemm(job: Job) -> Timer:
    a, b, c, m, n, k, letter = matmul_operands(job)
    gemm = ctypes.CDLL(str(PEER_LIBRARIES / "libopenblas.so"))[f"cblas_{letter}gemm"]
    one = c.dtype.type(1)
    return timer_of(Step(gemm, ROW_MAJOR, AS_IS, AS_IS, m, n, k, one, a, k, b, n, one, c, n))


def openblas_gemv(job: Job) -> Timer:
    a, b, c, m, n, k, letter = matmul_operands(job)
    if m != 1:
        raise Unsupported
    gemv = ctypes.CDLL(str(PEER_LIBRARIES / "libopenblas.so"))[f"cblas_{letter}gemv"]
    one = c.dtype.type(1)
    return timer_of(Step(gemv, ROW_MAJOR, TRANSPOSED, k, n, one, b, n, a, 1, one, c, 1))


def libxsmm(job: Job) -> Timer:
    """The kernel that it generates for this shape, called directly. It is column-major."""
    a, b, c, m, n, k, letter = matmul_operands(job)
    dispatch = ctypes.CDLL(str(BUILD / "bench/xsmm.so"))[f"libxsmm_{letter}mmdispatch"]
    dispatch.restype = ctypes.c_void_p
    no_prefetch = ctypes.byref(ctypes.c_int(0))
    kernel = dispatch(n, m, k, None, None, None, None, None, None, no_prefetch)
    if not kernel:
        raise Unsupported
    return timer_of(Step(kernel, b, a, c))


def numpy(job: Job) -> Timer:
    """The sample's EXPECT, on arrays of the sample's types."""
    if "erf(" in job.call.kernel.expect:
        raise Unsupported
    code = compile(job.call.kernel.expect, "EXPECT", "exec")
    scope = job.call.reference_scope(job.arguments)

    def timer(repeats: int) -> float:
        seconds = timeit.timeit(lambda: exec(code, scope), number=repeats)
        job.arguments.update({name: scope[name] for name in job.call.arrays})
        return seconds

    return timer
