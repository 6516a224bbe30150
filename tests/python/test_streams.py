"""Reductions and scans keep their promises: exact extrema, accurate sums, and the same bits on any
number of threads."""

import itertools

import numpy as np
import pytest
import weft

EXTREMUM = """
func.func @extremum(%x: memref<?x?x?xT>, %out: memref<?x?xT>) {
  linalg.reduce ins(%x : memref<?x?x?xT>) outs(%out : memref<?x?xT>) dimensions = [1]
    (%next: T, %best: T) {
      %better = arith.OP %best, %next : T
      linalg.yield %better : T
    }
  return
}
"""
FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
SPECIAL = [np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1.5, -1.5, -2.5]


@pytest.mark.parametrize("op", ["maximumf", "minimumf", "maxnumf", "minnumf"])
@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("length, inner", [(3, 1), (77, 1), (20, 9)])
def test_extrema_keep_nan_and_the_sign_of_zero(op, element, length, inner):
    """Each row is one special value, with two others somewhere in it."""
    triples = np.array(list(itertools.product(SPECIAL, repeat=3)), FLOATS[element])
    x = np.empty((len(triples), length, inner), triples.dtype)
    x[:] = triples[:, :1, None]
    places = np.random.default_rng(0).integers(0, length, (2, len(triples)))
    for column, place in zip(triples.T[1:], places, strict=True):
        x[np.arange(len(triples)), place] = column[:, None]
    text = EXTREMUM.replace("OP", op).replace("T", element)
    actual, expected = x[:, 0].copy(), x[:, 0].copy()
    weft.compile(text, specialize="shapes")(x, actual)
    weft.compile(text, O=0)(x, expected)
    np.testing.assert_array_equal(actual, expected)
    if "num" not in op:  # those may give either zero
        is_zero = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[is_zero]), np.signbit(expected[is_zero]))


@pytest.mark.parametrize("specialize", ["shapes", "classes", "none"])
@pytest.mark.parametrize("period", [1, 1_000_003])
def test_a_long_sum_is_about_as_accurate_as_a_pairwise_one(root, specialize, period):
    """With equal elements, the rounding errors do not cancel."""
    numbers = np.resize(np.random.default_rng(0).random(period, np.float32), 1_000_003)
    x = np.resize(numbers, (1, 10**8, 1))
    out = np.zeros((1, 1), np.float32)
    weft.load(root / "samples/reduce.mlir", specialize=specialize).sum(x, out)
    # In a library for any shape, this is a sum down one column, with no lanes to share it.
    error = 4e-6 if specialize == "none" else 4e-7
    assert out.item() == pytest.approx(x.sum(dtype=np.float64), rel=error)


@pytest.mark.parametrize(
    "file, name, shape, result",
    [
        ("reduce", "sum", (1, 1_000_003, 1), (1, 1)),
        ("reduce", "sum", (1, 70_001, 19), (1, 19)),
        ("scan", "scan", (1, 1_000_003, 1), (1, 1_000_003, 1)),
        ("softmax", "softmax", (1031, 259), (1031, 259)),
    ],
)
def test_threads_change_no_bit(root, file, name, shape, result):
    x = np.random.default_rng(0).random(shape, np.float32)
    outs = np.zeros((3, *result), np.float32)
    for threads, out in enumerate(outs, 1):
        module = weft.load(
            root / f"samples/{file}.mlir", threads=threads, fp="fast", specialize="shapes"
        )
        module[name](x, out, *[True] * (name == "scan"))
    assert (outs == outs[0]).all()


def test_exp_of_f64_is_within_one_ulp():
    text = """func.func @f(%x: memref<?xf64>, %y: memref<?xf64>) {
      linalg.exp ins(%x : memref<?xf64>) outs(%y : memref<?xf64>)
      return }"""
    x = np.concatenate([np.linspace(-760, 720, 50_001), np.linspace(-1, 1, 50_001), [-1e300, 1e9]])
    actual = np.zeros_like(x)
    weft.compile(text)(x, actual)
    with np.errstate(all="ignore"):
        np.testing.assert_array_max_ulp(actual, np.exp(x.astype(np.longdouble)).astype(float), 1)


@pytest.mark.parametrize("specialize", ["shapes", "classes"])
@pytest.mark.parametrize("name, sign", [("arg_max", 1), ("arg_min", -1)])
@pytest.mark.parametrize("places", [[0, 5000], [70_000, 70_001, 99_000], [199_999]])
def test_a_long_search_finds_the_first_of_equals(root, specialize, name, sign, places):
    x = np.random.default_rng(0).random((1, 200_000, 1), np.float32)
    x[0, 7::1000], x[0, places] = np.nan, 2
    value, place = np.zeros((1, 1), np.float32), np.zeros((1, 1), np.int32)
    search = weft.load(root / "samples/reduce_indexed.mlir", specialize=specialize)[name]
    search(sign * x, value, place)
    assert (value.item(), place.item()) == (2 * sign, places[0])
    assert "only the block" in search.explain(x, value, place)
