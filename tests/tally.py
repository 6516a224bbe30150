"""Make each target in turn, and add up the tests that they report.

Usage: tally.py MAKE TARGET..., where each may be several words.

A target that reports no count stands for one test.
"""

import re
import subprocess
import sys
import time

CHECK_SUMMARY = re.compile(r"^\d+%: Checks: (\d+), Failures: (\d+), Errors: (\d+)$", re.M)
LIT_SUMMARY = re.compile(
    r"^  (Passed|Failed|Unresolved|Timed Out|Unexpectedly Passed) *: +(\d+)", re.M
)
PLAIN_SUMMARY = re.compile(r"^\d+ (?:passed|failed|errors?)\b.*", re.M)


def count(output: str) -> tuple[int, int]:
    """The tests passed and failed, by the summaries in a suite's output."""
    if lines := PLAIN_SUMMARY.findall(output):
        pairs = re.findall(r"(\d+) (passed|failed|error)", lines[-1])
        counts = [(kind == "passed", int(n)) for n, kind in pairs]
    elif programs := CHECK_SUMMARY.findall(output):
        bad = sum(int(failures) + int(errors) for _, failures, errors in programs)
        counts = [(True, sum(int(checks) for checks, _, _ in programs) - bad), (False, bad)]
    else:
        counts = [(kind == "Passed", int(n)) for kind, n in LIT_SUMMARY.findall(output)]
    return sum(n for ok, n in counts if ok), sum(n for ok, n in counts if not ok)


def run(make: str, target: str) -> tuple[int, int]:
    """Make a target, passing its output through."""
    print(f"== {target}", flush=True)
    output = ""
    with subprocess.Popen(
        [*make.split(), "--keep-going", *target.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        close_fds=False,  # make's job server
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            output += line
    passed, failed = count(output)
    if process.returncode != 0:
        return passed, max(failed, 1)
    return (passed, failed) if passed or failed else (1, 0)


def main(make: str, *targets: str) -> int:
    rows = []
    for target in targets:
        start = time.monotonic()
        rows.append((target, *run(make, target), time.monotonic() - start))
    print()
    for target, passed, failed, seconds in rows:
        verdict = "FAILED" if failed else "ok"
        print(f"{target:32}{verdict:8}{passed}/{passed + failed} in {seconds:.0f} s")
    failures = sum(row[2] for row in rows)
    print(f"{sum(row[1] for row in rows)} passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
