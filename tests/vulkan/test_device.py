"""Arithmetic on Vulkan against the CPU's, and what the driver refuses."""

import itertools
import multiprocessing
import subprocess
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import weft

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
EDGES = [0, -0.0, 0.5, -1, 1.5, -2.5, 3, 7, 1e-3, 100, np.inf, -np.inf, np.nan]


def table(type_, rows):
    """Row n of %out is what the last line of rows[n] gives for %a and %b. `$` is the row's own."""
    body = "".join(
        f"{row.replace('$', f'%r{n}').replace('T', type_)}\n"
        f"affine.store %r{n}, %out[{n}, %i] : memref<?x?x{type_}>\n"
        for n, row in enumerate(rows)
    )
    return f"""func.func @f(%as: memref<?x{type_}>, %bs: memref<?x{type_}>,
                            %out: memref<?x?x{type_}>) {{
      %c0 = arith.constant 0 : index
      %n = memref.dim %as, %c0 : memref<?x{type_}>
      affine.for %i = 0 to %n {{
        %a = affine.load %as[%i] : memref<?x{type_}>
        %b = affine.load %bs[%i] : memref<?x{type_}>
        {body}
      }}
      return
    }}"""


def on_both(type_, rows, a, b, **options):
    """Pairs of rows, from Vulkan and from the CPU."""
    outputs = []
    for settings in dict(device="vulkan", **options), dict(O=0):
        outputs.append(np.zeros((len(rows), len(a)), a.dtype))
        function = weft.compile(table(type_, rows), **settings).f
        if "device" in settings:
            assert "on the GPU" in function.explain(a, b, outputs[-1])
        function(a, b, outputs[-1])
    return zip(rows, *outputs, strict=True)


def binary(*names):
    return [f"$ = {name} %a, %b : T" for name in names]


def unary(*names):
    return [f"$ = math.{name} %a : T" for name in names]


def comparisons(op, predicates):
    return [
        f"$c = {op} {predicate}, %a, %b : T\n$ = arith.select $c, %a, %b : T"
        for predicate in predicates.split()
    ]


def float_pairs(type_):
    pairs = np.reshape(np.meshgrid(EDGES, EDGES), (2, -1))
    return np.hstack([pairs, np.random.default_rng(0).uniform(-5, 5, (2, 500))]).astype(
        FLOATS[type_]
    )


@pytest.mark.parametrize("type_", FLOATS)
def test_exact_float_ops(type_):
    rows = binary("arith.addf", "arith.subf", "arith.mulf", "arith.maximumf", "arith.minimumf")
    rows += unary("absf", "ceil", "floor", "trunc", "round", "roundeven")
    for name, k in itertools.product(["addf", "subf", "mulf"], ["0.0", "-0.0", "1.0", "-1.0"]):
        rows += [
            f"$k = arith.constant {k} : T\n$ = arith.{name} {x} : T" for x in ("%a, $k", "$k, %a")
        ]
    rows += ["$ = arith.subf %a, %a : T", "$s = arith.addf %a, %b : T\n$ = arith.subf $s, %b : T"]
    rows += comparisons("arith.cmpf", "oeq one olt oge ord ueq une ult uge uno")
    for row, vulkan, cpu in on_both(type_, rows, *float_pairs(type_)):
        vulkan, cpu = vulkan.astype(float), cpu.astype(float)
        np.testing.assert_array_equal(vulkan, cpu, row)
        np.testing.assert_array_equal(np.signbit(vulkan[cpu == 0]), np.signbit(cpu[cpu == 0]), row)


@pytest.mark.parametrize(("type_", "narrower"), [("f32", "f16 bf16"), ("f64", "f16 f32")])
def test_casts(type_, narrower):
    rows = [
        f"$n = arith.truncf %a : T to {t}\n$ = arith.extf $n : {t} to T" for t in narrower.split()
    ]
    for sign, integer in itertools.product("su", ["i16", "i32", "i64"]):
        rows += [
            f"$n = arith.fpto{sign}i {'%a' if sign == 's' else '%b'} : T to {integer}\n"
            f"$k = arith.muli $n, $n : {integer}\n$m = arith.muli $k, $n : {integer}\n"
            f"$ = arith.{sign}itofp $m : {integer} to T"
        ]
    a = np.random.default_rng(0).uniform(-30000, 30000, 2000).astype(FLOATS[type_])
    for row, vulkan, cpu in on_both(type_, rows, a, abs(a)):
        np.testing.assert_array_equal(vulkan, cpu, row)


def test_division_and_roots_of_f64():
    rows = [*binary("arith.divf"), *unary("sqrt", "rsqrt"), "$ = math.fma %a, %b, %a : T"]
    for row, vulkan, cpu in on_both("f64", rows, *float_pairs("f64")):
        np.testing.assert_allclose(vulkan, cpu, 1e-13, err_msg=row)


