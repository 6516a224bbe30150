"""Runs a program with upstream MLIR and no optimisation, to check weft's answers."""

import os
import subprocess


def pipe(text, *command):
    unsanitized = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, input=text, capture_output=True, text=True, env=unsanitized)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[:2000]}")
    return done.stdout


def upstream_output(program, lowering):
    lowered = pipe(program, "mlir-opt-22", f"--pass-pipeline={lowering}")
    folder = pipe("", "llvm-config-22", "--libdir").strip()
    libraries = f"--shared-libs={folder}/libmlir_runner_utils.so,{folder}/libmlir_c_runner_utils.so"
    # With AVX-512, LLVM 22 aborts on upstream's code for some vectors of bf16 and of i1.
    options = ["-O0", "--mattr=-avx512f", "--entry-point-result=void", libraries]
    return pipe(lowered, "mlir-runner-22", *options)
