"""The command: exit statuses, output files, .npy, bench and the disk cache."""

import io
import json
import os
import re
import resource
import signal
import stat
import subprocess
import threading

import numpy as np
import pytest

IDENTITY = "!T = f32\nfunc.func @f(%a: memref<*x!T>) -> memref<*x!T> { return %a : memref<*x!T> }"
SMALL = ["2x3xf32=1", "3x2xf32=2", "2x2xf32=0"]


def weft(*words, status=0, **keywords):
    done = subprocess.run(["weft", *map(str, words)], capture_output=True, text=True, **keywords)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def matmul(root):
    return root / "samples/matmul.mlir"


def test_version_and_help_agree_with_the_docs(root):
    version = weft("--version").split()[1]
    for file in ["pyproject.toml", "Makefile", "docs/weft.1"]:
        assert version in (root / file).read_text()
    manual = (root / "docs/weft.1").read_text().replace("\\-", "-")
    page = (root / "docs/command.md").read_text()
    for option in re.findall(r"--[a-z-]+", weft("--help")):
        assert option in manual and option in page


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "Usage"),
        ("jog FILE", 2, "no command 'jog'"),
        ("run", 2, "needs a file"),
        ("run FILE --thread 2", 2, "no option '--thread'"),
        ("run FILE -e", 2, "needs a value"),
        ("run FILE --fp=loose", 2, "reorder|strict|fast"),
        ("run FILE --threads 0", 2, "from 1 to"),
        ("run FILE --cpu abacus", 2, "abacus"),
        ("opt FILE --passes=polish", 2, "no pass 'polish'"),
        ("run FILE -D T", 2, "NAME=VALUE"),
        ("run FILE 2x2xf33=0", 2, "shape such as"),
        ("run FILE 2x2xi8=300", 2, "cannot be filled"),
        ("run FILE 2xi8=18446744073709551615", 2, "cannot be filled"),
        ("run FILE 2xi64=1e19", 2, "cannot be filled"),
        ("compile FILE -o k.exe", 2, "ends in"),
        ("compile FILE --device=vulkan -o k.ptx", 2, "--device=cuda"),
        ("run absent.mlir", 1, "cannot read 'absent.mlir'"),
        ("run FILE -e other", 1, "the public functions are @matmul"),
        ("run FILE -D U=f64", 1, "'U' names no alias"),
        ("run FILE 2x2xf32=0", 1, "takes 3 arguments"),
        ("run FILE 2xf32=0 2xf32=0 2xf32=0", 1, "must be memref<?x?xf32>, but is memref<2xf32>"),
        ("run FILE 99999999999x99999999999xf32=0", 1, "too large"),
        ("compile FILE -o absent/k.h", 1, "cannot write"),
    ],
)
def test_mistakes_have_a_status_and_a_message(matmul, tmp_path, line, status, message):
    words = [matmul if word == "FILE" else word for word in line.split()]
    assert message in weft(*words, status=status, cwd=tmp_path)


def test_caret_follows_tabs_and_wide_characters():
    line = '\tfunc.func @"é"() { return %x : f32 }'
    shown = weft("check", "-", input="\ufeff" + line + "\r\n", status=1).splitlines()
    assert shown[1:3] == [line, "\t" + " " * (line.index("%") - 1) + "^"]


def test_an_excerpt_is_always_text(tmp_path):
    (path := tmp_path / "latin1.mlir").write_bytes(b"nonsense // caf\xe9 \x1b[2J")
    assert "nonsense // caf? ?[2J\n" in weft("check", path, status=1)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_a_failure_leaves_the_old_output(matmul, tmp_path):
    (out := tmp_path / "k.ll").write_text("old")
    weft("compile", "-", "-o", out, input="func.func @f(", status=1)
    weft("compile", matmul, "-O0", "-o", out, status=1, preexec_fn=limit_file_size)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("k.ll", "old")]


def test_output_to_dev_stdout_keeps_what_is_there(matmul, tmp_path):
    (log := tmp_path / "log").write_text("old\n")
    with log.open("a") as out:
        subprocess.run(["weft", "opt", matmul, "-O0", "-o", "/dev/stdout"], stdout=out, check=True)
    assert log.read_text() == "old\n" + weft("opt", matmul, "-O0")


def test_a_link_stays_a_link(matmul, tmp_path):
    (link := tmp_path / "k.h").symlink_to("real.h")
    for element, declared in [("f32", "float *"), ("f64", "double *")]:
        weft("compile", matmul, "-D", f"T={element}", "-o", link)
        assert link.is_symlink() and declared in (tmp_path / "real.h").read_text()


