"""Folders depend one way, in the order of the table in docs/architecture.md."""

import re
from pathlib import Path

CLIENTS = ("cli", "python")


def folders_in_order(root):
    table = (root / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", table, re.M)
    return [Path(folder) for cell in cells for folder in re.findall(r"`(.*?)`", cell)]


def includes(root, folders):
    """Each C file, with a header that it names."""
    for top in sorted({folder.parts[0] for folder in folders}):
        for path in sorted((root / top).rglob("*.[ch]")):
            for header in re.findall(r'^#include [<"](.*)[">]', path.read_text(), re.M):
                yield path.relative_to(root), Path(header)


def folder_of(path, folders):
    return next((parent for parent in path.parents if parent in folders), None)


def test_each_folder_uses_only_those_above_it(root):
    folders = folders_in_order(root)
    wrong, count = [], 0
    for path, header in includes(root, folders):
        user, used = folder_of(path, folders), folder_of(header, folders)
        if used and used != user:
            count += 1
            if str(user) in CLIENTS or folders.index(used) > folders.index(user):
                wrong.append(f"{path} includes {header}")
    assert count and not wrong


def test_the_support_library_needs_neither_llvm_nor_isl(root):
    headers = {
        header.parts[0]
        for path, header in includes(root, [Path("runtime")])
        if path.is_relative_to("runtime/support")
    }
    assert headers and not headers & {"llvm", "llvm-c", "isl", "weft.h"}
