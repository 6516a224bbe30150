"""Loops as people and upstream vectorise them, with every way of finishing a row."""

from index import index, subscripts
from program import memref


class Lanes:
    """Emits `output = output + x * w` or the like, for lanes from [row, start] on."""

    def __init__(self, g, width, is_across):
        self.g, self.width, self.is_across = g, width, is_across
        self.type = f"vector<{width}x{g.element}>"
        self.mask_type = f"vector<{width}xi1>"

    def _place(self, array, row, start, count):
        g = self.g
        last = index(max(min(start.high + self.width, count) - 1, 0))
        g.reach(array, (last, row) if self.is_across else (row, last))
        indices = [start, row] if self.is_across else [row, start]
        return f"%{array.name}[{', '.join([g.compute(i) for i in indices])}]", indices

    def _along(self):
        return f"{{permutation_map = affine_map<(d0, d1) -> (d{int(not self.is_across)})>}}"

    def load(self, array, row, start, count, mask, transfer):
        g, type_ = self.g, f"!{array.name}"
        place, indices = self._place(array, row, start, count)
        if transfer:
            operands = ", ".join(filter(None, [place, g.constant(0), mask]))
            return g.value(
                f"vector.transfer_read {operands} {self._along()} : {type_}, {self.type}"
            )
        if mask:
            rest = self.splat(g.constant(0))
            types = f"{type_}, {self.mask_type}, {self.type} into {self.type}"
            return g.value(f"vector.maskedload {place}, {mask}, {rest} : {types}")
        if g.style.memref:
            return g.value(f"vector.load {place} : {type_}, {self.type}")
        return g.value(
            f"affine.vector_load %{array.name}[{subscripts(indices)}] : {type_}, {self.type}"
        )

    def store(self, value, array, row, start, count, mask, transfer):
        g, type_ = self.g, f"!{array.name}"
        place, _ = self._place(array, row, start, count)
        if transfer:
            operands = ", ".join(filter(None, [value, place, mask]))
            g.line(f"vector.transfer_write {operands} {self._along()} : {self.type}, {type_}")
        elif mask:
            types = f"{type_}, {self.mask_type}, {self.type}"
            g.line(f"vector.maskedstore {place}, {mask}, {value} : {types}")
        else:
            g.line(f"vector.store {value}, {place} : {type_}, {self.type}")

    def splat(self, scalar):
        return self.g.value(f"vector.broadcast {scalar} : {self.g.element} to {self.type}")

    def mask(self, count):
        return self.g.value(f"vector.create_mask {self.g.compute(count)} : {self.mask_type}")


def by_hand(g):
    g.style.flat, g.style.view = False, None
    tail = g.choose.pick(
        {"mask": 2, "if": 2, "scalar": 4, "masked rest": 3, "overrun": 1, "clip": 1}
    )
    transfer = tail == "clip" or g.choose.chance(0.25)
    v = Lanes(g, g.choose.pick([4, 8, 16, 3]), transfer and g.choose.chance(0.5))
    width, op = v.width, g.choose.pick(["fma", "add", "mul", "max"])
    rows, depth, columns = g.extent(9), g.extent(5), g.extent(67)
    shift = g.choose.pick({0: 4, 1: 1})
    source = g.new_array([0, 0], plain=True)
    output = source if g.choose.chance(0.1) else g.new_array([0, 0], plain=True)
    scales = g.array([rows, depth], reuse=0.1)
    rounded = columns.ceildiv(width).high * width
    count = rounded if tail == "overrun" else columns.high
    reads_whole = tail == "mask" and g.choose.chance(0.4)
    reach = rounded if reads_whole else count

    def combine(x, w, old, type_):
        if op == "fma" and g.is_float and tail != "scalar":
            return g.value(f"vector.fma {x}, {w}, {old} : {type_}")
        return g.apply(op.replace("fma", "add"), old, g.apply("mul", x, w, type_), type_)

    def strip(i, k, start, mask=None):
        w = v.splat(g.load(scales, i, k))
        x = v.load(source, k, start + shift, reach + shift, None if reads_whole else mask, transfer)
        old = v.load(output, i, start, count, mask, transfer)
        v.store(combine(x, w, old, v.type), output, i, start, count, mask, transfer)

    def row(i, k):
        whole = columns // width * width
        if tail in ("scalar", "masked rest"):
            with g.loop(whole, step=width) as j:
                strip(i, k, j.iv)
        else:
            with g.loop(columns, step=width) as j:
                left = columns - j.iv
                if tail == "if":
                    g.branch(
                        [left - width],
                        lambda: strip(i, k, j.iv),
                        lambda: strip(i, k, j.iv, v.mask(left)),
                    )
                else:
                    strip(i, k, j.iv, v.mask(left) if tail == "mask" else None)
        if tail == "masked rest":
            g.branch([columns % width - 1], lambda: strip(i, k, whole, v.mask(columns % width)))
        if tail == "scalar":
            with g.loop(columns, whole) as j:
                order = -1 if v.is_across else 1
                w, x = g.load(scales, i, k), g.load(source, *(k, j.iv + shift)[::order])
                place = output, *(i, j.iv)[::order]
                g.store(combine(x, w, g.load(*place), g.element), *place)

    with g.loop(rows) as i, g.loop(depth) as k:
        row(i.iv, k.iv)


