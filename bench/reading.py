"""Times `weft check` beside mlir-opt on very large files: python3 bench/reading.py [WEFT].

mlir-opt has no mode that only reads, so it is given its cheapest output, bytecode sent nowhere.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROUNDS = 5
MLIR_OPT = ["mlir-opt-22", "--emit-bytecode", "-o", os.devnull]


def long_function(ops: int = 200_000) -> Iterator[str]:
    yield "func.func @f(%A: memref<?x?xf32>, %i: index, %v0: f32) -> f32 {\n"
    for k in range(1, ops + 1):
        pair = f"%v{k - 1}, %v{random.randrange(k)}"
        choices = [
            f"arith.addf {pair} : f32",
            f"arith.mulf {pair} : f32",
            f"affine.load %A[%i + {k}, %i * 2] : memref<?x?xf32>",
            f"arith.constant {k}.5 : f32",
        ]
        yield f"  %v{k} = {choices[k % len(choices)]}\n"
    yield f"  return %v{ops} : f32\n}}\n"


def hex_weights(megabytes: int = 100) -> Iterator[str]:
    for k in range(megabytes // 4):
        digits = random.randbytes(4_000_000).hex().upper()
        yield f'memref.global constant @w{k} : memref<1000x1000xf32> = dense<"0x{digits}">\n'


def decimal_weights(megabytes: int = 100) -> Iterator[str]:
    """Here the megabytes are those of the text."""
    for k in range(megabytes):
        numbers = ", ".join(f"{random.gauss(0, 1):.6e}" for _ in range(69_000))
        yield f"memref.global constant @w{k} : memref<69000xf32> = dense<[{numbers}]>\n"


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and peak megabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    weft = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parents[1] / "build/weft")
    random.seed(0)
    print(f"{'':16}{'weft check':>20}{'mlir-opt':>20}{'speed-up':>10}")
    for generate in long_function, hex_weights, decimal_weights:
        with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
            file.writelines(generate())
            file.flush()
            commands = [weft, "check", file.name], [*MLIR_OPT, file.name]
            rounds = [[measure(command) for command in commands] for _ in range(ROUNDS)]
        seconds = [statistics.median(run[side][0] for run in rounds) for side in (0, 1)]
        cells = "".join(f"{seconds[side]:9.2f} s{rounds[0][side][1]:6.0f} MB" for side in (0, 1))
        print(f"{generate.__name__:16}{cells}{seconds[1] / seconds[0]:9.1f}x", flush=True)


if __name__ == "__main__":
    main()
