"""Compile MLIR loop nests and call them on NumPy arrays and DLPack tensors, with no copy.

weft.load("conv.mlir").conv(image, weights, output)
"""

import ctypes
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from weft import _native
from weft._convert import template_text
from weft._errors import (
    ArgumentError,
    CompileError,
    Diagnostic,
    Error,
    FaultError,
    NotFoundError,
    OptionError,
    OutOfMemoryError,
    PlatformError,
)

__all__ = [
    "ArgumentError",
    "CompileError",
    "Diagnostic",
    "Error",
    "FaultError",
    "Kernel",
    "Module",
    "NotFoundError",
    "OptionError",
    "Options",
    "OutOfMemoryError",
    "Parameter",
    "PlatformError",
    "Statistics",
    "compile",
    "emit",
    "load",
    "statistics",
]
__version__: str = _native.version


class Options(TypedDict, total=False):
    """The keywords of `load` and `compile`. Most are the command's options of the same name."""

    defines: Mapping[str, object]  # template values, as with -D
    functions: Mapping[str, Any]  # external functions, as ctypes function pointers
    shared_libs: Sequence[str | os.PathLike[str]]
    O: int  # noqa: E741
    fp: Literal["strict", "reorder", "fast"]
    threads: int
    cpu: str
    device: Literal["cpu", "cuda", "vulkan"]
    arch: str
    grid: str | Sequence[int]
    group: str | Sequence[int]
    specialize: Literal["none", "classes", "shapes", "values"]
    max_kernels: int
    cache: bool
    cache_size: int
    unchecked: bool
    passes: str | Sequence[str]
    print_after_all: bool
    time_passes: bool
    verify_each: bool
    tiny_tiles: bool


class Parameter(NamedTuple):
    """An argument or a result; `type` is spelled as in MLIR."""

    name: str
    type: str
    is_read: bool
    is_written: bool
    is_bound: bool


class Statistics(NamedTuple):
    """Counts of kernels since the module was loaded."""

    compiled: int
    loaded_from_disk: int
    evicted: int


_Entry = tuple[Literal["set", "define", "register"], bytes, bytes, int]  # name, text, address


class _Recipe(NamedTuple):
    """All that it takes to load a module again, on any machine."""

    name: str
    text: bytes
    entries: tuple[_Entry, ...]


def _encode(name: str) -> bytes:
    """A name in MLIR may hold any bytes but NUL; those that are not UTF-8 are surrogates here."""
    return str.encode(name, errors="surrogateescape")


def _decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _portable(recipe: _Recipe) -> _Recipe:
    if any(kind == "register" for kind, *_ in recipe.entries):
        raise TypeError("a module that calls host functions cannot be pickled")
    return recipe


class Kernel(_native.Function):
    """A function of a module. It returns None, its one result, or a tuple of them."""

    def __init__(self, module: _native.Module, name: str | None, recipe: _Recipe) -> None:
        super().__init__(module, *([] if name is None else [_encode(name)]))
        self._recipe = recipe
        found, arguments, results = self._describe()
        self.__name__ = _decode(found)
        self.arguments = tuple(Parameter(*fields) for fields in arguments)
        self.results = tuple(Parameter(*fields) for fields in results)

    def explain(self, *arguments: object) -> str:
        """What is done to each nest for these arguments, or what prevents it."""
        return self._emit("explain", arguments).decode(errors="replace")

    def __repr__(self) -> str:
        return f"<weft.Kernel @{self.__name__}({', '.join(p.type for p in self.arguments)})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_kernel, (_portable(self._recipe), self.__name__)


class Module:
    """Its functions are its attributes and its items. Calling it calls `main`, or the only one."""

    def __init__(self, recipe: _Recipe, keep_alive: object = None) -> None:
        self._recipe = recipe
        self._kernels: dict[str | None, Kernel] = {}
        self._native = _native.Module(
            os.fsencode(recipe.name), recipe.text, list(recipe.entries), keep_alive
        )

    def __getitem__(self, name: str | None) -> Kernel:
        if name not in self._kernels:
            self._kernels[name] = Kernel(self._native, name, self._recipe)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        kernel = self[name]
        setattr(self, name, kernel)  # later look-ups then bypass this method
        return kernel

    def __call__(self, *arguments: object) -> Any:
        return self[None](*arguments)

    def __iter__(self) -> Iterator[str]:
        for index in itertools.count():
            if (name := self._native.name(index)) is None:
                return
            yield _decode(name)

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return f"<weft.Module {self._recipe.name}: {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_module, (_portable(self._recipe),)


@functools.lru_cache(maxsize=32)
def _restore_module(recipe: _Recipe) -> Module:
    """A worker is sent the same kernel with every task, and should compile it once."""
    return Module(recipe)


def _restore_kernel(recipe: _Recipe, name: str) -> Kernel:
    return _restore_module(recipe)[name]


def _setting(value: object) -> bytes:
    """An option's value as the command takes it: a sequence is joined by commas."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, Iterable):
        return b",".join(map(_setting, value))
    return str(+value if isinstance(value, bool) else value).encode()


def _entries(options: Mapping[str, Any]) -> Iterator[_Entry]:
    for key, value in options.items():
        if value is None:
            continue
        if key == "defines":
            for name, text in value.items():
                yield "define", _encode(name), _encode(template_text(text)), 0
        elif key == "functions":
            for name, pointer in value.items():
                if not hasattr(pointer, "restype"):
                    raise OptionError(f"the host function '{name}' must be a ctypes function")
                address = ctypes.cast(pointer, ctypes.c_void_p).value or 0
                yield "register", _encode(name), b"", address
        else:
            yield "set", _encode(key.replace("_", "-")), _setting(value), 0


def compile(text: str | bytes, /, *, name: str = "<text>", **options: Unpack[Options]) -> Module:
    """Parse and verify MLIR text. Each function is compiled when it is first called."""
    if isinstance(text, os.PathLike):
        raise TypeError("weft.compile takes text; weft.load takes a path")
    data = _encode(text) if isinstance(text, str) else bytes(memoryview(text))
    recipe = _Recipe(name, data, tuple(_entries(options)))
    return Module(recipe, dict(options.get("functions") or {}))


def load(path: str | os.PathLike[str], /, **options: Unpack[Options]) -> Module:
    """Like `compile`, from a file."""
    return compile(Path(path).read_bytes(), name=os.fspath(path), **options)


def emit(module: Module, format: str) -> bytes:
    """What `weft opt` ("mlir") or `weft compile` ("so", "h", "ll", ...) would write."""
    return module._native.emit(format)


def statistics(module: Module) -> Statistics:
    """How the module's kernel cache has fared."""
    return Statistics(*module._native.statistics())
