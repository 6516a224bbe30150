"""What every pytest suite shares: the command, library and package under test are this tree's."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))

sys.path[:0] = [str(BUILD / "python"), str(ROOT)]
os.environ["PYTHONPATH"] = str(BUILD / "python")
os.environ["PATH"] = f"{BUILD}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session", autouse=True)
def _private_kernel_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
