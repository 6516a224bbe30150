"""Times weft beside libraries and other compilers. bench/README.md says how."""

import argparse
import hashlib
import json
import os
import random
import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench import compilers, libraries, onednn, ours
from bench.folder import folder_suite
from bench.limits import measure_limits
from bench.native import BUILD, PEER_LIBRARIES, Contender, Job
from bench.race import HUGE, PATIENCE_SECONDS, Result, Rules, own_copy, race
from bench.report import OURS, Row, Table
from bench.suites import SUITES, Case, Suite
from tests.samples.directives import Call

# Where a contender has variants, its fastest correct one counts.
CONTENDERS: dict[str, dict[str, Contender]] = {
    "weft": {"": ours.specialised},
    "weft ?": {"": ours.dynamic},
    "OpenBLAS": {"gemm": libraries.openblas_gemm, "gemv": libraries.openblas_gemv},
    "oneDNN": {
        "weights packed on each call": partial(onednn.primitive, packing="each call"),
        "plain weights": partial(onednn.primitive, packing="plain"),
        "sgemm": onednn.sgemm,
    },
    "oneDNN packed": {"": partial(onednn.primitive, packing="once")},
    "LIBXSMM": {"": libraries.libxsmm},
    "NumPy": {"": libraries.numpy},
    "MLIR": compilers.AFFINE_VARIANTS,
    "Polly": compilers.POLLY_VARIANTS,
    "clang": {"": compilers.static},
    "fast-math": compilers.FAST_MATH_VARIANTS,
    "upstream": {"": compilers.upstream},
}
REUSABLE = ("MLIR", "Polly", "clang", "fast-math", "upstream")
SLOW_TO_TRY = ("MLIR", "Polly")
TEMPLATE_SCALARS = ("stride", "dilation", "pad", "size", "inclusive")
HELD_TO_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "LIBXSMM_TARGET": "hsw",
}
SAVED = BUILD / "bench/saved"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", default=["core"], help=f"{', '.join(SUITES)}, or a folder of kernels")
    add("-k", dest="pattern", default="", help="only the cases that match this regular expression")
    add("--threads", type=int, default=1)
    add("--cpu", default="native", help="x86-64-v3 holds the libraries to AVX2 too")
    add("--quick", action="store_true", help="few turns, and only the rivals that start quickly")
    add("--with", dest="names", help=f"contenders, from: {','.join(CONTENDERS)}")
    add("--reuse", action="store_true", help="take other compilers' times from an earlier run")
    add("--large", action="store_true", help="PolyBench's LARGE sizes for a folder")
    add("--seed", type=int, default=0, help="of the random suite")
    add(
        "--show", action="store_true", help="print each case as arguments of weft, and time nothing"
    )
    add("--json", type=Path, default=BUILD / "bench/results.json")
    add("--chart", type=Path, default=BUILD / "bench/chart.svg", help="of the first suite")
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES and not Path(name).is_dir():
            parser.error(f"{name} is neither a suite nor a folder")
    for name in set(options.names.split(",") if options.names else ()) - set(CONTENDERS):
        parser.error(f"there is no contender {name}")
    if not PEER_LIBRARIES.exists():
        parser.error("the peers are not installed: run `make bench-deps`")
    return options


def set_up_peers(threads: int, cpu: str) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    for name in HELD_TO_AVX2:
        os.environ.pop(name, None)
    os.environ.update(HELD_TO_AVX2 if cpu == "x86-64-v3" else {})
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))


def saved_path(job: Job, case: Case, ending: str) -> Path:
    identity = job.call.source, job.call.kernel.name, job.call.kernel.args, case.name, job.cpu
    SAVED.mkdir(parents=True, exist_ok=True)
    return SAVED / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}-{ending}"


def upstream_answer(job: Job, case: Case) -> tuple[dict[str, Any], float]:
    """For a kernel without EXPECT; also the seconds that it took, or 0 if it was known. It can take
    long, so the arrays that changed are kept."""
    path, seconds = saved_path(job, case, "answer.npz"), 0.0
    if not path.exists():
        with TemporaryDirectory() as scratch:
            own = own_copy(job, scratch)
            seconds = compilers.upstream(own)(1)
        before, after = job.call.arrays, own.arguments
        np.savez(path, **{n: after[n] for n in before if not np.array_equal(before[n], after[n])})
    return job.call.arrays | dict(np.load(path)), seconds


