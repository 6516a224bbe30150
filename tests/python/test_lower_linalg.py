"""Every row of the table of named linalg ops gives the bits that upstream gives."""

import re
from pathlib import Path

import numpy as np
import pytest
from lowering import Program, affine_map, type_of

TABLE = (Path(__file__).parents[2] / "ir/linalg.def").read_text()
ROWS = re.findall(r'^NAMED\("(\w+)", +"([\w*]+)", +"([\w*,]+)", +(\w+),', TABLE, re.M)
rng = np.random.default_rng(0)


def data(shape, dtype):
    values = (
        rng.uniform(0.5, 2, shape)
        if np.dtype(dtype).kind == "f"
        else rng.integers(-9, 9, shape) | 1
    )
    return np.array(values).astype(dtype)


def add_op(program, head, operands, tail=""):
    """The last operand is the output, and is printed."""
    *inputs, output = operands
    out = len(inputs)
    names = ", ".join(f"%{i}" for i in range(out))
    types = ", ".join(f"{{{i}}}" for i in range(out))
    flat = type_of(output.ravel(), "memref")
    program.add(
        f"linalg.{head} ins({names} : {types}) outs(%{out} : {{{out}}}) {tail}\n"
        f"%flat = memref.reinterpret_cast %{out} to offset: [0], sizes: [{output.size}], "
        f"strides: [1] : {{{out}}} to {flat}\n"
        "%zero = arith.constant 0 : index\n"
        f"%r = vector.load %flat[%zero] : {flat}, {{r}}",
        *operands,
        result=output.ravel(),
        memrefs=[i for i, x in enumerate(operands) if isinstance(x, np.ndarray)],
    )


def add_named(program, name, loops, subscripts, body):
    extents = {letter: int(rng.integers(2, 4 if len(loops) < 7 else 3)) for letter in loops}
    windows = [letter for letter in loops if letter.isupper()]
    has_attrs = windows and not re.fullmatch(r"conv_.d", name)
    factors = rng.integers(1, 4 if has_attrs else 2, (2, len(windows)))
    parts = subscripts.split(",")
    shapes = [[2, 3] if part == "*" else [extents[x] for x in part] for part in parts]
    for window, stride, dilation in zip(windows, *factors, strict=True):
        axis = parts[0].index(window.lower())
        shapes[0][axis] = (shapes[0][axis] - 1) * stride + (extents[window] - 1) * dilation + 1

    dtypes = [np.float32] * len(parts)
    if "unsigned" in name or len(parts) == 5:
        dtypes = [np.int32 if body == "ELEMENTWISE" else np.int8] * (len(parts) - 1) + [np.int32]
    operands = [data(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    operands = [x[()] for x in operands[:-1]] + operands[-1:]
    if name == "select":
        operands[0] = operands[0] > 1
    if name == "fill_rng_2d":
        operands[:3] = np.float64(-3), np.float64(5), np.int32(42)
    if has_attrs:
        strides, dilations = (f"dense<{x.tolist()}> : tensor<{len(x)}xi64>" for x in factors)
        name += f" {{strides = {strides}, dilations = {dilations}}}"
    add_op(program, name, operands)


@pytest.mark.parametrize("body", sorted({row[3] for row in ROWS}))
def test_named_ops(body):
    program = Program()
    for row in ROWS:
        if row[3] == body:
            add_named(program, *row)
    program.assert_same_bits_as_upstream()


def test_attributes_and_short_forms():
    program = Program()
    a, b, c, row = (data(shape, np.float32) for shape in [(4, 2), (3, 4), (2, 3), (3,)])
    narrow = [data(shape, np.int8) for shape in [(2, 4), (4, 3)]]
    transposed = ", ".join(affine_map(3, dims) for dims in [(2, 0), (1, 2), (0, 1)])
    stretched = ", ".join(affine_map(2, dims) for dims in [(1,), (0, 1), (0, 1)])
    add_op(program, f"matmul indexing_maps = [{transposed}]", [a, b, c])
    add_op(program, f"contract indexing_maps = [{transposed}]", [a, b, c.astype(np.float64)])
    add_op(program, "matmul {cast = #linalg.type_fn<cast_unsigned>}", [*narrow, c])
    add_op(program, "copy", [c, c.astype(np.int16)])
    add_op(program, "elementwise kind=#linalg.elementwise_kind<sqrt>", [c, c])
    kind = "kind=#linalg.elementwise_kind<div>"
    add_op(program, f"elementwise {kind} indexing_maps = [{stretched}]", [row, c, c])
    add_op(program, "map { arith.subf }", [c, c * c, c])
    add_op(program, "reduce { arith.subf }", [c, row], "dimensions = [0]")
    add_op(program, "broadcast", [row, b], "dimensions = [1]")
    cube = data((2, 3, 4), np.float32)
    add_op(program, "transpose", [cube, cube.reshape(3, 4, 2)], "permutation = [1, 2, 0]")
    program.assert_same_bits_as_upstream()
