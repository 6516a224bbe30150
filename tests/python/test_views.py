"""Views whose rows are not contiguous take the optimised path, and give the right answer."""

import numpy as np
import pytest
import weft

VIEWS = {
    "transposed": lambda a: a[:67, :67].T,
    "every other": lambda a: a[:67, :134:2],
    "flipped": lambda a: a[66::-1, 66::-1],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("position", range(3))
def test_a_product_of_views_is_fused_like_any_other(root, view, position):
    """Only the optimised path fuses its multiply-adds, so its rounding shows which one ran."""
    matmul = weft.load(root / "samples/matmul.mlir").matmul
    whole = np.random.default_rng(0).random((3, 134, 134), np.float32)
    dense = [np.ascontiguousarray(view(a)) for a in whole]
    mixed = [view(whole[i]) if i == position else a.copy() for i, a in enumerate(dense)]
    plain = [a.copy() for a in dense]
    weft.load(root / "samples/matmul.mlir", fp="strict").matmul(*plain)
    matmul(*dense)
    matmul(*mixed)
    np.testing.assert_allclose(mixed[2], plain[2], rtol=1e-5)
    assert np.array_equal(mixed[2], plain[2]) == np.array_equal(dense[2], plain[2])


@pytest.mark.parametrize(
    "rows, kernels",
    [
        ([(n, 2) for n in range(5000, 5010)], 1),
        ([(5000, n) for n in (2, 4, 16, 17, 18, 100)], 4),
        ([(n, 5000) for n in range(4, 17)], 1),
        ([(10, n) for n in range(4, 17)], 1),
    ],
)
def test_only_short_rows_of_large_arrays_get_their_own_kernel(root, rows, kernels):
    module = weft.load(root / "samples/matmul.mlir")
    for m, n in rows:
        a, b, c = (np.ones(shape, np.float32) for shape in [(m, 20), (20, n), (m, n)])
        module.matmul(a, b, c)
        assert (c == 21).all()
    assert weft.statistics(module).compiled == kernels


def test_small_steps_of_large_views_get_their_own_kernel(root):
    module = weft.load(root / "samples/matmul.mlir")
    whole = np.random.default_rng(0).integers(0, 9, (70, 700)).astype(np.float32)
    for step in (-1, 2, 5, 7, -9):
        a, c = whole[:, ::step][:, :70], np.zeros((70, 700), np.float32)
        module.matmul(a, whole, c)
        np.testing.assert_array_equal(c, a @ whole)
    assert weft.statistics(module).compiled == 3
