"""`make distcheck`: each way of installing weft works once its sources are gone.

Every test builds the whole project, so `make test` leaves these out.
"""

import os
import shutil
import subprocess
import sys

import pytest

ARGUMENTS = ["1x5x5x2xf32=1", "3x3x2x4xf32=1", "1x3x3x4xf32=0"]


def run(*words):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.check_output(list(map(str, words)), text=True, env=environment)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("origin", ["tarball", "clone"])
def test_make_install(root, tmp_path, origin):
    if origin == "clone":
        run("git", "clone", "--quiet", root, "source")
    else:
        run("tar", "xf", os.environ["WEFT_TARBALL"], "--one-top-level=source", "--strip=1")
    run("make", "-C", "source", f"-j{os.cpu_count()}", f"PREFIX={tmp_path}/prefix", "install")
    shutil.rmtree("source")
    sample = "prefix/share/weft/samples/conv_2d_nhwc_hwcf.mlir"
    assert "min=18 max=18" in run("prefix/bin/weft", "run", sample, *ARGUMENTS)
    run("prefix/bin/weft", "compile", sample, "-o", "conv.so")


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip_install(root, tmp_path, origin):
    run("git", "clone", "--quiet", root, "source")
    package = f"git+file://{tmp_path}/source"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "wheels", "source")
        [package] = tmp_path.glob("wheels/*-abi3-*.whl")
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--quiet", package)
    shutil.rmtree("source")
    assert list(tmp_path.glob("env/lib/*/site-packages/weft/py.typed"))
    assert run("env/bin/python", root / "samples/hosts/convolve.py").startswith("[[81.0, 90.0]")