def _transfer_attributes(dims, in_bounds):
    flags = ", ".join("true" if in_bounds or dim == "0" else "false" for dim in dims)
    return (
        f"{{permutation_map = affine_map<(d0, d1) -> ({', '.join(dims)})>, in_bounds = [{flags}]}}"
    )


def boxes(g):
    """A product in tiles that are 2-D vectors, cut off at the edges or not, and maybe of views."""
    g.style.flat, g.style.view = False, None
    way = g.choose.pick(["lanewise", "outerproduct", "contract", "transposed"])
    height, width = g.choose.pick([2, 4, 3, 1]), g.choose.pick([4, 8, 3])
    step = g.choose.pick([2, 1, 4]) if way in ("contract", "transposed") else 1
    m, n, depth = g.extent(9), g.extent(17), g.extent(9)
    in_bounds = g.choose.chance(0.6)
    through_views = in_bounds and g.choose.chance(0.4)
    sizes = [e.ceildiv(t).high * t if in_bounds else e for e, t in ((m, height), (n, width))]
    terms = depth.ceildiv(step).high * step if in_bounds or g.choose.chance(0.7) else depth
    a, b, c = (g.new_array(s, plain=True) for s in ([sizes[0], terms], [terms, sizes[1]], sizes))
    a = c if not in_bounds and g.choose.chance(0.1) else a

    def vector(*shape):
        return f"vector<{'x'.join(map(str, shape))}x{g.element}>"

    def place(array, at, shape, dims):
        name, type_, at = f"%{array.name}", f"!{array.name}", ", ".join(map(g.compute, at))
        if through_views:
            extents = [shape[dims.index(d)] if d in dims else 1 for d in ("d0", "d1")]
            whole = memref("??", g.element, strided=True)
            name = g.value(f"memref.cast {name} : {type_} to {whole}")
            type_ = memref(extents, g.element, strided=True)
            name = g.value(f"memref.subview {name}[{at}] {extents} [1, 1] : {whole} to {type_}")
            at = ", ".join([g.compute(index(0))] * 2)
        return f"{name}[{at}]", _transfer_attributes(dims, in_bounds), type_

    def read(array, at, shape, dims=("d0", "d1")):
        where, attributes, type_ = place(array, at, shape, dims)
        head = f"vector.transfer_read {where}, {g.constant(0)} {attributes}"
        return g.value(f"{head} : {type_}, {vector(*shape)}")

    def write(value, at):
        where, attributes, type_ = place(c, at, (height, width), ("d0", "d1"))
        g.line(f"vector.transfer_write {value}, {where} {attributes} : {tile}, {type_}")

    def update(i, j, k, old):
        if way == "lanewise":
            x = read(a, (i, k), (height, width), ("d0", "0"))
            y = read(b, (k, j), (height, width), ("0", "d1"))
            return g.apply(g.operator(), old, g.apply("mul", x, y, tile), tile)
        if way == "outerproduct":
            x, y = read(a, (i, k), [height], ["d0"]), read(b, (k, j), [width], ["d1"])
            types = f"{vector(height)}, {vector(width)}"
            return g.value(f"vector.outerproduct {x}, {y}, {old} : {types}")
        x, y = read(a, (i, k), (height, step)), read(b, (k, j), (step, width))
        left, types = "i, k", [vector(height, step), vector(step, width)]
        if way == "transposed":
            x = g.value(f"vector.transpose {x}, [1, 0] : {types[0]} to {vector(step, height)}")
            left, types[0] = "k, i", vector(step, height)
        maps = ", ".join(f"affine_map<(i, j, k) -> ({axes})>" for axes in (left, "k, j", "i, j"))
        kinds = 'iterator_types = ["parallel", "parallel", "reduction"]'
        head = f"vector.contract {{indexing_maps = [{maps}], {kinds}}} {x}, {y}, {old}"
        return g.value(f"{head} : {', '.join(types)} into {tile}")

    tile = vector(height, width)
    with g.loop(m, step=height) as i, g.loop(n, step=width) as j:
        at = i.iv, j.iv
        if g.choose.chance(0.4):
            with g.loop(depth, step=step) as k:
                write(update(*at, k.iv, read(c, at, (height, width))), at)
            return
        with g.loop(depth, step=step, inits=[read(c, at, (height, width))], types=[tile]) as k:
            k.yields = [update(*at, k.iv, k.carried[0])]
        write(k.results[0], at)


