"""oneDNN 3 as a contender, through its C API.

Activations always have weft's layouts. Weights are used in one of three ways: as they are, packed
into oneDNN's choice of layout on every call, or packed once before the timing. oneDNN overwrites
its output, which is less work than the samples that add to theirs.
"""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import byref, c_float, c_size_t, c_void_p
from typing import Any, Literal

import numpy as np

from bench.libraries import matmul_operands
from bench.native import PEER_LIBRARIES, Job, Step, Timer, Unsupported, aligned_copy, timer_of
from tests.samples.directives import Array

Packing = Literal["plain", "each call", "once"]

# From dnnl_types.h.
DATA_TYPES = {"bfloat16": 2, "float32": 3, "int32": 4, "int8": 5}
CPU = IN_ORDER = ANY_FORMAT = DIRECT = 1
INFERENCE, QUERY_WEIGHTS, SOFTMAX, SCALE_AND_SHIFT = 96, 131, 0x30000, 6
SRC, DST, WEIGHTS, SCALE, SHIFT = 1, 17, 33, 51, 52
ELEMENTWISE = {"gelu_tanh": 0x2B, "gelu": 0x31}
POOLING = {"max_pool": 0x1FF, "average_pool": 0x3FF}
REDUCTIONS = {"maximum": 0x2FFF2, "sum": 0x2FFF4, "product": 0x2FFF5, "mean": 0x2FFF6}
WITHOUT_WEIGHTS = {*ELEMENTWISE, *POOLING, *REDUCTIONS}
WITHOUT_WEIGHTS |= {"softmax", "layer_norm", "transpose", "nhwc_to_nchw"}


def dims(*values: int) -> Any:
    return (ctypes.c_int64 * 12)(*values)


def nchw(nhwc: Array) -> Array:
    return nhwc.transpose(0, 3, 1, 2)


