"""What weft costs a host: start-up, each call, and memory. `make bench-host` runs it."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import weft

CONVOLUTION = Path("samples/conv_2d_nhwc_hwcf.mlir")
SHAPES = ["1x58x58x64", "3x3x64x64", "1x56x56x64"]
LOWERING = [
    "--lower-affine",
    "--convert-scf-to-cf",
    "--expand-strided-metadata",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def upstream_program() -> str:
    """The sample with a main that gives it buffers. Its call does no work: the batch is empty."""
    lines = ["func.func @main() {"]
    for i, shape in enumerate(SHAPES):
        shape = "0" + shape[1:] if i != 1 else shape
        lines.append(f"%s{i} = memref.alloc() : memref<{shape}xf32>")
        lines.append(f"%d{i} = memref.cast %s{i} : memref<{shape}xf32> to !Tensor")
    lines.append("call @conv_2d_nhwc_hwcf(%d0, %d1, %d2) : (!Tensor, !Tensor, !Tensor) -> ()")
    return CONVOLUTION.read_text() + "\n".join([*lines, "return", "}"])


def run_upstream(path: Path) -> None:
    with subprocess.Popen(["mlir-opt-22", path, *LOWERING], stdout=subprocess.PIPE) as lower:
        runner = ["mlir-runner-22", "-O3", "--entry-point-result=void"]
        subprocess.run(runner, stdin=lower.stdout, check=True)


def run_weft(*options: str) -> None:
    arguments = [f"{shape}xf32=1" for shape in SHAPES]
    command = ["weft", "run", str(CONVOLUTION), *arguments, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def startup(scratch: Path) -> dict[str, float]:
    """Median wall milliseconds of whole processes, taken in turn."""
    (program := scratch / "upstream.mlir").write_text(upstream_program())
    runs: dict[str, Callable[[], None]] = {
        "compiled": lambda: run_weft("--no-cache"),
        "cached": run_weft,
    }
    if shutil.which("mlir-runner-22"):
        runs["upstream"] = lambda: run_upstream(program)
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(15):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(samples) for name, samples in times.items()}


def python_call() -> float:
    matmul = weft.load("samples/matmul.mlir").matmul
    a, b, c = np.zeros((3, 2, 2), np.float32)
    return 1e6 * min(timeit.repeat(lambda: matmul(a, b, c), number=20000, repeat=10)) / 20000


def show(label: str, figure: float, unit: str) -> None:
    print(f"{label:44} {figure:8.1f} {unit}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", help="the program built from calls.c")
    parser.add_argument("--cycles", default="200", help="load, compile and free cycles")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        first = startup(Path(scratch))
        show("mlir-opt | mlir-runner -O3, compiling only", first.get("upstream", np.nan), "ms")
        show("text to the convolution's first result", first["compiled"], "ms")
        show("the same from the disk cache", first["cached"], "ms")
        show("a checked call from Python", python_call(), "us")
        report = subprocess.check_output([options.calls, options.cycles], text=True)
    c = {key: float(value) for key, value in map(str.split, report.splitlines())}
    show("a checked call from C, three 2x8 buffers", c["call_ns"], "ns")
    show("entry and guard of three buffers, static", c["guard_shapes_ns"], "ns")
    show("the same with `?` shapes", c["guard_none_ns"], "ns")
    show("growth over 10000 shapes", c["shapes_kib"], f"KiB, {c['shapes_kernels']:.0f} kernels")
    show(f"growth over {options.cycles} cycles from the cache", c["cached_cycles_kib"], "KiB")
    show(f"growth over {options.cycles} cycles that compile", c["compiled_cycles_kib"], "KiB")


if __name__ == "__main__":
    main()
