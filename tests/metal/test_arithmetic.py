"""Instructions and air.* functions against NumPy. A kernel computes a whole table of them."""

import ml_dtypes
import numpy as np
import pytest

from tests.metal import air

COUNT = 256


def compute(folder, type_, inputs, rows, result=None, dtype=None):
    """Each row is the text of an instruction on %a, %b and %c."""
    result = result or type_
    body = "".join(air.load(x, type_, f"{x}s", "%id") for x in "abc")
    for n, row in enumerate(rows):
        body += f"%r{n} = {row}\n%i{n} = add i32 %id, {n * len(inputs[0])}\n"
        body += air.store(f"r{n}", result, "out", f"%i{n}")
    buffers = [air.buffer(name, i) for i, name in enumerate(["as", "bs", "cs", "out"])]
    out = np.zeros((len(rows), *inputs[0].shape), dtype or inputs[0].dtype)
    return air.run(folder, air.module([*buffers, air.ID], body), len(inputs[0]), *inputs, out)[3]


def call(type_, name, arity, result=None):
    return f"call {result or type_} @{name}({', '.join(f'{type_} %{x}' for x in 'abc'[:arity])})"


FLOAT_FUNCTIONS = {
    **{name: getattr(np, name) for name in ["exp", "exp2", "expm1", "log", "log2", "log10"]},
    **{name: getattr(np, name) for name in ["log1p", "tanh", "sqrt", "ceil", "floor", "trunc"]},
    **{name: getattr(np, name) for name in ["rint", "fabs", "copysign", "fmax", "fmin"]},
    "pow": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "clamp": lambda x, low, high: np.fmin(np.fmax(x, low), high),
    "fmax3": lambda x, y, z: np.fmax(np.fmax(x, y), z),
    "step": lambda edge, x: 1.0 - (x < edge),
    "sign": lambda x: np.nan_to_num(np.sign(x)),
    "fdim": lambda x, y: np.maximum(x - y, 0),
}
TAME_FUNCTIONS = {
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "fmod"]},
    **{name: getattr(np, f"arc{name[1:]}") for name in ["asin", "acos", "atan", "asinh", "atanh"]},
    "atan2": np.arctan2,
    "sinpi": lambda x: np.sin(np.pi * x),
    "exp10": lambda x: 10**x,
    "fract": lambda x: x - np.floor(x),
    "fma": lambda x, y, z: x * y + z,
    "mix": lambda x, y, t: x + (y - x) * t,
    "fmedian3": lambda x, y, z: np.median([x, y, z], 0),
    "smoothstep": lambda a, b, x: (t := np.clip((x - a) / (b - a), 0, 1)) * t * (3 - 2 * t),
}


def check_functions(folder, functions, inputs, **tolerance):
    arities = [getattr(f, "nin", None) or f.__code__.co_argcount for f in functions.values()]
    rows = [call("float", f"air.{n}.f32", a) for n, a in zip(functions, arities, strict=True)]
    out = compute(folder, "float", inputs, rows)
    for got, (name, function), arity in zip(out, functions.items(), arities, strict=True):
        with np.errstate(all="ignore"):
            right = function(*(x.astype(float) for x in inputs[:arity])).astype(np.float32)
        np.testing.assert_allclose(got, right, err_msg=name, **tolerance)


def test_float_functions_at_their_edges(tmp_path):
    rng = np.random.default_rng(0)
    edges = [0, -0.0, 1, -1, 2, -3, 0.5, -2.5, 8, 1e-6, 1.0001, 88.5, -80, np.inf, -np.inf, np.nan]
    pairs = [*np.reshape(np.meshgrid(edges, edges), (2, -1)), rng.choice(edges, len(edges) ** 2)]
    inputs = [np.append(x, rng.uniform(-4, 4, COUNT)).astype(np.float32) for x in pairs]
    check_functions(tmp_path, FLOAT_FUNCTIONS, inputs, rtol=1e-5, atol=1e-37)


