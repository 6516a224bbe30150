"""Text, bitcode and libraries; what is refused, and what is damaged."""

import random
import subprocess

import numpy as np
import pytest

from tests.metal import air
from tests.metal.metallib import library

OUT = air.buffer("out", 0, "int")


def filler(number, name="k", stage="kernel"):
    return air.module([OUT], f"store i32 {number}, ptr addrspace(1) %out", name=name, stage=stage)


def bitcode(text):
    return subprocess.run(
        ["llvm-as-22"], input=text.encode(), capture_output=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def metallib():
    functions = [("first", "kernel"), ("shade", "fragment"), ("third", "kernel")]
    return library([(*f, bitcode(filler(n + 1, *f))) for n, f in enumerate(functions)])


def result_of(path, *words):
    words = ["--device=vulkan", "--grid=1", *words]
    return air.run_file(path, path.parent, words, [np.zeros(1, np.int32)])[0].item()


def refusal(folder, contents, *words, name="k.air.ll"):
    (folder / name).write_bytes(contents)
    (folder / "k.spv").write_text("before")
    done = air.weft("compile", folder / name, "-o", folder / "k.spv", *words)
    assert done.returncode == 1 and (folder / "k.spv").read_text() == "before", done.stderr
    return done.stderr


def test_each_kind_of_file(tmp_path, metallib):
    (tmp_path / "windows").write_text("\ufeff; é\n" + filler(5), "utf-8", newline="\r\n")
    (tmp_path / "bitcode").write_bytes(bitcode(filler(6)))
    (tmp_path / "library").write_bytes(metallib)
    assert result_of(tmp_path / "windows") == 5
    assert result_of(tmp_path / "bitcode") == 6
    assert result_of(tmp_path / "library", "-e", "third") == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "the kernels are: first, third"),
        (["-e", "shade"], "fragment function 'shade' is not supported"),
        (["-e", "fourth"], "there is no kernel 'fourth'"),
    ],
)
def test_choosing_a_kernel(tmp_path, metallib, words, message):
    assert message in refusal(tmp_path, metallib, *words, name="k.metallib")


def test_a_damaged_library(tmp_path, metallib):
    flipped = bytearray(metallib)
    flipped[-200] ^= 1
    for contents in [b"", metallib[:3], metallib[:50], metallib[:150], metallib[:-1], flipped]:
        assert "damaged" in refusal(tmp_path, contents, "-e", "third", name="k.metallib")


def test_damaged_bitcode_never_ends_the_process(tmp_path):
    whole, rng, refused = bitcode(filler(1)), random.Random(0), 0
    for _ in range(25):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[rng.randrange(24, len(whole))] = rng.randrange(256)
        (tmp_path / "k.air").write_bytes(damaged)
        done = air.weft("check", tmp_path / "k.air")
        assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr)
        refused += done.returncode
    assert refused > 10


def with_argument(kind, type_name):
    return air.module([air.resource("x", "ptr addrspace(1)", kind, "read", type_name, 0)], "")


DEEP = "".join(f"br i1 %c, label %b{i}, label %end\nb{i}:\n" for i in range(300))
REFUSED = {
    "vertex function 'k'": filler(1, stage="vertex"),
    "an argument buffer (air.indirect_buffer)": with_argument("indirect_buffer", "Arguments"),
    "ray tracing": with_argument("instance_acceleration_structure", "scene"),
    "texture3d<float>": with_argument("texture", "texture3d<float>"),
    "air.stage_in_grid_size": air.module([air.builtin("x", "stage_in_grid_size")], ""),
    "same index as 'out'": air.module([OUT, air.buffer("again", 0)], ""),
    "k.air.ll:6:11: error: kernel 'k': the intrinsic air.made_up.f32": air.module(
        [], "call void @air.made_up.f32(float 1.0)"
    ),
    "the intrinsic air.sqrt.f32": air.module([], "call float @air.sqrt.f32(i32 1)"),
    "pointers in memory": air.module([OUT], "%p = load ptr addrspace(1), ptr addrspace(1) %out"),
    "type double": air.module([OUT], "%x = load double, ptr addrspace(1) %out"),
    "instruction 'fence'": air.module([], "fence seq_cst"),
    "recursion": air.module([], "call void @k()"),
    "'size' is a function constant": air.module(
        [], "%x = load i32, ptr addrspace(2) @size", "@size = addrspace(2) global i32 undef"
    ),
    "more than 256 KiB": air.module(
        [air.ID],
        "%a = alloca [99999 x i32]\n%p = getelementptr i32, ptr %a, i32 %id\nstore i32 1, ptr %p",
    ),
    "nests more than 200 deep": air.module(
        [air.ID], f"%c = trunc i32 %id to i1\n{DEEP}br label %end\nend:"
    ),
    "irreducible": air.module(
        [air.ID],
        "%c = trunc i32 %id to i1\nbr i1 %c, label %a, label %b\n"
        "a:\nbr label %b\nb:\nbr i1 %c, label %a, label %end\nend:",
    ),
    "k.air.ll:6:1: error: expected instruction opcode": air.module([], "nonsense"),
    "does not dominate": air.module([], "%a = add i32 %b, 1\n%b = add i32 %a, 1"),
    "there is no Metal kernel": "define void @f() { ret void }",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(tmp_path, message):
    assert message in refusal(tmp_path, REFUSED[message].encode())
