"""lit's settings: every .mlir, .ll and .test file outside an Inputs folder is a test."""

import os
import shutil
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parents[2]
build = Path(os.environ.get("WEFT_BUILD", root / "build"))
llvm_tools = Path(shutil.which("FileCheck-22") or shutil.which("FileCheck")).resolve().parent

config.name = "weft"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ll", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(root / "tests/lit")
config.test_exec_root = str(build / "tests/lit")
config.substitutions += [("%root", str(root)), ("%build", str(build))]
config.environment["PATH"] = os.pathsep.join([str(build), str(llvm_tools), os.environ["PATH"]])
# A kernel cached by an earlier build must not stand in for this one's.
config.environment["XDG_CACHE_HOME"] = str(build / "tests/lit/cache")
shutil.rmtree(config.environment["XDG_CACHE_HOME"], ignore_errors=True)

if os.environ.get("WEFT_SANITIZE"):
    config.available_features.add("sanitize")
    config.environment |= {k: v for k, v in os.environ.items() if k.endswith("SAN_OPTIONS")}
