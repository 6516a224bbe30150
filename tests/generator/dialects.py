"""Ops that are lowered to loops and scalars before the optimiser sees them."""

from index import index

TILED = "affine_map<(i) -> (i floordiv 4, i mod 4)>"


def _exact(g, extents):
    array = g.new_array(extents, plain=True)
    array.is_fixed = True
    return array


def linalg(g):
    m, n, k = (g.extent(33) for _ in range(3))
    a, b, c = (_exact(g, shape) for shape in ([m, k], [k, n], [m, n]))
    output = f"outs(%{c.name} : !{c.name})"
    if g.choose.chance(0.5):
        g.line(f"linalg.fill ins({g.constant(0)} : {g.element}) {output}")
    g.line(f"linalg.matmul ins(%{a.name}, %{b.name} : !{a.name}, !{b.name}) {output}")


def parallel(g):
    """scf.parallel, with subscripts from the index dialect, over complex numbers."""
    n = g.extent(67)
    source, output = _exact(g, [n * 2]), _exact(g, [n])
    zero, one, end = (g.compute(i) for i in (index(0), index(1), n))
    i = f"%i{next(g.numbers)}"
    with g.braces(f"scf.parallel ({i}) = ({zero}) to ({end}) step ({one})"):
        even = g.value(f"index.add {i}, {i}")
        places = even, g.value(f"index.add {even}, {one}")
        x, y = (g.value(f"memref.load %{source.name}[{at}] : !{source.name}") for at in places)
        if g.is_float:
            type_ = f"complex<{g.element}>"
            z, w = (g.value(f"complex.create {a}, {b} : {type_}") for a, b in ((x, y), (y, y)))
            x = g.value(f"complex.re {g.value(f'complex.sub {z}, {w} : {type_}')} : {type_}")
        g.line(f"memref.store {g.apply('add', x, y)}, %{output.name}[{i}] : !{output.name}")


def tiles(g):
    """Two-dimensional vectors, which are cut off at the array's edges."""
    rows, columns = g.choose.pick([(2, 4), (17, 64)])  # unrolled, or lowered to loops
    extents = [g.extent(2 * rows + 5), g.extent(columns + 13)]
    source, output = _exact(g, extents), _exact(g, extents)
    type_ = f"vector<{rows}x{columns}x{g.element}>"
    with g.loop(extents[0], step=rows) as i, g.loop(extents[1], step=columns) as j:
        at = f"[{g.compute(i.iv)}, {g.compute(j.iv)}]"
        read = f"vector.transfer_read %{source.name}{at}, {g.constant(0)}"
        x = g.value(f"{read} : !{source.name}, {type_}")
        x = g.apply(g.operator(), x, x, type_)
        g.line(f"vector.transfer_write {x}, %{output.name}{at} : {type_}, !{output.name}")


def _reverse_through(g, n, source, buffer, type_, output):
    with g.loop(n) as i:
        g.line(f"memref.store {g.load(source, i.iv)}, {buffer}[{g.compute(i.iv)}] : {type_}")
    with g.loop(n) as i:
        at = g.compute(index(n - 1) - i.iv)
        g.store(g.value(f"memref.load {buffer}[{at}] : {type_}"), output, i.iv)


def layout(g):
    """A copy through a buffer whose layout no strides express."""
    n = 4 * g.choose.between(1, 5)
    source, output = g.array([n]), g.array([n])
    type_ = f"memref<{n}x{g.element}, {TILED}>"
    buffer = g.value(f"memref.alloca() : {type_}")
    _reverse_through(g, n, source, buffer, type_, output)


def transfer(g):
    """A DMA between arrays that the program promises are distinct, whether or not they are."""
    n = g.choose.between(1, 9)
    source, output = _exact(g, [index(n)]), _exact(g, [index(n)])
    types = f"!{source.name}, !{output.name}"
    pair = f"%v{next(g.numbers)}"
    g.line(f"{pair}:2 = memref.distinct_objects %{source.name}, %{output.name} : {types}")
    tag, count = g.value("memref.alloca() : memref<1xi32>"), g.compute(index(n))
    g.line(f"affine.dma_start {pair}#0[0], {pair}#1[0], {tag}[0], {count} : {types}, memref<1xi32>")
    g.line(f"affine.dma_wait {tag}[0], {count} : memref<1xi32>")


def clone(g):
    n = g.extent(17)
    source, output = _exact(g, [n]), g.array([n])
    type_ = f"!{source.name}"
    copy = g.value(f"bufferization.clone %{source.name} : {type_} to {type_}")
    with g.loop(n) as i:
        g.store(g.value(f"memref.load {copy}[{g.compute(i.iv)}] : {type_}"), output, i.iv)


def bufferised(g):
    """A temporary that is never freed, and is read in another order than it was written."""
    n = g.choose.between(2, 9)
    source, output, type_ = g.array([n]), g.array([n]), f"memref<{n}x{g.element}>"
    _reverse_through(g, n, source, g.value(f"memref.alloc() : {type_}"), type_, output)


def dialects(g):
    g.style.flat = False
    for emit in (linalg, parallel, tiles, layout, transfer, clone, bufferised):
        if g.choose.chance(0.92):
            emit(g)
