"""The Python package."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import weft

KERNELS = """
!T = f32
!M = memref<?x?x!T>
func.func private @copy_into(%a: !M, %b: !M) {
  linalg.copy ins(%a : !M) outs(%b : !M)
  return
}
func.func @copy(%a: !M, %b: !M) {
  call @copy_into(%a, %b) : (!M, !M) -> ()
  return
}
func.func @flat_copy(%a: !M, %b: !M) {
  %x = memref.collapse_shape %a [[0, 1]] : !M into memref<?x!T>
  %y = memref.collapse_shape %b [[0, 1]] : !M into memref<?x!T>
  memref.copy %x, %y : memref<?x!T> to memref<?x!T>
  return
}
func.func @corner(%a: !M) -> !T {
  %v = memref.subview %a[1, 1] [2, 2] [1, 1] : !M to memref<2x2x!T, strided<[?, 1], offset: ?>>
  %row = memref.subview %v[1, 0] [1, 2] [1, 1]
    : memref<2x2x!T, strided<[?, 1], offset: ?>> to memref<2x!T, strided<[1], offset: ?>>
  %x = affine.load %row[0] : memref<2x!T, strided<[1], offset: ?>>
  return %x : !T
}
func.func @at(%a: memref<?x!T, strided<[2], offset: 3>>, %i: index) -> !T {
  %x = memref.load %a[%i] : memref<?x!T, strided<[2], offset: 3>>
  return %x : !T
}
func.func @both(%a: !M, %x: !T) -> (!M, memref<2x!T>) {
  %b = memref.alloc() : memref<2x!T>
  linalg.fill ins(%x : !T) outs(%b : memref<2x!T>)
  return %a, %b : !M, memref<2x!T>
}
"""

VIEWS = {
    "whole": lambda a: a,
    "flipped": lambda a: a[::-1, ::-1],
    "sliced": lambda a: a[1:5, 2:7],
    "stepped": lambda a: a[::2, ::3],
    "transposed": lambda a: a.T,
    "column": lambda a: a[:, 2:3],
    "empty": lambda a: a[:0],
}


class Tensor:
    """Speaks DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OldTensor(Tensor):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream: array.__dlpack__()


@pytest.fixture(scope="module")
def module():
    return weft.compile(KERNELS, verify_each=True)


def grid():
    return np.arange(48, dtype=np.float32).reshape(6, 8)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("name", ["copy", "flat_copy"])
@pytest.mark.parametrize("wrap", [lambda a: a, Tensor, OldTensor], ids=["numpy", "dlpack", "old"])
def test_views_are_read_and_written_in_place(module, view, name, wrap):
    source, target, expected = grid(), -grid(), -grid()
    view(expected)[...] = view(source)
    assert module[name](wrap(view(source)), wrap(view(target))) is None
    np.testing.assert_array_equal(target, expected)


@pytest.mark.parametrize("level", ["none", "classes", "shapes"])
def test_strides_reach_subviews_and_strided_types(level):
    module = weft.compile(KERNELS, specialize=level, verify_each=True)
    for array in [grid(), grid()[::-1], grid().T]:
        assert module.corner(array) == array[2, 1]
    for array in [grid()[0], grid()[0, ::2], grid()[::-1, 1]]:
        assert module.at(array, np.int8(3)) == array[3]


def test_misaligned_arrays(module):
    source, target = np.frombuffer(bytearray(2 * 4 * 48 + 1), "f4", offset=1).reshape(2, 6, 8)
    source[...] = grid()
    module.copy(source[::-1], target)
    np.testing.assert_array_equal(target, grid()[::-1])


def test_a_copy_never_hides_an_overlap(module):
    array = grid()
    with pytest.raises(weft.ArgumentError, match="must be contiguous"):
        module.flat_copy(array[:, :4], array[:, 1:5])


@pytest.mark.parametrize("wrap", [lambda a: a, Tensor])
def test_read_only_arrays_are_only_read(module, wrap):
    frozen, target = np.broadcast_to(np.float32(5), (6, 8)), grid()
    module.copy(wrap(frozen), target)
    assert (target == 5).all()
    with pytest.raises(weft.ArgumentError, match="read-only"):
        module.copy(target, wrap(frozen))


def test_an_address_that_reaches_an_external_function_counts_as_a_write():
    module = weft.compile("""
    func.func private @bzero(i64, index)
    func.func @f(%cleared: memref<4xi8>, %compared: memref<4xi8>) -> i1 {
      %a = memref.extract_aligned_pointer_as_index %cleared : memref<4xi8> -> index
      %b = memref.extract_aligned_pointer_as_index %compared : memref<4xi8> -> index
      %same = arith.cmpi eq, %a, %b : index
      %size = arith.index_castui %same : i1 to index
      %address = arith.index_cast %a : index to i64
      call @bzero(%address, %size) : (i64, index) -> ()
      return %same : i1
    }""")
    assert module(bytearray(4), b"abcd") is False
    with pytest.raises(weft.ArgumentError, match="read-only"):
        module(b"abcd", bytearray(4))


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (np.zeros((6, 8)), r"must be memref<\?x\?xf32>, but is memref<6x8xf64>"),
        (np.zeros((6, 8), ">f4"), "byte order"),
        (np.zeros((6, 8), "f4,u1")["f0"], "whole elements"),
        (np.zeros(2, "M8[s]"), "not a number"),
        ([[1.0]], "a list is not"),
        (2**70, "the float"),
    ],
)
def test_wrong_arguments(module, argument, message):
    with pytest.raises(TypeError, match=message):
        module.copy(argument, grid())


