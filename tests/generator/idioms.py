"""Nests that the optimiser is built for, in many loop orders and spellings, and near misses."""

import functools
from contextlib import ExitStack, contextmanager, nullcontext

from emitter import HALVES
from index import ZERO, index


@contextmanager
def nest(g, extents, shuffle=False, tile=0.0):
    """Loops over a box; yields their counters in the order of `extents`."""
    order = g.choose.shuffled(range(len(extents))) if shuffle else range(len(extents))
    tiled = [axis for axis in order if g.choose.chance(0.7)] if g.choose.chance(tile) else []
    ivs, starts, cuts = {}, {}, []
    with ExitStack() as stack:
        for axis in tiled:
            size, form = g.choose.pick([4, 3, 8, 16]), g.choose.pick(["from", "offset", "if"])
            if form == "from":
                start = stack.enter_context(g.loop(extents[axis], step=size)).iv
            else:
                start = stack.enter_context(g.loop(extents[axis].ceildiv(size))).iv * size
            starts[axis] = start, size, form
        for axis in order:
            extent = extents[axis]
            start, size, form = starts.get(axis, (ZERO, None, None))
            if form == "from":
                ivs[axis] = stack.enter_context(g.loop([start + size, extent], start)).iv
                continue
            upper = [size] if form == "if" else [size, extent - start] if form else extent
            ivs[axis] = (start + stack.enter_context(g.loop(upper)).iv).within(0, extent.high - 1)
            if form == "if":
                cuts.append(extent - 1 - ivs[axis])
        if cuts:
            stack.enter_context(g.only_if(cuts))
        yield [ivs[axis] for axis in range(len(extents))]


