"""Nests whose iterations are not all alike: at an array's borders, or by their data."""

from idioms import nest
from index import index


def _inside(g, way, at, n):
    """A subscript that may be past either end of `n` elements, brought back."""

    def arith(name, *operands):
        return g.value(f"arith.{name} {', '.join(operands)} : index")

    x, size, last, zero = (g.compute(i) for i in (at, n, n - 1, index(0)))
    if way == "clamp":
        return arith("minsi", arith("maxsi", x, zero), last)
    if way == "wrap":
        return arith(g.choose.pick(["remsi", "remui"]), arith("addi", x, size), size)
    x = arith("select", arith("cmpi slt,", x, zero), arith("subi", zero, x), x)
    return arith(
        "select", arith("cmpi sgt,", x, last), arith("subi", arith("addi", last, last), x), x
    )


def bordered(g):
    """A filter whose subscripts are clamped, wrapped round or mirrored."""
    extents = [g.size(g.choose.pick([3, 13, 17, 40])) for _ in range(g.choose.between(1, 2))]
    source, output = g.new_array(extents, plain=True), g.array(extents)
    source.is_fixed, reach = True, g.choose.between(1, 2)
    way = g.choose.pick(["clamp", "wrap", "mirror"])

    def tap(point, offsets):
        at = [_inside(g, way, i + d, n) for i, d, n in zip(point, offsets, extents, strict=True)]
        return g.value(f"memref.load %{source.name}[{', '.join(at)}] : !{source.name}")

    with nest(g, extents) as point:
        if g.choose.chance(0.5):
            with g.loop(reach + 1, -reach, inits=[g.constant(0)]) as k:
                k.yields = [g.apply("add", k.carried[0], tap(point, [k.iv] * len(point)))]
            total = k.results[0]
        else:
            taps = [tap(point, [g.choose.between(-reach, reach) for _ in point]) for _ in range(2)]
            total = g.apply(g.operator(), *taps)
        g.store(total, output, *point)


def scattered(g):
    """Each input adds to a window of outputs, in one channel or in several."""
    count, taps = g.extent(67), g.size(g.choose.pick([3, 5, 4, 9, 2]))
    channels = [g.extent(3)] if g.choose.chance(0.4) else []
    source, weights = g.array([*channels, count], reuse=0.1), g.array([*channels, taps], reuse=0.1)
    output = g.array([0], reuse=0.1)
    first, stride = g.choose.pick({0: 3, 1: 1}), g.choose.pick({1: 4, 2: 2, 3: 1})
    with (
        g.loop(count, g.choose.pick({0: 3, 2: 1})) as i,
        nest(g, channels) as c,
        g.loop(taps, first) as k,
    ):
        term = g.apply("mul", g.load(source, *c, i.iv), g.load(weights, *c, k.iv))
        at = i.iv * stride + k.iv
        g.store(g.apply(g.choose.pick(["add", "max"]), g.load(output, at), term), output, at)


def either_way(g):
    """A branch on data, with a store on one side or on both."""
    n = g.extent(131)
    tested, other, output = g.array([n]), g.array([n]), g.array([n])
    with g.loop(n) as i:
        x = g.load(g.choose.pick([tested, output]), i.iv)

        def side():
            at = i.iv + g.choose.pick({0: 6, 1: 1})
            g.store(g.apply(g.operator(), x, g.load(other, i.iv)), output, at)

        g.branch(g.greater(x, g.constant(0)), side, side if g.choose.chance(0.6) else None)


def conditional_sum(g):
    """A sum of the terms that pass a test. They are loaded, or worked out, only if they do."""
    rows, n = g.extent(9), g.extent(131)
    tested, terms, output = g.array([rows, n]), g.array([rows, n]), g.array([rows])
    is_costly = g.is_float and g.choose.chance(0.5)

    def added(total, i, j):
        x = g.load(terms, i, j)
        if is_costly:  # of zero, so that the sum stays exact
            power = g.value(f"math.exp {g.apply('sub', x, x)} : {g.element}")
            x = g.apply("mul", x, power)
        return g.apply("add", total, x)

    def passes(i, j):
        return g.greater(g.load(tested, i, j), g.constant(0))

    if g.choose.chance(0.5):
        with nest(g, [rows, n]) as (i, j):
            g.branch(passes(i, j), lambda: g.store(added(g.load(output, i), i, j), output, i))
        return
    with g.loop(rows) as i:
        with g.loop(n, inits=[g.constant(0)]) as j:
            sides = lambda: [added(j.carried[0], i.iv, j.iv)], lambda: j.carried
            j.yields = g.branch(passes(i.iv, j.iv), *sides, results=1)
        g.store(j.results[0], output, i.iv)
