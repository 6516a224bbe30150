"""Checks that generated programs give the same answer optimised as at -O0.

    PYTHONPATH=build/python:. python3 tests/generator/fuzz.py --count 20000 --jobs 8

The first failure of each kind is shrunk, and saved with the choices that rebuild it.
"""

import argparse
import itertools
import multiprocessing
import re
import sys
from collections import Counter
from pathlib import Path

from case import Case
from check import check, check_all, warm_up
from choices import shrink

BATCH = 25


def check_seeds(seeds):
    return list(zip(seeds, check_all([Case(seed) for seed in seeds]), strict=True))


def shrunk(case, failure, attempts):
    def build(script):
        smaller = Case(script)
        return smaller.script, smaller.size()

    def still_fails(script):
        return check(Case(script)).failure == failure

    return Case(shrink(case.script, build, still_fails, attempts))


def comments(text):
    return "".join(f"// {line}\n" for line in text.splitlines())


def save(seed, verdict, arguments):
    case = shrunk(Case(seed), verdict.failure, arguments.shrink)
    arguments.output.mkdir(parents=True, exist_ok=True)
    path = arguments.output / f"{seed}.mlir"
    header = f"{verdict.failure}\n{check(case).detail}\nchoices: {' '.join(map(str, case.script))}"
    path.write_text(comments(header) + case.describe() + case.text)
    return path


def replay(path):
    script = re.search(r"^// choices: (.*)", path.read_text(), re.MULTILINE)[1]
    verdict = check(Case([int(choice) for choice in script.split()]))
    print(f"{path}: {verdict.failure or 'agrees'}\n{verdict.detail}".strip())
    return bool(verdict.failure)


def report(fired, count):
    for name, times in fired.items():
        print(f"{name:<18}{100 * times / count:5.1f}%")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--shrink", type=int, default=300, help="attempts for each failure")
    parser.add_argument("--output", type=Path, default=Path("build/generator"))
    parser.add_argument("--passes", help="instead of the default pipeline")
    parser.add_argument("--show", action="store_true", help="print the first program and stop")
    parser.add_argument("--replay", type=Path, nargs="+", help="run saved failures again")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    if arguments.show:
        case = Case(arguments.seed)
        print(case.describe() + case.text, end="")
        return 0
    Case.passes = arguments.passes
    warm_up()
    if arguments.replay:
        return min(sum(replay(path) for path in arguments.replay), 1)
    fired, failures, faults = Counter(), Counter(), 0
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    batches = [seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH)]
    with multiprocessing.get_context("fork").Pool(arguments.jobs) as pool:
        for seed, verdict in itertools.chain.from_iterable(pool.imap(check_seeds, batches)):
            fired.update(verdict.passes)
            if (seed - seeds.start) % 250 == 249:
                print(f"{seed - seeds.start + 1} of {len(seeds)}", flush=True)
            faults += verdict.faulted
            if verdict.failure:
                saved = "" if failures[verdict.failure] else f": {save(seed, verdict, arguments)}"
                print(f"seed {seed}: {verdict.failure}{saved}", flush=True)
                failures[verdict.failure] += 1
    print("Programs that each pass changed:")
    report(fired, len(seeds))
    print(f"{faults} programs faulted in both runs")
    print(f"{len(seeds) - failures.total()} passed, {failures.total()} failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
