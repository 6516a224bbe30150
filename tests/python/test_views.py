"""Views whose rows are not contiguous take the optimised path, and give the right answer."""

import itertools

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


COPIES = """
!T = f32
!A = memref<?x?x?x!T>
func.func @by_the_kernel(%a: !A, %b: !A) {
  memref.copy %a, %b : !A to !A
  return
}
func.func @by_the_call(%a: !A, %b: !A) {
  %x = memref.collapse_shape %a [[0, 1, 2]] : !A into memref<?x!T>
  %y = memref.collapse_shape %b [[0, 1, 2]] : !A into memref<?x!T>
  memref.copy %x, %y : memref<?x!T> to memref<?x!T>
  return
}
"""


@pytest.mark.parametrize("name", ["by_the_kernel", "by_the_call"])
@pytest.mark.parametrize(
    "element, dtype",
    [("i8", "i1"), ("i16", "i2"), ("f32", "f4"), ("i64", "i8"), ("complex<f64>", "D")],
)
def test_copies_between_layouts(name, element, dtype):
    copy = weft.compile(COPIES, defines={"T": element}, specialize="none")[name]
    layouts = [
        lambda a: a[:5, :70, :67],
        lambda a: a[:67, :70, :5].T,
        lambda a: a[:5, :67, :70].transpose(0, 2, 1),
        lambda a: a[4::-1, 69::-1, 66::-1],
    ]
    source = np.random.default_rng(0).integers(1, 99, (70, 70, 70)).astype(dtype)
    for read, written in itertools.product(layouts, repeat=2):
        target, expected = np.zeros((2, *source.shape), dtype)
        written(expected)[...] = read(source)
        copy(read(source), written(target))
        assert np.array_equal(target, expected)


PICK = """
func.func private @pick(%a: memref<?xf32>, %b: memref<10xf32>, %step: index, %first: index) {
  affine.for %i = 0 to 10 {
    %offset = arith.muli %i, %step : index
    %at = arith.addi %offset, %first : index
    %x = memref.load %a[%at] : memref<?xf32>
    affine.store %x, %b[%i] : memref<10xf32>
  }
  return
}
func.func @f(%narrow: i32, %a: memref<?xf32>, %first: index, %b: memref<10xf32>) {
  %step = arith.index_cast %narrow : i32 to index
  call @pick(%a, %b, %step, %first) : (memref<?xf32>, memref<10xf32>, index, index) -> ()
  return
}
"""


@pytest.mark.parametrize(
    "level, size, kernels",
    [("classes", 5000, 5), ("shapes", 5000, 5), ("classes", 500, 1), ("none", 5000, 1)],
)
def test_a_small_integer_that_scales_a_subscript_is_compiled_in(level, size, kernels):
    module = weft.compile(PICK, specialize=level, verify_each=True)
    a, b = np.arange(size, dtype=np.float32), np.zeros(10, np.float32)
    for step, first in itertools.product((-1, 0, 2, 4, 5, 30), (0, 1, 2, 9)):
        if first + 9 * step >= 0:
            module.f(step, a, first, b)
            assert (b == first + step * np.arange(10)).all()
    assert weft.statistics(module).compiled == kernels


def test_a_small_square_window_is_compiled_in(root):
    module = weft.load(root / "samples/image_filter.mlir")
    for window in [(5, 5), (7, 7), (5, 6), (6, 7), (17, 17)]:
        image = np.ones((69 + window[0], 69 + window[1]), np.float32)
        output = np.zeros((70, 70), np.float32)
        module.image_filter(image, np.ones(window, np.float32), output)
        assert (output == window[0] * window[1]).all()
    assert weft.statistics(module).compiled == 3


UNRANKED = """
!Any = memref<*xf32>
memref.global "private" constant @six : memref<1xindex> = dense<6>
func.func @fifth(%a: !Any) -> f32 {
  %shape = memref.get_global @six : memref<1xindex>
  %flat = memref.reshape %a(%shape) : (!Any, memref<1xindex>) -> memref<?xf32>
  %x = affine.load %flat[4] : memref<?xf32>
  return %x : f32
}
func.func @by_a_cast(%a: !Any) -> f32 {
  %matrix = memref.cast %a : !Any to memref<?x?xf32>
  %x = affine.load %matrix[1, 1] : memref<?x?xf32>
  return %x : f32
}
func.func @by_two_casts(%a: memref<?x?xf32>) -> f32 {
  %any = memref.cast %a : memref<?x?xf32> to !Any
  %matrix = memref.cast %any : !Any to memref<?x?xf32>
  %x = affine.load %matrix[1, 1] : memref<?x?xf32>
  return %x : f32
}
func.func @unseen(%a: memref<?x?xf32, strided<[?, ?]>>) -> f32 {
  %any = memref.cast %a : memref<?x?xf32, strided<[?, ?]>> to !Any
  %x = call @fifth(%any) : (!Any) -> f32
  return %x : f32
}
"""


def test_an_unranked_view_is_never_taken_for_row_major():
    module = weft.compile(UNRANKED, verify_each=True)
    view = np.arange(6, dtype=np.float32).reshape(2, 3)[::-1, ::-1]
    assert module.fifth(view) == module.by_a_cast(view) == module.by_two_casts(view) == view[1, 1]
    assert module.unseen(view.copy()) == view[1, 1]
    with pytest.raises(weft.FaultError, match="row-major"):
        module.unseen(view)
