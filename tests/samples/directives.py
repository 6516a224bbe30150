"""Reads the comments that say how to call a sample and what it must compute.

samples/README.md describes them. The regression run and the benchmarks both start here.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

SAMPLES = Path(__file__).resolve().parents[2] / "samples"

Array = NDArray[Any]
Arguments = dict[str, Any]

DTYPES: dict[str, Any] = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
PERIOD = 4_000_037  # random numbers repeat after so many, to make a huge array quickly
ALIAS = re.compile(r"^!(\w+) = (.*)$", re.M)
FUNCTION = re.compile(r"^\s*func\.func\s+@(\w+)\((.*?)\)[^()]*?\{$", re.M | re.S)
MEMREF = re.compile(r"memref<((?:[?\d]+x)*)(complex<\w+>|\w+)")


def windows(x: Array, size: tuple[int, ...], stride: int = 1, dilation: int = 1) -> Array:
    """Adds an axis for each side of the windows that slide between x's first and last axes."""
    spans = tuple((k - 1) * dilation + 1 for k in size)
    view = np.lib.stride_tricks.sliding_window_view(x, spans, tuple(range(1, x.ndim - 1)))
    places, taps = [np.s_[::stride]] * len(size), [np.s_[::dilation]] * len(size)
    return view[:, *places, :, *taps]


def convolve(x: Array, filter: Array, stride: int = 1, dilation: int = 1, pad: int = 0) -> Array:
    """Correlates batch x space x channels with space x channels x features."""
    rank = x.ndim - 2
    padded = np.pad(x, [(0, 0), *[(pad, pad)] * rank, (0, 0)])
    patches = windows(padded, filter.shape[:rank], stride, dilation)
    return np.tensordot(patches, np.moveaxis(filter, rank, 0), rank + 1)


@cache
def erf_table() -> Array:
    """At the multiples of 2^-20 up to 4, which negative indices find with the other sign."""
    knots = np.linspace(0, 4, 2**14)
    half = np.interp(np.arange(2**22 + 1) / 2**20, knots, erf(knots))
    return np.concatenate([half, -half[:0:-1]])


def erf(x: Array) -> Array:
    if x.size > PERIOD:  # from a table, to 1e-6
        steps = np.clip(x, -4, 4) * 2**20
        return np.asarray(erf_table().take(steps.astype(np.int32)))
    return np.fromiter(map(math.erf, x.flat), float).reshape(x.shape)


REFERENCE_NAMES = {"np": np, "windows": windows, "convolve": convolve, "erf": erf}


def drawn(draw: Callable[[int], Array], shape: tuple[int, ...]) -> Array:
    return np.resize(draw(min(math.prod(shape), PERIOD)), shape)


