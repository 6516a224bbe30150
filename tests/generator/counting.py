"""Counted loops as front ends spell them when they have no `for`.

Each is a context manager. It defines the index `iv` and the region's carried values, and afterwards
sets its results.
"""

from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Loop:
    iv: str
    first: str
    end: str
    step: int
    inits: list
    types: list


def _typed(names, types):
    return f"{', '.join(names)} : {', '.join(types)}"


def _parameters(names, types):
    return ", ".join(map(": ".join, zip(names, types, strict=True)))


def _bindings(names, values):
    return ", ".join(map(" = ".join, zip(names, values, strict=True)))


class Counter:
    """It runs up through the loop's range, or down through the negatives of it."""

    def __init__(self, g, loop, may_be_unequal=False):
        self.g, self.type = g, g.choose.pick(["index", "i32", "i64"])
        self.sign = g.choose.pick({1: 3, -1: 1})
        self.types = [self.type, *loop.types]
        self.start, self.limit = (self._from_index(v) for v in (loop.first, loop.end))
        self.step = g.value(f"arith.constant {loop.step * self.sign} : {self.type}")
        self.relation = "slt" if self.sign > 0 else "sgt"
        if may_be_unequal and loop.step == 1 and g.choose.chance(0.5):
            self.relation = "ne"
        elif g.choose.chance(0.3):
            one = g.value(f"arith.constant {self.sign} : {self.type}")
            self.limit = g.value(f"arith.subi {self.limit}, {one} : {self.type}")
            self.relation = self.relation[:2] + "e"

    def _signed(self, value, type_):
        sign = self.g.value(f"arith.constant {self.sign} : {type_}")
        return f"arith.muli {value}, {sign} : {type_}"

    def _from_index(self, value):
        value = self.g.value(self._signed(value, "index"))
        if self.type == "index":
            return value
        return self.g.value(f"arith.index_cast {value} : index to {self.type}")

    def define(self, iv, count):
        if self.type != "index":
            count = self.g.value(f"arith.index_cast {count} : {self.type} to index")
        self.g.line(f"{iv} = {self._signed(count, 'index')}")

    def goes_on(self, count):
        return self.g.value(f"arith.cmpi {self.relation}, {count}, {self.limit} : {self.type}")

    def advance(self, count):
        return self.g.value(f"arith.addi {count}, {self.step} : {self.type}")


def _names(g, count):
    return [f"%v{next(g.numbers)}" for _ in range(count)]


def _while(g, region, names, inits, types):
    """The head of an scf.while whose first result is the counter."""
    name, signature = f"%v{next(g.numbers)}", f"({', '.join(types)})"
    region.results = [f"{name}#{at}" for at in range(1, len(types))]
    return (
        f"{name}:{len(types)} = scf.while ({_bindings(names, inits)}) : {signature} -> {signature}"
    )


@contextmanager
def while_do(g, loop, region):
    c = Counter(g, loop)
    before, after = _names(g, len(c.types)), _names(g, len(c.types))
    with g.braces(_while(g, region, before, [c.start, *loop.inits], c.types)):
        g.line(f"scf.condition({c.goes_on(before[0])}) {_typed(before, c.types)}")
    with g.braces("do"):
        g.line(f"^bb0({_parameters(after, c.types)}):")
        c.define(loop.iv, after[0])
        region.carried = after[1:]
        yield
        g.line(f"scf.yield {_typed([c.advance(after[0]), *region.yields], c.types)}")


@contextmanager
def do_while(g, loop, region):
    c = Counter(g, loop, may_be_unequal=True)
    before, after = _names(g, len(c.types)), _names(g, len(c.types))
    runs = g.value(f"arith.cmpi slt, {loop.first}, {loop.end} : index")
    name, count = f"%v{next(g.numbers)}", len(c.types)
    with g.braces(f"{name}:{count} = scf.if {runs} -> ({', '.join(c.types)})"):
        with g.braces(_while(g, region, before, [c.start, *loop.inits], c.types)):
            c.define(loop.iv, before[0])
            region.carried = before[1:]
            yield
            following = c.advance(before[0])
            passed = _typed([following, *region.yields], c.types)
            g.line(f"scf.condition({c.goes_on(following)}) {passed}")
        with g.braces("do"):
            g.line(f"^bb0({_parameters(after, c.types)}):")
            g.line(f"scf.yield {_typed(after, c.types)}")
        g.line(f"scf.yield {_typed([c.start, *region.results], c.types)}")
    with g.braces("else"):
        g.line(f"scf.yield {_typed([c.start, *loop.inits], c.types)}")
    region.results = [f"{name}#{at}" for at in range(1, count)]


@contextmanager
def in_a_cell(g, loop, region):
    c = Counter(g, loop)
    type_ = f"memref<{c.type}>"
    cell = f"{g.value(f'memref.alloca() : {type_}')}[] : {type_}"
    g.line(f"memref.store {c.start}, {cell}")
    before, after = _names(g, len(c.types)), _names(g, len(c.types))
    with g.braces(_while(g, region, before, [c.start, *loop.inits], c.types)):
        goes_on = c.goes_on(g.value(f"memref.load {cell}"))
        g.line(f"scf.condition({goes_on}) {_typed(before, c.types)}")
    with g.braces("do"):
        g.line(f"^bb0({_parameters(after, c.types)}):")
        c.define(loop.iv, g.value(f"memref.load {cell}"))
        region.carried = after[1:]
        yield
        g.line(f"memref.store {c.advance(g.value(f'memref.load {cell}'))}, {cell}")
        g.line(f"scf.yield {_typed([after[0], *region.yields], c.types)}")


@contextmanager
def in_blocks(g, loop, region):
    c = Counter(g, loop)
    name, carried = f"%v{next(g.numbers)}", _names(g, len(c.types))
    with g.braces(f"{name}:{len(c.types)} = scf.execute_region -> ({', '.join(c.types)})"):
        g.line(f"cf.br ^head({_typed([c.start, *loop.inits], c.types)})")
        g.line(f"^head({_parameters(carried, c.types)}):")
        g.line(f"cf.cond_br {c.goes_on(carried[0])}, ^body, ^exit")
        g.line("^body:")
        c.define(loop.iv, carried[0])
        region.carried = carried[1:]
        yield
        g.line(f"cf.br ^head({_typed([c.advance(carried[0]), *region.yields], c.types)})")
        g.line("^exit:")
        g.line(f"scf.yield {_typed(carried, c.types)}")
    region.results = [f"{name}#{at}" for at in range(1, len(c.types))]


@contextmanager
def second_counter(g, loop, region):
    """The body goes by a counter that the loop carries beside its own."""
    c = Counter(g, loop)
    name, own, *carried = _names(g, len(c.types) + 2)
    step = g.value(f"arith.constant {loop.step} : index")
    head = f"{name}:{len(c.types)} = scf.for {own} = {loop.first} to {loop.end} step {step}"
    pairs = _bindings(carried, [c.start, *loop.inits])
    with g.braces(f"{head} iter_args({pairs}) -> ({', '.join(c.types)})"):
        c.define(loop.iv, carried[0])
        region.carried = carried[1:]
        yield
        g.line(f"scf.yield {_typed([c.advance(carried[0]), *region.yields], c.types)}")
    region.results = [f"{name}#{at}" for at in range(1, len(c.types))]


SPELLINGS = {while_do: 2, do_while: 2, in_a_cell: 3, in_blocks: 3, second_counter: 2}
