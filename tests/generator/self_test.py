"""The harness must notice a compiler that is wrong, and shrink what shows it."""

import ctypes

import check
import fuzz
import weft
from case import Case


def with_sums_as_differences(case, **_):
    return weft.compile(case.text.replace("arith.addf", "arith.subf"), O=0, threads=1)


def reading_past_the_end(case, **_):
    data = case.fresh_memory()[0]
    ctypes.string_at(data.ctypes.data + data.nbytes, 1)


def main():
    check.optimized = with_sums_as_differences
    cases = (Case(seed) for seed in range(50))
    case = next(c for c in cases if check.check(c).failure == "wrong answer")
    smaller = fuzz.shrunk(case, "wrong answer", attempts=20)
    assert smaller.size() < case.size()
    assert check.check(smaller).failure == "wrong answer"

    check.optimized = reading_past_the_end
    assert check.check(Case([])).failure.startswith("SIGSEGV")


if __name__ == "__main__":
    main()
