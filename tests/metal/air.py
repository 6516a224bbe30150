"""Writes AIR as Metal's compiler would, and runs it with the weft command."""

import re
import subprocess

import numpy as np

HEADER = """\
target datalayout = "e-p:64:64:64-i64:64:64-v24:32:32-v48:64:64-v96:128:128-n8:16:32"
target triple = "air64-apple-macosx14.0.0"
"""
CALL = re.compile(r"call (?:fast )?(.*?) @((?:air|llvm)\.[\w.]+)\((.*)\)")


def resource(name, llvm_type, kind, access, type_name, index):
    keys = (
        f'!"air.{kind}", !"air.location_index", i32 {index}, i32 1, !"air.{access}", '
        f'!"air.arg_type_name", !"{type_name}"'
    )
    return name, llvm_type, keys


def buffer(name, index, type_name="float", space=1):
    return resource(name, f"ptr addrspace({space})", "buffer", "read_write", type_name, index)


def texture(name, index, access, type_name="texture2d<float"):
    return resource(name, "ptr addrspace(1)", "texture", access, f"{type_name}, {access}>", index)


def builtin(name, kind, llvm_type="i32"):
    return name, llvm_type, f'!"air.{kind}"'


ID = builtin("id", "thread_position_in_grid")
XY = builtin("xy", "thread_position_in_grid", "<2 x i32>")


def declarations(body):
    """Each argument's value must be one word."""
    found = {}
    for result, name, arguments in CALL.findall(body):
        types = [re.sub(r" align \d+", "", a).rsplit(" ", 1)[0] for a in arguments.split(", ") if a]
        found[name] = f"declare {result} @{name}({', '.join(types)})\n"
    return "".join(found.values())


def module(arguments, body, before="", name="k", stage="kernel"):
    parameters = ", ".join(f"{type_} %{argument}" for argument, type_, _ in arguments)
    nodes = ", ".join(
        f'!{{i32 {i}, {keys}, !"air.arg_name", !"{argument}"}}'
        for i, (argument, _, keys) in enumerate(arguments)
    )
    return (
        f"{HEADER}{before}\ndefine void @{name}({parameters}) {{\nentry:\n{body}\nret void\n}}\n"
        f"{declarations(before + body)}"
        f"!air.{stage} = !{{!0}}\n!0 = !{{ptr @{name}, !{{}}, !{{{nodes}}}}}\n"
    )


def load(value, type_, pointer, index, space=1):
    place = f"ptr addrspace({space})"
    return (
        f"%{value}.at = getelementptr {type_}, {place} %{pointer}, i32 {index}\n"
        f"%{value} = load {type_}, {place} %{value}.at\n"
    )


def store(value, type_, pointer, index, space=1):
    place = f"ptr addrspace({space})"
    return (
        f"%{value}.to = getelementptr {type_}, {place} %{pointer}, i32 {index}\n"
        f"store {type_} %{value}, {place} %{value}.to\n"
    )


def weft(*words, env=None):
    return subprocess.run(
        ["weft", *map(str, words)], capture_output=True, text=True, timeout=120, env=env
    )


def succeed(*words):
    done = weft(*words)
    assert done.returncode == 0, done.stderr


def run_file(path, folder, words, values):
    """The values after `weft run`."""
    arguments = [folder / f"in{i}.npy" for i in range(len(values))]
    for i, value in enumerate(values):
        if isinstance(value, np.ndarray):
            np.save(arguments[i], value)
        else:
            arguments[i] = value
    saved = [folder / f"arg{i}.npy" for i in range(len(values))]
    for file in saved:
        file.unlink(missing_ok=True)
    succeed("run", path, "-o", folder, *words, *arguments)
    return [np.load(f) if f.exists() else value for f, value in zip(saved, values, strict=True)]


def run(folder, text, grid, *values, group=None):
    """Checks the kernel's SPIR-V too."""
    path = folder / "k.air.ll"
    path.write_text(text)
    succeed("compile", path, "-o", folder / "k.spv")
    subprocess.run(["spirv-val", "--target-env", "vulkan1.1", folder / "k.spv"], check=True)
    words = ["--device=vulkan", f"--grid={grid}", *([f"--group={group}"] if group else [])]
    return run_file(path, folder, words, values)