@pytest.mark.parametrize("line", ["--help", "--version", "opt -", "run -"])
def test_a_full_standard_output_is_an_error(line):
    text = b"func.func @f(%a: memref<f32>) -> memref<f32> { return %a : memref<f32> }"
    with open("/dev/full", "w") as full:
        done = subprocess.run(["weft", *line.split(), "=0"], input=text, stdout=full, stderr=-1)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_an_interrupt_while_linking_leaves_no_files(matmul, tmp_path):
    (linker := tmp_path / "ld").write_text("#!/bin/sh\nkill -TERM $PPID $$\n")
    linker.chmod(0o755)
    settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    words = ["compile", matmul, "-O0", "-o", tmp_path / "k.so"]
    weft(*words, status=-signal.SIGTERM, env=os.environ | settings)
    assert list(tmp_path.iterdir()) == [linker]


def test_an_interrupt_while_saving_leaves_a_whole_file(matmul, tmp_path):
    shapes = ["4000x1xf32=2", "1x4000xf32=3", "4000x4000xf32=0"]
    with subprocess.Popen(["weft", "run", matmul, *shapes, "--threads=2", "-o", tmp_path]) as run:
        while not os.listdir(tmp_path) and run.poll() is None:
            pass
        run.terminate()
    assert os.listdir(tmp_path) == ["arg2.npy"]
    assert (np.load(tmp_path / "arg2.npy") == 6).all()


def test_a_name_with_an_at_sign_runs_but_is_not_exported(tmp_path):
    text = 'func.func @"@x"() -> i32 { %c = arith.constant 7 : i32 return %c : i32 }'
    assert weft("check", "-", input=text) == ""
    assert (
        weft("run", "-", "-e", "@x", input=text) == weft("run", "-", "-e@@x", input=text) == "7\n"
    )
    for name in ["k.h", "k.o", "k.so"]:
        said = weft("compile", "-", "-o", tmp_path / name, input=text, status=1)
        assert said.startswith("<stdin>:1:1: error: a library cannot export")


def npy_bytes(array, version=(1, 0)):
    np.lib.format.write_array(stream := io.BytesIO(), array, version)
    return stream.getvalue()


def through_weft(tmp_path, data, element="f32", status=0):
    (tmp_path / "in.npy").write_bytes(data)
    words = ["run", "-", "-D", f"T={element}", "in.npy", "-o", "."]
    said = weft(*words, input=IDENTITY, cwd=tmp_path, status=status)
    return said if status else np.load(tmp_path / "result0.npy")


@pytest.mark.parametrize(
    ("dtype", "element", "shape", "order", "version"),
    [
        ("<f4", "f32", (), "C", 1),
        (">f8", "f64", (2, 3, 4), "F", 2),
        (">i2", "i16", (5,), "C", 3),
        ("u1", "ui8", (3, 0), "F", 1),
        ("?", "i1", (2, 3), "F", 1),
        ("<f2", "f16", (3, 2), "C", 1),
        (">c8", "complex<f32>", (3, 2), "F", 1),
    ],
)
def test_npy_round_trip(tmp_path, dtype, element, shape, order, version):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype, order=order)
    result = through_weft(tmp_path, npy_bytes(array, (version, 0)), element)
    np.testing.assert_array_equal(result, array.astype(array.dtype.newbyteorder("=")), strict=True)


