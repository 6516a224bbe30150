"""Every arithmetic op, on awkward numbers, gives the bits that upstream's lowering gives."""

import itertools
import math

import numpy as np
import pytest

from tests.reference import pipe, upstream_output
from tests.samples.directives import erf

LANES = 11
FLOATS = [0.0, -0.0, 1.0, -2.5, 0.3, 3.5, 1e-7, 70000.0, math.inf, -math.inf, math.nan]
BITS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
UPSTREAM_PASSES = (
    "builtin.module(func.func(convert-vector-to-scf),lower-affine,convert-scf-to-cf,"
    "convert-math-to-funcs,convert-math-to-llvm,convert-math-to-libm,convert-vector-to-llvm,"
    "arith-expand,finalize-memref-to-llvm,convert-arith-to-llvm,convert-func-to-llvm,"
    "convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts)"
)


def width(kind):
    return BITS.get(kind) or int(kind[1:])


def literal(number, kind):
    if kind not in BITS:
        return str(number)
    with np.errstate(over="ignore"):
        if kind == "bf16":
            return hex(np.float32(number).view(np.uint32) >> 16)
        return hex(np.array(number, f"f{BITS[kind] // 8}").view(f"u{BITS[kind] // 8}"))


def integers(kind):
    top = 2 ** (width(kind) - 1)
    return [0, 1, -1, 2, -3, 7, -8, 5, top - 1, -top + 1, top // 3]


class Program:
    """Applies ops to all pairs from two rows of numbers, as vectors and as scalars."""

    def __init__(self):
        self.globals, self.functions, self.labels = [], [], []

    def table(self, numbers, kind):
        name = f"@table{len(self.globals)}"
        items = ", ".join(literal(number, kind) for number in numbers)
        memref = f"memref<{len(numbers)}x{kind}>"
        self.globals.append(f'memref.global "private" {name} : {memref} = dense<[{items}]>')
        return f"memref.get_global {name} : {memref}", memref

    @staticmethod
    def compute(template, result, shape):
        """The template defines %r from %a and %b, and writes each type T as [T]."""
        bits = f"[i{width(result)}]"
        text = template
        if result in BITS:  # every NaN counts as one
            text += f"""
              %nan = arith.cmpf uno, %r, %r : [{result}]
              %raw = arith.bitcast %r : [{result}] to {bits}
              %ones = arith.extsi %nan : [i1] to {bits}
              %bits = arith.ori %raw, %ones : {bits}"""
        text += f"\nvector.print {'%bits' if result in BITS else '%r'} : {bits}"
        return text.replace("[", shape[0]).replace("]", shape[1])

    def add(self, template, kind, result, lhs, rhs):
        (get_a, a_type), (get_b, b_type) = self.table(lhs, kind), self.table(rhs, kind)
        vector = f"vector<{LANES}x{kind}>"
        loads = "\n".join(f"%a{i} = affine.load %A[{i}] : {a_type}" for i in range(LANES))
        self.functions.append(f"""
          %A = {get_a}
          %B = {get_b}
          affine.for %j = 0 to {len(rhs)} {{
            %y = affine.load %B[%j] : {b_type}
            {loads}
            %a = vector.from_elements {", ".join(f"%a{i}" for i in range(LANES))} : {vector}
            %b = vector.broadcast %y : {kind} to {vector}
            {self.compute(template, result, (f"vector<{LANES}x", ">"))}
          }}
          affine.for %j = 0 to {len(rhs)} {{
            affine.for %i = 0 to {LANES} {{
              %a = affine.load %A[%i] : {a_type}
              %b = affine.load %B[%j] : {b_type}
              {self.compute(template, result, ("", ""))}
            }}
          }}""")
        self.labels += [(template, "vector", b) for b in rhs]
        self.labels += [(template, a, b) for b in rhs for a in lhs]

    def check(self, *options):
        lines = list(self.globals)
        for i, body in enumerate(self.functions):
            lines.append(f"func.func private @case{i}() {{ {body}\nreturn }}")
        calls = "\n".join(f"call @case{i}() : () -> ()" for i in range(len(self.functions)))
        text = "\n".join([*lines, f"func.func @main() {{ {calls}\nreturn }}"])
        expected = upstream_output(text, UPSTREAM_PASSES).splitlines()
        for option in options:
            actual = pipe(text, "weft", "run", "-", "--no-cache", *option.split())
            rows = zip(self.labels, actual.splitlines(), expected, strict=True)
            assert [row for row in rows if row[1] != row[2]][:5] == [], option


@pytest.mark.parametrize("kind", ["i5", "i32", "i64"])
def test_integer_ops(kind):
    program, numbers = Program(), integers(kind)
    divisions = "divsi divui remsi remui ceildivsi ceildivui floordivsi"
    for names, rhs in [
        ("addi subi muli andi ori xori maxsi maxui minsi minui", numbers),
        ("shli shrsi shrui", [0, 1, width(kind) - 1]),
        (divisions, numbers[1:]),
    ]:
        for name in names.split():
            program.add(f"%r = arith.{name} %a, %b : [{kind}]", kind, kind, numbers, rhs)
    for name in ["absi", "ctlz", "cttz", "ctpop"]:
        program.add(f"%r = math.{name} %a : [{kind}]", kind, kind, numbers, [0])
    for name in ["mulsi_extended", "mului_extended"]:
        program.add(f"%low, %r = arith.{name} %a, %b : [{kind}]", kind, kind, numbers, numbers)
    carry = f"%sum, %r = arith.addui_extended %a, %b : [{kind}], [i1]"
    program.add(carry, kind, "i1", numbers, numbers)
    for name in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]:
        program.add(f"%r = arith.cmpi {name}, %a, %b : [{kind}]", kind, "i1", numbers, [-1, 5])
    for name, result in itertools.product(["sitofp", "uitofp"], BITS):
        program.add(f"%r = arith.{name} %a : [{kind}] to [{result}]", kind, result, numbers, [0])
    program.check("-O0")