@pytest.mark.parametrize(("element", "dtype"), [("f32", "f4"), ("bf16", ml_dtypes.bfloat16)])
def test_results_outlive_arguments_and_module(element, dtype):
    same, fresh = weft.compile(KERNELS, defines={"T": element}).both(grid().astype(dtype), 2.5)
    gc.collect()
    np.testing.assert_array_equal(same, grid().astype(dtype), strict=True)
    np.testing.assert_array_equal(fresh, np.full(2, 2.5, dtype), strict=True)


def test_a_view_of_an_argument_keeps_its_memory_in_place():
    same = weft.compile(
        "func.func @f(%a: memref<?xi8>) -> memref<?xi8> { return %a : memref<?xi8> }"
    )
    data = bytearray(b"abc")
    with memoryview(data) as window:
        view = same(window)
    with pytest.raises(BufferError):
        data.clear()
    assert view.tobytes() == b"abc"
    del view
    data.clear()


def test_any_name_can_be_listed_called_and_pickled():
    text = 'func.func @"NAME"() -> i32 { %c = arith.constant 7 : i32 return %c : i32 }'
    module = weft.compile("".join(text.replace("NAME", name) for name in ["é", r"\FF", "@x"]))
    assert list(module) == ["é", "\udcff", "@x"]
    assert [pickle.loads(pickle.dumps(module[name]))() for name in module] == [7, 7, 7]


def test_options_take_sequences_and_any_path(tmp_path):
    text = """func.func private @cbrt(f64) -> f64
    func.func @f(%x: f64) -> f64 { %y = call @cbrt(%x) : (f64) -> f64 return %y : f64 }"""
    (library := tmp_path / os.fsdecode(b"caf\xe9.so")).write_bytes(
        weft.emit(weft.compile(text), "so")
    )
    assert (
        weft.compile(text, shared_libs=[library, "libm.so.6"], passes=["raise", "inline"])(8) == 2
    )


def test_a_missing_linker_is_a_platform_error(monkeypatch):
    monkeypatch.setenv("PATH", "/")
    with pytest.raises(weft.PlatformError, match="cannot run the linker"):
        weft.emit(weft.compile("func.func @f() { return }"), "so")


def in_a_fork(check):
    """The child's exit status, which is 0 if the check passes in time."""
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os._exit(not check())
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1]


@pytest.mark.parametrize("moment", ["during a compilation", "after a threaded call"])
def test_the_child_of_a_fork_can_call(root, moment):
    matmul = weft.load(root / "samples/matmul.mlir", threads=2).matmul

    def multiply():
        a, c = np.ones((300, 300), np.float32), np.zeros((300, 300), np.float32)
        matmul(a, a, c)
        return (c == 300).all()

    (thread := threading.Thread(target=multiply)).start()
    thread.join(0.02 if moment == "during a compilation" else None)
    assert in_a_fork(multiply) == 0
    thread.join()


def test_many_threads_share_a_module():
    module = weft.compile(KERNELS, specialize="shapes", max_kernels=2, O=0)
    with ThreadPoolExecutor(32) as pool:
        corners = pool.map(lambda i: module.corner(np.full((3, 3 + i % 3), i, "f4")), range(96))
    assert list(corners) == list(range(96))