def lane_sums(g):
    """Each lane has an accumulator of its own, and a vector.reduction combines them."""
    g.style.flat, g.style.view = False, None
    v = Lanes(g, g.choose.pick([4, 8, 3]), False)
    rows, depth, columns = g.extent(5), g.extent(3), g.extent(67)
    source, output = g.new_array([0, 0], plain=True), g.array([rows])
    op, tail = g.choose.pick({"add": 3, "max": 1}), g.choose.pick(["select", "mask", "overrun"])
    count = columns.ceildiv(v.width).high * v.width if tail == "overrun" else columns.high
    start = v.splat(g.constant(g.choose.pick({0: 5, 1: 1})))

    def along(row, initial):
        with g.loop(columns, step=v.width, inits=[initial], types=[v.type]) as j:
            mask = v.mask(columns - j.iv)
            x = v.load(source, row, j.iv, count, mask if tail == "mask" else None, tail == "select")
            if tail == "select":
                x = g.select(mask, x, start, f"{v.mask_type}, {v.type}")
            if g.is_float and g.choose.chance(0.3):
                j.yields = [g.value(f"vector.fma {x}, {x}, {j.carried[0]} : {v.type}")]
            else:
                j.yields = [g.apply(g.choose.pick({op: 8, "sub": 1}), j.carried[0], x, v.type)]
        return j.results[0]

    def total(row):
        if g.choose.chance(0.3):
            with g.loop(depth, inits=[start], types=[v.type]) as k:
                k.yields = [along(row + k.iv, k.carried[0])]
            operands = k.results[0]
        else:
            operands = along(row, start)
        operands += f", {g.load(output, row)}" if g.choose.chance(0.4) else ""
        kind = "add" if op == "add" else "maximumf" if g.is_float else "maxsi"
        reduction = f"vector.reduction <{kind}>, {operands} : {v.type} into {g.element}"
        g.store(g.value(reduction), output, row)

    if g.choose.chance(0.3):
        total(index(0))
    else:
        with g.loop(rows) as i:
            total(i.iv)


def micro_kernel(g):
    """A block of a product in scalars or vectors, of which one may be a little unlike the rest."""
    g.style.flat, g.style.view = False, None
    v = Lanes(g, g.choose.pick([4, 1, 8]), False)
    height, across = g.choose.pick([2, 4, 3, 1]), g.choose.pick([2, 1, 3])
    m, n, depth = g.extent(9), g.extent(33), g.extent(9)
    a, b, c = (g.new_array([0, 0], plain=True) for _ in range(3))
    step, op = v.width * across, g.operator()
    count = n.ceildiv(step).high * step + 1
    block = [(r, s * v.width) for r in range(height) for s in range(across)]
    odd, flaw = g.choose.pick(block), g.choose.pick({None: 8, "row": 1, "start": 1, "source": 1})
    b = c if flaw == "source" else b
    type_ = v.type if v.width > 1 else g.element

    def load(array, *at):
        return v.load(array, *at, count, None, False) if v.width > 1 else g.load(array, *at)

    def updated(olds, i, j, k):
        rows = {s: load(b, k, j + s) for r, s in block if not r}
        news = []
        for (r, s), old in zip(block, olds, strict=True):
            w = g.load(a, i + r + int((r, s) == odd and flaw == "row"), k)
            term = g.apply("mul", v.splat(w) if v.width > 1 else w, rows[s], type_)
            news.append(g.apply(op, old, term, type_))
        return news

    def starts(i, j):
        return [load(c, i + r, j + s + int((r, s) == odd and flaw == "start")) for r, s in block]

    def finish(values, i, j):
        for (r, s), value in zip(block, values, strict=True):
            if v.width > 1:
                v.store(value, c, i + r, j + s, count, None, False)
            else:
                g.store(value, c, i + r, j + s)

    with g.loop(m, step=height) as i, g.loop(n, step=step) as j:
        at = i.iv, j.iv
        if g.choose.chance(0.3):
            with g.loop(depth) as k:
                finish(updated(starts(*at), *at, k.iv), *at)
            return
        with g.loop(depth, inits=starts(*at), types=[type_] * len(block)) as k:
            k.yields = updated(k.carried, *at, k.iv)
        finish(k.results, *at)
