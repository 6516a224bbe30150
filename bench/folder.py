"""A suite made from a folder of .mlir files, such as PolyBench's kernels.

A file's functions named *_kernel are timed, or all of its public ones. Their arguments come from
their directives (the last CASE), or from the table here, or else every extent and integer is 600.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.suites import Case, Suite
from tests.samples.directives import MEMREF, Call, Kernel, read_kernels

MEDIUM = 600
DOMINANT = "uniform((n, n)) + n * np.eye(n)"

# Each PolyBench kernel's arguments, and the sizes of its LARGE data set; t counts time steps.
POLYBENCH = {
    "polybench_2mm": (
        "i, j, k, l, 1.5, 1.2, (i, j), (i, k), (k, j), (j, l), (i, l)",
        dict(i=800, j=900, k=1100, l=1200),
    ),
    "polybench_3mm": (
        "i, j, k, l, m, (i, j), (i, k), (k, j), (j, l), (j, m), (m, l), (i, l)",
        dict(i=800, j=900, k=1000, l=1100, m=1200),
    ),
    "adi": ("t, n, *[(n, n)] * 4", dict(t=500, n=1000)),
    "atax": ("m, n, (m, n), (n,), (n,), (m,)", dict(m=1900, n=2100)),
    "bicg": ("m, n, (n, m), (m,), (n,), (m,), (n,)", dict(m=1900, n=2100)),
    "cholesky": (f"n, {DOMINANT}", dict(n=2000)),
    "correlation": ("m, n, n, (n, m), (m, m), (m,), (m,)", dict(m=1200, n=1400)),
    "covariance": ("m, n, n, (n, m), (m, m), (m,)", dict(m=1200, n=1400)),
    "deriche": ("w, h, 0.25, *[(w, h)] * 4", dict(w=4096, h=2160)),
    "doitgen": ("r, q, p, (r, q, p), (p, p), (p,)", dict(r=150, q=140, p=160)),
    "durbin": ("n, uniform((n,)) / n, (n,)", dict(n=2000)),
    "fdtd_2d": ("t, x, y, *[(x, y)] * 3, (t,)", dict(t=500, x=1000, y=1200)),
    "floyd_warshall": ("n, integers(1, 999, (n, n))", dict(n=2800)),
    "gemm": ("i, j, k, 1.5, 1.2, (i, j), (i, k), (k, j)", dict(i=1000, j=1100, k=1200)),
    "gemver": ("n, 1.5, 1.2, (n, n), *[(n,)] * 8", dict(n=2000)),
    "gesummv": ("n, 1.5, 1.2, (n, n), (n, n), *[(n,)] * 3", dict(n=1300)),
    # m and n are swapped: with more columns than rows, the last columns are only rounding error.
    "gramschmidt": (
        "m, n, uniform((m, n)) + 50 * np.eye(m, n), (n, n), (m, n)",
        dict(m=1200, n=1000),
    ),
    "heat_3d": ("t, n, (n, n, n), (n, n, n)", dict(t=500, n=120)),
    "jacobi_1d": ("t, n, (n,), (n,)", dict(t=500, n=2000)),
    "jacobi_2d": ("t, n, (n, n), (n, n)", dict(t=500, n=1300)),
    "lu": (f"n, {DOMINANT}", dict(n=2000)),
    "ludcmp": (f"n, {DOMINANT}, *[(n,)] * 3", dict(n=2000)),
    "mvt": ("n, *[(n,)] * 4, (n, n)", dict(n=2000)),
    "nussinov": ("n, integers(0, 4, (n,)), np.zeros((n, n))", dict(n=2500)),
    "seidel_2d": ("t, n, (n, n)", dict(t=500, n=2000)),
    "symm": ("m, n, 1.5, 1.2, (m, n), (m, m), (m, n)", dict(m=1000, n=1200)),
    "syr2k": ("n, m, 1.5, 1.2, (n, n), (n, m), (n, m)", dict(n=1200, m=1000)),
    "syrk": ("n, m, 1.5, 1.2, (n, n), (n, m)", dict(n=1200, m=1000)),
    "trisolv": (f"n, {DOMINANT}, (n,), (n,)", dict(n=2000)),
    "trmm": ("m, n, 1.5, (m, m), (m, n)", dict(m=1000, n=1200)),
}


def guessed_argument(type_: str) -> str:
    if memref := MEMREF.match(type_):
        return "(" + memref[1].replace("?", "n").replace("x", ",") + ")"
    return "1.5" if type_[0] == "f" else "n"


def case_of(kernel: Kernel, large: bool) -> Case:
    name = kernel.name.removesuffix("_kernel")
    if kernel.cases:
        return Case(name, kernel, eval(f"dict({kernel.cases[-1]})"), in_place=True)
    types = Call(kernel, {}).types
    guess = ", ".join(map(guessed_argument, types.values())), dict(n=2 * MEDIUM)
    arguments, sizes = POLYBENCH.get(name, guess)
    if not large:
        extent = 72 if re.search(r"(\?x){3}", kernel.parameters) else MEDIUM
        sizes = {size: 100 if size == "t" else extent for size in sizes}
    kernel = replace(kernel, args=f"zip({list(types)}, [{arguments}], strict=True)")
    return Case(f"{name} {'x'.join(map(str, sizes.values()))}", kernel, sizes, in_place=True)


def folder_suite(folder: Path, large: bool) -> Suite:
    def cases() -> Iterator[Case]:
        for path in sorted(folder.glob("*.mlir")):
            kernels = read_kernels(path)
            for kernel in [k for k in kernels if k.name.endswith("_kernel")] or kernels:
                yield case_of(kernel, large)

    return Suite(cases, "ms", ("upstream",))
