"""Writes loops, conditions, accesses and arithmetic, in whichever spelling is current."""

import functools
import itertools
from contextlib import contextmanager
from dataclasses import dataclass, field

from counting import SPELLINGS, Loop
from index import ZERO, Index, applied, index, subscripts
from program import Array, Program, Size, memref

EXTENTS = {2: 3, 1: 2, 0: 0.6, 3: 3, 4: 3, 5: 3, 7: 3, 8: 3, 9: 2, 13: 2, 16: 3, 17: 3, 24: 1}
EXTENTS |= {31: 2, 32: 2, 33: 2, 48: 1, 53: 1, 64: 1, 67: 1, 131: 1, 257: 0.5}
HALVES = ("f16", "bf16")
FLOAT_OPS = dict(add="addf", sub="subf", mul="mulf", max="maximumf", min="minimumf")
FLOAT_OPS |= dict(maxnum="maxnumf", div="divf", xor="addf")
INTEGER_OPS = dict(add="addi", sub="subi", mul="muli", max="maxsi", min="minsi")
INTEGER_OPS |= dict(maxnum="maxui", div="andi", xor="xori")


@dataclass
class Style:
    scf: bool = False  # scf.for and scf.if
    memref: bool = False  # memref.load and store, on index arithmetic
    i32: bool = False  # that arithmetic is done in 32 bits
    view: str | None = None  # each access goes through a "row" or a "transpose"
    flat: bool = False  # new arrays are stored flat
    by_counter: bool = False  # scf loops are often spelled without a `for`
    loaded_sizes: bool = False  # extents come from memory, so they are not symbols


@dataclass
class Region:
    """What a `with` block gets from a loop or a condition, and gives back to it."""

    iv: Index | None = None
    carried: list = field(default_factory=list)
    yields: list = field(default_factory=list)
    results: list = field(default_factory=list)


