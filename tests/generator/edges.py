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
    """Each input adds to a window of outputs."""
    count, taps = g.extent(67), g.extent(9)
    source, weights, output = g.array([count]), g.array([taps]), g.array([0])
    first, stride = g.choose.pick({0: 3, 1: 1}), g.choose.pick({1: 5, 2: 1})
    with g.loop(count, g.choose.pick({0: 3, 2: 1})) as i, g.loop(taps, first) as k:
        term = g.apply("mul", g.load(source, i.iv), g.load(weights, k.iv))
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