def draw_extents(g, count, points):
    """Extents, in no order of size, whose product is about `points` at most."""
    extents = []
    for left in range(count, 0, -1):
        extents.append(g.extent(points // 2 ** (left - 1)))
        points //= max(extents[-1].high, 1)
    return g.choose.shuffled(extents)


def accumulate(g, combiner, target, term, extents, order_tile=0.0):
    """Into target(outer counters), over `extents`: outer, then reduced. Each term takes all."""
    outer, reduced = extents
    form = g.choose.pick(dict(memory=4, iter_args=1.5, cell=2))
    if form == "memory" or not reduced:
        with nest(g, outer + reduced, g.choose.chance(0.5), order_tile) as ivs:
            place, x = target(ivs[: len(outer)]), term(ivs)
            g.store(g.apply(combiner, *g.choose.shuffled([g.load(*place), x])), *place)
        return
    with g.temporary([]) as shared_cell, nest(g, outer, g.choose.chance(0.3), order_tile) as ivs:
        start = g.constant(0) if g.choose.chance(0.5) else g.load(*target(ivs))

        def fold(total, inner, left):
            if not left:
                return g.apply(combiner, total, term(ivs + inner))
            with g.loop(left[0], inits=[total]) as region:
                region.yields = [fold(region.carried[0], [*inner, region.iv], left[1:])]
            return region.results[0]

        if form == "iter_args":
            g.store(fold(start, [], reduced), *target(ivs))
            return
        with nullcontext(shared_cell) if g.choose.chance(0.75) else g.temporary([]) as cell:
            g.store(start, cell)
            with nest(g, reduced) as inner:
                x = term(ivs + inner)
                g.store(g.apply(combiner, g.load(cell), x), cell)
            g.store(g.load(cell), *target(ivs))


@contextmanager
def with_init_and_epilogue(g, output, extents):
    init = g.choose.pick([None, "zero", "scale"])
    if init:
        with nest(g, extents) as ivs:
            x = g.constant(0)
            g.store(
                g.apply("mul", g.load(output, *ivs), g.constant(2)) if init == "scale" else x,
                output,
                *ivs,
            )
    yield
    if extents and g.choose.chance(0.4):
        bias = g.array(extents[-1:])
        result = g.array(extents) if g.choose.chance(0.3) else output
        with nest(g, extents) as ivs:
            x = g.apply("add", g.load(output, *ivs), g.load(bias, ivs[-1]))
            g.store(g.apply("max", x, g.constant(0)) if g.choose.chance(0.6) else x, result, *ivs)


def contraction(g):
    forms = {"ik,kj,ij": 10, "ki,kj,ij": 2, "ik,jk,ij": 3, "ik,kj,ji": 1, "ik,k,i": 2, "k,kj,j": 2}
    forms |= {"bik,bkj,bij": 2, "bik,kj,bij": 1, "ikl,lkj,ij": 1, "i,j,ij": 0.5, "k,k,": 1}
    *inputs, output = g.choose.pick(forms).split(",")
    letters = list(dict.fromkeys(output + "".join(inputs)))
    extents = draw_extents(g, len(letters), 150_000)
    combiner, product = g.choose.pick({("add", "mul"): 8, ("min", "add"): 1, ("max", "min"): 0.5})

    def select(items, names):
        return [items[letters.index(name)] for name in names]

    if g.choose.chance(0.2 if g.is_float else 0.4):
        narrow = g.narrow_type()
        a, b = (g.new_array(select(extents, names), narrow) for names in inputs)
    else:
        a, b = (g.array(select(extents, names), reuse=0.15) for names in inputs)
    c = g.array(select(extents, output), reuse=0.05)
    is_scaled = g.choose.chance(0.2)

    def term(ivs):
        x = g.load(a, *select(ivs, inputs[0]))
        x = g.apply("mul", g.constant(2), x) if is_scaled else x
        return g.apply(product, x, g.load(b, *select(ivs, inputs[1])))

    outer, reduced = extents[: len(output)], extents[len(output) :]
    with with_init_and_epilogue(g, c, outer):
        accumulate(g, combiner, lambda ivs: (c, *ivs), term, (outer, reduced), 0.25)


def convolution(g):
    axes = g.choose.pick({2: 4, 1: 1})
    kind = g.choose.pick(dict(full=6, depthwise=2, pool=1))
    window = g.choose.pick({3: 6, 1: 1, 2: 1})
    stride, dilation = g.choose.pick({1: 4, 2: 1}), g.choose.pick({1: 6, 2: 1})
    pad, padding = (window - 1) * dilation // 2, g.choose.pick({None: 3, "if": 2, "copy": 1})
    is_channels_last, is_filter_last = not g.choose.chance(0.25), not g.choose.chance(0.25)
    batch, spatial = g.extent(2), [g.extent(13) for _ in range(axes)]
    filters = g.extent(33)
    channels = g.extent(17) if kind == "full" else filters
    taps = [g.size(window) if g.choose.chance(0.3) else index(window) for _ in range(axes)]
    reach = [max(n.high - 1, 0) * stride + (window - 1) * dilation + 1 for n in spatial]
    padded = [g.size(n) for n in reach]
    given = [g.size(max(n - 2 * pad, 1)) for n in reach] if padding else padded

    def layout(n, pixel, c):
        return [n, *pixel, c] if is_channels_last else [n, c, *pixel]

    def weight(tap, c, f):
        return [*tap, f] if kind != "full" else [*tap, c, f] if is_filter_last else [f, *tap, c]

    image = g.array(layout(batch, given, channels), reuse=0.1)
    weights = g.new_array(weight(taps, channels, filters))
    output = g.new_array(layout(batch, spatial, filters))

    def read_padded(n, pixel, c):
        pixel = [i - pad for i in pixel]
        tests = [t for i, size in zip(pixel, given, strict=True) for t in (i, size - 1 - i)]
        inside = [i.within(0, size.high - 1) for i, size in zip(pixel, given, strict=True)]
        load = functools.partial(g.load, image, *layout(n, inside, c))
        return g.branch(tests, lambda: [load()], lambda: [g.constant(0)], 1)[0]

    with ExitStack() as stack:
        source = image
        if padding == "copy":
            source = stack.enter_context(g.temporary(layout(batch, padded, channels)))
            with nest(g, [batch, *padded, channels]) as (n, *pixel, c):
                g.store(read_padded(n, pixel, c), source, *layout(n, pixel, c))

        def term(ivs):
            n, *point, f = ivs[: axes + 2]
            tap, c = ivs[axes + 2 :][:axes], ivs[-1] if kind == "full" else f
            pixel = [i * stride + k * dilation for i, k in zip(point, tap, strict=True)]
            x = (
                read_padded(n, pixel, c)
                if padding == "if"
                else g.load(source, *layout(n, pixel, c))
            )
            return x if kind == "pool" else g.apply("mul", x, g.load(weights, *weight(tap, c, f)))

        def target(ivs):
            return output, *layout(ivs[0], ivs[1:-1], ivs[-1])

        extents = [batch, *spatial, filters], taps + ([channels] if kind == "full" else [])
        with with_init_and_epilogue(g, output, layout(batch, spatial, filters)):
            accumulate(g, "max" if kind == "pool" else "add", target, term, extents, 0.05)


def triangular(g):
    """syrk, trmm, a triangular solve, an elimination, or shortest paths."""
    n, m = g.extent(53), g.extent(33)
    kind = g.choose.pick(dict(syrk=2, trmm=1, solve=1, lu=1, paths=1))
    a, b = g.array([n, n]), g.array([n, m])

    def update(op, product, target, x, y):
        term = g.apply(product, g.load(*x), g.load(*y))
        g.store(g.apply(op, g.load(*target), term), *target)

    with g.loop(n) as i:
        i = i.iv
        if kind == "syrk":
            with g.loop(m) as k:
                x = g.load(b, i, k.iv)
                with g.loop(i + 1) as j:
                    term = g.apply("mul", x, g.load(b, j.iv, k.iv))
                    g.store(g.apply("add", g.load(a, i, j.iv), term), a, i, j.iv)
        elif kind in ("trmm", "solve"):
            with g.loop(m) as j, g.loop(*((n, i + 1) if kind == "trmm" else (i,))) as k:
                k = k.iv.within(0, n.high - 1)
                update(
                    "add", "mul" if kind == "trmm" else "min", (b, i, j.iv), (a, k, i), (b, k, j.iv)
                )
        elif kind == "lu":
            with g.loop(n) as j, g.loop([i, j.iv]) as k:
                update("sub", "min", (a, i, j.iv), (a, i, k.iv), (a, k.iv, j.iv))
        else:
            with nest(g, [n, n]) as (j, k):
                update("min", "add", (a, j, k), (a, j, i), (a, i, k))


def reduction(g):
    extents = draw_extents(g, g.choose.between(1, 3), 30_000)
    kept = g.choose.between(0, len(extents) - 1)
    order = g.choose.shuffled(range(len(extents)))
    shape = [extents[axis] for axis in order]
    source = g.new_array(shape, g.narrow_type()) if g.choose.chance(0.15) else g.array(shape)
    output = g.array(extents[:kept], 0.05)
    is_squared = g.choose.chance(0.3)

    def term(ivs):
        x = g.load(source, *(ivs[axis] for axis in order))
        return g.apply("mul", x, x) if is_squared else x

    combiner = g.choose.pick(dict(add=5, max=2, min=1, maxnum=1, xor=1))
    with with_init_and_epilogue(g, output, extents[:kept]):
        accumulate(g, combiner, lambda ivs: (output, *ivs), term, (extents[:kept], extents[kept:]))


def scan_or_argmax(g):
    rows, length = draw_extents(g, 2, 8000)
    layout = g.choose.pick([lambda i, j: (i, j), lambda i, j: (j, i)])
    source, output = g.array(layout(rows, length)), g.array(layout(rows, length))
    kind = g.choose.pick(["scan", "recurrence", "argmax"])
    if kind == "recurrence":
        with nest(g, [rows, length - 1], shuffle=True) as (i, j):
            x = g.apply(g.operator(), g.load(output, *layout(i, j)), g.load(source, *layout(i, j)))
            g.store(x, output, *layout(i, (j + 1).within(0, length.high - 1)))
        return
    with g.loop(rows) as i:
        inits = [g.constant(-3)] + [g.constant(-1)] * (kind == "argmax")
        with g.loop(length, inits=inits) as j:
            x = g.load(source, *layout(i.iv, j.iv))
            if kind == "scan":
                j.yields = [g.apply(g.choose.pick(["add", "max"]), j.carried[0], x)]
                g.store(g.choose.pick(j.yields + j.carried), output, *layout(i.iv, j.iv))
            else:
                wins, pairs = g.greater(x, j.carried[0]), (x, g.number_of(j.iv))
                j.yields = [g.select(wins, *pair) for pair in zip(pairs, j.carried, strict=True)]
        for result in j.results:
            g.store(result, g.new_array([rows]), i.iv)


def stencil(g):
    extents = [g.extent(67 if axis else 33) for axis in range(g.choose.between(1, 2))]
    room = [n + 2 for n in extents]
    a = g.array(room)
    b = g.array(room) if g.choose.chance(0.6) else a
    count = g.choose.between(2, 5)
    offsets = [[g.choose.between(0, 2) for _ in extents] for _ in range(count)]
    operators = [g.choose.pick(["add", "sub", "max", "min"]) for _ in range(count)]
    with g.loop(g.extent(5)):
        for source, target in [(a, b)] if a is b else [(a, b), (b, a)]:
            with nest(g, extents) as ivs:
                total = None
                for offset, op in zip(offsets, operators, strict=True):
                    x = g.load(source, *(i + d for i, d in zip(ivs, offset, strict=True)))
                    total = g.apply(op, total, x) if total else x
                g.store(total, target, *(i + 1 for i in ivs))


def chain(g):
    """Element-wise stages through a temporary, with a transpose, a shift or a row's total."""
    rows, columns = draw_extents(g, 2, 6000)
    source, output = g.array([rows, columns]), g.array([rows, columns])
    with g.temporary([rows, columns]) as middle, g.temporary([rows]) as totals:
        is_turned = g.choose.chance(0.25)
        other = g.array([columns, rows] if is_turned else [rows, columns])
        with nest(g, [rows, columns], tile=0.2) as (i, j):
            x, y = g.load(source, i, j), g.load(other, *((j, i) if is_turned else (i, j)))
            g.store(g.apply(g.operator(), x, y), middle, i, j)
        kind = g.choose.pick(dict(same=4, mirrored=1, centred=1, exp=1))
        if kind in ("centred", "exp"):
            with g.loop(rows) as i:
                g.store(g.constant(0), totals, i.iv)
            accumulate(
                g,
                "max",
                lambda ivs: (totals, *ivs),
                lambda ivs: g.load(middle, *ivs),
                ([rows], [columns]),
            )
        if kind == "exp" and g.is_float:
            output = g.new_array([rows, columns])
            output.is_fixed = output.is_inexact = True
        with nest(g, [rows, columns]) as (i, j):
            x = g.load(middle, i, columns - 1 - j if kind == "mirrored" else j)
            if kind in ("centred", "exp"):
                x = g.apply("sub", x, g.load(totals, i))
            g.store(
                g.value(f"math.exp {x} : {g.element}") if output.is_inexact else x, output, i, j
            )


def plain_convolution(g):
    """3x3 and dense, as Winograd's algorithm needs it; a test may skip the taps in the padding."""
    n, h, w, f, c = (g.size(g.choose.pick(sizes)) for sizes in ([1, 2], *[[4, 3, 9, 16]] * 4))
    pad, three = g.choose.between(0, 1), index(3)
    image = g.new_array([n, h + 2 - 2 * pad, w + 2 - 2 * pad, c])
    weights, output = g.new_array([three, three, c, f]), g.new_array([n, h, w, f])
    with with_init_and_epilogue(g, output, [n, h, w, f]), ExitStack() as stack:
        box = nest(g, [n, h, w, f, three, three, c], g.choose.chance(0.3))
        b, y, x, k, dy, dx, i = stack.enter_context(box)
        pixel = [y + dy - pad, x + dx - pad]
        if pad:
            stack.enter_context(g.only_if([*pixel, h - 1 - pixel[0], w - 1 - pixel[1]]))
            pixel = [pixel[0].within(0, h.high - 1), pixel[1].within(0, w.high - 1)]
        term = g.apply("mul", g.load(image, b, *pixel, i), g.load(weights, dy, dx, i, k))
        g.store(g.apply("add", g.load(output, b, y, x, k), term), output, b, y, x, k)


def narrow_product(g):
    m, n, k = (g.size(g.choose.pick([17, 32, 33, 50])) for _ in range(3))
    a, b, c = g.new_array([m, k], "i8"), g.new_array([k, n], "i8"), g.array([m, n], reuse=0.1)
    with with_init_and_epilogue(g, c, [m, n]), nest(g, [m, n, k], shuffle=True) as (i, j, p):
        term = g.apply("mul", g.load(a, i, p), g.load(b, p, j))
        g.store(g.apply("add", g.load(c, i, j), term), c, i, j)


def relay(g):
    """A producer and a consumer, through a buffer; the producer works in a scalar."""
    extents = [g.size(g.choose.pick([3, 9, 33])) for _ in range(2)]
    source, output = g.new_array(extents), g.array(extents, reuse=0.1)
    with g.temporary(extents) as middle, g.temporary([]) as cell:
        with nest(g, extents) as ivs:
            g.store(g.load(source, *ivs), cell)
            g.store(g.apply(g.operator(), g.load(cell), g.constant(2)), middle, *ivs)
        with nest(g, extents) as ivs:
            g.store(g.apply(g.operator(), g.load(middle, *ivs), g.load(source, *ivs)), output, *ivs)


def image_filter(g):
    """A window slides over an image, with or without channels; a test may cut it at the border."""
    sides = [g.size(g.choose.pick([5, 12, 19, 28])) for _ in range(2)]
    taps = [g.choose.pick({3: 4, 1: 1, 2: 1, 4: 1, 5: 2, 7: 1}) for _ in sides]
    channels = [g.size(g.choose.pick([8, 16, 19]))] * g.choose.chance(0.65)
    border = g.choose.pick({None: 2, "skip": 2, "zero": 7})
    pads = [g.choose.pick([n // 2, n // 2, n - 1, 0]) if border else 0 for n in taps]
    given = sides if border else [n + (t - 1) for n, t in zip(sides, taps, strict=True)]
    window = [index(t) for t in taps]
    inputs = [g.size(g.choose.pick([5, 8]))] * (bool(channels) and g.choose.chance(0.7))
    image = g.array(given + (inputs or channels), reuse=0.1)
    weights = g.new_array(window + inputs + channels)
    output = g.array(sides + channels, reuse=0.05)
    with nest(g, sides + channels + window + inputs, g.choose.chance(0.3)) as ivs:
        point, (p, q, *c) = ivs[: 2 + len(channels)], ivs[2 + len(channels) :]
        pixel = [i + k - pad for i, k, pad in zip(point, (p, q), pads, strict=False)]
        tests = [t for i, n in zip(pixel, given, strict=True) for t in (i, n - 1 - i)]
        pixel = [i.within(0, n.high - 1) for i, n in zip(pixel, given, strict=True)]
        load = functools.partial(g.load, image, *pixel, *(c or point[2:]))
        with g.only_if(tests) if border == "skip" else nullcontext():
            if border == "zero":
                [x] = g.branch(tests, lambda: [load()], lambda: [g.constant(0)], 1)
            else:
                x = load()
            term = g.apply("mul", x, g.load(weights, p, q, *c, *point[2:]))
            g.store(g.apply("add", g.load(output, *point), term), output, *point)


def half_product(g):
    """In f16 or bf16, and so short that its sums are exact in either."""
    extents = [g.extent(9), g.extent(33), g.extent(53)]
    with g.computing_in(g.choose.pick(HALVES)):
        a, b, c = (g.new_array([extents[i], extents[j]]) for i, j in ((0, 2), (2, 1), (0, 1)))
        for array in (a, b, c):
            array.is_fixed = array.is_inexact = True  # which keeps other nests away from it
        is_sum = g.choose.chance(0.3)

        def term(ivs):
            x = g.load(a, ivs[0], ivs[2])
            return x if is_sum else g.apply("mul", x, g.load(b, ivs[2], ivs[1]))

        accumulate(g, "add", lambda ivs: (c, *ivs), term, (extents[:2], extents[2:]))
