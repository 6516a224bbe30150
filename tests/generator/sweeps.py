"""Nests whose iterations depend on each other, or on data, in ways that particular passes undo."""

from contextlib import nullcontext

from idioms import nest
from index import Index, index


def solve(g):
    """A triangular solve, whose running value is in the array or in a scalar."""
    n = g.size(g.choose.pick([5, 17, 33, 40]))
    x, u = g.array([n], reuse=0.1), g.array([n, n], reuse=0.1)
    product, last_step = "mul" if g.is_strict else "min", g.operator()
    with g.temporary([]) if g.choose.chance(0.6) else nullcontext() as cell, g.loop(n) as outer:
        j = outer.iv
        running = (cell,) if cell else (x, j)
        if cell:
            g.store(g.load(x, j), cell)
        with g.loop(j) as k:
            term = g.apply(product, g.load(x, k.iv), g.load(u, k.iv, j))
            g.store(g.apply("sub", g.load(*running), term), *running)
        g.store(g.apply(last_step, g.load(*running), g.load(u, j, j)), x, j)


def search(g):
    """The best element of each row and its place, or a conditional sum, by way of a branch."""
    rows, length = g.extent(3), g.size(g.choose.pick([7, 67, 131, 257, 600]))
    source, best, place = g.array([rows, length]), g.new_array([rows]), g.new_array([rows])
    is_sum, wants_least = g.choose.chance(0.2), g.choose.chance(0.3)
    first = g.choose.pick({0: 4, 1: 6})
    with g.loop(rows) as i, g.temporary([]) as value, g.temporary([]) as where:
        start = g.choose.pick({0: 9, 1: 1})  # the element that the first best is taken from
        g.store(g.load(source, i.iv, start) if first else g.load(best, i.iv), value)
        g.store(g.constant(first - 1), where)
        with g.loop(length, first) as k:
            x = g.load(source, i.iv, k.iv)

            def update():
                g.store(g.apply("add", g.load(value), x) if is_sum else x, value)
                if not is_sum:
                    g.store(g.number_of(k.iv), where)

            rival = g.constant(0) if is_sum else g.load(value)
            g.branch(g.greater(rival, x) if wants_least else g.greater(x, rival), update)
        g.store(g.load(value), best, i.iv)
        g.store(g.load(where), place, i.iv)


