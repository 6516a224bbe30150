"""Factorisations, solves and stencils, in every order of loops and with slips in them."""

from contextlib import ExitStack, nullcontext

from idioms import nest


class Table:
    """A square array whose elements come from others in their row and column."""

    def __init__(self, g):
        self.g, self.n = g, g.size(g.choose.pick({5: 2, 9: 4, 14: 4, 23: 2, 101: 1}))
        self.x = g.new_array([self.n, self.n])
        self.other = self.x if g.choose.chance(0.7) else g.new_array([self.n, self.n])
        self.combine = g.choose.pick(["add", "sub", "min"] if g.is_strict else ["min", "max"])
        self.product = "add" if g.is_strict else "max"
        self.is_transposed, self.has_slip = g.choose.chance(0.3), g.choose.chance(0.15)

    def term(self, i, j, k, below=None):
        g, below = self.g, k if below is None else below
        right = (j, below) if self.is_transposed else (below, j)
        left = (k, i) if self.has_slip else (i, k)
        return g.apply(self.product, g.load(self.other, *left), g.load(self.x, *right))

    def update(self, value, *element):
        self.g.store(self.g.apply(self.combine, self.g.load(*element), value), *element)

    def finish(self, value, i, j, pivot):
        g = self.g
        step = g.choose.pick(["sub", "max"] if g.is_strict else ["min", "max"])
        g.store(g.apply(step, value, g.load(self.other, pivot, pivot)), self.x, i, j)

    def gather(self, i, j, end, start=0, shift=0):
        """One element's whole sum, in place or in a scalar."""
        g = self.g
        with g.temporary([]) if g.choose.chance(0.4) else nullcontext() as cell:
            running = (cell,) if cell else (self.x, i, j)
            if cell or g.choose.chance(0.3):
                first = g.choose.pick([g.constant(1), g.load(self.x, i, j)])
                g.store(first, *running)
            with g.loop(end, start) as k:
                self.update(self.term(i, j, k.iv, k.iv + shift), *running)
            if cell or g.choose.chance(0.7):
                self.finish(g.load(*running), i, j, end)


def by_rows(t, g):
    with g.loop(t.n) as i:
        with g.loop(i.iv) as j:
            t.gather(i.iv, j.iv, j.iv)
        if g.choose.chance(0.6):
            with g.loop(t.n, i.iv) as j:
                t.gather(i.iv, j.iv, i.iv)


def by_pivots(t, g):
    with g.loop(t.n) as k, g.loop(t.n, k.iv + 1) as i:
        t.finish(g.load(t.x, i.iv, k.iv), i.iv, k.iv, k.iv)
        with g.loop(i.iv + 1 if t.is_transposed else t.n, k.iv + 1) as j:
            t.update(t.term(i.iv, j.iv, k.iv), t.x, i.iv, j.iv)


def by_sides(t, g):
    """Many right-hand sides, which take their terms from the rows above or from those below."""
    t.other, t.is_transposed = g.new_array([t.n, t.n]), False
    with nest(g, [t.n, t.n]) as (i, j):
        if g.choose.chance(0.5):
            t.gather(i, j, i)
        else:
            with g.loop(t.n, i + 1) as k:
                t.update(t.term(i, j, k.iv), t.x, i, j)


def by_intervals(t, g):
    t.is_transposed, last = False, t.n.high - 1
    if g.choose.chance(0.5):
        with g.loop(t.n, 1) as length, g.loop(t.n - length.iv) as i:
            j = (i.iv + length.iv).within(0, last)
            t.gather(i.iv, j, j, i.iv, shift=1)
    else:
        with g.loop(t.n) as up, g.loop(t.n, t.n - up.iv) as j:
            i = t.n - up.iv - 1
            t.gather(i, j.iv, j.iv, i, shift=1)


def factorisation(g):
    g.choose.pick([by_rows, by_rows, by_pivots, by_sides, by_intervals])(Table(g), g)


def both_halves(g):
    """Two products in one loop, of which one adds to earlier rows."""
    m, n = g.size(g.choose.pick([5, 14, 23])), g.size(g.choose.pick([9, 33]))
    a, b, c = g.array([m, m], reuse=0.1), g.array([m, n], reuse=0.1), g.array([m, n], reuse=0.1)
    combine, product = ("add", "mul") if g.is_strict else ("max", "min")
    with nest(g, [m, n]) as (i, j), g.temporary([]) as cell:
        g.store(g.constant(0), cell)
        with g.loop(i) as k:
            weight = g.load(a, i, k.iv)
            for row, element in (i, (c, k.iv, j)), (k.iv, (cell,)):
                term = g.apply(product, weight, g.load(b, row, j))
                g.store(g.apply(combine, g.load(*element), term), *element)
        g.store(g.apply(product, g.load(c, i, j), g.load(cell)), c, i, j)


