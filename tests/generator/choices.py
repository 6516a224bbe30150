"""The source of every random decision, and shrinking.

A program is a function of a list of small numbers, in which 0 is always the simplest choice. Any
list gives a valid program, so a failure is shrunk by editing the list.
"""

import random


class Choices:
    """Draws from a seed, or replays a list and then zeros; `made` records what was drawn."""

    def __init__(self, source):
        self.random = random.Random(source) if isinstance(source, int) else None
        self.script = iter(() if self.random else source)
        self.made = []

    def weighted(self, weights):
        if self.random:
            [index] = self.random.choices(range(len(weights)), weights)
        else:
            index = min(next(self.script, 0), len(weights) - 1)
        self.made.append(index)
        return index

    def chance(self, probability):
        return bool(self.weighted([1 - probability, probability]))

    def between(self, low, high):
        return low + self.weighted([1] * (high - low + 1))

    def pick(self, options):
        """One of a sequence, or a key of a dictionary of weights."""
        weights = list(options.values()) if isinstance(options, dict) else [1] * len(options)
        return list(options)[self.weighted(weights)]

    def shuffled(self, items):
        rest = list(items)
        return [rest.pop(self.between(0, len(rest) - 1)) for _ in range(len(rest))]


def _edits(script, at):
    for length in (64, 16, 4, 2, 1):
        yield script[:at] + script[at + length :]
    for length in (16, 4, 1):
        yield script[:at] + [0] * len(script[at : at + length]) + script[at + length :]
    for smaller in (script[at] // 2, max(script[at] - 1, 0)):
        yield script[:at] + [smaller] + script[at + 1 :]


def shrink(script, build, still_fails, attempts):
    """The script of a smaller case for which `still_fails`. `build` gives its script and size."""
    script, size = build(script)
    tried = set()
    while True:
        at, before = 0, size
        while at < len(script):
            for edit in _edits(script, at):
                candidate, candidate_size = build(edit)
                if candidate_size >= size or tuple(candidate) in tried:
                    continue
                if len(tried) == attempts:
                    return script
                tried.add(tuple(candidate))
                if still_fails(candidate):
                    script, size = candidate, candidate_size
                    break
            else:
                at += 1
        if size == before:
            return script
