"""Sampling, reading and writing textures, and the description of what a host must bind."""

import json

import numpy as np
import pytest

from tests.metal import air

TEXTURE, SAMPLER = "ptr addrspace(1)", "ptr addrspace(2)"
PIXELS, LINEAR = 1 << 15, 1 << 9 | 1 << 11
WRAPS = {"constant": 0, "edge": 1, "wrap": 2, "symmetric": 3}


def sampler_state(wrap="edge", flags=0):
    word = 0x7BFF << 40 | WRAPS[wrap] * 0o111 | flags
    return f"@state = internal addrspace(2) constant [2 x i64] [i64 {word}, i64 0]"


def write(texel, type_="<4 x float>", suffix="v4f32"):
    arguments = f"{TEXTURE} %out, <2 x i32> %xy, {type_} {texel}, i32 0, i32 2"
    return f"call void @air.write_texture_2d.{suffix}({arguments})"


# The farthest of each 2x2 block of a rectangle, or of 3 along a side where it ends an odd extent.
DEPTH_PYRAMID = air.module(
    [
        air.texture("in", 0, "sample", "depth2d<float"),
        air.texture("out", 1, "write"),
        air.buffer("rectangle", 2, "uint4", 2),
        air.XY,
    ],
    f"""{air.load("size", "<2 x i32>", "rectangle", 0, 2)}
    {air.load("origin", "<2 x i32>", "rectangle", 1, 2)}
    %twice = add <2 x i32> %xy, %xy
    %left = sub <2 x i32> %size, %twice
    %is_odd_end = icmp eq <2 x i32> %left, <i32 3, i32 3>
    %block = select <2 x i1> %is_odd_end, <2 x i32> %left, <2 x i32> <i32 2, i32 2>
    %width = extractelement <2 x i32> %block, i32 0
    %height = extractelement <2 x i32> %block, i32 1
    %count = mul i32 %width, %height
    %corner = add <2 x i32> %twice, %origin
    %at = call <2 x float> @air.convert.f.v2f32.u.v2i32(<2 x i32> %corner)
    br label %loop
    loop:
    %i = phi i32 [0, %entry], [%next, %loop]
    %so_far = phi float [0xFFF0000000000000, %entry], [%farthest, %loop]
    %dx = urem i32 %i, %width
    %dy = udiv i32 %i, %width
    %across = insertelement <2 x i32> poison, i32 %dx, i32 0
    %step = insertelement <2 x i32> %across, i32 %dy, i32 1
    %sample = call {{ float, i8 }} @air.sample_depth_2d.f32({TEXTURE} %in, {SAMPLER} @state, \
i32 1, <2 x float> %at, i1 true, <2 x i32> %step, i1 false, float 0.0, float 0.0, i32 0)
    %depth = extractvalue {{ float, i8 }} %sample, 0
    %farthest = call fast float @air.fast_fmax.f32(float %so_far, float %depth)
    %next = add i32 %i, 1
    %again = icmp ult i32 %next, %count
    br i1 %again, label %loop, label %done
    done:
    %texel = insertelement <4 x float> zeroinitializer, float %farthest, i32 0
    {write("%texel")}""",
    sampler_state(flags=PIXELS),
)


