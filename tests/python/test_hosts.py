"""Programs that use weft: the sample hosts, compiled libraries, an installation, the docs' code."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

PRODUCT = "14 32\n32 77\n"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def run(*words, **keywords):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _scratch_folder(root, tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(root / "samples")
    monkeypatch.chdir(tmp_path)


def test_install_and_uninstall(root, build, tmp_path):
    stage = tmp_path / "stage"
    make = ["make", "-C", root, f"BUILD={os.path.relpath(build, root)}", f"DESTDIR={stage}"]
    run(*make, "PREFIX=/opt/weft", "install")
    prefix = stage / "opt/weft"
    search = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": str(stage)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "weft", env=os.environ | search))
    run("cc", "-std=c99", *STRICT, "samples/hosts/jit.c", *flags, f"-Wl,-rpath,{prefix}/lib")
    assert run("./a.out", prefix / "share/weft/samples/matmul.mlir") == PRODUCT
    assert "[libweft.so.0]" in run("readelf", "--dynamic", "a.out")
    run("c++", *STRICT, "-fsyntax-only", "-x", "c++", prefix / "include/weft.h")

    declared = set(re.findall(r"\b(weft_\w+)\(", (root / "include/weft.h").read_text()))
    for table, library in [("--dynamic", "libweft.so"), ("--extern-only", "libweft.a")]:
        names = run("nm", table, "--defined-only", "-j", prefix / "lib" / library).split()
        assert declared <= set(names) and all(name.startswith("weft_") for name in names)

    run(*make, "PREFIX=/opt/weft", "uninstall")
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


def test_ahead_of_time_host():
    for output in ["matmul.h", "matmul.so"]:
        run("weft", "compile", "samples/matmul.mlir", "-o", output)
    assert not re.search("LLVM|isl|weft|not found", run("ldd", "./matmul.so"))
    run("cc", "-std=c99", *STRICT, "-I.", "samples/hosts/aot.c", "./matmul.so")
    assert run("./a.out", env={}) == PRODUCT


@pytest.mark.parametrize("ending", ["o", "so"])
def test_several_libraries_in_one_program(tmp_path, ending):
    text = "func.func @OP(%a: i32, %b: i32) -> i32 { %c = arith.OP %a, %b : i32 return %c : i32 }"
    for op in ["addi", "divsi"]:
        for output in [f"{op}.h", f"{op}.{ending}"]:
            run("weft", "compile", "-", "-o", output, input=text.replace("OP", op))
    (tmp_path / "host.c").write_text(r"""
        #include "addi.h"
        #include "divsi.h"
        #include <stdio.h>
        int main(void) {
            int32_t c;
            int faulted = weft_call_divsi(&c, 1, 0) == WEFT_FAULT_DIVISION;
            printf("%d %d %s", _mlir_ciface_addi(2, 3), faulted, weft_last_fault());
        }""")
    run("cc", "host.c", f"./addi.{ending}", f"./divsi.{ending}")
    assert run("./a.out").startswith("5 1 <stdin>:1:")


def test_shared_libs(tmp_path):
    (tmp_path / "extra.c").write_text("int answer(void) { return 42; }")
    run("cc", "-shared", "-fPIC", "extra.c", "-o", "my $extra.so")
    text = """func.func private @answer() -> i32
    func.func @main() -> i32 { %x = call @answer() : () -> i32 return %x : i32 }"""
    assert run("weft", "run", "-", "-shared-libs=my $extra.so", input=text) == "42\n"
    run("weft", "compile", "-", "--shared-libs", "my $extra.so", "-o", "k.so", input=text)
    load = f"import ctypes; print(ctypes.CDLL('{tmp_path}/k.so')._mlir_ciface_main())"
    assert run(sys.executable, "-c", load, cwd="/") == "42\n"


def test_python_host():
    assert run(sys.executable, "samples/hosts/convolve.py") == "[[81.0, 90.0], [45.0, 54.0]]\n"


def test_gdb_knows_a_kernel_by_name():
    text = "func.func @findable() { return }"
    commands = ["set breakpoint pending on", "break weft_call_findable", "run", "backtrace 1"]
    script = [word for command in commands for word in ("-ex", command)]
    quick = ["--nx", "--batch", "--readnever"]
    trace = run("gdb", *quick, *script, "--args", "weft", "run", "-", input=text)
    assert re.search(r"#0 .* in weft_call_findable", trace)


def test_perf_map_names_a_kernel():
    words = ["weft", "run", "-"]
    with subprocess.Popen(words, stdin=-1, env=os.environ | {"WEFT_PERF_MAP": "1"}) as process:
        process.communicate(b"func.func @findable() { return }")
    with open(path := f"/tmp/perf-{process.pid}.map") as names:
        os.remove(path)
        assert re.search(r"^[0-9a-f]+ [0-9a-f]+ weft_call_findable$", names.read(), re.M)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/command.md", "docs/c-api.md", "docs/python.md", "docs/gpu.md"]
)
def test_code_in_the_docs(root, build, tmp_path, page):
    """Whole C programs, Python, and the lines of a shell block that run weft."""
    count = 0
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", (root / page).read_text(), re.M | re.S
    ):
        if language == "c" and "main(" in code:
            link = [f"-L{build}", f"-Wl,-rpath,{build}", "-lweft"]
            run("cc", *STRICT, f"-I{root}/include", "-I.", "-x", "c", "-", *link, input=code)
            commands = [["./a.out"]]
        elif language == "python":
            (tmp_path / "snippet.py").write_text(code)
            commands = [[sys.executable, "snippet.py"]]
        else:
            lines = re.findall(r"^(?:\$ )?(?:build/)?(weft .*)", code.replace("\\\n", ""), re.M)
            wanted = lines if language in ("sh", "console") else []
            commands = [shlex.split(line, True) for line in wanted if "=cuda" not in line]
        for command in commands:
            run(*command)
        count += len(commands)
    assert count


def test_a_header_names_the_arguments_and_keeps_text_in_its_comment():
    text = 'func.func @"a*/b"(%int: f32, %rows: memref<?xi8>) -> f32 { return %int : f32 }'
    run("weft", "compile", "-", "-o", "odd.h", input=text)
    run("cc", *STRICT, "-fsyntax-only", "-x", "c", "odd.h")
    assert "b(%int: f32, %rows: memref<?xi8>) -> f32 */" in Path("odd.h").read_text()
