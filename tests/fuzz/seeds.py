"""Fills a folder in FOLDER for each fuzzer with small inputs to start from."""

import hashlib
import io
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def pieces(text: bytes) -> Iterator[bytes]:
    """Each function of a file, with the aliases and globals that it may need."""
    text = re.sub(rb"(?m)^\s*//.*\n", b"", text)
    shared = re.findall(rb"(?m)^ *(?:[#!]\w+ =|memref\.global|func\.func private .*\)$).*\n", text)
    for function in re.finditer(rb'(?m)^( *)"?func[^\n]*\{\n(?s:.*?)^\1\}.*\n', text):
        yield b"".join(shared) + function[0]


def single_ops(generic: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name of each op without regions, and a function that holds only that op."""
    op_pattern = rb'(?m)^ *(?:%\S+ = )?("[\w.]+")\([^)]*\)(.* : \((.*?)\) -> .*)$'
    for name, rest, inputs in re.findall(op_pattern, generic):
        types = re.findall(rb"\w+(?:<.*?>(?=, [a-z]+[<\d]|, index|$))?", inputs)
        names = [b"%%v%d" % i for i in range(len(types))]
        arguments = b", ".join(b"%s: %s" % pair for pair in zip(names, types, strict=True))
        op = b"%s(%s)%s" % (name, b", ".join(names), rest)
        yield name, b"func.func @f(%s) {\n%s\nreturn\n}\n" % (arguments, op)


def mlir_seeds() -> Iterator[bytes]:
    """The samples and tests. Their generic form puts what the verifier checks within reach."""
    yield from (path.read_bytes() for path in ROOT.glob("tests/lit/syntax/*.mlir"))
    ops: dict[bytes, bytes] = {}
    for path in [*ROOT.glob("samples/*.mlir"), *ROOT.glob("tests/lit/**/*.mlir")]:
        command = ["mlir-opt-22", "--mlir-print-op-generic", "--mlir-print-local-scope", str(path)]
        generic = subprocess.run(command, capture_output=True, check=False).stdout
        ops.update(single_ops(generic))
        yield from pieces(path.read_bytes())
        yield from pieces(generic)
    yield from ops.values()


def npy_seeds() -> Iterator[bytes]:
    """Every combination of element type, byte order, layout, rank and format version."""
    kinds = ["?", "i1", "<i2", ">i4", "<u8", "<f2", ">f4", "<f8", ">c8"]
    shapes = [(), (0,), (3,), (2, 3, 2)]
    for kind, shape, order, version in itertools.product(kinds, shapes, "CF", (1, 2, 3)):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, np.ones(shape, kind, order), (version, 0))
        yield stream.getvalue()


if __name__ == "__main__":
    programs = list(mlir_seeds())
    for name, seeds in ("mlir", programs), ("compile", programs), ("npy", list(npy_seeds())):
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (folder / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)
