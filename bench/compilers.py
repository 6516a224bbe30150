"""The compilers that weft is measured against: clang, Polly and upstream MLIR's affine passes.

All but `upstream` are told every shape and scalar, that no arguments overlap, and that they may
fuse multiplications and additions.
"""

import ctypes
import re
from collections.abc import Sequence
from functools import partial

from bench.native import Contender, Job, Step, Timer, pipe, timer_of, timer_with_descriptors
from tests.samples.directives import descriptor

LOWERING = (
    "func.func(llvm-request-c-wrappers,convert-linalg-to-loops,convert-vector-to-scf),"
    "expand-strided-metadata,lower-affine,"
    "convert-scf-to-cf,convert-complex-to-llvm,convert-vector-to-llvm,convert-math-to-llvm,"
    "convert-math-to-libm,finalize-memref-to-llvm,convert-index-to-llvm,convert-arith-to-llvm,"
    "convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts"
)
ENTRY = re.compile(r"define void @entry\(.*\)")
FLOAT_OP = re.compile(r"= (fadd|fsub|fmul|fdiv|fcmp|call(?= (?:float|double) )) ")


def build(job: Job, source: str, passes: str, flags: Sequence[str], licence: str) -> ctypes.CDLL:
    pipeline = f"--pass-pipeline=builtin.module({passes},{LOWERING})"
    lowered = pipe("mlir-opt-22", pipeline, text=source)
    ir = pipe("mlir-translate-22", "--mlir-to-llvmir", text=lowered)
    # For input in IR, clang takes these from the instructions and not from its command line.
    ir = FLOAT_OP.sub(rf"= \1 {licence} ", ir)
    # MLIR's lowering drops noalias from a memref. Only static sources have an @entry.
    ir = ENTRY.sub(lambda entry: entry[0].replace("ptr %", "ptr noalias %") + " noinline", ir)
    library = job.scratch / "peer.so"
    clang = ["clang-22", "-O3", f"-march={job.cpu}", "-w", "-shared", "-fPIC", *flags]
    pipe(*clang, "-xir", "-", "-lm", "-o", library, text=ir)
    return ctypes.CDLL(str(library))


def upstream(job: Job) -> Timer:
    """The file as it is, lowered with no loop optimisation, through clang -O3."""
    library = build(job, job.call.source_alone(), "symbol-dce", [], "")
    return timer_with_descriptors(library[f"_mlir_ciface_{job.call.kernel.name}"], job)


def static(
    job: Job, loops: str = "", flags: Sequence[str] = (), licence: str = "contract"
) -> Timer:
    passes = f"inline,symbol-dce,func.func({loops}canonicalize,cse)"
    library = build(job, job.call.static_source(), passes, flags, licence)
    return timer_of(Step(library._mlir_ciface_entry, *map(descriptor, job.arrays)))


FAST_MATH_VARIANTS: dict[str, Contender] = {
    licence: partial(static, flags=["-fveclib=libmvec"], licence=licence)
    for licence in ("fast", "reassoc nsz arcp contract afn")  # the second keeps tests for NaN
}


def polly(*options: str) -> Contender:
    return partial(static, flags=[f"-mllvm=-polly{option}" for option in ("", *options)])


POLLY_VARIANTS = {
    "default": polly(),
    "strip-mined": polly("-vectorizer=stripmine"),
    "register tiles": polly("-tc-opt", "-2nd-level-tiling", "-register-tiling"),
}


def affine(tile: int = 0, copy: bool = False, lanes: int = 0) -> Contender:
    buffers = "generate-dma=false fast-mem-space=0 fast-mem-capacity=64"
    steps = [
        "canonicalize",
        tile and f"affine-loop-tile{{tile-size={tile}}}",
        copy and f"affine-data-copy-generate{{{buffers}}},canonicalize",
        lanes and f"affine-super-vectorize{{virtual-vector-size={lanes} test-fastest-varying=0}}",
        "affine-scalrep,affine-loop-invariant-code-motion",
    ]
    return partial(static, loops="".join(f"{step}," for step in steps if step))


# Which of these wins depends on the shape.
AFFINE_VARIANTS = {
    "tile 32, copy, 32 lanes": affine(tile=32, copy=True, lanes=32),
    "tile 64, copy, 64 lanes": affine(tile=64, copy=True, lanes=64),
    "64 lanes": affine(lanes=64),
    "tile 16": affine(tile=16),
    "tile 32": affine(tile=32),
}
