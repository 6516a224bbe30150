"""One test: a program, the options to compile it with, and the memory to run it on."""

import ctypes
import math
import mmap
from contextlib import ExitStack
from dataclasses import dataclass

import edges
import idioms
import ml_dtypes
import numpy as np
import solves
import streams
import sweeps
from choices import Choices
from dialects import dialects
from emitter import HALVES, Emitter, Style
from index import index
from lookups import lookups
from tangles import tangle
from vectors import boxes, by_hand, lane_sums, micro_kernel

DTYPES = dict(f32=np.float32, f64=np.float64, i64=np.int64, i32=np.int32, i16=np.int16, i8=np.int8)
DTYPES |= dict(f16=np.float16, bf16=ml_dtypes.bfloat16)
# Weighted so that every pass changes at least one program in twenty.
NESTS = {
    tangle: 9,
    by_hand: 8.5,
    boxes: 7,
    lane_sums: 6,
    micro_kernel: 6,
    dialects: 11,
    idioms.contraction: 7,
    idioms.convolution: 2,
    idioms.image_filter: 26,
    idioms.half_product: 17,
    idioms.triangular: 2,
    idioms.reduction: 5,
    idioms.scan_or_argmax: 1.5,
    idioms.stencil: 2.5,
    idioms.chain: 2,
    idioms.relay: 5,
    solves.factorisation: 15,
    solves.both_halves: 1.5,
    solves.stepping: 3,
    solves.chain: 21,
    solves.filters: 25,
    streams.row_stages: 16,
    streams.keyed_scan: 4,
    streams.extremum_from_first: 6.5,
    streams.pixels: 3,
    sweeps.solve: 7.5,
    sweeps.search: 9,
    sweeps.folded: 10,
    sweeps.relaxation: 23,
    sweeps.pivot: 6,
    sweeps.in_two_parts: 6.5,
    lookups: 12,
    edges.bordered: 10,
    edges.scattered: 18,
    edges.either_way: 4,
    edges.conditional_sum: 5,
    sweeps.mirrored: 4,
    sweeps.short_steps: 14,
    sweeps.over_a_product: 4,
    sweeps.backwards: 10,
    sweeps.flattened: 5,
    sweeps.unrolled: 5,
    sweeps.scratch_row: 6,
    sweeps.long_scan: 3,
    sweeps.complex_sum: 5,
}
# The passes that these are for seldom fire under `strict`, or at their usual sizes.
NEED_REORDERING = {idioms.half_product, solves.chain}
NEED_TINY_TILES = {solves.chain, solves.factorisation, solves.filters, solves.stepping}
NEED_TINY_TILES |= {sweeps.relaxation}
FAST_NESTS = {idioms.plain_convolution: 12, idioms.convolution: 1, idioms.contraction: 1}
FAST_NESTS |= {idioms.scan_or_argmax: 1}


@dataclass
class Placement:
    """Where an array lies, in elements, in one of the buffers."""

    buffer: int
    offset: int
    strides: list


@dataclass
class Buffer:
    element: str
    count: int
    values_below: int | None
    is_inexact: bool
    ends_at_guard: bool  # else it starts at one


def draw_style(choose):
    scf = choose.chance(0.25)
    memref = scf or choose.chance(0.08)
    view = choose.pick({None: 22, "row": 2, "transpose": 1})
    i32, flat = memref and choose.chance(0.3), choose.chance(0.2)
    return Style(scf, memref, i32, view, flat, by_counter=scf and choose.chance(0.4))


def nests_for(options):
    unlikely = NEED_REORDERING if options["fp"] == "strict" else set()
    unlikely = unlikely if options["tiny_tiles"] else unlikely | NEED_TINY_TILES
    return {nest: weight / 5 if nest in unlikely else weight for nest, weight in NESTS.items()}


def emit_nest(g, nests):
    choose, program = g.choose, g.program
    nest, g.style = choose.pick(nests), draw_style(choose)
    wrapper = choose.pick({None: 30, "call": 4, "repeat": 3})
    with ExitStack() as stack:
        if wrapper == "call":
            program.lines.append(len(program.callees))
            g.lines = []
            program.callees.append(g.lines)
        if wrapper == "repeat":
            g.style.scf = g.style.memref = g.style.loaded_sizes = True
            stack.enter_context(g.loop(index(2)))
        nest(g)
    g.lines = program.lines


def draw_strides(choose, shape, is_free):
    """Returns the strides, the offset of element 0, and the length of the span."""
    axes = list(range(len(shape)))
    strides, offset, span = [0] * len(shape), 0, 1
    for axis in choose.shuffled(axes[::-1]) if is_free and choose.chance(0.3) else axes[::-1]:
        step = span + choose.pick({0: 4, 1: 2, 3: 1}) if is_free else span
        sign = choose.pick({1: 12, -1: 2, 0: 0.5}) if is_free else 1
        reach = max(shape[axis] - 1, 0) * step * abs(sign)
        strides[axis], offset, span = sign * step, offset + reach * (sign < 0), span + reach
    return strides, offset, span if math.prod(shape) else 0


