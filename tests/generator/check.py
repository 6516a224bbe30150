"""Runs one case optimised and at -O0, in a child process so that a crash is only a verdict."""

import ctypes
import json
import os
import re
import signal
import tempfile
import traceback
from typing import NamedTuple

import numpy as np
import upstream
import weft

SECONDS_ALLOWED = 60  # of the processor's time, so that a busy machine makes no failures
VERDICT = "verdict: "
TIMING = re.compile(r"^([\w-]+) +[\d.]+ ms +(\d+) changed\n", re.MULTILINE)
# Sums of whole numbers are exact below these, with room for terms that cancel.
EXACT_BELOW = {np.dtype("f4"): 2.0**20, np.dtype("f8"): 2.0**48}


class Verdict(NamedTuple):
    failure: str | None  # its kind, which shrinking keeps
    detail: str = ""
    passes: dict | None = None  # whether each changed anything
    faulted: bool = False


class Disagreement(Exception):
    """Its arguments are the kind of failure and the details."""


def run(case, module, in_fractions=False):
    """The buffers afterwards, or the message of a fault."""
    memory = case.fresh_memory(in_fractions)
    try:
        module.f(*case.arguments(memory))
    except weft.FaultError as fault:
        return str(fault)
    return memory


def as_written(case, text, threads=1):
    return weft.compile(text, O=0, specialize="none", threads=threads, cpu=case.options["cpu"])


def optimized(case, **overrides):
    options = (
        case.options | dict(verify_each=True, time_passes=True, passes=case.passes) | overrides
    )
    if not case.planned_for:
        return weft.compile(case.text, **options)
    plan = weft.emit(weft.compile(case.text, **options | dict(cpu=case.planned_for)), "mlir")
    return as_written(case, plan, options["threads"])


def differing(expected, actual, fp, is_inexact):
    """Which elements differ by more than the mode allows."""
    if expected.dtype.kind == "i":
        return expected != actual
    if expected.itemsize == 2:
        expected, actual = expected.astype("f4"), actual.astype("f4")
    same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
    if fp == "strict":
        return ~(same & (np.isnan(expected) | (np.signbit(expected) == np.signbit(actual))))
    with np.errstate(all="ignore"):
        if fp == "fast":
            return ~(same | (abs(expected - actual) <= 1e-3 * max(1, abs(expected).max(initial=0))))
        return ~(same | (is_inexact & np.isclose(actual, expected, rtol=1e-6, atol=1e-37)))


def is_same_fault(expected, actual):
    """At the same place, perhaps through a folded view; or else out of bounds of the same array,
    since checked accesses may be reordered."""
    first, second = (
        re.split(" error: | of (?=memref<)", message.splitlines()[0])
        for message in (expected, actual)
    )
    return first[0] == second[0] or first[-1] == second[-1]


def compare(case, expected, actual, fp, kind):
    if isinstance(expected, str) != isinstance(actual, str):
        message = expected if isinstance(expected, str) else actual
        raise Disagreement("lost fault" if isinstance(expected, str) else "false fault", message)
    if isinstance(expected, str):
        # A plan for another CPU is compiled from other text.
        if not case.planned_for and not is_same_fault(expected, actual):
            raise Disagreement("another fault", f"{actual}\nnot\n{expected}")
        return
    for at, (buffer, want, got) in enumerate(zip(case.buffers, expected, actual, strict=True)):
        [wrong] = np.nonzero(differing(want, got, fp, buffer.is_inexact))
        if wrong.size:
            first = wrong[0]
            where = f"buffer {at}: {wrong.size} of {want.size} differ"
            raise Disagreement(kind, f"{where}; [{first}] is {got[first]}, not {want[first]}")


def has_outgrown_whole_numbers(case, memory):
    for data in memory:
        if data.dtype in EXACT_BELOW:
            sizes = abs(data[np.isfinite(data)] if case.has_specials else data)
            if not (sizes < EXACT_BELOW[data.dtype]).all():
                return True
    return False


def compare_threads(case, fp, module):
    """On fractions, whose sums show their order, and in a mode that is free to change it."""
    if fp == "strict":
        fp, module = "reorder", optimized(case, fp="reorder", time_passes=False)
    other = optimized(case, fp=fp, threads=case.other_threads, time_passes=False)
    bits = [run(case, each, in_fractions=True) for each in (module, other)]
    compare(case, *bits, "strict", "threads change the bits")


def judge(case):
    """Returns whether the program faulted, as it should have."""
    expected = run(case, as_written(case, case.text))
    faulted = isinstance(expected, str)
    fp = case.options["fp"]
    if not faulted and has_outgrown_whole_numbers(case, expected):
        fp = "strict"  # no tolerance is safe once rounding can flip a comparison
    module = optimized(case, fp=fp)
    compare(case, expected, run(case, module), fp, "wrong answer")
    if case.other_threads and not faulted:
        compare_threads(case, fp, module)
    if case.asks_upstream and not faulted and upstream.can_run(case):
        compare(case, upstream.run(case), expected, "reorder", "-O0 differs from upstream")
    return faulted


def verdict_of(case):
    try:
        return Verdict(None, faulted=judge(case))
    except Disagreement as disagreement:
        return Verdict(*disagreement.args)
    except weft.Error as error:
        culprit = re.search(r"the pass '[\w-]+'", str(error))
        message = re.sub(r"%\w+|\d+|'.*?'", "_", str(error).splitlines()[0].split("error: ")[-1])
        return Verdict(
            f"error: {message} {culprit[0] if culprit else ''}".strip(), str(error)[:600]
        )
    except Exception as error:
        return Verdict(type(error).__name__, traceback.format_exc())


def has_leaked():
    leak_check = getattr(ctypes.CDLL(None), "__lsan_do_recoverable_leak_check", None)
    return leak_check and leak_check()


def _log_verdicts(cases, log):
    """In the child: after what each case prints comes a line that holds its verdict."""
    os.dup2(log.fileno(), 2)
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, SECONDS_ALLOWED)
        verdict = verdict_of(case)
        if case is cases[-1] and has_leaked():  # the report says where, if not in which case
            os.abort()
        os.write(2, f"\n{VERDICT}{json.dumps(verdict)}\n".encode())


def _passes_in(printed):
    passes = {}
    for name, changed in TIMING.findall(printed):
        passes[name] = passes.get(name, False) or changed != "0"
    return passes


def _crash(status, printed):
    cause = signal.Signals(-status).name if status < 0 else f"exit {status}"
    passes = TIMING.findall(printed)
    last = passes[-1][0] if passes else "nothing"
    return Verdict(f"{cause} after {last}", TIMING.sub("", printed), _passes_in(printed))


def check_all(cases):
    """The verdicts. The cases share a child until one crashes it: a fresh one is slow to warm."""
    with tempfile.TemporaryFile() as log:
        child = os.fork()
        if not child:
            try:
                _log_verdicts(cases, log)
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        *parts, rest = re.split(f"\n{VERDICT}(.*)\n", log.read().decode(errors="replace"))
    verdicts = [
        Verdict(*json.loads(verdict))._replace(passes=_passes_in(printed))
        for printed, verdict in zip(parts[::2], parts[1::2], strict=True)
    ]
    if len(verdicts) < len(cases):
        verdicts.append(_crash(status, rest))
    return verdicts + (check_all(cases[len(verdicts) :]) if len(verdicts) < len(cases) else [])


def check(case):
    return check_all([case])[0]


def warm_up():
    """LLVM sets itself up once, here, and not again in each child."""
    weft.compile("func.func @f() { return }", threads=1).f()