@pytest.mark.parametrize(("width", "height"), [(64, 18), (33, 19), (70, 67)])
def test_depth_pyramid_matches_the_affine_sample(tmp_path, root, width, height):
    depth = np.random.default_rng(0).random((80, 90), np.float32)
    level = np.zeros((height // 2, width // 2), np.float32)
    rectangle = np.array([width, height, 5, 3], np.uint32)
    grid = f"{width // 2},{height // 2}"
    _, metal, _ = air.run(tmp_path, DEPTH_PYRAMID, grid, depth, level, rectangle)
    inside = depth[3 : 3 + height, 5 : 5 + width].copy()
    _, affine = air.run_file(root / "samples/depth_pyramid.mlir", tmp_path, [], [inside, level])
    assert metal.min() > 0 and metal.tobytes() == affine.tobytes()


def test_interface(tmp_path):
    (tmp_path / "k.ll").write_text(DEPTH_PYRAMID.replace('!"in"', r'!"a\22\5C\0Aé\FF"'))
    air.succeed("compile", tmp_path / "k.ll", "-o", tmp_path / "k.json")
    interface = json.loads((tmp_path / "k.json").read_text(encoding="utf-8"))
    assert interface["entry_point"] == "k"
    assert [(r["name"], r["kind"], r["set"], r["binding"]) for r in interface["resources"]] == [
        ('a"\\?é?', "sampled_image", 1, 0),
        ("out", "storage_image", 1, 1),
        ("rectangle", "storage_buffer", 0, 2),
        ("state", "sampler", 2, 16),
    ]
    state = interface["resources"][3]["state"]
    assert state["unnormalized_coordinates"] and state["address_mode_u"] == "clamp_to_edge"


@pytest.mark.parametrize(
    ("wrap", "flags"), [*((wrap, 0) for wrap in WRAPS), ("edge", LINEAR), ("argument", 0)]
)
def test_sampler_states(tmp_path, wrap, flags):
    """Samples a 4x4 texture from 3.25 texels before it to as far past it."""
    arguments = [air.texture("in", 0, "sample"), air.texture("out", 1, "write"), air.XY]
    sampler = "@state"
    if wrap == "argument":
        arguments.insert(1, air.resource("s", SAMPLER, "sampler", "read", "sampler", 0))
        sampler, wrap = "%s", "edge"
    body = f"""%texels = uitofp <2 x i32> %xy to <2 x float>
    %shifted = fsub <2 x float> %texels, <float 2.25, float 2.25>
    %at = fmul <2 x float> %shifted, <float 0.25, float 0.25>
    %sample = call {{ <4 x float>, i8 }} @air.sample_texture_2d.v4f32({TEXTURE} %in, \
{SAMPLER} {sampler}, <2 x float> %at, i1 true, <2 x i32> zeroinitializer, i1 true, float 0.0, \
float 0.0, i32 0)
    %texel = extractvalue {{ <4 x float>, i8 }} %sample, 0
    {write("%texel")}"""
    image = np.arange(1, 65, dtype=np.float32).reshape(4, 4, 4)
    text = air.module(arguments, body, sampler_state(wrap, flags))
    _, out = air.run(tmp_path, text, "10,10", image, np.zeros((10, 10, 4), np.float32))
    right = np.pad(image, [(3, 4), (3, 4), (0, 0)], wrap)
    for axis in range(2):
        here, after = (right.take(range(start, start + 10), axis) for start in (0, 1))
        right = 0.75 * here + 0.25 * after if flags else here
    np.testing.assert_array_equal(out, right)


@pytest.mark.parametrize("access", ["read", "read_write"])
@pytest.mark.parametrize(
    ("channel", "lane", "suffix", "dtype"),
    [
        ("half", "half", "v4f16", np.float16),
        ("float", "float", "v4f32", np.uint8),
        ("short", "i16", "s.v4i16", np.int8),
        ("uint", "i32", "u.v4i32", np.uint32),
    ],
)
def test_read_and_write(tmp_path, access, channel, lane, suffix, dtype):
    """Mirrors a texture, and reverses its channels."""
    texel = f"<4 x {lane}>"
    body = f"""%width = call i32 @air.get_width_texture_2d({TEXTURE} %in, i32 0)
    %x = extractelement <2 x i32> %xy, i32 0
    %past = sub i32 %width, %x
    %mirrored = sub i32 %past, 1
    %at = insertelement <2 x i32> %xy, i32 %mirrored, i32 0
    %s = call {SAMPLER} @air.get_read_sampler()
    %read = call {{ {texel}, i8 }} @air.read_texture_2d.{suffix}({TEXTURE} %in, {SAMPLER} %s, \
<2 x i32> %at, <2 x i32> zeroinitializer, i32 0, i32 1)
    %old = extractvalue {{ {texel}, i8 }} %read, 0
    %new = shufflevector {texel} %old, {texel} poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
    {write("%new", texel, suffix)}"""
    name = f"texture2d<{channel}"
    arguments = [air.texture("in", 0, access, name), air.texture("out", 7, "write", name), air.XY]
    image = np.random.default_rng(0).integers(-100, 100, (3, 5, 4)).astype(dtype)
    _, out = air.run(tmp_path, air.module(arguments, body), "5,3", image, 0 * image)
    np.testing.assert_array_equal(out, image[:, ::-1, ::-1])
