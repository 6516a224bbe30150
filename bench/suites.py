"""The cases to time, in named suites. Each case is a function of samples/ and its sizes."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from tests.samples.directives import Kernel, sample_kernels


@dataclass(frozen=True)
class Case:
    name: str
    kernel: Kernel
    settings: dict[str, Any]
    flops: float = 0
    in_place: bool = False


@dataclass(frozen=True)
class Suite:
    cases: Callable[[], Iterator[Case]]
    unit: str  # GFLOP/s, GB/s or ms
    rivals: tuple[str, ...]  # weft's ratio is to the fastest of these; --quick runs only them
    others: tuple[str, ...] = ()


@cache
def kernels() -> dict[str, Kernel]:
    return {kernel.name: kernel for kernel in sample_kernels()}


# Outputs start at zero, so that a peer may either add to them or overwrite them.
def gemm(m: int, n: int, k: int, type_: str = "f32") -> Case:
    kernel = kernels()["matmul_i8" if type_ == "i8" else "matmul"]
    # Without VNNI, oneDNN's sums of two byte products saturate unless the bytes are this small.
    settings = dict(m=m, n=n, k=k, T=type_, low=-64, high=64, C=np.zeros((m, n)))
    return Case(f"{type_} {m}x{n}x{k}", kernel, settings, 2 * m * n * k)


Layer = tuple[int, int, int, int, int]
"""The side of the output, channels, features (0: depthwise), the side of the filter, the stride."""


def conv(layer: Layer, n: int = 1, kernel: str = "", **more: Any) -> Case:
    side, c, f, k, stride = layer
    name = f"{k}x{k}/{stride} {side}x{side} {c}->{f or 'depthwise'} batch {n}"
    output = np.zeros((n, side, side, f or c))
    settings = dict(n=n, h=side, w=side, c=c, f=f, k=k, stride=stride, dilation=1, output=output)
    kernel = kernel or ("conv_strided" if f else "conv_depthwise")
    return Case(name, kernels()[kernel], settings | more, 2 * n * side**2 * c * max(f, 1) * k * k)


def core() -> Iterator[Case]:
    yield gemm(1024, 1024, 1024)
    yield gemm(1000, 777, 531)
    yield conv((56, 64, 64, 3, 1), kernel="conv_2d_nhwc_hwcf")
    yield conv((28, 512, 128, 1, 1), kernel="conv_pointwise")


def large_gemms(type_: str) -> Iterator[Case]:
    cubes = [(n, n, n) for n in (128, 256, 512, 1024, 2048, 4096)]
    odd = [(131, 257, 199), (1000, 777, 531), (2001, 333, 1537), (3001, 65, 2049)]
    bert = [(128, 768, 768), (128, 3072, 768), (128, 768, 3072), (384, 384, 64)]
    llm = [(m, n, 4096) for m in (1, 4, 16, 64) for n in (4096, 11008)]
    return (gemm(*shape, type_) for shape in cubes + odd + bert + llm)


def small_gemms() -> Iterator[Case]:
    shapes = [(n, n, n) for n in (4, 8, 12, 16, 23, 32, 48, 64, 72, 80)]
    shapes += [(5, 13, 7), (56, 9, 35), (9, 56, 35)]
    return (gemm(*shape, type_) for type_ in ("f32", "f64") for shape in shapes)


def byte_gemms() -> Iterator[Case]:
    shapes = [(256, 256, 256), (1024, 1024, 1024), (1000, 777, 531), (128, 3072, 768)]
    return (gemm(*shape, "i8") for shape in [*shapes, (16, 4096, 4096)])


def resnet50() -> Iterator[Layer]:
    """Version 1.5, whose 3x3 layers have the strides."""
    yield 112, 3, 64, 7, 2
    c = 64
    for side, width, stride in (56, 64, 1), (28, 128, 2), (14, 256, 2), (7, 512, 2):
        yield side * stride, c, width, 1, 1
        yield side, width, width, 3, stride
        yield side, width, 4 * width, 1, 1
        yield side, c, 4 * width, 1, stride
        c = 4 * width
        yield side, c, width, 1, 1
        yield side, width, width, 3, 1


def mobilenet_v2() -> Iterator[Layer]:
    yield from [(112, 3, 32, 3, 2), (112, 32, 0, 3, 1), (112, 32, 16, 1, 1)]
    side, c = 112, 16
    for f, strides in (24, "21"), (32, "21"), (64, "21"), (96, "11"), (160, "21"), (320, "1"):
        for stride in map(int, strides):
            yield side, c, 6 * c, 1, 1
            side //= stride
            yield side, 6 * c, 0, 3, stride
            yield side, 6 * c, f, 1, 1
            c = f
    yield 7, 320, 1280, 1, 1


def network(layers: Callable[[], Iterator[Layer]]) -> Callable[[], Iterator[Case]]:
    return lambda: (conv(layer, n) for n in (1, 8) for layer in dict.fromkeys(layers()))


def resnet_3x3(kernel: str, **more: Any) -> Callable[[], Iterator[Case]]:
    layers = dict.fromkeys(layer for layer in resnet50() if layer[3:] == (3, 1))
    return lambda: (conv(layer, kernel=kernel, **more) for layer in layers)


def winograd() -> Iterator[Case]:
    vgg = [(224, 64, 64), (112, 64, 128), (112, 128, 128), (56, 128, 256), (56, 256, 256)]
    for side, c, f in [*vgg, (28, 256, 512), (28, 512, 512), (56, 64, 64), (28, 128, 128)]:
        yield conv((side, c, f, 3, 1), kernel="conv_2d_nhwc_hwcf", fp="fast")


def random_shapes() -> Iterator[Case]:
    def extent(low: int, high: int) -> int:
        return round(low * float((high / low) ** random.random()))

    for _ in range(25):
        yield gemm(extent(1, 2048), extent(8, 2048), extent(8, 2048), random.choice(["f32", "f64"]))
        k, stride = random.choice([1, 3, 3, 5]), random.choice([1, 1, 2])
        yield conv((extent(7, 64), extent(3, 256), extent(8, 256), k, stride), extent(1, 4))


def streams(size: int) -> Iterator[Case]:
    """Kernels that do little with each of about `size` input elements."""

    def case(kernel: str, label: str = "", **settings: Any) -> Case:
        return Case(f"{kernel} {label}".strip(), kernels()[kernel], settings)

    axes = {"short": (size // 3, 3, 1), "long": (size // 1024, 1024, 1)}
    axes |= {"columns": (1, size // 1024, 1024), "all": (1, size, 1)}
    reductions = "sum maximum nan_sum count_nonzero widening_sum complex_sum arg_max weighted_mean"
    for kernel, axis in product([*reductions.split(), "scan", "integer_scan"], axes):
        if (kernel, axis) != ("scan", "all"):  # in order and in f32, it would be far from exact
            outer, n, inner = axes[axis]
            yield case(kernel, axis, outer=outer, n=n, inner=inner, nans=0, inclusive=True)
    for kernel, axis in product(["softmax", "layer_norm"], ["short", "long"]):
        yield case(kernel, axis, rows=axes[axis][0], n=axes[axis][1])
    yield case("gelu", n=size)
    yield case("gelu_tanh", n=size)
    side = int(size**0.5)
    yield case("max_pool", n=1, h=side // 16, w=side // 16, c=64, size=3, stride=2)
    yield case("average_pool", n=1, h=side // 16, w=side // 16, c=64, size=2, stride=2)
    yield case("transpose", m=side, n=side)
    yield case("nhwc_to_nchw", n=1, h=side, w=side // 3, c=3)
    yield case("depth_pyramid", h=side + 1, w=side + 1)


def nests() -> Iterator[Case]:
    sizes: dict[str, dict[str, int]] = {
        "chained_product": dict(m=500, k=550, l=600, n=650),
        "change_basis": dict(p=70, q=80, n=150),
        "scatter_matrix": dict(rows=700, n=600),
        "rank_k_update": dict(n=600, k=500),
        "triangular_product": dict(m=600, n=700),
        "cholesky": dict(n=1000),
        "lu": dict(n=700),
        "jacobi": dict(h=1000, w=1100, steps=20),
        "gauss_seidel": dict(h=600, w=700, steps=20),
        "wave": dict(n=500_000, steps=100),
        "smooth_rows": dict(rows=1000, n=1100),
        "solve_rows": dict(rows=300, n=200),
        "normal_product": dict(m=1900, n=2100),
        "both_products": dict(m=1900, n=2100),
        "min_plus": dict(m=600, n=500, k=700),
        "shortest_paths": dict(n=600),
        "tensor_times_matrix": dict(a=100, b=110, c=120, d=130),
        "tensor_product": dict(a=24, b=25, c=26, d=27, e=28, f=29),
        "classify": dict(n=64, p=15, c=3, f=32),
        "edit_distance": dict(m=2000, n=2200),
        "viterbi": dict(t=500, s=200),
        "manhattan": dict(m=600, n=700, k=100),
        "nearest_centre": dict(n=20_000, c=50, k=40),
        "khatri_rao": dict(i=100, j=110, k=120, r=32),
        "banded_product": dict(n=5000, w=65, r=100),
        "gravity": dict(n=3000),
        "conduct": dict(d=120, h=130, w=140, steps=16),
        "unsharp": dict(h=1080, w=1920),
        "standardize": dict(n=5000, f=300),
    }
    return (Case(name, kernels()[name], sizes[name], in_place=True) for name in sizes)


BLAS = ("OpenBLAS", "oneDNN")
PACKED = ("oneDNN packed",)
COMPILERS = ("MLIR", "Polly", "clang")
STREAMERS = ("NumPy", "fast-math", "oneDNN")
SUITES = {
    "core": Suite(core, "GFLOP/s", BLAS, PACKED + COMPILERS),
    "sgemm": Suite(lambda: large_gemms("f32"), "GFLOP/s", BLAS),
    "dgemm": Suite(lambda: large_gemms("f64"), "GFLOP/s", BLAS),
    "small": Suite(small_gemms, "GFLOP/s", ("LIBXSMM", "OpenBLAS")),
    "i8": Suite(byte_gemms, "GFLOP/s", ("oneDNN",), PACKED),
    "resnet": Suite(network(resnet50), "GFLOP/s", ("oneDNN",), PACKED),
    "mobilenet": Suite(network(mobilenet_v2), "GFLOP/s", ("oneDNN",), PACKED),
    "padded": Suite(resnet_3x3("conv_padded", pad=1), "GFLOP/s", ("oneDNN",), PACKED),
    "cbsm": Suite(resnet_3x3("conv_cbsm"), "GFLOP/s", ("oneDNN",), PACKED),
    "winograd": Suite(winograd, "GFLOP/s", PACKED),
    "random": Suite(random_shapes, "GFLOP/s", BLAS, PACKED),
    "cache": Suite(lambda: streams(1 << 16), "GB/s", STREAMERS),
    "memory": Suite(lambda: streams(1 << 26), "GB/s", STREAMERS),
    "nests": Suite(nests, "ms", ("clang", "Polly", "MLIR"), ("upstream",)),
}
