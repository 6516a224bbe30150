"""Nests with no design: any bounds, any subscripts, and a few arrays used over and over."""

from dataclasses import dataclass, replace

from index import ZERO, index

MOST_TRIPS = 4000


@dataclass(frozen=True)
class Scope:
    ivs: tuple = ()
    values: tuple = ()
    extents: tuple = ()

    def having(self, *values):
        return replace(self, values=self.values + values)


def expression(g, scope):
    if not scope.ivs:
        return index(g.choose.between(0, 2))
    i = g.choose.pick(scope.ivs[::-1])
    j, n = g.choose.pick(scope.ivs), g.choose.pick([2, 3, 4, 8])
    forms = {i: 10, i + g.choose.pick([1, -1, 2, -3, 17]): 6, index(n - 2): 1, i + j: 2, i - j: 1}
    forms |= {i * n: 1, i * n + j: 1, g.choose.pick(scope.extents) - i: 1}
    forms |= {(i - 1) // n: 0.6, (i + j - 3) % n: 0.6, i.ceildiv(n): 0.3}
    return g.choose.pick(forms)


def place(g, scope):
    """An array, and subscripts for it that are never negative."""
    rank = g.choose.pick({1: 4, 2: 5, 0: 1, 3: 1})
    if len(scope.ivs) >= rank and g.choose.chance(0.5):
        indices = [
            i + g.choose.pick({0: 5, 1: 1, 2: 1}) for i in scope.ivs[len(scope.ivs) - rank :]
        ]
    else:
        indices = [expression(g, scope) for _ in range(rank)]
    indices = [i - min(i.low, 0) for i in indices]
    if rank == 3:
        indices = [i if i.high < 40 else i % 5 for i in indices]
    return g.array([0] * rank, reuse=0.6), *indices


def value(g, scope, depth=2):
    kinds = dict(load=6, known=3, constant=1, counter=0.5, gathered=0.3)
    if depth:
        kinds |= dict(binary=9, select=1, conditional=0.7, math=0.5, quotient=0.3)
    kind = g.choose.pick(kinds)

    def operand():
        return value(g, scope, depth - 1)

    if kind == "known" and scope.values:
        return g.choose.pick(scope.values[::-1])
    if kind == "constant":
        return g.constant(g.choose.pick([1, 0, 2, -1, 3]))
    if kind == "counter":
        return g.number_of(expression(g, scope))
    if kind == "gathered":
        return g.value(f"memref.load {indirect(g, scope)}")
    if kind == "binary":
        return g.apply(g.operator(), operand(), operand())
    if kind == "select":
        return g.select(g.greater(operand(), operand()), operand(), operand())
    if kind == "conditional":
        test, relations = condition(g, scope)
        return g.branch(test, lambda: [operand()], lambda: [operand()], 1, relations)[0]
    if kind == "math" and g.is_float:
        op = g.choose.pick(["absf", "sqrt", "exp", "floor", "tanh"])
        return g.value(f"math.{op if g.is_strict else 'absf'} {operand()} : {g.element}")
    if kind == "quotient" and not g.is_float:
        x, y = operand(), operand()

        def divide():
            return [g.value(f"arith.divsi {x}, {y} : {g.element}")]

        return g.branch(g.greater(y, g.constant(0)), divide, lambda: [x], 1)[0]
    return g.load(*place(g, scope))


def indirect(g, scope):
    """An element whose subscript is read from a table."""
    table, array = g.new_array([0], "i32"), g.array([0])
    table.values_below, i = g.choose.pick([3, 16]), expression(g, scope)
    subscript = g.load(table, i - min(i.low, 0))
    table.is_fixed = True
    g.reach(array, [table.values_below - 1])
    return (
        f"%{array.name}[{g.value(f'arith.index_cast {subscript} : i32 to index')}] : !{array.name}"
    )


def condition(g, scope):
    if g.choose.chance(0.3):
        return g.greater(value(g, scope, 0), value(g, scope, 0)), None
    tests = [expression(g, scope) - g.choose.between(0, 4) for _ in range(g.choose.between(1, 2))]
    tests = [t * -1 + 3 if g.choose.chance(0.4) else t for t in tests]
    return tests, [g.choose.pick({">= 0": 6, "== 0": 1}) for _ in tests]


def loop_range(g, scope):
    extent = g.extent(MOST_TRIPS // max(g.trips, 1) // (4 if len(scope.ivs) < 2 else 1))
    lower, upper = [index(g.choose.pick({0: 8, 1: 2, -2: 0.5}))], [extent]
    if scope.ivs:
        outer, reach = g.choose.pick(scope.ivs[::-1]), g.choose.between(0, 3)
        shape = g.choose.pick(dict(box=8, below=1, above=1, band=1, halved=0.3))
        if shape == "below":
            upper = [outer + reach] + ([extent] if outer.high > extent.high else [])
        if shape == "above":
            lower = [outer + reach]
        if shape == "band":
            lower, upper = [ZERO, outer - reach], [extent, outer + reach + 1]
        if shape == "halved":
            lower = [outer // 2]
    return extent, dict(upper=upper, lower=lower, step=g.choose.pick({1: 10, 2: 1, 3: 1}))


def carry(g, scope, running):
    """The next value of an iter_arg: a reduction, or something that only looks like one."""
    kind = g.choose.pick(dict(reduce=6, seen=2, scaled=1, minuend=1, replaced=1, best=1, any=1))
    term = value(g, replace(scope, values=()), 1)
    if kind == "seen":
        g.store(running, *place(g, scope))
    if kind == "scaled":
        return g.apply("add", g.apply("mul", running, g.constant(-1)), term)
    if kind == "minuend":
        return g.apply("sub", *g.choose.shuffled([term, running]))
    if kind == "best":
        return g.select(g.greater(term, running), term, running)
    if kind in ("replaced", "any"):
        return term if kind == "replaced" else value(g, scope)
    return g.apply(g.choose.pick(dict(add=5, max=1, min=1, xor=1)), running, term)


def loop(g, scope):
    extent, bounds = loop_range(g, scope)
    inits = [value(g, scope, 0) for _ in range(g.choose.pick({0: 10, 1: 3, 2: 1}))]
    with g.loop(**bounds, inits=inits) as region:
        inner = Scope(scope.ivs + (region.iv,), scope.values, scope.extents + (extent,))
        if not inits or g.choose.chance(0.3):
            inner = block(g, inner.having(*region.carried))
        region.yields = [carry(g, inner.having(*region.carried), c) for c in region.carried]
    for result in region.results:
        g.store(result, *place(g, scope))
    return scope.having(*region.results)


def statement(g, scope):
    deeper = [30, 9, 3, 1, 0][len(scope.ivs)] if g.depth < 6 else 0
    kind = g.choose.pick(dict(assign=4, update=3, loop=deeper, let=1, branch=0.8, scatter=0.2))
    if kind == "loop" and deeper:
        return loop(g, scope)
    if kind == "let":
        return scope.having(value(g, scope))
    if kind == "branch" and g.depth < 6:
        test, relations = condition(g, scope)
        otherwise = (lambda: block(g, scope)) if g.choose.chance(0.4) else None
        g.branch(test, lambda: block(g, scope), otherwise, relations=relations)
    elif kind == "scatter":
        target, term = indirect(g, scope), value(g, scope, 0)
        g.line(f"memref.store {g.apply('add', g.value(f'memref.load {target}'), term)}, {target}")
    elif kind == "update":
        target = place(g, scope)
        term = value(g, scope, 1)
        g.store(g.apply(g.operator(), g.load(*target), term), *target)
    else:
        g.store(value(g, scope), *place(g, scope))
    return scope


def block(g, scope):
    scope = statement(g, scope)
    while g.choose.chance(0.3) and len(g.lines) < 120:
        scope = statement(g, scope)
    return scope


def tangle(g):
    g.style.flat = False
    loop(g, Scope())
