"""The samples, compiled for AVX-512 and run on the PC that Bochs emulates, against NumPy."""

import os
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from emulation import BASE, CALLER, KERNELS, ONE_OF_EACH_FILE, PAGE, last_case, lay_out

from tests.samples.directives import DTYPES, mismatch

BOOT, TABLES, HEAP, MEMORY = 1 << 20, 1 << 22, 1 << 27, 1 << 28
MACHINE = f"""
megs: {MEMORY >> 20}
romimage: file=rom
optramimage1: file=ram, address={BOOT}
display_library: term
sound: driver=dummy
magic_break: enabled=1
panic: action=fatal
"""

pytestmark = pytest.mark.skipif(
    not shutil.which("bochs") or platform.machine() != "x86_64", reason="needs Bochs, on x86-64"
)


def link(function, folder):
    symbols = [f"-Wa,--defsym,{name}={globals()[name]}" for name in ("BASE", "TABLES", "HEAP")]
    boot = [Path(__file__).with_name("bare_metal.s"), f"-Wl,-Ttext-segment={BOOT:x},-e,reset"]
    command = ["gcc", "-static", *symbols, *boot, "k.o", "-xc", "-", "-lm", "-o", "host"]
    host = f"{CALLER} Kernel {function}; int main(void) {{ return call({function}); }}"
    subprocess.run(command, input=host, text=True, cwd=folder, check=True, capture_output=True)
    return (folder / "host").read_bytes()


