"""The exceptions, one for each status of the C API."""

from typing import Literal, NamedTuple


class Diagnostic(NamedTuple):
    """One message. Its line and column are 0 if it has no place in the source."""

    severity: Literal["error", "note"]
    line: int
    column: int
    message: str


class Error(Exception):
    """Its text shows each of its `diagnostics` with the source line and a caret."""

    diagnostics: tuple[Diagnostic, ...] = ()


class CompileError(Error):
    """The program is wrong, or needs what is not there."""


class OptionError(Error, ValueError):
    """An unknown option, or a value that it does not take."""


class ArgumentError(Error, TypeError, ValueError):
    """The arguments do not fit the function."""


class NotFoundError(Error, AttributeError, LookupError):
    """There is no such function."""


class FaultError(Error, RuntimeError):
    """The kernel stopped: out of bounds, division by zero, or a failed assertion."""


class PlatformError(Error, RuntimeError):
    """A file, the linker or a device failed."""


class OutOfMemoryError(Error, MemoryError):
    """The compiler ran out of memory."""


BY_STATUS: tuple[type[Error], ...] = (
    Error,
    CompileError,
    OptionError,
    ArgumentError,
    NotFoundError,
    FaultError,
    PlatformError,
    OutOfMemoryError,
)
