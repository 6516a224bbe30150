"""Rows that pass through several nests, scans that start again, and extrema of every shape."""

import functools
from contextlib import ExitStack

from idioms import accumulate, nest

WIDTHS = {2: 2, 3: 3, 4: 2, 5: 2, 6: 1, 7: 1, 8: 1, 10: 1, 12: 1, 19: 2, 32: 1, 45: 2}


def row_stages(g):
    """Nests over whole arrays, as linalg gives them. Now and then one looks at another row."""
    rows, width = g.extent(67), g.size(g.choose.pick(WIDTHS))
    narrow = g.choose.chance(0.3) and g.element != "i8"
    current = g.new_array([rows, width], g.narrow_type()) if narrow else g.array([rows, width])
    with ExitStack() as stack:
        for left in range(g.choose.between(1, 3), -1, -1):
            totals = stack.enter_context(g.temporary([rows])) if g.choose.chance(0.6) else None
            if totals:
                with g.loop(rows) as i:
                    g.store(g.constant(1), totals, i.iv)
                accumulate(
                    g,
                    g.choose.pick(["add", "max", "min", "maxnum"]),
                    lambda ivs, totals=totals: (totals, *ivs),
                    lambda ivs, source=current: g.load(source, *ivs),
                    ([rows], [width]),
                )
            is_kept = not left or g.choose.chance(0.3)
            shape = [rows, width]
            result = g.array(shape) if is_kept else stack.enter_context(g.temporary(shape))
            with nest(g, shape) as (i, j):
                row = rows - 1 - i if g.choose.chance(0.08) else i
                x = g.load(current, row, width - 1 - j if g.choose.chance(0.1) else j)
                y = g.load(totals, i) if totals else g.load(g.array([width]), j)
                g.store(g.apply(g.choose.pick(["sub", "max", "min"]), x, y), result, i, j)
            current = result


def keyed_scan(g):
    """A running total that selects skip or start again, by a key or by the element itself."""
    rows, length = g.extent(3), g.size(g.choose.pick([5, 16, 17, 47, 131]))
    source, keys, output = (g.array([rows, length]) for _ in range(3))
    combiner = g.choose.pick(["add", "max", "min"])
    with g.loop(rows) as i:
        with g.loop(length, inits=[g.constant(2), g.constant(0)]) as j:
            total, previous = j.carried
            x, key = g.load(source, i.iv, j.iv), g.load(keys, i.iv, j.iv)
            tests = [g.greater(key, previous), g.greater(x, key), g.greater(total, x)]
            for _ in range(g.choose.between(1, 2)):
                test = g.choose.pick(dict(zip(tests, [4, 4, 0.5], strict=True)))
                other = g.choose.pick([total, x, g.constant(0), previous])
                total = g.select(test, *g.choose.shuffled([g.apply(combiner, total, x), other]))
            if g.choose.chance(0.8):
                g.store(g.choose.pick([total, *j.carried]), output, i.iv, j.iv)
            j.yields = [total, key]
        for result in j.results:
            g.store(result, g.new_array([rows]), i.iv)


def extremum_from_first(g):
    """The best of a row or column, starting from its first element, or by a slip from another."""
    rows, length = g.extent(17), g.size(g.choose.pick([2, 3, 17, 32, 67]))
    layout = g.choose.pick([lambda i, j: (i, j), lambda i, j: (j, i)])
    source, combiner = g.array(layout(rows, length)), g.choose.pick(["max", "min", "maxnum", "add"])
    with g.loop(rows) as i:
        first = g.load(source, *layout(i.iv, g.choose.pick({0: 6, 1: 1})))
        with g.loop(length, 1, inits=[first]) as j:
            x = g.load(source, *layout(i.iv, j.iv))
            j.yields = [g.apply(combiner, *g.choose.shuffled([j.carried[0], x]))]
        g.store(j.results[0], g.array([rows]), i.iv)


def pixels(g):
    """The channels of each pixel, mixed into planes or into other channels."""
    count, channels = g.extent(131), g.choose.between(2, 7)
    shape = [count, channels]
    source = g.new_array(shape, g.narrow_type()) if g.choose.chance(0.5) else g.array(shape)
    is_planar = g.choose.chance(0.4)
    output = g.array(shape[::-1] if is_planar else shape)
    mix = functools.partial(g.apply, g.choose.pick(["add", "max", "min", "maxnum"]))
    with g.loop(count) as i:
        values = [g.load(source, i.iv, c) for c in range(channels)]
        values[0] = functools.reduce(mix, values)
        for c, value in enumerate(g.choose.shuffled(values)):
            g.store(value, output, *((c, i.iv) if is_planar else (i.iv, c)))