class Library:
    """Makes oneDNN's objects, which last until the process ends."""

    def __init__(self) -> None:
        self.c = ctypes.CDLL(str(PEER_LIBRARIES / "libdnnl.so"))
        self.c.dnnl_primitive_desc_query_md.restype = c_void_p
        self.c.dnnl_memory_desc_get_size.restype = c_size_t
        self.engine = self.new("engine_create", CPU, c_size_t(0))
        self.stream = self.new("stream_create", self.engine, IN_ORDER)

    def new(self, function: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        if self.c[f"dnnl_{function}"](byref(handle), *arguments) != 0:
            raise Unsupported
        return handle

    def layout(self, array: Array, chosen_by_onednn: bool = False) -> c_void_p:
        if array.dtype.name not in DATA_TYPES:
            raise Unsupported
        kind = array.ndim, dims(*array.shape), DATA_TYPES[array.dtype.name]
        if chosen_by_onednn:
            return self.new("memory_desc_create_with_tag", *kind, ANY_FORMAT)
        strides = dims(*(stride // array.itemsize for stride in array.strides))
        return self.new("memory_desc_create_with_strides", *kind, strides)

    def plan(self, primitive: str, *arguments: Any) -> c_void_p:
        return self.new(f"{primitive}_primitive_desc_create", self.engine, *arguments, None)

    def step(self, plan: c_void_p, operands: dict[int, Array], packed: Any = None) -> Step:
        """`packed` is the layout of the one operand that is raw bytes."""
        table = []
        for role, array in operands.items():
            layout = packed if array.dtype == np.uint8 else self.layout(array)
            memory = self.new("memory_create", layout, self.engine, array.ctypes)
            table.append((role, memory.value))
        primitive = self.new("primitive_create", plan)
        arguments = primitive.value, self.stream.value, len(table), np.array(table)
        step = Step(self.c.dnnl_primitive_execute, *arguments)
        step.keep_alive += (operands,)
        return step

    def reorder(self, source: Array, target: Array, packed: Any = None) -> Step:
        sides = self.layout(source), self.engine, packed or self.layout(target), self.engine
        plan = self.new("reorder_primitive_desc_create", *sides, None)
        return self.step(plan, {SRC: source, DST: target}, packed)

    def with_weights(
        self, plan_for: Callable[..., c_void_p], operands: Sequence[Array], packing: Packing
    ) -> Timer:
        source, weights, target = operands
        layouts = self.layout(source), self.layout(weights, packing != "plain"), None
        plan = plan_for(*layouts, self.layout(target))
        if packing == "plain":
            return timer_of(self.step(plan, {SRC: source, WEIGHTS: weights, DST: target}))
        layout = c_void_p(self.c.dnnl_primitive_desc_query_md(plan, QUERY_WEIGHTS, 0))
        packed = aligned_copy(np.zeros(self.c.dnnl_memory_desc_get_size(layout), np.uint8))
        pack = self.reorder(weights, packed, layout)
        work = self.step(plan, {SRC: source, WEIGHTS: packed, DST: target}, layout)
        timer_of(pack)(1)
        return timer_of(work) if packing == "once" else timer_of(pack, work)


def convolution(dnnl: Library, job: Job, packing: Packing) -> Timer:
    source, filter_, target = job.arrays
    if filter_.ndim == 3:  # depthwise: a group for each channel
        weights = filter_[:, :, None, None].transpose(4, 3, 2, 0, 1)
    else:
        weights = filter_.transpose(3, 2, 0, 1)
    stride, pad = job.arguments.get("stride", 1), job.arguments.get("pad", 0)
    geometry = dims(stride, stride), dims(0, 0), dims(pad, pad), dims(pad, pad)
    return dnnl.with_weights(
        lambda *layouts: dnnl.plan("convolution_forward", INFERENCE, DIRECT, *layouts, *geometry),
        (nchw(source), weights, nchw(target)),
        packing,
    )


def without_weights(dnnl: Library, job: Job) -> Step:
    name, source, target = job.call.kernel.name, job.arrays[0], job.arrays[-1]
    if name == "transpose":
        return dnnl.reorder(source, target.T)
    if name == "nhwc_to_nchw":
        return dnnl.reorder(nchw(source), target)
    if name in POOLING:
        source, target = nchw(source), nchw(target)
    elif name in REDUCTIONS:
        target = target[:, None]
        if source.shape[2] == 1:
            source, target = source[..., 0], target[..., 0]
    operands = {SRC: source, DST: target}
    sides = dnnl.layout(source), dnnl.layout(target)
    zero = c_float(0)
    if name in POOLING:
        stride, size = job.arguments["stride"], job.arguments["size"]
        geometry = dims(stride, stride), dims(size, size), dims(), dims(), dims()
        plan = dnnl.plan("pooling_forward", INFERENCE, POOLING[name], *sides, *geometry)
    elif name in REDUCTIONS:
        plan = dnnl.plan("reduction", REDUCTIONS[name], *sides, zero, zero)
    elif name in ELEMENTWISE:
        plan = dnnl.plan("eltwise_forward", INFERENCE, ELEMENTWISE[name], *sides, zero, zero)
    elif name == "softmax":
        plan = dnnl.plan("softmax_forward", INFERENCE, SOFTMAX, *sides, 1)
    elif name == "layer_norm":
        settings = None, c_float(1e-5), SCALE_AND_SHIFT
        plan = dnnl.plan("layer_normalization_forward", INFERENCE, *sides, *settings)
        operands |= {SCALE: job.arguments["scale"], SHIFT: job.arguments["shift"]}
    else:
        raise Unsupported
    return dnnl.step(plan, operands)


def primitive(job: Job, packing: Packing) -> Timer:
    dnnl, name = Library(), job.call.kernel.name
    if name.startswith("conv_"):
        return convolution(dnnl, job, packing)
    if name.startswith("matmul"):
        return dnnl.with_weights(
            lambda *layouts: dnnl.plan("matmul", *layouts), job.arrays, packing
        )
    if packing != "plain":
        raise Unsupported
    return timer_of(without_weights(dnnl, job))


def sgemm(job: Job) -> Timer:
    a, b, c, m, n, k, letter = matmul_operands(job)
    if letter != "s":
        raise Unsupported
    one, as_is = np.float32(1), ord("N")
    return timer_of(Step(Library().c.dnnl_sgemm, as_is, as_is, m, n, k, one, a, k, b, n, one, c, n))
