"""Padded windows at every kind of edge, with known and unknown sizes, against NumPy."""

import numpy as np
import pytest
import weft

# The subscripts of the output, the image and the filter; Y and X are the image's row and column.
LAYOUTS = {
    "image": ("hw", "YX", "pq"),
    "depthwise": ("hwc", "YXc", "pqc"),
    "channels last": ("hwf", "YXc", "pqcf"),
    "channels first": ("fhw", "cYX", "fcpq"),
}
SKIPS = """affine.if #inside(%Y, %X)[%Y_end, %X_end] {{
  %x = {load}
  {update}
}}"""
READS_ZERO = """%x = affine.if #inside(%Y, %X)[%Y_end, %X_end] -> f32 {{
  %pixel = {load}
  affine.yield %pixel : f32
}} else {{
  affine.yield %zero : f32
}}
{update}"""


def source(layout, padding, stride, pad):
    types = [f"memref<{'?x' * len(axes)}f32>" for axes in layout]
    out, image, taps = (
        f"%arg{i}[{', '.join('%' + axis for axis in axes)}] : {types[i]}"
        for i, axes in enumerate(layout)
    )
    owners = {axis: (i, n) for i, axes in enumerate(layout) for n, axis in enumerate(axes)}
    loops = [axis for axis in owners if axis.islower()]
    update = f"""%tap = affine.load {taps}
      %old = affine.load {out}
      %term = arith.mulf %x, %tap : f32
      %new = arith.addf %old, %term : f32
      affine.store %new, {out}"""
    return "\n".join(
        [
            "#inside = affine_set<(y, x)[h, w] : (y >= 0, y <= h - 1, x >= 0, x <= w - 1)>",
            f"#tap = affine_map<(i, k) -> (i * {stride} + k - {pad})>",
            f"func.func @f(%arg0: {types[0]}, %arg1: {types[1]}, %arg2: {types[2]}) {{",
            "%zero = arith.constant 0.0 : f32",
            *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
            *(f"%{a}_end = memref.dim %arg{i}, %c{n} : {types[i]}" for a, (i, n) in owners.items()),
            *(f"affine.for %{axis} = 0 to %{axis}_end {{" for axis in loops),
            "%Y = affine.apply #tap(%h, %p)",
            "%X = affine.apply #tap(%w, %q)",
            padding.format(load=f"affine.load {image}", update=update),
            "}" * len(loops) + "return }",
        ]
    )


def check(kernel, layout, stride, pad, side, window):
    sizes = dict(Y=side - 2, X=side, p=window, q=window, c=9, f=17)
    rng = np.random.default_rng(side)
    image, taps = (rng.integers(-3, 4, [sizes[a] for a in s]).astype("f4") for s in layout[1:])
    border = [(pad, pad + window) if axis in "YX" else (0, 0) for axis in layout[1]]
    plane = layout[1].index("Y"), layout[1].index("X")
    views = np.lib.stride_tricks.sliding_window_view(np.pad(image, border), (window,) * 2, plane)
    views = views[tuple(slice(None, None, stride if a in "YX" else 1) for a in layout[1])]
    read = layout[1].replace("Y", "h").replace("X", "w")
    expected = np.einsum(f"{read}pq,{layout[2]}->{layout[0]}", views, taps) + 1
    output = np.ones(expected.shape, "f4")
    kernel(output, image, taps)
    np.testing.assert_array_equal(output, expected)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    ("padding", "stride", "pad"), [(SKIPS, 1, 2), (READS_ZERO, 2, 1)], ids=["skips", "reads zero"]
)
def test_padding(layout, padding, stride, pad):
    text = source(layout, padding, stride, pad)
    for_any_size = weft.compile(text, specialize="none").f
    for side, window in (3, 7), (8, 1), (11, 3), (45, 5):
        check(for_any_size, layout, stride, pad, side, window)
    check(weft.compile(text, specialize="shapes").f, layout, stride, pad, 45, 5)