def test_functions_that_follow_the_device(tmp_path):
    inputs = np.random.default_rng(0).uniform(-0.95, 0.95, (3, COUNT)).astype(np.float32)
    check_functions(tmp_path, TAME_FUNCTIONS, list(inputs), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("type_", "dtype"), [("half", np.float16), ("bfloat", ml_dtypes.bfloat16)])
def test_narrow_floats_round_to_nearest_even(tmp_path, type_, dtype):
    bits = np.random.default_rng(0).integers(0, 1 << 16, (3, 8192), np.uint16)
    if type_ == "bfloat":  # whose denormals are f32's, and follow the device
        bits = bits & 0x8FFF | 0x3800
    out = compute(tmp_path, type_, list(bits), [f"f{op} {type_} %a, %b" for op in ["add", "mul"]])
    a, b, _ = bits.view(dtype)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(
            out.view(dtype).astype(float), np.array([a + b, a * b], float)
        )


def test_truncation_to_half(tmp_path):
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    halves[-1] = 65536
    ties = (halves[1:] + halves[:-1]) / 2
    x = np.concatenate(
        [ties, -np.nextafter(ties, 0), np.nextafter(ties, np.inf), halves[-1:] * 1e9]
    )
    (out,) = compute(tmp_path, "float", [x] * 3, ["fptrunc float %a to half"], "half", np.float16)
    with np.errstate(over="ignore"):
        assert out.tobytes() == x.astype(np.float16).tobytes()


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integers(tmp_path, width):
    t, top = f"i{width}", 1 << width

    def signed(x):
        return x - top * (x >= top // 2)

    def quotient(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    rows = {
        f"mul {t} %a, %b": lambda a, b, c: a * b,
        f"udiv {t} %a, %b": lambda a, b, c: a // b,
        f"sdiv {t} %a, %b": lambda a, b, c: quotient(signed(a), signed(b)),
        f"srem {t} %a, %b": lambda a, b, c: a - quotient(signed(a), signed(b)) * b,
        f"ashr {t} %a, %c": lambda a, b, c: signed(a) >> c,
        f"shl {t} %a, %c": lambda a, b, c: a << c,
        call(t, f"air.abs.s.{t}", 1): lambda a, b, c: abs(signed(a)),
        call(t, f"air.max.s.{t}", 2): lambda a, b, c: max(signed(a), signed(b)),
        call(t, f"llvm.umin.{t}", 2): lambda a, b, c: min(a, b),
        call(t, f"air.popcount.{t}", 1): lambda a, b, c: a.bit_count(),
        call(t, f"air.clz.{t}", 1): lambda a, b, c: width - a.bit_length(),
        call(t, f"air.ctz.{t}", 1): lambda a, b, c: ((a & -a) or top).bit_length() - 1,
        call(t, f"air.rhadd.s.{t}", 2): lambda a, b, c: (signed(a) + signed(b) + 1) >> 1,
        call(t, f"air.hadd.u.{t}", 2): lambda a, b, c: (a + b) >> 1,
        call(t, f"air.abs_diff.s.{t}", 2): lambda a, b, c: abs(signed(a) - signed(b)),
        call(t, f"air.rotate.{t}", 2): lambda a, b, c: (a * top + a) << b % width >> width,
        call(t, f"llvm.fshr.{t}", 3): lambda a, b, c: (a * top + b) >> c,
        call(t, f"air.reverse_bits.{t}", 1): lambda a, b, c: int(f"{a:0{width}b}"[::-1], 2),
        f"call {t} @air.extract_bits.s.{t}({t} %a, i32 2, i32 5)": lambda a, b, c: (
            (a >> 2 & 15) - (a >> 2 & 16)
        ),
        f"call {t} @air.insert_bits.u.{t}({t} %a, {t} %b, i32 4, i32 3)": lambda a, b, c: (
            a & ~0x70 | b << 4 & 0x70
        ),
    }
    if width < 64:
        rows |= {
            call(t, f"air.mul_hi.s.{t}", 2): lambda a, b, c: signed(a) * signed(b) >> width,
            call(t, f"llvm.usub.sat.{t}", 2): lambda a, b, c: max(a - b, 0),
            call(t, f"air.add_sat.s.{t}", 2): lambda a, b, c: max(
                min(signed(a) + signed(b), top // 2 - 1), -top // 2
            ),
        }
    rng = np.random.default_rng(width)
    a, b, c = (rng.integers(1, end, COUNT, f"uint{width}") for end in (top, top - 1, width))
    a[::2] >>= c[::2]
    a[0] = c[1] = 0
    out = compute(tmp_path, t, [a, b, c], list(rows))
    for got, (row, function) in zip(out, rows.items(), strict=True):
        right = [function(*x) % top for x in zip(a.tolist(), b.tolist(), c.tolist(), strict=True)]
        assert got.tolist() == right, row


@pytest.mark.parametrize(("name", "dtype"), [("s.i32", np.int32), ("u.i8", np.uint8)])
def test_conversion_to_integers_saturates(tmp_path, name, dtype):
    x = np.array([0, 1.9, -1.9, 255.5, 256, -3e9, 3e9, np.inf, np.nan], np.float32)
    row = call("float", f"air.convert.{name}.f.f32", 1, name[2:])
    (out,) = compute(tmp_path, "float", [x] * 3, [row], name[2:], dtype)
    limits = np.iinfo(dtype)
    assert (
        out.tolist()
        == np.trunc(np.nan_to_num(x.astype(float))).clip(limits.min, limits.max).tolist()
    )


def test_packing(tmp_path):
    body = f"""{air.load("word", "i32", "words", "%id")}
    %floats = call <4 x float> @air.unpack.snorm4x8.v4f32(i32 %word)
    %packed = call i32 @air.pack.unorm4x8.v4f32(<4 x float> %floats)
    {air.store("packed", "i32", "words", "%id")}"""
    x = np.arange(-128, 128, dtype=np.int8)
    (out,) = air.run(tmp_path, air.module([air.buffer("words", 0), air.ID], body), 64, x)
    np.testing.assert_array_equal(out.view(np.uint8), np.rint(x.clip(0) / 127 * 255))


def test_vectors(tmp_path):
    body = f"""{air.load("v", "<4 x float>", "in", "%id")}
    %w = shufflevector <4 x float> %v, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
    %dot = call float @air.dot.v4f32(<4 x float> %v, <4 x float> %w)
    %lane = and i32 %id, 3
    %u = insertelement <4 x float> %w, float %dot, i32 %lane
    %positive = fcmp ogt <4 x float> %u, zeroinitializer
    %all = call i1 @air.all.v4i1(<4 x i1> %positive)
    %relu = select <4 x i1> %positive, <4 x float> %u, <4 x float> zeroinitializer
    %chosen = select i1 %all, <4 x float> %v, <4 x float> %relu
    %bytes = call <4 x i8> @air.convert.u.v4i8.f.v4f32(<4 x float> %chosen)
    %word = bitcast <4 x i8> %bytes to i32
    {air.store("word", "i32", "out", "%id")}"""
    text = air.module([air.buffer("in", 0), air.buffer("out", 1), air.ID], body)
    v = np.random.default_rng(0).integers(-2, 8, (64, 4)).astype(np.float32)
    _, out = air.run(tmp_path, text, 64, v, np.zeros((64, 4), np.uint8))
    u = v[:, ::-1].copy()
    u[np.arange(64), np.arange(64) % 4] = (v * v[:, ::-1]).sum(1)
    np.testing.assert_array_equal(out, np.where((u > 0).all(1)[:, None], v, u).clip(0, 255))