def stepping(g):
    """Steps of a stencil with borders, a source, and buffers that are copied or take turns."""
    h, w = g.size(g.choose.pick([9, 19, 40])), g.size(g.choose.pick([9, 19, 33]))
    way = g.choose.pick(["in place", "copied", "in turn", "one sweep"])
    a = g.new_array([2] * (way == "in turn") + [h + 2, w + 2])
    b = g.new_array([h + 2, w + 2]) if way == "copied" else a
    offsets = g.choose.shuffled([(0, 0), (0, 1), (1, 0), (2, 1), (1, 2), (0, 2), (2, 0)])[:3]
    with g.loop(1 if way == "one sweep" else g.size(g.choose.pick([2, 5, 9]))) as t:
        old, new = ([t.iv % 2], [(t.iv + 1) % 2]) if way == "in turn" else ([], [])
        if g.choose.chance(0.3):
            g.store(g.constant(3), a, *old, 2, 3)
        with nest(g, [h, w]) as (i, j):
            total = g.load(a, *old, i + 1, j + 1)
            for di, dj in offsets:
                op = g.choose.pick(["add", "sub"] if g.is_strict else ["max", "min"])
                total = g.apply(op, total, g.load(a, *old, i + di, j + dj))
            g.store(total, b, *new, i + 1, j + 1)
        if way == "copied":
            with nest(g, [h, w]) as (i, j):
                g.store(g.load(b, i + 1, j + 1), a, i + 1, j + 1)
        if g.choose.chance(0.4):
            wraps = g.choose.chance(0.3)
            with g.loop(w + 2) as j:
                g.store(g.load(a, *new, h if wraps else 1, j.iv), a, *new, 0, j.iv)
                g.store(g.load(a, *new, 1 if wraps else h, j.iv), a, *new, h + 1, j.iv)


def chain(g):
    """A matrix times a vector, and its transpose times that or another."""
    m, n = g.size(g.choose.pick([5, 14, 23])), g.size(g.choose.pick([9, 33]))
    a, x, y, across = g.array([m, n]), g.array([n]), g.array([n]), g.array([m])
    combine = g.choose.pick(["add", "min"] if g.is_strict or not g.is_float else ["min", "max"])
    product = "mul" if combine == "add" else "max"

    def step(i, j, weights, at, total, to):
        term = g.apply(product, g.load(a, i, j), g.load(weights, at))
        g.store(g.apply(combine, g.load(total, to), term), total, to)

    if g.choose.chance(0.5):
        with g.loop(m) as i:
            with g.loop(n) as j:
                step(i.iv, j.iv, x, j.iv, across, i.iv)
            with g.loop(n, g.choose.pick([0, 0, 2])) as j:
                step(i.iv, j.iv, across, i.iv, y, j.iv)
        return
    with nest(g, [m, n]) as (i, j):
        step(i, j, x, j, across, i)
    with nest(g, [n, m]) as (j, i):
        step(i, j, g.array([m]), i, y, j)


def filters(g):
    """A chain of windows down an image, through temporaries."""
    h, w = g.size(g.choose.pick([2, 7, 19])), g.size(g.choose.pick([9, 33]))
    g.style.flat, g.style.view, g.style.i32 = False, None, False
    reaches = [g.choose.pick({1: 3, 2: 3, 4: 2, 0: 1}) for _ in range(g.choose.between(2, 3))]
    images = [g.array([h + sum(reaches), w])]
    with ExitStack() as temporaries:
        for stage, reach in enumerate(reaches):
            rows = h + sum(reaches[stage + 1 :])
            is_last = stage == len(reaches) - 1
            image = (
                g.array([h, w]) if is_last else temporaries.enter_context(g.temporary([rows, w]))
            )
            first = g.choose.pick([0, 1]) if is_last else 0
            with g.loop(rows + first, first) as y, g.loop(w) as x:
                top = y.iv - first
                near = g.load(g.choose.pick(images), top, x.iv)
                far = g.load(images[-1], top + reach, x.iv)
                g.store(g.apply(g.choose.pick(["max", "min"]), near, far), image, top, x.iv)
            images.append(image)
