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