class Emitter:
    def __init__(self, choices, element, fp):
        self.choose, self.element = choices, element
        self.is_strict = fp == "strict"
        self.is_float = "f" in element
        self.program, self.style = Program(), Style()
        self.lines, self.depth = self.program.lines, 1
        self.numbers = itertools.count()
        self.trips = 1  # at most how often the current block runs
        self.dynamic_share = choices.pick([0.0, 1.0, 0.5])

    def line(self, text):
        self.lines.append("  " * self.depth + text)

    def value(self, text):
        name = f"%v{next(self.numbers)}"
        self.line(f"{name} = {text}")
        return name

    @contextmanager
    def braces(self, head):
        self.line(head + " {")
        self.depth += 1
        yield
        self.depth -= 1
        self.line("}")

    @contextmanager
    def computing_in(self, element):
        outer = self.element, self.is_float
        self.element, self.is_float = element, "f" in element
        yield
        self.element, self.is_float = outer

    # Sizes and arrays

    def size(self, value):
        if self.style.loaded_sizes:
            table = self.value("memref.alloca() : memref<2xindex>")
            entry = f"{table}[{self.compute(index(1))}] : memref<2xindex>"
            self.line(f"memref.store {self.compute(index(value))}, {entry}")
            return Index("symbol", (self.value(f"memref.load {entry}"),), value, value)
        if not self.choose.chance(self.dynamic_share):
            return index(value)
        size = next((s for s in self.program.sizes if s.value == value), None)
        if not size:
            source = self.choose.pick(["index", "dim", "dim", "i32"])
            size = Size(f"n{len(self.program.sizes)}", value, source)
            self.program.sizes.append(size)
        return Index("symbol", (f"%{size.name}",), value, value)

    def extent(self, most=300):
        return self.size(self.choose.pick({n: w for n, w in EXTENTS.items() if n <= max(most, 2)}))

    def new_array(self, extents, element=None, plain=False):
        shape = [max(index(n).high, 0) for n in extents]
        static = [not self.choose.chance(self.dynamic_share) for _ in shape]
        array = Array(f"a{len(self.program.arrays)}", element or self.element, shape, static)
        if self.style.flat and len(shape) > 1 and not plain:
            gaps = {0: 6, 1: 2, 5: 2, -1: 0.5}  # rows may even overlap
            array.row_lengths = [self.size(max(n + self.choose.pick(gaps), 1)) for n in shape[1:]]
            array.is_fixed = True
        elif shape and not plain:
            array.strided = self.choose.chance(0.1)
        array.is_unsigned = element == "i8" and self.choose.chance(0.3)
        self.program.arrays.append(array)
        return array

    def narrow_type(self):
        """One that `load` widens."""
        if self.element in HALVES:
            return self.element
        return self.choose.pick(HALVES) if self.is_float else "i8"

    def old_arrays(self, rank):
        return [
            a
            for a in self.program.arrays
            if (len(a.shape), a.element, a.is_fixed) == (rank, self.element, False)
        ]

    def array(self, extents, reuse=0.3):
        """An argument with room for these extents: a new one, or one that is already in use."""
        old = self.old_arrays(len(extents))
        if old and not self.style.flat and self.choose.chance(reuse):
            return self.choose.pick(old)
        return self.new_array(extents)

    @contextmanager
    def temporary(self, extents):
        on_heap = any(n.op != "const" for n in extents) or self.choose.chance(0.5)
        sizes = ", ".join([self.compute(n) for n in extents if n.op != "const"])
        shape = [n.high for n in extents]
        array = Array("", self.element, shape, [n.op == "const" for n in extents], is_fixed=True)
        op = "alloc" if on_heap else "alloca"
        array.name = self.value(f"memref.{op}({sizes}) : {array.spelling()}")[1:]
        yield array
        if on_heap and self.choose.chance(0.5):  # the rest are freed when the call returns
            self.line(f"memref.dealloc %{array.name} : {array.spelling()}")

    # Indices

    def compute(self, i, type_="index"):
        """The index as a value."""
        if i.op == "const":
            return self.value(f"arith.constant {i.low} : {type_}")
        if i.op in ("dim", "symbol"):
            name = i.args[0]
            return (
                name if type_ == "index" else self.value(f"arith.index_cast {name} : index to i32")
            )
        if not self.style.memref:
            return self.value(f"affine.apply {applied([i])}")
        if self.style.i32 and type_ == "index":
            return self.value(f"arith.index_cast {self.compute(i, 'i32')} : i32 to index")
        lhs, rhs = (self.compute(arg, type_) for arg in i.args)
        if i.op in ("mod", "floordiv", "ceildiv") and self.choose.chance(0.4):
            return self._lowered_division(i.op, lhs, rhs, type_)
        if i.op == "mod" and i.args[0].low < 0:
            quotient = self.value(f"arith.floordivsi {lhs}, {rhs} : {type_}")
            multiple = self.value(f"arith.muli {quotient}, {rhs} : {type_}")
            return self.value(f"arith.subi {lhs}, {multiple} : {type_}")
        ops = {"+": "addi", "*": "muli", "mod": "remsi", "ceildiv": "ceildivsi"}
        op = ops.get(i.op, "divsi" if i.args[0].low >= 0 else "floordivsi")
        return self.value(f"arith.{op} {lhs}, {rhs} : {type_}")

    def _lowered_division(self, op, x, n, type_):
        """As upstream's --lower-affine writes it."""

        def arith(name, *operands):
            return self.value(f"arith.{name} {', '.join(operands)} : {type_}")

        zero, one, minus_one = (arith("constant", str(c)) for c in (0, 1, -1))
        if op == "mod":
            rest = arith("remsi", x, n)
            return arith("select", arith("cmpi slt,", rest, zero), arith("addi", rest, n), rest)
        if op == "floordiv":
            flips = arith("cmpi slt,", x, zero)
            q = arith("divsi", arith("select", flips, arith("subi", minus_one, x), x), n)
            return arith("select", flips, arith("subi", minus_one, q), q)
        flips = arith("cmpi sle,", x, zero)
        q = arith("divsi", arith("select", flips, arith("subi", zero, x), arith("subi", x, one)), n)
        return arith("select", flips, arith("subi", zero, q), arith("addi", q, one))

    def extremum(self, kind, indices):
        return functools.reduce(
            lambda a, b: self.value(f"arith.{kind}si {a}, {b} : index"),
            [self.compute(i) for i in indices],
        )

    def test(self, conditions, relations):
        """An i1 for whether every expression is >= 0, or == 0 where `relations` says so."""
        tests = []
        for i, relation in zip(conditions, relations, strict=True):
            lhs, rhs = (i.args[0], i.args[1] * -1) if i.op == "+" else (i, ZERO)
            predicate = "sge" if relation == ">= 0" else "eq"
            lhs, rhs = self.compute(lhs), self.compute(rhs)
            tests.append(self.value(f"arith.cmpi {predicate}, {lhs}, {rhs} : index"))
        return functools.reduce(lambda a, b: self.value(f"arith.andi {a}, {b} : i1"), tests)

    # Control

    def _results(self, region, count):
        name = f"%v{next(self.numbers)}"
        region.results = [f"{name}#{at}" for at in range(count)]
        return f"{name}:{count} = " if count else ""

    def _yield(self, dialect, values, types):
        if values:
            self.line(f"{dialect}.yield {', '.join(values)} : {', '.join(types)}")

    @contextmanager
    def loop(self, upper, lower=0, step=1, inits=(), types=None):
        """Either bound may be a list, for its minimum or maximum."""
        lower, upper = (
            [index(i) for i in (b if isinstance(b, list) else [b])] for b in (lower, upper)
        )
        low, high = max(i.low for i in lower), min(i.high for i in upper) - 1
        if len(lower) == 1 and lower[0].low == lower[0].high:
            high -= (high - low) % step
        name = f"%i{next(self.numbers)}"
        region = Region(Index("dim", (name,), low, max(low, high)))
        types = types or [self.element] * len(inits)
        outer_trips = self.trips
        self.trips *= max(0, (high - low) // step + 1)
        if self.style.scf:
            first, end = self.extremum("max", lower), self.extremum("min", upper)
            head = f"scf.for {name} = {first} to {end} step {self.compute(index(step))}"
        else:
            head = f"affine.for {name} = max {applied(lower)} to min {applied(upper)} step {step}"
        if self.style.by_counter and self.choose.chance(0.7):
            spelling = self.choose.pick(SPELLINGS)
            spelled = spelling(self, Loop(name, first, end, step, inits, types), region)
        else:
            spelled = self._for(head, region, inits, types)
        with spelled:
            yield region
        self.trips = outer_trips

    @contextmanager
    def _for(self, head, region, inits, types):
        if inits:
            region.carried = [f"%v{next(self.numbers)}" for _ in inits]
            pairs = ", ".join(map(" = ".join, zip(region.carried, inits, strict=True)))
            head += f" iter_args({pairs}) -> ({', '.join(types)})"
        with self.braces(self._results(region, len(inits)) + head):
            yield
            self._yield("scf" if self.style.scf else "affine", region.yields, types)

    def _condition(self, condition, relations=None):
        if isinstance(condition, str):
            return "scf", condition
        relations = relations or [">= 0"] * len(condition)
        if self.style.scf:
            return "scf", self.test(condition, relations)
        return "affine", applied(condition, relations)

    def only_if(self, conditions):
        return self.braces("{}.if {}".format(*self._condition(conditions)))

    def branch(self, condition, then, otherwise=None, results=0, relations=None):
        """On an i1 or a list of expressions. Each side is a function that returns its yields."""
        dialect, condition = self._condition(condition, relations)
        region, types = Region(), [self.element] * results
        arrow = f" -> ({', '.join(types)})" if results else ""
        head = f"{self._results(region, results)}{dialect}.if {condition}{arrow}"
        for side in filter(None, (then, otherwise)):
            with self.braces(head):
                values = side()
                self._yield(dialect, values if results else [], types)
            head = "else"
        return region.results

    # Memory

    def type_of(self, array):
        return f"!{array.name}" if array.name.startswith("a") else array.spelling()

    def reach(self, array, indices):
        """Grows the array to hold these subscripts, and flattens them if it is flat."""
        indices = [index(i) for i in indices]
        if self.trips and not array.is_fixed:
            array.shape = [max(n, i.high + 1) for n, i in zip(array.shape, indices, strict=True)]
        if array.row_lengths is None:
            return indices
        flat = indices[0]
        for i, length in zip(indices[1:], array.row_lengths, strict=True):
            flat = flat * length + i
        return [flat]

    def _view(self, array, indices):
        rank = len(indices)
        whole, row = (memref("?" * r, array.element, strided=True) for r in (rank, 1))
        source = self.value(f"memref.cast %{array.name} : {self.type_of(array)} to {whole}")
        if self.style.view == "transpose":
            dims = [f"d{axis}" for axis in range(rank)]
            order = f"({', '.join(dims)}) -> ({', '.join(dims[::-1])})"
            return (
                self.value(f"memref.transpose {source} {order} : {whole} to {whole}"),
                whole,
                indices[::-1],
            )
        length = self.value(f"memref.dim {source}, {self.compute(index(rank - 1))} : {whole}")
        offsets = ", ".join([self.compute(i) for i in indices[:-1]] + ["0"])
        window = f"[{offsets}] [{'1, ' * (rank - 1)}{length}] [{', '.join('1' * rank)}]"
        return self.value(f"memref.subview {source}{window} : {whole} to {row}"), row, indices[-1:]

    def _access(self, array, indices):
        name, type_, indices = f"%{array.name}", self.type_of(array), self.reach(array, indices)
        if self.style.view and len(indices) > 1:
            name, type_, indices = self._view(array, indices)
        if self.style.memref:
            return "memref", f"{name}[{', '.join([self.compute(i) for i in indices])}] : {type_}"
        return "affine", f"{name}[{subscripts(indices)}] : {type_}"

    def load(self, array, *indices):
        dialect, place = self._access(array, indices)
        value = self.value(f"{dialect}.load {place}")
        if array.element == "i8" != self.element:
            op = "extui" if array.is_unsigned else "extsi"
            return self.value(f"arith.{op} {value} : i8 to {self.element}")
        if array.element in HALVES and array.element != self.element:
            return self.value(f"arith.extf {value} : {array.element} to {self.element}")
        return value

    def store(self, value, array, *indices):
        dialect, place = self._access(array, indices)
        self.line(f"{dialect}.store {value}, {place}")

    # Arithmetic

    def constant(self, number):
        return self.value(
            f"arith.constant {float(number) if self.is_float else number} : {self.element}"
        )

    def apply(self, name, lhs, rhs, type_=None):
        op = (FLOAT_OPS if self.is_float else INTEGER_OPS)[name]
        return self.value(f"arith.{op} {lhs}, {rhs} : {type_ or self.element}")

    def greater(self, lhs, rhs, type_=None):
        op = "cmpf ogt" if self.is_float else "cmpi sgt"
        return self.value(f"arith.{op}, {lhs}, {rhs} : {type_ or self.element}")

    def select(self, condition, lhs, rhs, type_=None):
        return self.value(f"arith.select {condition}, {lhs}, {rhs} : {type_ or self.element}")

    def number_of(self, i):
        integer = "i32" if self.is_float else self.element
        value = self.value(f"arith.index_cast {self.compute(i)} : index to {integer}")
        return (
            self.value(f"arith.sitofp {value} : i32 to {self.element}") if self.is_float else value
        )

    def operator(self):
        """Division makes fractions, whose sums depend on their order."""
        weights = dict(add=5, mul=3, sub=3, max=1, min=1, maxnum=0.3, xor=0.5)
        name = self.choose.pick(weights | dict(div=0.7))
        return "sub" if name == "div" and self.is_float and not self.is_strict else name
