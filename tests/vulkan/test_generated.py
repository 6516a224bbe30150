"""Random programs on Vulkan, against the CPU at -O0. Set VULKAN_PROGRAMS for a longer run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "generator"))
import weft
from case import Case
from check import judge


@pytest.mark.parametrize("seed", range(int(os.environ.get("VULKAN_PROGRAMS", "30"))))
def test_generated_program(seed):
    case = Case(seed)
    case.options["device"] = "vulkan"
    case.planned_for, case.asks_upstream = None, False
    print(case.describe() + case.text)
    judge(case)

    module = weft.compile(case.text, **case.options)
    if b"gpu.launch_func" in weft.emit(module, "mlir"):
        command = ["spirv-val", "--target-env", "vulkan1.2", "-"]
        subprocess.run(command, input=weft.emit(module, "spv"), check=True)