def loaded(elf, fences):
    """The start of memory: the program, and tables that map each page but the fences to itself."""
    memory = bytearray(BASE)
    headers, size, count = struct.unpack_from("<32xQ14xHH", elf)
    for header in range(headers, headers + count * size, size):
        offset, address, length = struct.unpack_from("<8xQQ8xQ", elf, header)
        memory[address : address + length] = elf[offset : offset + length]
    tables = np.frombuffer(memory, np.uint64, 512 * 3 + MEMORY // PAGE, TABLES)
    tables[0], tables[512] = TABLES + PAGE + 3, TABLES + 2 * PAGE + 3
    tables[1024:1536] = TABLES + PAGE * np.arange(3, 515) + 3
    tables[1536:] = np.arange(0, MEMORY, PAGE) + 3
    tables[1536:][(BASE + np.array(fences)) // PAGE] = 0
    return memory


def execute(elf, image, fences, folder, emulated):
    """Updates the image, whose first byte becomes the exit status."""
    ram = loaded(elf, fences) + image[: fences[-1]].tobytes()
    (folder / "ram").write_bytes(ram[BOOT:])
    reset = struct.unpack_from("<24xQ", elf)[0] - 0xFFFF0
    (folder / "rom").write_bytes(struct.pack("<65520xBHH11x", 0xEA, reset, 0xFFFF))  # a far jump
    (folder / "machine").write_text(f"{MACHINE}cpu: model={emulated}, reset_on_triple_fault=0\n")
    # Bochs places blocks of memory as they are first touched, yet loads the file in one piece.
    script = [f"xp {address}" for address in range(BOOT, len(ram), 1 << 17)]
    script += ["continue", f'writemem "after" {BASE} {fences[-1]}', "quit\n"]
    (folder / "script").write_text("\n".join(script))
    done = subprocess.run(
        ["bochs", "-q", "-f", "machine", "-rc", "script"],
        cwd=folder,
        env=os.environ | {"TERM": "dumb"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    if re.search(r"\(invalid\) +; 62.{6}[9a][0-3]", done.stdout):
        pytest.skip("Bochs cannot decode a gather or scatter whose offsets are in zmm16 to zmm31")
    assert "Magic breakpoint" in done.stdout, done.stderr[-3000:]
    image[: fences[-1]] = np.fromfile(folder / "after", np.uint8)


def run(source, function, arguments, folder, *options, emulated="corei7_icelake_u"):
    """Returns the status of the call, and its arrays."""
    options = ["--cpu=icelake-server", "--threads=1", *options]
    command = ["weft", "compile", "-", *options, "-o", folder / "k.o"]
    subprocess.run(command, input=source, text=True, check=True)

    image = np.zeros(HEAP - BASE, np.uint8)
    arrays, fences = lay_out(arguments, image)
    execute(link(f"weft_call_{function}", folder), image, fences, folder, emulated)
    return image[0], arrays


@pytest.mark.parametrize("kernel", ONE_OF_EACH_FILE.values(), ids=ONE_OF_EACH_FILE)
def test_sample(kernel, tmp_path):
    call = last_case(kernel)
    # SLEEF comes only as a shared library, and strict code does not call it.
    options = [*call.options, *["--fp=strict"] * ("math.erf" in call.source)]
    status, arrays = run(call.source_alone(), kernel.name, call.arguments, tmp_path, *options)
    assert status == 0
    assert not mismatch(arrays, call.expected)


@pytest.mark.parametrize(
    ("lhs", "rhs", "instruction"),
    [
        (np.int8, np.int8, "vpdpbusd"),
        (np.int8, np.uint8, "vpdpbusd"),
        (np.uint8, np.uint8, "vpdpwssd"),
        (np.int16, np.int16, "vpdpwssd"),
    ],
)
def test_dot_products(lhs, rhs, instruction, tmp_path):
    source = last_case(KERNELS["matmul_i8"]).source_alone()
    for name, dtype in ("a", lhs), ("b", rhs):
        source = source.replace(f"extsi %{name}", f"extui %{name}", dtype == np.uint8)
    source = re.sub(r"i8\b(?!\()", f"i{np.iinfo(lhs).bits}", source)
    random = np.random.default_rng(0)
    a, b = (
        random.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 1, 77], shape).astype(dtype)
        for dtype, shape in [(lhs, (13, 67)), (rhs, (67, 83))]
    )
    arguments = dict(A=a, B=b, C=np.ones((13, 83), np.int32))
    status, arrays = run(source, "matmul_i8", arguments, tmp_path)
    assert status == 0
    np.testing.assert_array_equal(arrays["C"], (1 + a.astype(int) @ b).astype(np.int32))
    assert instruction in subprocess.check_output(["objdump", "-d", tmp_path / "k.o"], text=True)


def test_an_older_cpu_is_refused(tmp_path):
    call = last_case(KERNELS["matmul_i8"])
    status, arrays = run(
        call.source_alone(), "matmul_i8", call.arguments, tmp_path, emulated="corei7_skylake_x"
    )
    assert status > 0
    np.testing.assert_array_equal(arrays["C"], call.arguments["C"])


NARROWED_SUMS = """
func.func @f(%A: memref<9x33x!Wide>, %B: memref<33x!Narrow>) {{
  %zero = arith.constant {zero} : !Wide
  affine.for %j = 0 to 33 {{
    %sum = affine.for %k = 0 to 9 iter_args(%old = %zero) -> !Wide {{
      %x = affine.load %A[%k, %j] : memref<9x33x!Wide>
      %new = arith.add{kind} %old, %x : !Wide
      affine.yield %new : !Wide
    }}
    %narrow = arith.trunc{kind} %sum : !Wide to !Narrow
    affine.store %narrow, %B[%j] : memref<33x!Narrow>
  }}
  return
}}"""


@pytest.mark.parametrize(("wide", "narrow"), [("i32", "i8"), ("i64", "i32"), ("f32", "bf16")])
def test_a_lone_last_lane_is_stored_narrow(wide, narrow, tmp_path):
    source = NARROWED_SUMS.format(kind=wide[0], zero=DTYPES[wide](0))
    source = source.replace("!Wide", wide).replace("!Narrow", narrow)
    arguments = dict(A=np.ones((9, 33), DTYPES[wide]), B=np.zeros(33, DTYPES[narrow]))
    status, arrays = run(source, "f", arguments, tmp_path)
    assert status == 0
    assert (arrays["B"] == 9).all()
