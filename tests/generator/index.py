"""Index expressions that know their range, so that arrays can be sized to hold every access."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Index:
    """A leaf ("const", "dim" or "symbol") or an operator of affine expressions."""

    op: str
    args: tuple
    low: int
    high: int

    def __add__(self, other):
        other = index(other)
        if ZERO in (self, other):
            return other if self == ZERO else self
        return Index("+", (self, other), self.low + other.low, self.high + other.high)

    def __mul__(self, other):
        other = index(other)
        if other == ONE or self == ZERO:
            return self
        corners = [x * y for x in (self.low, self.high) for y in (other.low, other.high)]
        return Index("*", (self, other), min(corners), max(corners))

    def __sub__(self, other):
        return self + (-other if isinstance(other, int) else other * -1)

    def __floordiv__(self, n):
        return Index("floordiv", (self, index(n)), self.low // n, self.high // n)

    def __mod__(self, n):
        return Index("mod", (self, index(n)), 0, n - 1)

    def ceildiv(self, n):
        return Index("ceildiv", (self, index(n)), -(-self.low // n), -(-self.high // n))

    def within(self, low, high):
        """The same expression, where a condition or a bound says more about its range."""
        low = max(self.low, low)
        return Index(self.op, self.args, low, max(low, min(self.high, high)))

    def leaves(self, op):
        if self.op == op:
            yield self.args[0]
        elif self.op not in LEAVES:
            for arg in self.args:
                yield from arg.leaves(op)

    def spell(self, name_of):
        if self.op == "const":
            return str(self.args[0])
        if self.op in LEAVES:
            return name_of(self)
        return f"({self.args[0].spell(name_of)} {self.op} {self.args[1].spell(name_of)})"


def index(value):
    return value if isinstance(value, Index) else Index("const", (value,), value, value)


LEAVES = ("const", "dim", "symbol")
ZERO, ONE = index(0), index(1)


def subscripts(indices):
    """As they stand between the brackets of an affine.load."""

    def name_of(leaf):
        return leaf.args[0] if leaf.op == "dim" else f"symbol({leaf.args[0]})"

    return ", ".join(i.spell(name_of) for i in indices)


def applied(indices, relations=None):
    """An affine_map with its operands; or an affine_set, given `>= 0` or `== 0` for each."""
    dims = list(dict.fromkeys(name for i in indices for name in i.leaves("dim")))
    symbols = list(dict.fromkeys(name for i in indices for name in i.leaves("symbol")))
    names = {name: f"d{at}" for at, name in enumerate(dims)}
    names |= {name: f"s{at}" for at, name in enumerate(symbols)}
    results = [i.spell(lambda leaf: names[leaf.args[0]]) for i in indices]
    inputs = f"({', '.join(map(names.get, dims))})[{', '.join(map(names.get, symbols))}]"
    operands = f"({', '.join(dims)})[{', '.join(symbols)}]"
    if relations:
        constraints = ", ".join(map(" ".join, zip(results, relations, strict=True)))
        return f"affine_set<{inputs} : ({constraints})>{operands}"
    return f"affine_map<{inputs} -> ({', '.join(results)})>{operands}"
