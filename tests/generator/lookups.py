"""Nests whose subscripts are data."""

from contextlib import nullcontext

from index import index


def _table(g, extents, height):
    """Now and then, one of its numbers is past the end."""
    table = g.new_array(extents, "i32", plain=True)
    table.values_below, table.is_fixed = height + g.choose.chance(0.05), True
    return table


def _exact(g, extents, element=None):
    array = g.new_array(extents, element, plain=True)
    array.is_fixed = True
    return array


def _look_up(g, table, *indices):
    return g.value(f"arith.index_cast {g.load(table, *indices)} : i32 to index")


def _place(array, *subscripts):
    return f"%{array.name}[{', '.join(subscripts)}] : !{array.name}"


def rows(g):
    """Reads, or adds into, rows whose numbers are data; or windows that start where data says."""
    count, width, height = g.extent(9), g.extent(131), g.choose.pick([3, 16])
    table, dense = _table(g, [count], height), g.array([count, width])
    slides, scatters = g.choose.chance(0.3), g.choose.chance(0.5)
    sparse = _exact(g, [width + height] if slides else [index(height), width])
    with g.loop(count) as i:
        row = _look_up(g, table, i.iv)
        with g.loop(width) as j:
            at = [row, g.compute(j.iv)]
            place = _place(
                sparse, *[g.value(f"arith.addi {', '.join(at)} : index")] if slides else at
            )
            x = g.apply(g.operator(), g.value(f"memref.load {place}"), g.load(dense, i.iv, j.iv))
            if scatters:
                g.line(f"memref.store {x}, {place}")
            else:
                g.store(x, dense, i.iv, j.iv)


def elements(g):
    """Gathers or scatters single elements, perhaps only those that pass a test."""
    count, height = g.extent(131), g.choose.pick([3, 16, 200])
    is_tested, scatters = g.choose.chance(0.4), g.choose.chance(0.3)
    table = _table(g, [count], height * (1 + is_tested))
    sparse, dense = _exact(g, [index(height)]), g.array([count])
    with g.loop(count) as j:
        at = _look_up(g, table, j.iv)
        inside = g.value(f"arith.cmpi ult, {at}, {g.compute(index(height))} : index")
        with g.only_if(inside) if is_tested else nullcontext():
            x = g.value(f"memref.load {_place(sparse, at)}")
            x = g.apply(g.operator(), x, g.load(dense, j.iv))
            if scatters:
                g.line(f"memref.store {x}, {_place(sparse, at)}")
            else:
                g.store(x, dense, j.iv)


def renumbering(g):
    """Overwrites each subscript with what it selects, which is no subscript."""
    count, height = g.extent(131), g.choose.pick([3, 16])
    table, numbers = _table(g, [count], height), _exact(g, [index(height)], "i32")
    with g.computing_in("i32"), g.loop(count) as j:
        x = g.value(f"memref.load {_place(numbers, _look_up(g, table, j.iv))}")
        g.store(g.apply("mul", x, g.constant(100000007)), table, j.iv)


def lookups(g):
    g.choose.pick({rows: 3, elements: 3, renumbering: 1})(g)