def folded(g):
    """One loop over two axes, or over the repeats of one."""
    width = g.choose.pick([16, 8, 32, 5])
    count = g.size(g.choose.between(2, 5) * width + g.choose.pick({0: 4, 3: 1}))
    source, output = g.array([0, 0]), g.array([0])
    with g.loop(count) as j:
        other = j.iv % width if g.choose.chance(0.25) else j.iv
        x = g.load(source, *g.choose.shuffled([j.iv // width, other]))
        g.store(g.apply(g.operator(), x, g.load(output, j.iv)), output, j.iv)


def relaxation(g):
    """Several sweeps of a stencil over a grid, in place or back and forth."""
    extents = [g.size(g.choose.pick([19, 40, 67])), g.size(g.choose.pick([9, 33, 40]))]
    a = g.new_array([n + 2 for n in extents])
    b = a if g.choose.chance(0.55) else g.new_array([n + 2 for n in extents])
    offsets = [(0, 1), (1, 0), (2, 1), (1, 2)] + [(0, 2)] * g.choose.chance(0.5)
    operators = [g.choose.pick(["add", "sub"] if g.is_strict else ["max", "min"]) for _ in offsets]
    with g.loop(g.size(g.choose.pick([2, 5, 9]))):
        for source, target in [(a, b)] if a is b else [(a, b), (b, a)]:
            with nest(g, extents) as (i, j):
                total = g.load(source, i + 1, j + 1)
                for (di, dj), op in zip(offsets, operators, strict=True):
                    total = g.apply(op, total, g.load(source, i + di, j + dj))
                g.store(total, target, i + 1, j + 1)


def pivot(g):
    """Shortest paths: each step reads a row and a column that it also writes."""
    n = g.size(g.choose.pick([9, 17, 33]))
    d = g.array([n, n], reuse=0.1)
    with nest(g, [n, n, n]) as (k, i, j):
        through = g.apply("add" if g.is_strict else "max", g.load(d, i, k), g.load(d, k, j))
        g.store(g.apply("min", g.load(d, i, j), through), d, i, j)


def backwards(g):
    """A loop that counts down, and may read what it has just written."""
    rows, n = g.extent(3), g.extent(67)
    source, output = g.array([rows, n]), g.array([rows, n])
    shift, op = g.choose.pick({0: 4, 1: 1}), g.operator()
    with nest(g, [rows, n]) as (i, counter):
        j = n - 1 - counter
        column = index(0) if op in ("add", "max") and g.choose.chance(0.25) else j
        x = g.load(output, i, column + shift)
        g.store(g.apply(op, x, g.load(source, i, j)), output, i, column)


def flattened(g):
    """One loop over rows and columns, with a sum inside."""
    rows, width, depth = g.extent(9), g.choose.pick([3, 8, 17]), g.extent(17)
    source, output = g.array([0, 0]), g.array([0, 0])
    with g.loop(rows * width + g.choose.pick({0: 4, 2: 1})) as t, g.loop(depth) as k:
        i, j = t.iv // width, t.iv % width
        g.store(g.apply("add", g.load(output, i, j), g.load(source, k.iv, j)), output, i, j)


def over_a_product(g):
    """The same, where the sizes are values."""
    extents = [g.extent(9), g.extent(17)]
    source, output = (g.new_array(extents, plain=True) for _ in range(2))
    source.is_fixed = output.is_fixed = True
    rows, width = (g.compute(n) for n in extents)
    count = g.value(f"arith.muli {rows}, {width} : index")
    t, zero, one = f"%i{next(g.numbers)}", g.compute(index(0)), g.compute(index(1))
    with g.braces(f"scf.for {t} = {zero} to {count} step {one}"):
        at = ", ".join([g.value(f"arith.{op} {t}, {width} : index") for op in ("divsi", "remui")])
        x = g.value(f"memref.load %{source.name}[{at}] : !{source.name}")
        x = g.apply(g.operator(), x, g.number_of(Index("dim", (t,), 0, 0)))
        g.line(f"memref.store {x}, %{output.name}[{at}] : !{output.name}")


def unrolled(g):
    """Copies of a statement, of which one may differ or reuse what the first loaded."""
    copies, n, op = g.choose.pick([2, 3, 4]), g.extent(67), g.operator()
    source, output = g.array([n]), g.array([n])
    flaw = g.choose.pick({None: 5, "place": 1, "operator": 1, "reuse": 1})
    with g.loop(n, g.choose.pick({0: 3, 1: 1}), copies * g.choose.pick({1: 4, 2: 1})) as i:
        for copy in range(copies):
            own = flaw if copy == copies - 1 else None
            if own != "reuse":
                x = g.load(source, i.iv + copy + int(own == "place"))
            y = g.apply("min" if own == "operator" else op, x, g.load(output, i.iv + copy))
            g.store(y, output, i.iv + copy)


def in_two_parts(g):
    """A loop and its remainder, which may leave a gap, overlap it, or do something else."""
    n = g.size(g.choose.pick([10, 19, 35, 67, 17]))
    source, output = g.array([n]), g.array([n])
    seam, op = n // 4 * 4, g.operator()
    start = seam + g.choose.pick({0: 10, 1: 1, -1: 1})
    for upper, lower, name in (seam, 0, op), (n, start, "xor" if g.choose.chance(0.1) else op):
        with g.loop(upper, lower) as i:
            g.store(g.apply(name, g.load(output, i.iv), g.load(source, i.iv)), output, i.iv)


def scratch_row(g):
    """Each row is multiplied by a matrix into one shared row, and copied back."""
    m, n = g.size(g.choose.pick([5, 9, 24])), g.size(g.choose.pick([8, 17, 33]))
    a, weights, row = g.new_array([m, n]), g.new_array([n, n]), g.array([n], reuse=0.1)
    with g.loop(m) as q:
        with g.loop(n) as p:
            g.store(g.constant(0), row, p.iv)
            with g.loop(n) as s:
                term = g.apply("mul", g.load(a, q.iv, s.iv), g.load(weights, s.iv, p.iv))
                g.store(g.apply("add", g.load(row, p.iv), term), row, p.iv)
        with g.loop(n) as p:
            g.store(g.load(row, p.iv), a, q.iv, p.iv)


def long_scan(g):
    n, op = g.size(g.choose.pick([700, 2049, 5003])), g.choose.pick(["add", "max"])
    source, output = g.new_array([n], plain=True), g.new_array([n + 1], plain=True)
    if g.choose.chance(0.4):
        with g.loop(n) as k:
            g.store(g.apply(op, g.load(output, k.iv), g.load(source, k.iv)), output, k.iv + 1)
        return
    with g.loop(n, inits=[g.constant(0)]) as k:
        k.yields = [g.apply(op, k.carried[0], g.load(source, k.iv))]
        g.store(g.choose.pick(k.yields + k.carried), output, k.iv)


def complex_sum(g):
    """Pairs become complex numbers in a buffer, and are then added up."""
    if not g.is_float:
        return long_scan(g)
    n, type_ = g.choose.pick([5, 17, 67]), f"complex<{g.element}>"
    source, output = g.array([n, 2]), g.array([2])
    buffer_type = f"memref<{n}x{type_}>"
    buffer = g.value(f"memref.alloca() : {buffer_type}")
    with g.loop(n) as i:
        z = g.value(
            f"complex.create {g.load(source, i.iv, 0)}, {g.load(source, i.iv, 1)} : {type_}"
        )
        g.line(f"memref.store {z}, {buffer}[{g.compute(i.iv)}] : {buffer_type}")
    zero = g.value(f"complex.create {g.constant(0)}, {g.constant(0)} : {type_}")
    with g.loop(n, inits=[zero], types=[type_]) as i:
        z = g.value(f"memref.load {buffer}[{g.compute(i.iv)}] : {buffer_type}")
        i.yields = [g.value(f"complex.add {i.carried[0]}, {z} : {type_}")]
    for at, part in enumerate(["re", "im"]):
        g.store(g.value(f"complex.{part} {i.results[0]} : {type_}"), output, at)


def mirrored(g):
    """The loads walk forwards and the stores backwards, one or two elements at a time."""
    rows, n, stride = g.extent(3), g.extent(131), g.choose.pick({1: 4, 2: 1})
    source, output = g.array([rows, n]), g.array([rows, n])
    with nest(g, [rows, n]) as (i, j):
        at, x = (n - 1 - j) * stride, g.load(source, i, j)
        other = g.load(output, i, at) if g.choose.chance(0.4) else x
        g.store(g.apply(g.operator(), x, other), output, i, at)


def short_steps(g):
    """A recurrence on a few values, whose short loops cannot be set apart from the long one."""
    n, count = g.extent(67), index(g.choose.pick([2, 3]))
    source, state, output = g.array([n], reuse=0), g.array([count], reuse=0), g.array([n], reuse=0)
    with g.loop(n) as i:
        with g.loop(count) as k:
            x = g.apply(g.choose.pick(["max", "sub"]), g.load(source, i.iv), g.load(state, k.iv))
            g.store(x, state, k.iv)
        g.store(g.load(state, count - 1), output, i.iv)
