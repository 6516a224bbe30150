"""The samples, and nests made for the GPU plan, against their answers in NumPy."""

import shutil
import subprocess
from pathlib import Path

import pytest
import weft

from tests.samples.directives import Call, mismatch, read_kernels, sample_kernels

OWN_KERNELS = read_kernels(Path(__file__).with_name("nests.mlir"))


def named(kernels):
    return pytest.mark.parametrize("kernel", kernels, ids=lambda k: f"{k.path.stem}.{k.name}")


def calls(kernel):
    return [Call(kernel, eval(f"dict({case})")) for case in kernel.cases]


def run(call, device, specialize):
    bound = {
        f"arg{position}": int(value)
        for position, (name, value) in enumerate(call.arguments.items())
        if specialize == "shapes" and call.types[name] in ("index", "i1")
    }
    module = weft.compile(
        call.source, device=device, fp=call.fp, specialize=specialize, defines=bound
    )
    arrays = call.arrays
    arguments = [arrays[n] if n in arrays else a.item() for n, a in call.arguments.items()]
    module[call.kernel.name](*arguments)
    return arrays


@named(sample_kernels() + OWN_KERNELS)
@pytest.mark.parametrize("specialize", ["shapes", "none"])
def test_answers(kernel, specialize, device):
    for call in calls(kernel):
        expected = Call(kernel, call.settings).expected
        problem = mismatch(run(call, device, specialize), expected)
        assert not problem, f"{call.settings}: {problem}"


@named(OWN_KERNELS)
@pytest.mark.parametrize("target", ["vulkan", "cuda"])
def test_own_nests_are_mapped(kernel, target):
    call = calls(kernel)[-1]
    module = weft.compile(call.source, device=target, specialize="shapes", verify_each=True)
    remarks = module[kernel.name].explain(*call.arguments.values())
    assert "on the GPU" in remarks
    assert "runs on the CPU" not in remarks


every_file = pytest.mark.parametrize(
    "path", sorted({kernel.path for kernel in sample_kernels() + OWN_KERNELS}), ids=lambda p: p.stem
)


@every_file
@pytest.mark.skipif(not shutil.which("ptxas"), reason="no CUDA toolkit")
def test_ptx_assembles(path, tmp_path):
    (tmp_path / "k.ptx").write_bytes(weft.emit(weft.load(path, device="cuda"), "ptx"))
    subprocess.run(["ptxas", "-arch=sm_90", "-O0", "k.ptx"], cwd=tmp_path, check=True)


@every_file
def test_spirv_validates(path, tmp_path):
    (tmp_path / "k.spv").write_bytes(weft.emit(weft.load(path, device="vulkan"), "spv"))
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", tmp_path / "k.spv"], check=True)


@every_file
def test_mapped_ir_is_valid_upstream(path):
    mapped = weft.emit(weft.load(path, device="cuda"), "mlir")
    assert b"gpu.launch_func" in mapped
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "-o", "/dev/null"]
    subprocess.run(command, input=mapped, check=True)
