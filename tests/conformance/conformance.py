"""Check weft against a suite of MLIR files that other people wrote.

Usage: conformance.py WEFT SUITE [PART_OF_NAME...]

SUITE holds:
  corpus/manifest.tsv  programs, each beside its .expected output, and kernels, which must compile
  traps/               more programs, whose entry is @main
  invalid/             mistakes, each starting with `// error-line: N`
"""

import csv
import difflib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

MLIR_OPT = ["mlir-opt-22", "--allow-unregistered-dialect"]
MODES = [["-O0"], ["--fp=strict"], [], ["--device=vulkan"]]
TIME_LIMIT = 120
Test = tuple[str, Callable[[], None]]


class Failure(Exception):
    """A test's verdict."""


def run(command: list[str], stdin: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        command, input=stdin, capture_output=True, errors="replace", timeout=TIME_LIMIT, check=False
    )
    if result.returncode != status:
        raise Failure(f"{shlex.join(command)} exited with {result.returncode}\n{result.stderr}")
    return result


def expect_text(actual: str, expected: str) -> None:
    if actual != expected:
        lines = difflib.unified_diff(
            expected.split("\n"), actual.split("\n"), "expected", "actual", n=0, lineterm=""
        )
        raise Failure("\n".join(islice(lines, 12)))


def prints_expected(weft: str, path: Path, entry: str, mode: list[str]) -> None:
    output = run([weft, "run", str(path), "-e", entry, "--no-cache", "--verify-each", *mode]).stdout
    expected = path.with_suffix(".expected").read_text(errors="replace")
    expect_text(re.sub(r"base@ = 0x[0-9a-f]+", "base@ = 0x0", output), expected)


def compiles(weft: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run([weft, "compile", str(path), "--verify-each", "-o", f"{folder}/kernel.o"])


def round_trips(weft: str, path: Path, passes: list[str]) -> None:
    printed = run([weft, "opt", str(path), *passes]).stdout
    expect_text(run([weft, "opt", "-", "--passes="], printed).stdout, printed)
    # MLIR 14 allowed `maxs` in an affine.parallel on signless integers; 22 has no way to say it.
    if re.search(r"affine\.parallel.*\"m(ax|in)[su]\"", printed):
        printed = run([weft, "opt", "-", "--passes=lower-parallel"], printed).stdout
    run(MLIR_OPT, printed)


def is_refused(weft: str, path: Path) -> None:
    line = path.read_text().partition("\n")[0].removeprefix("// error-line: ")
    report = run([weft, "check", str(path)], status=1).stderr
    if re.findall(r":(\d+):\d+: error: ", report)[:1] != [line]:
        raise Failure(f"the first error should be on line {line}\n{report}")


def tests_of_valid(weft: str, path: Path, entry: str | None) -> Iterator[Test]:
    """The tests of a program with that entry, or of a kernel."""
    yield f"{path} (printed as read)", partial(round_trips, weft, path, ["--passes="])
    yield f"{path} (printed optimised)", partial(round_trips, weft, path, [])
    if entry is None:
        yield f"{path} (compiled)", partial(compiles, weft, path)
        return
    for mode in MODES:
        name = f"{path} (run {' '.join(mode) or 'by default'})"
        yield name, partial(prints_expected, weft, path, entry, mode)


def tests_of(weft: str, suite: Path) -> Iterator[Test]:
    with (suite / "corpus/manifest.tsv").open(newline="") as manifest:
        for row in csv.DictReader(manifest, delimiter="\t"):
            entry = row["entry"] if row["kind"] == "program" else None
            yield from tests_of_valid(weft, suite / "corpus" / row["path"], entry)
    for path in sorted(suite.glob("traps/*.mlir")):
        yield from tests_of_valid(weft, path, "main")
    for path in sorted(suite.glob("invalid/*.mlir")):
        yield f"{path} (refused)", partial(is_refused, weft, path)


def passes(test: Test) -> bool:
    name, check = test
    try:
        check()
    except (Failure, subprocess.TimeoutExpired) as failure:
        detail = "".join(f"    {line[:200]}\n" for line in str(failure).splitlines()[:14])
        print(f"FAIL {name}\n{detail}", end="", flush=True)
        return False
    return True


def main(weft: str, suite: str, *parts: str) -> int:
    tests = [test for test in tests_of(weft, Path(suite)) if all(p in test[0] for p in parts)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(passes, tests))
    print(f"{passed} passed, {len(tests) - passed} failed")
    return 0 if tests and passed == len(tests) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
