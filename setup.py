"""Has the Makefile build the extension, since it alone knows how to find and link LLVM."""

import os
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithMake(build_ext):
    def build_extension(self, ext: Extension) -> None:
        built = Path(os.environ.get("BUILD", "build")) / "python/weft/_native.abi3.so"
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        subprocess.run(["make", jobs, f"PYTHON={sys.executable}", str(built)], check=True)
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["strip", "--strip-debug", "-o", target, built], check=True)


setup(
    ext_modules=[Extension("weft._native", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