@pytest.mark.parametrize("kind", BITS)
def test_float_ops(kind):
    program = Program()
    binary = "arith.addf arith.subf arith.mulf arith.divf arith.remf"
    for name in [*binary.split(), "math.powf", "math.atan2"]:
        program.add(f"%r = {name} %a, %b : [{kind}]", kind, kind, FLOATS, FLOATS)
    # Upstream's expansion of these does not order -0 before +0, as their definition does.
    for name in [
        "arith.maximumf",
        "arith.minimumf",
        "arith.maxnumf",
        "arith.minnumf",
        "math.copysign",
    ]:
        program.add(f"%r = {name} %a, %b : [{kind}]", kind, kind, FLOATS, [1.0, -2.0, math.nan])
    unary = "absf ceil floor round roundeven trunc sqrt exp exp2 log log2 log10 sin cos tanh erf"
    for name in unary.split():
        program.add(f"%r = math.{name} %a : [{kind}]", kind, kind, FLOATS, [0.0])
    for name in ["isnan", "isfinite"]:
        program.add(f"%r = math.{name} %a : [{kind}]", kind, "i1", FLOATS, [0.0])
    for name in [
        "false",
        "oeq",
        "ogt",
        "oge",
        "olt",
        "ole",
        "one",
        "ord",
        "ueq",
        "ugt",
        "uge",
        "ult",
        "ule",
        "une",
        "uno",
        "true",
    ]:
        program.add(f"%r = arith.cmpf {name}, %a, %b : [{kind}]", kind, "i1", FLOATS, [1.0])
    for result in BITS:
        if BITS[result] != BITS[kind]:
            name = "extf" if BITS[result] > BITS[kind] else "truncf"
            program.add(f"%r = arith.{name} %a : [{kind}] to [{result}]", kind, result, FLOATS, [0])
    program.check("-O0")


