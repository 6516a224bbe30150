"""The samples, compiled for AArch64 and run under qemu-user, against their answers in NumPy."""

import shutil
import subprocess

import numpy as np
import pytest
from emulation import BASE, CALLER, KERNELS, ONE_OF_EACH_FILE, last_case, lay_out

from tests.samples.directives import mismatch

COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"
DISASSEMBLER = "aarch64-linux-gnu-objdump"
IMAGE_BYTES = 1 << 28
HOST = f"""
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
{CALLER}
int main(int argc, char **argv) {{
    mmap((void *){BASE}, {IMAGE_BYTES}, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
         open(argv[3], O_RDWR), 0);
    return call(dlsym(dlopen(argv[1], RTLD_LAZY), argv[2]));
}}
"""

pytestmark = pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which(EMULATOR)),
    reason="needs a cross compiler and qemu",
)


@pytest.fixture(scope="module")
def host(root, tmp_path_factory):
    """It has the parts of the support library that need only libc."""
    path = tmp_path_factory.mktemp("aarch64") / "host"
    parts = [
        root / f"runtime/support/{name}.c" for name in ("fault", "heap", "scratch", "copy", "cpu")
    ]
    command = [COMPILER, "-D_GNU_SOURCE", f"-I{root}", *parts, "-xc", "-", "-rdynamic", "-o", path]
    subprocess.run(command, input=HOST, text=True, check=True)
    return path


def run(call, host, folder, *options, source=None, emulated="max"):
    """Returns the status of the call, and its arrays."""
    source = source or call.source_alone()
    # A cross compiler comes without SLEEF, which strict code does not call.
    options = [*call.options, *options, *["--fp=strict"] * ("math." in source), "--threads=1"]
    command = ["weft", "compile", "-", *options, "-o", folder / "k.o"]
    subprocess.run(command, input=source, text=True, check=True)
    subprocess.run([COMPILER, "-shared", "k.o", "-lm", "-o", "k.so"], cwd=folder, check=True)

    image = np.memmap(folder / "image", np.uint8, "w+", shape=IMAGE_BYTES)
    arrays, _ = lay_out(call.arguments, image)
    command = [EMULATOR, "-cpu", emulated, "-L", "/usr/aarch64-linux-gnu", host, "./k.so"]
    done = subprocess.run([*command, f"weft_call_{call.kernel.name}", "image"], cwd=folder)
    return done.returncode, arrays


@pytest.mark.parametrize("kernel", ONE_OF_EACH_FILE.values(), ids=ONE_OF_EACH_FILE)
def test_sample(kernel, host, tmp_path):
    call = last_case(kernel)
    status, arrays = run(call, host, tmp_path, "--cpu=neoverse-n1")
    assert status == 0
    assert not mismatch(arrays, call.expected)


@pytest.mark.parametrize(("name", "instruction"), [("matmul_i8", "sdot"), ("matmul_bf16", "bfdot")])
def test_dot_products(name, instruction, host, tmp_path):
    call = last_case(KERNELS[name])
    status, arrays = run(call, host, tmp_path, "--cpu=neoverse-v2", "--fp=fast")
    assert status == 0
    assert not mismatch(arrays, call.expected)
    assert instruction in subprocess.check_output([DISASSEMBLER, "-d", tmp_path / "k.o"], text=True)


def test_unsigned_bytes(host, tmp_path):
    call = last_case(KERNELS["matmul_i8"])
    source = call.source_alone().replace("arith.extsi %a", "arith.extui %a")
    a, b, c = call.arguments.values()
    status, arrays = run(call, host, tmp_path, "--cpu=neoverse-n1", source=source)
    assert status == 0
    np.testing.assert_array_equal(arrays["C"], c + a.view(np.uint8).astype(int) @ b)


def test_an_older_cpu_is_refused(host, tmp_path):
    call = last_case(ONE_OF_EACH_FILE["matmul_narrow"])
    status, arrays = run(call, host, tmp_path, "--cpu=neoverse-n1", emulated="cortex-a72")
    assert status > 0  # a status, not the signal of an illegal instruction
    np.testing.assert_array_equal(arrays["C"], call.arguments["C"])