class Random:
    """The functions that ARGS may call. Every instance draws the same numbers."""

    def __init__(self) -> None:
        self.generator = np.random.default_rng(0)

    def uniform(self, shape: tuple[int, ...]) -> Array:
        return drawn(lambda n: self.generator.uniform(-1, 1, n), shape)

    def integers(self, low: int, high: int, shape: tuple[int, ...]) -> Array:
        return drawn(lambda n: self.generator.integers(low, high, n), shape)

    def with_nans(self, shape: tuple[int, ...], share: float) -> Array:
        def draw(n: int) -> Array:
            return np.where(self.generator.random(n) < share, np.nan, self.uniform((n,)))

        return drawn(draw, shape)

    def of_type(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        def draw(n: int) -> Array:
            if dtype.kind == "i":
                return self.generator.integers(-128, 128, n, dtype)
            real = self.uniform((n,))
            return (real + 1j * self.uniform((n,)) if dtype.kind == "c" else real).astype(dtype)

        return drawn(draw, shape)


def converted(array: Array, dtype: np.dtype[Any]) -> Array:
    """A copy of another type, with the same strides in elements."""
    if array.flags.c_contiguous:
        return array.astype(dtype, copy=array.size <= PERIOD)  # a huge one is only just drawn
    strides = [stride // array.itemsize for stride in array.strides]
    reach = [
        stride * max(extent - 1, 0) for stride, extent in zip(strides, array.shape, strict=True)
    ]
    storage = np.zeros(1 + sum(map(abs, reach)), dtype)
    first = storage[-sum(r for r in reach if r < 0) :]
    copy = np.lib.stride_tricks.as_strided(
        first, array.shape, [s * dtype.itemsize for s in strides]
    )
    copy[...] = array
    return copy


def widened(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value.item()
    return value.astype({"i": np.int64, "c": np.complex128}.get(value.dtype.kind, np.float64))


@dataclass(frozen=True)
class Kernel:
    """A public function of an .mlir file, and the directives that follow it."""

    path: Path
    name: str
    parameters: str
    args: str
    expect: str
    cases: tuple[str, ...]


def read_kernels(path: Path) -> list[Kernel]:
    def directive(word: str, text: str) -> list[str]:
        return [line[8:] for line in re.findall(rf"^// ({word}:.*)$", text, re.M)]

    _, *parts = FUNCTION.split(path.read_text())
    return [
        Kernel(
            path,
            name,
            parameters,
            " ".join(directive("ARGS", rest)),
            "\n".join(directive("EXPECT", rest)),
            tuple(directive("CASE", rest)),
        )
        for name, parameters, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def sample_kernels() -> list[Kernel]:
    return [kernel for path in sorted(SAMPLES.glob("*.mlir")) for kernel in read_kernels(path)]


class Call:
    """A kernel with values for its variables."""

    def __init__(self, kernel: Kernel, settings: Mapping[str, Any]) -> None:
        self.kernel, self.settings = kernel, dict(settings)
        text = kernel.path.read_text()
        aliases = dict(ALIAS.findall(text))
        self.defines = {name: settings[name] for name in aliases if name in settings}
        self.fp: str = settings.get("fp", "reorder")
        aliases |= self.defines
        self.source = ALIAS.sub(lambda alias: f"!{alias[1]} = {aliases[alias[1]]}", text)

        parameters = kernel.parameters
        while "!" in parameters:
            parameters = re.sub(r"!(\w+)", lambda alias: aliases[alias[1]], parameters)
        self.types: dict[str, str] = dict(
            re.findall(r"%(\w+): ([^%]*?)(?:,\s*(?=%)|$)", parameters)
        )

    @property
    def options(self) -> list[str]:
        """For the weft command."""
        return [f"--fp={self.fp}", *(f"-D{name}={value}" for name, value in self.defines.items())]

    @cached_property
    def arguments(self) -> Arguments:
        """By name, in the order of the parameters: arrays, and NumPy scalars."""
        random = Random()
        names = {name: getattr(random, name) for name in ("uniform", "integers", "with_nans")}
        given = eval(f"dict({self.kernel.args})", {"np": np} | names | self.settings)
        given |= self.settings
        arguments = {}
        for name, type_ in self.types.items():
            value = given[name]
            if memref := MEMREF.match(type_):
                dtype = np.dtype(DTYPES[memref[2]])
                array = random.of_type(value, dtype) if isinstance(value, tuple) else value
                arguments[name] = converted(array, dtype)
            else:
                arguments[name] = DTYPES[type_](value)
        return arguments

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: a for name, a in self.arguments.items() if isinstance(a, np.ndarray)}

    def reference_scope(self, arguments: Arguments) -> dict[str, Any]:
        """The globals in which EXPECT runs."""
        return REFERENCE_NAMES | self.settings | arguments

    @cached_property
    def expected(self) -> dict[str, Array]:
        """Every array after the call, computed by EXPECT in 64 bits."""
        scope = self.reference_scope({name: widened(a) for name, a in self.arguments.items()})
        exec(self.kernel.expect, scope)
        return {name: scope[name] for name in self.arrays}

    def source_alone(self) -> str:
        """The file with every other function private."""
        return re.sub(
            rf"func\.func\s+@(?!{self.kernel.name}\()", "func.func private @", self.source
        )

    def static_source(self) -> str:
        """The file with one public function, @entry, whose shapes and scalars are constants."""
        parameters, body = [], []
        for name, type_ in self.types.items():
            value = self.arguments[name]
            if memref := MEMREF.match(type_):
                shape = "".join(f"{extent}x" for extent in value.shape)
                static = f"memref<{shape}{type_[memref.end(1) :]}"
                parameters.append(f"%static_{name}: {static}")
                body.append(f"%{name} = memref.cast %static_{name} : {static} to {type_}")
            else:
                literal = f"{value:.17e}" if type_[0] == "f" else int(value)
                body.append(f"%{name} = arith.constant {literal} : {type_}")
        operands = ", ".join(f"%{name}" for name in self.types)
        body.append(
            f"call @{self.kernel.name}({operands}) : ({', '.join(self.types.values())}) -> ()"
        )
        private = re.sub(r"func\.func\s+@", "func.func private @", self.source)
        return "\n".join(
            [private, f"func.func @entry({', '.join(parameters)}) {{", *body, "return }"]
        )


def mismatch(actual: Mapping[str, Any], expected: Mapping[str, Array], slack: float = 1) -> str:
    """Names an element that is off by more than rounding explains, if there is one.

    Integers must be equal. Floats are held to a share of their array's largest value.
    """
    for name, right in expected.items():
        got = np.asarray(actual[name])
        if got.shape != right.shape:
            return f"%{name} has shape {got.shape}, not {right.shape}"
        if np.array_equal(got, right):
            continue
        share = 0 if got.dtype.kind == "i" else 1e-11 if got.real.itemsize == 8 else 1e-4
        limit = slack * share * np.abs(right[np.isfinite(right)]).max(initial=0)
        wrong = np.argwhere(~np.isclose(widened(got), right, rtol=0, atol=limit, equal_nan=True))
        if len(wrong):
            at = tuple(wrong[0])
            return (
                f"%{name}{wrong[0].tolist()} is {got[at]}, not {right[at]} ({len(wrong)} are wrong)"
            )
    return ""


def descriptor(array: Array) -> Array:
    """MLIR's descriptor of the array: two pointers, an offset, extents and strides."""
    strides = [stride // array.itemsize for stride in array.strides]
    return np.array([array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides], np.int64)