def test_approximate_float_ops():
    rows = binary("arith.divf", "math.powf") + unary("sqrt", "rsqrt", "exp", "exp2", "expm1")
    rows += unary("log", "log2", "log10", "log1p", "tanh", "erf")
    for row, vulkan, cpu in on_both("f32", rows, *float_pairs("f32")):
        np.testing.assert_allclose(vulkan, cpu, 1e-5 if "pow" in row else 1e-6, 1e-37, err_msg=row)


def test_strict_keeps_denormals():
    rows = binary("arith.maximumf", "arith.minnumf", "math.copysign") + unary("absf")
    a, b = np.random.default_rng(0).uniform(-1e-39, 1e-39, (2, 500)).astype(np.float32)
    for row, vulkan, cpu in on_both("f32", rows, a, b, fp="strict"):
        assert vulkan.tobytes() == cpu.tobytes(), row
    adder = weft.compile(table("f32", binary("arith.addf")), device="vulkan", fp="strict").f
    assert "--fp=strict" in adder.explain(a, b, np.zeros((1, 500), np.float32))


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integer_ops(width):
    rows = binary("arith.muli", "arith.maxsi", "arith.minui") + unary("absi", "ctlz", "cttz")
    rows += comparisons("arith.cmpi", "slt sge ult uge")
    for name in ["divsi", "remsi", "divui", "remui", "ceildivsi", "floordivsi", "ceildivui"]:
        rows += [f"$k = arith.constant {k} : T\n$ = arith.{name} %a, $k : T" for k in (7, -4)]
    for bits in (1, 5):
        narrow = f"$a = arith.trunci %a : T to i{bits}\n$b = arith.trunci %b : T to i{bits}\n"
        rows += [
            f"{narrow}$n = arith.{name} $a, $b : i{bits}\n$ = arith.extsi $n : i{bits} to T"
            for name in ("addi", "maxsi")
        ]
    top = 1 << width - 1
    a, b = np.random.default_rng(0).integers(-top, top, (2, 500), f"int{width}")
    for row, vulkan, cpu in on_both(f"i{width}", rows, a, b):
        np.testing.assert_array_equal(vulkan, cpu, row)


RECURRENCE = """func.func @f(%x: memref<?xi32>, %steps: index) {
  %c0 = arith.constant 0 : index
  %three = arith.constant 3 : i32
  %n = memref.dim %x, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    %first = affine.load %x[%i] : memref<?xi32>
    %last = affine.for %k = 0 to %steps iter_args(%v = %first) -> i32 {
      %tripled = arith.muli %v, %three : i32
      %next = arith.xori %tripled, %first : i32
      affine.yield %next : i32
    }
    affine.store %last, %x[%i] : memref<?xi32>
  }
  return
}"""


@pytest.mark.parametrize("specialize", ["none", "values"])
@pytest.mark.parametrize("steps", [50_000, 70_000])
def test_a_long_loop_is_right_or_refused(steps, specialize):
    x, right = np.arange(200, dtype=np.int32), np.arange(200, dtype=np.int32)
    weft.compile(RECURRENCE, O=0).f(right, steps)
    function = weft.compile(RECURRENCE, device="vulkan", specialize=specialize).f
    try:
        function(x, steps)
    except weft.Error as error:
        assert steps > 65_535 and "loop iterations" in str(error)
        right = np.arange(200)
    np.testing.assert_array_equal(x, right)


def test_a_cut_loop_is_reported_to_the_thread_that_ran_it():
    """The CPU has work of its own after the launch, which gives other threads time to step in."""
    busy = """%spent = affine.for %k = 0 to 3000000 iter_args(%v = %steps) -> index {
      %square = arith.muli %v, %v : index
      %next = arith.addi %square, %k : index
      affine.yield %next : index
    }
    return %spent : index"""
    source = RECURRENCE.replace("return", busy).replace("index) {", "index) -> index {")
    function = weft.compile(source, device="vulkan", specialize="none").f

    def refusals(steps):
        count = 0
        for _ in range(20):
            try:
                function(np.arange(8, dtype=np.int32), steps)
            except weft.Error:
                count += 1
        return count

    alone = refusals(70_000)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(refusals, [70_000, 1, 1])) == [alone, 0, 0]


def test_the_child_of_a_fork_is_refused_the_device():
    function = weft.compile(RECURRENCE, device="vulkan").f
    arguments = np.arange(8, dtype=np.int32), 1
    function(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(function, arguments)
        with pytest.raises(weft.PlatformError, match="before this process was forked"):
            result.get(60)


def test_copies_larger_than_the_staging_buffer():
    x = np.arange(9_000_001, dtype=np.int32)
    right = x * 3 ^ x
    weft.compile(RECURRENCE, device="vulkan").f(x, 1)
    np.testing.assert_array_equal(x, right)


def test_no_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "none.json"))
    monkeypatch.delenv("VK_DRIVER_FILES", raising=False)
    command = ["weft", "run", "-", "--device=vulkan", "100xi32=1", "5"]
    done = subprocess.run(command, input=RECURRENCE, capture_output=True, text=True)
    assert done.returncode == 1 and "no Vulkan driver" in done.stderr
