"""Random control-flow graphs, restructured and run, against an interpreter."""

import random

import numpy as np
import pytest

from tests.metal import air

MASK = 0xFFFFFFFF
FUEL = 24


class Graph:
    """Each block mixes one variable into another, then branches on it. Fuel limits its loops."""

    def __init__(self, seed, size, back_share, barriers):
        rng = random.Random(seed)
        self.blocks = []
        dominators = {0: {0}}
        for here in range(size):
            ahead = [min(size, here + rng.choice([1, 1, 2, 3, 6])) for _ in range(3)]
            headers = sorted(dominators.get(here, ()))
            back = rng.choice(headers) if headers and rng.random() < back_share else None
            targets = ahead[: rng.choice([1, 2, 2, 3])]
            for target in targets if headers else ():
                dominators[target] = dominators.get(target, {*headers}) & {*headers} | {target}
            mix = rng.randrange(3), rng.randrange(3), rng.getrandbits(31) | 1
            self.blocks.append((mix, back, targets, rng.random() < barriers))

    def text(self):
        lines = [f"%v{i} = alloca i32\nstore i32 %id, ptr %v{i}" for i in range(3)]
        lines += [f"%fuel = alloca i32\nstore i32 {FUEL}, ptr %fuel", "br label %b0"]
        for n, ((to, source, factor), back, targets, has_barrier) in enumerate(self.blocks):
            lines += [
                f"b{n}:",
                f"%a{n} = load i32, ptr %v{to}",
                "call void @air.wg.barrier(i32 2, i32 1)" if has_barrier else "",
                f"%s{n} = load i32, ptr %v{source}",
                f"%m{n} = mul i32 %a{n}, {factor}",
                f"%r{n} = add i32 %m{n}, %s{n}",
                f"%x{n} = xor i32 %r{n}, {factor}",
                f"store i32 %x{n}, ptr %v{to}",
                f"%h{n} = lshr i32 %x{n}, 29",
            ]
            if back is not None:
                lines += [
                    f"%f{n} = load i32, ptr %fuel",
                    f"%g{n} = sub i32 %f{n}, %h{n}",
                    f"%l{n} = sub i32 %g{n}, 1",
                    f"store i32 %l{n}, ptr %fuel",
                    f"%more{n} = icmp sgt i32 %l{n}, 0",
                    f"%odd{n} = trunc i32 %h{n} to i1",
                    f"%again{n} = and i1 %more{n}, %odd{n}",
                    f"br i1 %again{n}, label %b{back}, label %on{n}",
                    f"on{n}:",
                ]
            cases = " ".join(f"i32 {h}, label %b{targets[h % len(targets)]}" for h in range(1, 8))
            lines += [f"switch i32 %h{n}, label %b{targets[0]} [{cases}]"]
        lines += [f"b{len(self.blocks)}:", "%first = mul i32 %id, 3"]
        for i in range(3):
            lines += [f"%end{i} = load i32, ptr %v{i}", f"%at{i} = add i32 %first, {i}"]
            lines += [air.store(f"end{i}", "i32", "out", f"%at{i}")]
        return air.module([air.buffer("out", 0, "uint"), air.ID], "\n".join(lines))

    def interpret(self, thread):
        values, fuel, here = [thread] * 3, FUEL, 0
        while here < len(self.blocks):
            (to, source, factor), back, targets, _ = self.blocks[here]
            values[to] = ((values[to] * factor + values[source]) & MASK) ^ factor
            high = values[to] >> 29
            fuel -= 0 if back is None else high + 1
            goes_back = back is not None and fuel > 0 and high & 1
            here = back if goes_back else targets[high % len(targets)]
        return values


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("back_share", "barriers"), [(0, 0), (0.35, 0), (0.3, 0.2)])
def test_random_graph(tmp_path, seed, back_share, barriers):
    graph = Graph(seed, 4 + seed % 6 * 2, back_share, barriers)
    (out,) = air.run(tmp_path, graph.text(), 75, np.zeros((75, 3), np.uint32), group=32)
    assert out.tolist() == [graph.interpret(thread) for thread in range(75)]


COUNT_UP = air.module(
    [air.buffer("out", 0, "uint"), air.buffer("n", 1, "uint", 2)],
    """%limit = load i32, ptr addrspace(2) %n
    br label %loop
    loop:
    %i = phi i32 [0, %entry], [%next, %loop]
    %x = phi i32 [1, %entry], [%y, %loop]
    %y = mul i32 %x, 3
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, %limit
    br i1 %more, label %loop, label %done
    done:
    store i32 %y, ptr addrspace(1) %out""",
)


@pytest.mark.parametrize("trips", [60_000, 65_534, 65_535, 65_536, 1_000_000])
def test_a_long_loop_is_right_or_refused(tmp_path, trips):
    path = tmp_path / "k.ll"
    path.write_text(COUNT_UP)
    done = air.weft("run", path, "--device=vulkan", "--grid=1", "1xui32=0", trips, "-o", tmp_path)
    if done.returncode == 0 or trips == 60_000:
        assert np.load(tmp_path / "arg0.npy")[0] == pow(3, trips, 2**32)
    else:
        assert done.returncode == 1 and "more loop iterations" in done.stderr
        assert not (tmp_path / "arg0.npy").exists()
