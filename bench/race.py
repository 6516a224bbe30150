"""Times contenders on one case: each in a process of its own, checked, then in turns."""

import os
import signal
import time
from collections.abc import Callable, Container, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from math import inf
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.native import Contender, Job, Timer, Unsupported, aligned_copy
from tests.samples.directives import Arguments, Array, mismatch

BATCH_SECONDS = 0.001
TURN_SECONDS = 0.03
PATIENCE_SECONDS = 1.0  # a contender that has run for this long takes no more turns
SETUP_SECONDS = 120
HUGE, SPOT_STRIDE = 1 << 24, 101  # a quick run checks only so many places of a huge array


@dataclass
class Result:
    """One contender's times for a call, one from each turn, or what went wrong."""

    variant: str = ""
    seconds: list[float] = field(default_factory=list)
    setup_seconds: float = 0
    problem: str = ""

    @property
    def best(self) -> float:
        return min(self.seconds, default=inf)


@dataclass(frozen=True)
class Rules:
    expected: Mapping[str, Any]
    slack: float
    in_place: bool
    is_quick: bool

    def view(self, array: Array) -> Array:
        """What is checked of the array."""
        return array.ravel()[::-SPOT_STRIDE] if self.is_quick and array.size > HUGE else array

    def is_huge_input(self, name: str, array: Array) -> bool:
        """Copying one for every contender would take most of a quick run."""
        spots = self.view(array)
        after = self.view(self.expected[name]) if spots is not array else None
        return after is not None and np.array_equal(spots, after)

    def check(self, arguments: Arguments) -> str:
        actual = {name: self.view(np.asarray(arguments[name])) for name in self.expected}
        return mismatch(actual, {n: self.view(a) for n, a in self.expected.items()}, self.slack)


def own_copy(job: Job, scratch: str, shared: Container[str] = ()) -> Job:
    places = enumerate(job.call.arrays.items())
    arrays = {name: aligned_copy(a, i) for i, (name, a) in places if name not in shared}
    return replace(job, arguments=job.arguments | arrays, scratch=Path(scratch))


def best_of_turn(timer: Timer, job: Job, in_place: bool, seconds: float) -> float:
    """The time for a call in the fastest batch, given about how long one takes."""
    best, end = inf, time.perf_counter() + TURN_SECONDS
    while best == inf or time.perf_counter() < end:
        if in_place:  # its output would not be a fair next input
            for name, array in job.call.arrays.items():
                np.copyto(job.arguments[name], array)
        repeats = 1 if in_place else 1 + int(BATCH_SECONDS / min(seconds, best))
        best = min(best, timer(repeats) / repeats)
    return best


def serve(parent: Connection, contender: Contender, job: Job, rules: Rules) -> None:
    """Sends the seconds for the set-up and the first call, the verdict, then a time per request."""
    with TemporaryDirectory() as scratch:
        shared = [name for name, a in job.call.arrays.items() if rules.is_huge_input(name, a)]
        job = own_copy(job, scratch, shared)
        start = time.perf_counter()
        timer = contender(job)
        setup_seconds = time.perf_counter() - start
    parent.send(setup_seconds)
    parent.send(seconds := timer(1))
    parent.send(rules.check(job.arguments))
    while parent.recv():
        parent.send(seconds := best_of_turn(timer, job, rules.in_place, seconds))


class Worker:
    """A contender's process. It is stopped between turns, so that its idle threads cannot spin."""

    def __init__(self, variant: str, contender: Contender, job: Job, rules: Rules) -> None:
        self.result = Result(variant)
        self.patience = PATIENCE_SECONDS / (8 if rules.is_quick else 1)
        self.child, parent = Pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                serve(parent, contender, job, rules)
            except Unsupported:
                parent.send(Unsupported())
            except Exception as error:
                parent.send(RuntimeError(f"{type(error).__name__}: {error}"))
            finally:
                os._exit(0)
        parent.close()

    def receive(self, timeout: float | None = None) -> Any:
        if not self.child.poll(timeout):
            raise RuntimeError("took too long")
        try:
            message = self.child.recv()
        except EOFError:
            raise RuntimeError("crashed") from None
        if isinstance(message, Exception):
            raise message
        return message

    def start(self, timeout: float | None) -> None:
        self.result.setup_seconds = self.receive(SETUP_SECONDS)
        self.result.seconds.append(self.receive(timeout))
        if problem := self.receive():
            raise RuntimeError(f"wrong answer: {problem}")
        self.take_turn()

    def take_turn(self) -> None:
        if sum(self.result.seconds) < self.patience:
            os.kill(self.pid, signal.SIGCONT)
            self.child.send(True)
            self.result.seconds.append(self.receive())
        os.kill(self.pid, signal.SIGSTOP)

    def end(self) -> None:
        if not self.child.closed:
            self.child.close()
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)


def fastest_variant(
    job: Job, variants: Mapping[str, Contender], rules: Rules, ending: ExitStack
) -> Worker | Result | None:
    """The best that is correct, else the first failure, else None: none can do the job."""
    best, failure = None, None
    for variant, contender in variants.items():
        worker = Worker(variant, contender, job, rules)
        ending.callback(worker.end)
        try:
            worker.start(1.5 * best.result.best + 0.2 if best else None)
        except Unsupported:
            pass
        except RuntimeError as error:
            failure = failure or Result(variant, problem=str(error))
        else:
            if not best or worker.result.best < best.result.best:
                best, worker = worker, best or worker
        if worker is not best:
            worker.end()
    return best or failure


def race(
    job: Job,
    entries: Mapping[str, tuple[Mapping[str, Contender], Rules]],
    turns: int,
    progress: Callable[[str], None],
) -> dict[str, Result]:
    """A result for each entry that can do the job."""
    with ExitStack() as ending:
        outcomes = {}
        for name, (variants, rules) in entries.items():
            progress(name)
            outcomes[name] = fastest_variant(job, variants, rules, ending)
        for turn in range(turns):
            progress(f"turn {turn + 1} of {turns}")
            for worker in outcomes.values():
                if isinstance(worker, Worker):
                    worker.take_turn()
    return {name: x.result if isinstance(x, Worker) else x for name, x in outcomes.items() if x}
