"""Packs modules into a .metallib. As a script, it prints a small one for the fuzzer."""

import hashlib
import struct
import sys

STAGES = {"vertex": 0, "fragment": 1, "kernel": 2}
HEADER_BYTES = 88


def tag(name, body):
    return name + struct.pack("<H", len(body)) + body


def library(functions):
    """Each function is a name, a stage and bitcode."""
    listing, modules = struct.pack("<I", len(functions)), b""
    for name, stage, code in functions:
        tags = tag(b"NAME", name.encode() + b"\0") + tag(b"TYPE", bytes([STAGES[stage]]))
        tags += tag(b"HASH", hashlib.sha256(code).digest())
        tags += tag(b"OFFT", struct.pack("<3Q", 0, 0, len(modules)))
        tags += tag(b"MDSZ", struct.pack("<Q", len(code))) + b"ENDT"
        listing += struct.pack("<I", len(tags) + 4) + tags
        modules += code
    start = HEADER_BYTES + len(listing)
    ranges = [HEADER_BYTES, len(listing) - 4, start, 0, start, 0, start, len(modules)]
    return b"MTLB" + struct.pack("<12x9Q", start + len(modules), *ranges) + listing + modules


if __name__ == "__main__":
    sys.stdout.buffer.write(library([("a", "kernel", bytes(60)), ("b", "vertex", bytes(130))]))