def job_of(case: Case, options: argparse.Namespace) -> Job:
    call = Call(case.kernel, case.settings)
    bound = tuple(name for name in TEMPLATE_SCALARS if name in call.types)
    return Job(call, call.arguments, bound, options.threads, options.cpu, BUILD)


def variants_for(name: str, job: Job, options: argparse.Namespace) -> dict[str, Contender]:
    """Every variant gets its own copy of the outputs, which takes long if they are huge."""
    variants, kernel = CONTENDERS[name], job.call.kernel.name
    if name == "oneDNN" and not kernel.startswith(("conv_", "matmul")):
        return {"": variants["plain weights"]} if kernel in onednn.WITHOUT_WEIGHTS else {}
    is_huge = options.quick and any(array.size > HUGE for array in job.arrays)
    if name == "fast-math" and is_huge and "nan" not in kernel:
        return {"fast": variants["fast"]}
    return variants


def run_case(case: Case, table: Table, options: argparse.Namespace) -> Row:
    def progress(stage: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\033[K{case.name}: {stage}" if stage else "\r\033[K", end="", file=sys.stderr)

    progress("the right answer")
    job = job_of(case, options)
    expected, seconds = (job.call.expected, 0) if case.kernel.expect else upstream_answer(job, case)
    saved = {name: saved_path(job, case, f"{name}.json") for name in REUSABLE}
    reused = [n for n in table.columns if options.reuse and n in saved and saved[n].exists()]
    if seconds >= PATIENCE_SECONDS and "upstream" in table.columns:  # once is enough
        saved["upstream"].write_text(json.dumps(asdict(Result(seconds=[seconds]))))
        reused.append("upstream")
    # A peer need only show that it does the same work: some add long sums in one running total.
    rules = partial(Rules, expected, in_place=case.in_place, is_quick=options.quick)
    entries = {
        name: (variants_for(name, job, options), rules(slack=1 if name in OURS else 100))
        for name in table.columns
        if name not in reused
    }
    results = race(job, entries, 3 if options.quick else 10, progress)
    for name in saved.keys() & results.keys():
        saved[name].write_text(json.dumps(asdict(results[name])))
    results |= {name: Result(**json.loads(saved[name].read_text())) for name in reused}
    progress("")
    size = sum(array.nbytes for array in job.call.arrays.values())
    return Row(case.name, case.flops or size, results)


def run_suite(name: str, suite: Suite, options: argparse.Namespace) -> Table:
    columns = (*OURS, *suite.rivals, *suite.others)
    if options.quick:
        columns = ("weft", *(n for n in suite.rivals if options.reuse or n not in SLOW_TO_TRY))
    columns = tuple(options.names.split(",")) if options.names else columns
    table = Table(name, suite.unit, columns, tuple(n for n in suite.rivals if n in columns))
    print(f"\n{table.heading()}")
    for case in suite.cases():
        if re.search(options.pattern, case.name):
            table.rows.append(run_case(case, table, options))
            print(table.text_of(table.rows[-1]), flush=True)
    print(table.summary())
    return table


def main() -> int:
    options = parse_options()
    random.seed(options.seed)
    suites = {
        Path(s).name: SUITES.get(s) or folder_suite(Path(s), options.large) for s in options.suites
    }
    if options.show:
        for case in (
            c for s in suites.values() for c in s.cases() if re.search(options.pattern, c.name)
        ):
            print(ours.command_line(job_of(case, options)))
        return 0

    set_up_peers(options.threads, options.cpu)
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[0] if model else os.uname().machine}, {options.threads} thread(s)"
    limits = {} if options.quick else measure_limits(options.threads, options.cpu)
    print(machine, *(f"peak {rate:.1f} {unit}" for unit, rate in limits.items()), sep="; ")
    tables = [run_suite(name, suite, options) for name, suite in suites.items()]

    packages = [path.stem for path in (PEER_LIBRARIES.parent / "conda-meta").glob("o*.json")]
    record = {"machine": machine, "cpu": options.cpu, "limits": limits, "peers": sorted(packages)}
    options.json.write_text(json.dumps(record | {"suites": [asdict(t) for t in tables]}, indent=1))
    if (first := tables[0]).rows:
        peak = f" (peak {limits[first.unit]:.0f})" if first.unit in limits else ""
        options.chart.write_text(first.chart(f"{first.unit} on {machine}{peak}"))
    ours_results = [r.results[n] for t in tables for r in t.rows for n in OURS if n in r.results]
    return any(result.problem for result in ours_results)


sys.exit(main())
