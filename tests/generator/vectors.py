"""Element-wise loops as people vectorise them by hand, with every way of finishing a row."""

from index import index, subscripts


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