GOOD = npy_bytes(np.zeros((2, 3), np.float32))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "does not start"),
        (GOOD[:40], "ends inside its header"),
        (GOOD[:-1], "calls for 24 bytes of data, but it has 23"),
        (GOOD + GOOD, "calls for 24 bytes of data, but it has 176"),
        (GOOD[:6] + b"\2\0\xff\xff\xff\xff" + GOOD[10:], "header is too long"),
        (GOOD.replace(b"Y\x01", b"Y\x04"), "version"),
        (GOOD.replace(b"(2, 3)", b"(-2,3)"), "not a tuple of sizes"),
        (GOOD.replace(b"shape", b"descr"), "not a dictionary"),
        (npy_bytes(np.array(["a"])), "dtype"),
        (npy_bytes(np.zeros(2, "f4,f4")), "records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_npy(tmp_path, data, message):
    assert message in through_weft(tmp_path, data, status=1)


def test_npy_with_a_long_header(tmp_path):
    header = GOOD[10:127].ljust(1 << 20) + b"\n"
    data = GOOD[:6] + b"\2\0" + len(header).to_bytes(4, "little") + header + GOOD[128:]
    assert through_weft(tmp_path, data).shape == (2, 3)


@pytest.mark.parametrize(
    ("data", "status", "said"),
    [(GOOD, 0, "2x3xf32"), (GOOD[:-1], 1, "size of its shape"), (GOOD + b"!", 1, "size of its")],
    ids=["whole", "short", "long"],
)
def test_npy_from_a_pipe(tmp_path, data, status, said):
    os.mkfifo(path := tmp_path / "pipe.npy")
    threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
    assert said in weft("run", "-", path, input=IDENTITY, status=status)


def test_a_huge_file_that_is_not_npy_is_refused_unread(tmp_path):
    (path := tmp_path / "zeros.npy").touch()
    os.truncate(path, 1 << 40)
    assert "does not start" in weft("run", "-", path, input=IDENTITY, status=1)


def test_bench_counts_the_work(matmul):
    shapes = ["20x30xf32=random", "30x10xf32=random", "20x10xf32=0"]
    report = json.loads(weft("bench", matmul, *shapes, "--json", "--seconds=0", "--threads=1"))
    assert report["flops"] == 2 * 20 * 30 * 10
    assert report["bytes"] == 4 * (20 * 30 + 30 * 10 + 2 * 20 * 10)
    assert report["gain"] == pytest.approx(report["O0_seconds"] / report["median_seconds"])
    assert report["peak_share"] == pytest.approx(report["gflops"] / report["peak_gflops"])


def test_bench_leaves_out_lanes_that_are_masked_off(root):
    shapes = ["1x4x9x2xf32=0", "3x3x2x5xf32=0", "1x2x7x5xf32=0"]
    options = ["--json", "--seconds=0", "--no-baseline", "--no-peak"]
    report = json.loads(weft("bench", root / "samples/conv_cbsm.mlir", *shapes, *options))
    assert report["flops"] == 2 * (2 * 7 * 5) * (3 * 3 * 2)


def test_bench_counts_a_triangle_behind_a_call():
    text = """
    func.func private @row(%a: memref<?xf32>, %i: index) {
      affine.for %j = 0 to %i {
        %x = affine.load %a[%j] : memref<?xf32>
        %y = math.fma %x, %x, %x : f32
        affine.store %y, %a[%j] : memref<?xf32>
      }
      return
    }
    func.func @f(%a: memref<?xf32>, %n: i32) {
      %size = arith.index_cast %n : i32 to index
      affine.for %i = 0 to %size { func.call @row(%a, %i) : (memref<?xf32>, index) -> () }
      vector.print %n : i32
      return
    }"""
    quick = ["--json", "--seconds=0", "--no-peak", "--no-baseline"]
    report = json.loads(weft("bench", "-", "50xf32=0", 50, *quick, input=text))
    assert (report["flops"], report["gain"]) == (50 * 49, None)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return lambda: [path for path in (tmp_path / "weft").rglob("*") if path.is_file()]


def multiply(matmul, *options, **keywords):
    assert "min=6 max=6" in weft("run", matmul, "-O0", *SMALL, *options, **keywords)


def test_cache_is_private_and_keyed_by_options(matmul, cache):
    multiply(matmul, "--no-cache")
    assert cache() == []
    multiply(matmul)
    [entry] = cache()
    first = entry.stat()
    assert stat.S_IMODE(first.st_mode) == 0o600
    assert stat.S_IMODE(entry.parents[1].stat().st_mode) == 0o700
    multiply(matmul)
    assert entry.stat().st_ino == first.st_ino
    for count, option in enumerate(["--fp=strict", "--unchecked", "--threads=7", "-DT=f32"], 2):
        multiply(matmul, option)
        assert len(cache()) == count


def test_a_damaged_entry_is_replaced(matmul, cache):
    multiply(matmul)
    [entry] = cache()
    good = entry.read_bytes()
    for damaged in [b"", good[:-1], good[:100] + bytes([good[100] ^ 1]) + good[101:]]:
        entry.write_bytes(damaged)
        multiply(matmul)
        assert entry.read_bytes() == good


def test_an_unusable_cache_costs_only_a_compilation(matmul, cache, tmp_path):
    multiply(matmul, preexec_fn=limit_file_size)
    (tmp_path / "weft").chmod(0o777)
    multiply(matmul)
    assert cache() == []


def test_cache_keeps_to_its_size(matmul, cache):
    multiply(matmul)
    [entry] = cache()
    entry.unlink()
    for name in "abcd":
        entry.with_name(name).write_bytes(bytes(8000))
    multiply(matmul, "--cache-size", 16 * 16)
    assert entry.exists()
    assert sum(path.stat().st_size for path in cache()) <= 16 * 1024


def test_json_of_a_name_that_is_not_utf8():
    text = r'func.func @"a\FF\C3\A9\22"() { return }'
    report = json.loads(weft("bench", "-", "--json", "--seconds=0", "--no-peak", input=text))
    assert report["function"] == 'a\ufffd\u00e9"'