def test_exit_waits_for_the_call_of_a_daemon_thread():
    """Had it been compiling, the process would have crashed."""
    text = """func.func private @usleep(i32) -> i32
    func.func @f(%started: memref<i32>, %time: i32) {
      affine.store %time, %started[] : memref<i32>
      %status = call @usleep(%time) : (i32) -> i32
      vector.print str "finished"
      return
    }"""
    script = f"""if True:
        import threading, time, numpy as np, weft
        started = np.zeros((), np.int32)
        threading.Thread(target=weft.compile({text!r}), args=[started, 900000], daemon=True).start()
        while not started:
            time.sleep(0.01)"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"finished"


def test_exceptions_carry_diagnostics(module):
    with pytest.raises(weft.CompileError, match=r"bad\.mlir:2:8: error") as caught:
        weft.compile("func.func @f() -> f32 {\nreturn %x : f32 }", name="bad.mlir")
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics[0][:3] == ("error", 2, 8)
    with pytest.raises(weft.FaultError, match=r"memref\.load"):
        module.at(grid()[0], 8)
    with pytest.raises(weft.OptionError, match="no option 'speed'"):
        weft.compile(KERNELS, speed=11)
    assert not hasattr(module, "absent")


def test_signature(module):
    assert list(module) == ["copy", "flat_copy", "corner", "at", "both"]
    assert [(p.name, p.is_read, p.is_written) for p in module.copy.arguments] == [
        ("a", True, False),
        ("b", False, True),
    ]


def test_the_gil_is_released():
    """The kernel waits on a semaphore that only another Python thread can post."""
    libc, semaphore = ctypes.CDLL(None), np.zeros(8, np.int64)
    address = ctypes.c_void_p(semaphore.ctypes.data)
    assert libc.sem_init(address, 0, 0) == 0
    text = """func.func private @wait(i64) -> i32
    func.func @f(%s: i64) -> i32 { %r = call @wait(%s) : (i64) -> i32  return %r : i32 }"""
    wait = weft.compile(text, functions={"wait": libc.sem_wait})
    threading.Timer(0.2, libc.sem_post, [address]).start()
    assert wait(address.value) == 0
    with pytest.raises(TypeError, match="host functions"):
        pickle.dumps(wait)


def test_a_host_function_replaces_a_built_in_one_even_with_the_cache():
    text = """func.func private @rtclock() -> f64
    func.func @f() -> f64 { %t = call @rtclock() : () -> f64  return %t : f64 }"""
    stopped = ctypes.CFUNCTYPE(ctypes.c_double)(lambda: 42)
    assert weft.compile(text, cache=True)() > 1e9
    assert weft.compile(text, cache=True, functions={"rtclock": stopped})() == 42


def test_disk_cache_is_opt_in():
    for cache, expected in [(False, (1, 0)), (True, (1, 0)), (True, (0, 1)), (False, (1, 0))]:
        module = weft.compile(KERNELS, cache=cache, O=0)
        assert module.corner(grid()) == 17
        assert weft.statistics(module)[:2] == expected


@pytest.fixture
def corner():
    return weft.compile(KERNELS, defines={"T": "i64"}).corner


BLOCKS = [np.full((4, 4), i) for i in range(4)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(corner, method):
    assert corner(BLOCKS[3]) == 3
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(corner, BLOCKS) == [0, 1, 2, 3]


def test_dask(corner):
    from distributed import Client

    with Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        assert client.gather(client.map(corner, BLOCKS)) == [0, 1, 2, 3]
        with pytest.raises(weft.FaultError, match="out of bounds"):
            client.submit(corner, BLOCKS[0][:1]).result()


UNFREED = """
!V = memref<1048576xf32>
func.func private @keep(!V)
func.func @f(%x: !V) -> !V {
  %temporary = memref.alloc() : !V
  %result = memref.alloc() : !V
  linalg.add ins(%x, %x : !V, !V) outs(%temporary : !V)
  memref.copy %temporary, %result : !V to !V
  return %result : !V
}
func.func @give(%x: f32) -> index {
  %kept = memref.alloc() : !V
  %addressed = memref.alloc() : !V
  linalg.fill ins(%x : f32) outs(%kept : !V)
  linalg.fill ins(%x : f32) outs(%addressed : !V)
  call @keep(%kept) : (!V) -> ()
  %address = memref.extract_aligned_pointer_as_index %addressed : !V -> index
  return %address : index
}
"""


def allocated_bytes():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = type(
        "Info", (ctypes.Structure,), {"_fields_": [("at", ctypes.c_size_t * 10)]}
    )
    counts = mallinfo().at
    return counts[4] + counts[7]  # hblkhd and uordblks


@pytest.mark.parametrize("level", [0, 3])
def test_a_program_without_deallocs_does_not_leak(level):
    f, x = weft.compile(UNFREED, O=level).f, np.ones(1 << 20, np.float32)
    first = f(x)
    before = allocated_bytes()
    for _ in range(8):
        assert (f(x) == 2).all()
    assert allocated_bytes() - before < first.nbytes and (first == 2).all()


def test_memory_that_the_host_knows_of_outlives_the_call():
    addresses = []
    keep = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(addresses.append)
    give = weft.compile(UNFREED, functions={"keep": keep}).give
    addresses.append(give(3))
    before = allocated_bytes()
    for address in addresses:
        assert ctypes.c_float.from_address(address).value == 3
        ctypes.CDLL(None).free(ctypes.c_void_p(address))
    assert before - allocated_bytes() > 7 << 20


@pytest.mark.parametrize(
    "dtype", [np.float64, float, np.dtype("u1"), np.complex64, ml_dtypes.bfloat16, np.bool_]
)
def test_a_dtype_is_a_template_value(dtype):
    source, target = np.ones((2, 2), dtype), np.zeros((2, 2), dtype)
    weft.compile(KERNELS.split("func.func @corner")[0], defines={"T": dtype}).flat_copy(
        source, target
    )
    assert (target == source).all()