class Case:
    passes = None  # for every case; by default, the whole pipeline

    def __init__(self, source):
        choose = Choices(source)
        self.script = choose.made
        self.options = dict(
            fp=choose.pick(dict(strict=5, reorder=5, fast=1.3)),
            tiny_tiles=choose.chance(0.6),
            threads=choose.pick([1, 2]),
            specialize=choose.pick(["values", "none", "classes", "shapes"]),
        )
        self.options["cpu"] = choose.pick({"host": 12, "x86-64": 1, "sandybridge": 0.3})
        # This machine may not run that CPU's code, but it can run the plan that was made for it.
        self.planned_for = choose.pick(
            {None: 30, "skylake-avx512": 2, "znver4": 1, "neoverse-v2": 1}
        )
        if self.planned_for:  # its vector.fma is fused, so the reference's must be too
            self.options["cpu"] = "host"
        self.asks_upstream = choose.chance(0.025)
        self.has_specials = choose.chance(0.2) and self.options["fp"] != "fast"
        self.data_seed = choose.between(0, 15)
        is_fast = self.options["fp"] == "fast"
        halves = dict.fromkeys(HALVES, 0.8 if self.options["fp"] == "strict" else 0)
        integers = {} if is_fast else dict(i32=2.8, i64=0.3, i16=0.3, i8=0.3)
        element = choose.pick(dict(f32=6, f64=2) | integers | halves)
        g = Emitter(choose, element, self.options["fp"])
        if is_fast:  # rounding errors must reach no comparison, so there is just one nest
            self.options["tiny_tiles"] = True
            emit_nest(g, FAST_NESTS)
        if element == "i32" and choose.chance(0.6):
            emit_nest(g, {idioms.narrow_product: 2, sweeps.long_scan: 1})
        for _ in range(0 if is_fast else choose.pick({1: 1, 2: 2, 3: 4, 4: 5})):
            emit_nest(g, nests_for(self.options))
        self.program = g.program
        if choose.chance(0.05) and self.program.arrays and "linalg" not in self.program.text():
            self._shorten_an_array(choose)
        self._place_arrays(choose, may_overlap=choose.chance(0.15) and not is_fast)
        self.text = self.program.text()
        self.other_threads = 3 if g.is_float and choose.chance(0.1) else None

    def _shorten_an_array(self, choose):
        """Both runs must then fault, or neither."""
        array = choose.pick(self.program.arrays)
        if array.shape:
            axis = choose.between(0, len(array.shape) - 1)
            array.shape[axis] = max(array.shape[axis] - 1, 0)

    def _place_arrays(self, choose, may_overlap):
        self.buffers, self.placements = [], []
        for array in self.program.arrays:
            strides, offset, span = draw_strides(choose, array.stored_shape, array.strided)
            kind = array.element, array.values_below, array.is_inexact
            hosts = [
                at
                for at, b in enumerate(self.buffers)
                if (b.element, b.values_below, b.is_inexact) == kind and not b.is_inexact
            ]
            if may_overlap and hosts and choose.chance(0.6):
                at = choose.pick(hosts)
                start = choose.pick([0, 1, 3, 17, max(self.buffers[at].count - 1, 0)])
            else:
                at, start = len(self.buffers), 0
                self.buffers.append(Buffer(kind[0], 0, *kind[1:], not choose.chance(0.25)))
            self.buffers[at].count = max(self.buffers[at].count, start + span)
            self.placements.append(Placement(at, start + offset, strides))

    def size(self):
        """What shrinking makes smaller."""
        elements = sum(b.count for b in self.buffers)
        return self.text.count("\n"), elements, sum(self.script)

    def _fill(self, random, buffer, in_fractions):
        dtype, count = DTYPES[buffer.element], buffer.count
        if buffer.values_below:
            return random.integers(0, buffer.values_below, count).astype(dtype)
        if "f" not in buffer.element:
            return random.integers(-128, 128, count).astype(dtype)
        if in_fractions or self.options["fp"] == "strict":
            data = random.standard_normal(count).astype(dtype)
        else:  # sums of these are exact in any order
            data = random.integers(-2, 3, count).astype(dtype)
        if self.has_specials and count:
            places = random.integers(0, count, 1 + count // 200)
            data[places] = random.choice([np.nan, np.inf, -np.inf, -0.0], len(places))
        return data

    def fresh_memory(self, in_fractions=False):
        """The buffers, filled the same way each time."""
        random = np.random.default_rng(self.data_seed)
        return [guarded(self._fill(random, b, in_fractions), b.ends_at_guard) for b in self.buffers]

    def arguments(self, memory):
        views = []
        for array, place in zip(self.program.arrays, self.placements, strict=True):
            data = memory[place.buffer]
            strides = [stride * data.itemsize for stride in place.strides]
            first = data[place.offset :] if math.prod(array.stored_shape) else data
            bits = first.view(f"u{data.itemsize}")  # as_strided loses the type of bf16
            view = np.lib.stride_tricks.as_strided(bits, array.stored_shape, strides)
            views.append(view.view(data.dtype))
        return views + [value for _, _, value in self.program.scalars()]

    def describe(self):
        """Comments that say how to run the text."""
        options = " ".join(f"{name}={value}" for name, value in self.options.items())
        lines = [options + f" planned for {self.planned_for}" * bool(self.planned_for)]
        for array, place in zip(self.program.arrays, self.placements, strict=True):
            where = f"buffer {place.buffer}, offset {place.offset}, strides {place.strides}"
            lines.append(f"%{array.name}: shape {array.stored_shape} in {where}")
        lines += [f"{name} = {value}" for name, _, value in self.program.scalars()]
        return "".join(f"// {line}\n" for line in lines)


def guarded(data, ends_at_guard):
    """A copy that touches, at one end, a page that may be neither read nor written."""
    page = mmap.PAGESIZE
    length = -(-data.nbytes // page) * page
    region = np.frombuffer(mmap.mmap(-1, length + 2 * page), np.uint8)
    for guard in (0, page + length):
        if LIBC.mprotect(ctypes.c_void_p(region.ctypes.data + guard), ctypes.c_size_t(page), 0):
            raise OSError(ctypes.get_errno(), "mprotect")
    start = page + (length - data.nbytes if ends_at_guard else 0)
    copy = region[start : start + data.nbytes].view(data.dtype)
    copy[:] = data
    return copy


LIBC = ctypes.CDLL(None, use_errno=True)
