"""Built-ins, simd operations, atomics and memory."""

import itertools

import numpy as np
import pytest

from tests.metal import air

OUT = air.buffer("out", 0, "int")


def row_of(values, first):
    """Stores i32 values side by side."""
    return f"%row = mul i32 {first}, {len(values)}\n" + "".join(
        f"%column{n} = add i32 %row, {n}\n{air.store(value, 'i32', 'out', f'%column{n}')}"
        for n, value in enumerate(values)
    )


def test_builtins_in_a_grid_of_partial_groups(tmp_path):
    grid, group = np.array([13, 9, 3]), np.array([8, 5, 2])
    vectors = ["thread_position_in_grid", "threads_per_grid", "threads_per_threadgroup"]
    vectors += ["thread_position_in_threadgroup", "threadgroup_position_in_grid"]
    vectors += ["threadgroups_per_grid"]
    scalars = ["thread_index_in_threadgroup", "thread_index_in_simdgroup", "threads_per_simdgroup"]
    scalars += ["simdgroup_index_in_threadgroup", "simdgroups_per_threadgroup"]
    lanes = list(itertools.product(vectors, range(3)))
    body = "".join(f"%{v}{i} = extractelement <3 x i32> %{v}, i32 {i}\n" for v, i in lanes)
    body += """%planes = mul i32 %thread_position_in_grid2, 9
    %rows = add i32 %planes, %thread_position_in_grid1
    %start = mul i32 %rows, 13
    %flat = add i32 %start, %thread_position_in_grid0
    """ + row_of([f"{v}{i}" for v, i in lanes] + scalars, "%flat")
    arguments = [air.builtin(v, v, "<3 x i32>") for v in vectors]
    text = air.module([OUT, *arguments, *(air.builtin(s, s) for s in scalars)], body)
    (out,) = air.run(tmp_path, text, "13,9,3", np.zeros((3, 9, 13, 23), np.int32), group="8,5,2")
    for z, y, x in np.ndindex(3, 9, 13):
        block, local = divmod(np.array([x, y, z]), group)
        size = np.minimum(group, grid - block * group)
        index = local[0] + size[0] * (local[1] + size[1] * local[2])
        right = [x, y, z, *grid, *size, *local, *block, 2, 2, 2, index, index % 32, 32, index // 32]
        assert out[z, y, x].tolist() == [*right, -(-size.prod() // 32)]


def test_more_groups_than_one_dispatch_takes(tmp_path):
    text = air.module([OUT, air.ID], air.store("id", "i32", "out", "%id"))
    (out,) = air.run(tmp_path, text, 140_001, np.zeros(140_001, np.int32), group=2)
    np.testing.assert_array_equal(out, np.arange(140_001))


def test_simd_operations_see_the_active_lanes_of_32(tmp_path):
    reductions = {
        "simd_sum.s": lambda x, lane: sum(x.values()),
        "simd_min.s": lambda x, lane: min(x.values()),
        "simd_prefix_exclusive_sum.s": lambda x, lane: sum(x[i] for i in x if i < lane),
        "simd_broadcast_first.s": lambda x, lane: x[min(x)],
        "quad_max.s": lambda x, lane: max(x[i] for i in x if i // 4 == lane // 4),
    }
    body = f"""{air.load("x", "i32", "in", "%id")}
    %up = call i32 @air.simd_shuffle_up.s.i32(i32 %x, i16 9)
    %odd = trunc i32 %x to i1
    %votes = call i64 @air.simd_ballot.i64(i1 %odd)
    %ballot = trunc i64 %votes to i32
    br i1 %odd, label %active, label %done
    active:
    """
    for n, name in enumerate(reductions):
        body += f"%r{n} = call i32 @air.{name}.i32(i32 %x)\n"
    body += row_of(["up", "ballot", *(f"r{n}" for n in range(len(reductions)))], "%id")
    text = air.module([OUT, air.buffer("in", 1), air.ID], body + "br label %done\ndone:")
    x = np.random.default_rng(0).integers(-99, 99, 173, np.int32)
    out, _ = air.run(tmp_path, text, 173, np.zeros((173, 7), np.int32), x, group=96)
    for thread in range(173):
        lane = thread % 32
        group = x[thread - lane :][:32].tolist()
        odd = {i: value for i, value in enumerate(group) if value % 2}
        right = [
            group[lane - 9 if lane >= 9 else lane],
            np.uint32(sum(1 << i for i in odd)).view("i4"),
        ]
        right = right + [f(odd, lane) for f in reductions.values()] if lane in odd else [0] * 7
        assert out[thread].tolist() == right


def test_simd_sum_in_a_loop_that_lanes_leave_in_turn(tmp_path):
    body = f"""br label %loop
    loop:
    %i = phi i32 [0, %entry], [%next, %loop]
    %total = phi float [0.0, %entry], [%more, %loop]
    %lanes = call float @air.simd_sum.f32(float 1.0)
    %more = fadd float %total, %lanes
    %next = add i32 %i, 1
    %again = icmp ult i32 %i, %id
    br i1 %again, label %loop, label %done
    done:
    {air.store("more", "float", "out", "%id")}"""
    (out,) = air.run(tmp_path, air.module([OUT, air.ID], body), 40, np.zeros(40, np.float32))
    groups = [range(32)] * 32 + [range(32, 40)] * 8
    assert out.tolist() == [sum(min(t, u) + 1 for u in g) for t, g in enumerate(groups)]


@pytest.mark.parametrize("size", [[], [256], [np.zeros(64, np.int32)]])
def test_threadgroup_memory(tmp_path, size):
    """Reverses each group through an argument, and adds a count kept in a variable."""
    body = f"""{air.store("id", "i32", "tile", "%local", 3)}
    %old = call i32 @air.atomic.local.add.u.i32(ptr addrspace(3) @count, \
i32 1, i32 0, i32 1, i1 true)
    call void @air.wg.barrier(i32 2, i32 1)
    %mirror = sub i32 63, %local
    {air.load("x", "i32", "tile", "%mirror", 3)}
    %n = load i32, ptr addrspace(3) @count
    %y = add i32 %x, %n
    {air.store("y", "i32", "out", "%id")}"""
    local = air.builtin("local", "thread_position_in_threadgroup")
    arguments = [OUT, air.buffer("tile", 0, "int", 3), air.ID, local]
    text = air.module(arguments, body, "@count = internal addrspace(3) global i32 1000")
    out = air.run(tmp_path, text, 128, np.zeros((2, 64), np.int32), *size, group=64)[0]
    np.testing.assert_array_equal(out, np.arange(128).reshape(2, 64)[:, ::-1] + 1064)


def test_atomics(tmp_path):
    updates = ["add.s", "sub.s", "max.s", "min.u", "or.u", "xor.u"]
    body = "%x = sub i32 %id, 100\n%slot = alloca i32\n"
    for n in range(len(updates) + 2):
        body += f"%p{n} = getelementptr i32, ptr addrspace(1) %out, i32 {n}\n"
    flags = "i32 0, i32 2, i1 true"
    for n, name in enumerate(updates):
        body += f"call i32 @air.atomic.global.{name}.i32(ptr addrspace(1) %p{n}, i32 %x, {flags})\n"
    exchange = f"cmpxchg.weak.i32(ptr addrspace(1) %p7, ptr %slot, i32 %tripled, i32 0, {flags})"
    body += f"""call float @air.atomic.global.add.f32(ptr addrspace(1) %p6, float 0.5, {flags})
    %first = call i32 @air.atomic.global.load.i32(ptr addrspace(1) %p7, {flags})
    store i32 %first, ptr %slot
    br label %retry
    retry:
    %expected = load i32, ptr %slot
    %tripled = mul i32 %expected, 3
    %found = call i32 @air.atomic.global.{exchange}
    %same = icmp eq i32 %found, %expected
    br i1 %same, label %done, label %retry
    done:"""
    start = np.array([0, 0, 0, 7, 0, 0, 0, 1], np.int32)
    (out,) = air.run(tmp_path, air.module([OUT, air.ID], body), 301, start, group=64)
    x = np.arange(301) - 100
    assert out[:6].tolist() == [x.sum(), -x.sum(), 200, 0, -1, np.bitwise_xor.reduce(x)]
    assert out.view(np.float32)[6] == 150.5 and out.view(np.uint32)[7] == pow(3, 301, 2**32)


def test_structs_tables_and_private_arrays(tmp_path):
    before = """%Packed = type <{ i8, float, i16 }>
    %Entry = type { i16, <2 x float> }
    @table = internal addrspace(2) constant [2 x %Entry] [
      %Entry { i16 -5, <2 x float> <float 1.0, float 2.0> },
      %Entry { i16 7, <2 x float> <float 3.0, float 4.0> }]
    define internal float @second(<2 x float> %v) noinline {
      %y = extractelement <2 x float> %v, i32 1
      ret float %y
    }"""
    body = """%copy = alloca [2 x %Entry], align 8
    call void @llvm.memcpy.p0.p2.i64(ptr align 8 %copy, ptr addrspace(2) align 8 @table, \
i64 32, i1 false)
    %record = getelementptr %Packed, ptr addrspace(1) %records, i32 %id
    %old = load %Packed, ptr addrspace(1) %record, align 1
    %which = extractvalue %Packed %old, 0
    %entry.at = getelementptr [2 x %Entry], ptr %copy, i32 0, i8 %which
    %found = load %Entry, ptr %entry.at
    %short = extractvalue %Entry %found, 0
    %pair = extractvalue %Entry %found, 1
    %factor = call float @second(<2 x float> %pair)
    %x = extractvalue %Packed %old, 1
    %y = fmul float %x, %factor
    %half.done = insertvalue %Packed %old, float %y, 1
    %new = insertvalue %Packed %half.done, i16 %short, 2
    store %Packed %new, ptr addrspace(1) %record, align 1"""
    records = np.array([(i % 2, i + 0.1, 0) for i in range(9)], "u1,f4,i2")
    text = air.module([air.buffer("records", 0, "Packed"), air.ID], body, before)
    out = air.run(tmp_path, text, 9, records.view(np.uint8))[0].view(records.dtype)
    assert out.tolist() == [(w, x * [2, 4][w], [-5, 7][w]) for w, x, _ in records.tolist()]


PING_PONG = air.module(
    [air.buffer("a", 0), air.buffer("b", 1), air.buffer("n", 2, "int", 2), air.ID],
    """%steps = load i32, ptr addrspace(2) %n
    %mine = getelementptr i32, ptr addrspace(1) %a, i32 %id
    %other = getelementptr i32, ptr addrspace(1) %b, i32 %id
    br label %loop
    loop:
    %i = phi i32 [0, %entry], [%next, %loop]
    %from = phi ptr addrspace(1) [%mine, %entry], [%to, %loop]
    %to = phi ptr addrspace(1) [%other, %entry], [%from, %loop]
    %x = load i32, ptr addrspace(1) %from
    %is_mine = icmp eq ptr addrspace(1) %from, %mine
    %step = select i1 %is_mine, i32 10, i32 100
    %y = add i32 %x, %step
    store i32 %y, ptr addrspace(1) %to
    %next = add i32 %i, 1
    %again = icmp slt i32 %next, %steps
    br i1 %again, label %loop, label %done
    done:""",
)


def test_pointers_that_swap_between_buffers(tmp_path):
    start = np.arange(5, dtype=np.int32)
    a, b, _ = air.run(tmp_path, PING_PONG, 5, start, 0 * start, 3)
    np.testing.assert_array_equal([a, b], [start + 110, start + 120])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--grid=5 5xi32=0 4xi32=0 3", 1, "out of bounds of the 16 bytes of 'b'"),
        ("--grid=5 5xi32=0 3", 1, "given 2 arguments, but takes 3: a, b, n"),
        ("--grid=5 5xi32=0 1 3", 1, "argument 'b' (float) takes a buffer"),
        ("--grid=5 5xi32=0 5xi32=0 2.5", 1, "argument 'n' (int) cannot hold"),
        ("--grid=5 --group=64,64 5xi32=0 5xi32=0 3", 1, "4096 threads in a group exceed"),
        ("--grid=5,0 5xi32=0 5xi32=0 3", 2, "--grid takes one to three positive numbers"),
        ("5xi32=0 5xi32=0 3", 2, "needs --device=vulkan and --grid"),
    ],
)
def test_bad_runs(tmp_path, words, status, message):
    (tmp_path / "k.ll").write_text(PING_PONG)
    done = air.weft("run", tmp_path / "k.ll", "--device=vulkan", *words.split())
    assert done.returncode == status and message in done.stderr


def test_without_a_vulkan_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "none.json"))
    monkeypatch.delenv("VK_DRIVER_FILES", raising=False)
    (tmp_path / "k.ll").write_text(PING_PONG)
    air.succeed("compile", tmp_path / "k.ll", "-o", tmp_path / "k.spv")
    done = air.weft("run", tmp_path / "k.ll", "--device=vulkan", "--grid=1", "i32=0", "i32=0", 1)
    assert done.returncode == 1 and "no Vulkan driver" in done.stderr