def map_array(tmp_path, body, numbers, kinds, dtype, *options):
    """Runs `body`, which defines %r from %a, over an array, eight lanes at a time."""
    source, result = (f"memref<?x{kind}>" for kind in kinds)
    text = f"""func.func @map(%A: {source}, %R: {result}) {{
      %c0 = arith.constant 0 : index
      %n = memref.dim %A, %c0 : {source}
      affine.for %i = 0 to %n step 8 {{
        %a = affine.vector_load %A[%i] : {source}, vector<8x{kinds[0]}>
        {body.replace("[", "vector<8x").replace("]", ">")}
        affine.vector_store %r, %R[%i] : {result}, vector<8x{kinds[1]}>
      }}
      return
    }}"""
    np.save(tmp_path / "a.npy", numbers)
    arguments = [tmp_path / "a.npy", f"{len(numbers)}x{kinds[1]}=0", "-o", tmp_path]
    pipe(text, "weft", "run", "-", "--no-cache", *arguments, *options)
    return np.load(tmp_path / "arg1.npy").view(dtype)


HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)


@pytest.mark.parametrize("cpu", ["host", "x86-64"])
def test_every_f16_widens_exactly(tmp_path, cpu):
    body = "%r = arith.extf %a : [f16] to [f32]"
    wide = map_array(tmp_path, body, HALVES, ("f16", "f32"), np.float32, "--cpu", cpu)
    np.testing.assert_array_equal(wide, HALVES.astype(np.float32))


@pytest.mark.parametrize("cpu", ["host", "x86-64"])
@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_f16_rounds_once_around_every_tie(tmp_path, cpu, kind):
    finite = np.sort(HALVES[np.isfinite(HALVES)]).astype(f"f{BITS[kind] // 8}")
    ties = np.append((finite[1:] + finite[:-1]) / 2, finite.dtype.type(65520))
    numbers = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    body = f"%r = arith.truncf %a : [{kind}] to [f16]"
    narrow = map_array(tmp_path, body, numbers, (kind, "f16"), np.uint16, "--cpu", cpu)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(narrow, numbers.astype(np.float16).view(np.uint16))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("downward", [2048, 2048, 2050, 65504, -2050, -2050, -2052, -math.inf]),
        ("upward", [2050, 2050, 2052, math.inf, -2048, -2048, -2050, -65504]),
        ("toward_zero", [2048, 2048, 2050, 65504, -2048, -2048, -2050, -65504]),
        ("to_nearest_away", [2048, 2050, 2052, math.inf, -2048, -2050, -2052, -math.inf]),
    ],
)
def test_rounding_modes(tmp_path, mode, expected):
    numbers = np.float32([2048.5, 2049, 2051, 1e6, -2048.5, -2049, -2051, -1e6])
    body = f"%r = arith.truncf %a {mode} : [f32] to [f16]"
    assert map_array(tmp_path, body, numbers, ("f32", "f16"), np.float16).tolist() == expected


@pytest.mark.parametrize(
    ("name", "reference"),
    [("exp", np.exp), ("log", np.log), ("tanh", np.tanh), ("sin", np.sin), ("erf", erf)],
)
def test_vector_math_is_within_one_ulp(tmp_path, name, reference):
    numbers = np.random.default_rng(1).integers(0, 2**32, 2**16, np.uint32).view(np.float32)
    numbers[::2] = np.linspace(-4.5, 4.5, 2**15)
    numbers[:8] = [0.0, -0.0, 89.0, 88.7, -103.0, math.inf, -math.inf, 1e-45]
    actual = map_array(tmp_path, f"%r = math.{name} %a : [f32]", numbers, ("f32",) * 2, np.float32)
    with np.errstate(all="ignore"):
        expected = reference(numbers.astype(np.float64)).astype(np.float32)
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(actual), ~is_number)
    np.testing.assert_array_max_ulp(actual[is_number], expected[is_number], 1)
