"""Files that are too large or too odd to keep as lit tests: the parser's limits, and encodings."""

import subprocess

import numpy as np
import pytest

FAR = 100_000
PROGRAM = """// größe, 卷积
func.func @main() {
  %x = arith.constant 1.5 : f32
  vector.print %x : f32
  return
}
"""


def opt(text):
    data = text if isinstance(text, bytes) else text.encode()
    command = ["weft", "opt", "--passes=", "-"]
    done = subprocess.run(command, input=data, capture_output=True, timeout=60, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace")


def with_attribute(text):
    return f"func.func private @f() attributes {{t.a = {text}}}"


def regions(n):
    return "func.func @f(%c: i1) {" + "scf.if %c {\n" * (n - 1) + "}" * (n - 1) + "return }"


def alias_chain(n, value):
    lines = [f"#a{i + 1} = {value.replace('#', f'#a{i}')}" for i in range(n)]
    return "\n".join(["#a0 = 1", *lines, with_attribute(f"#a{n}")])


def affine(expression):
    return with_attribute(f"affine_map<(d)[s] -> ({expression})>")


# For each limit: a file of a given size, a size that fits, and what the refusal says.
LIMITS = {
    "regions": (regions, 256, "256 levels of nested regions"),
    "arrays": (lambda n: with_attribute("[" * n + "]" * n), 128, "128 levels"),
    "types": (lambda n: with_attribute("(" * n + "i1" + ") -> i1" * n), 120, "128 levels"),
    "foreign": (lambda n: with_attribute("#t.a" + "<" * n + ">" * n), 128, "128 levels"),
    "parentheses": (lambda n: affine("(" * n + "d" + ")" * n), 120, "128 levels"),
    "negations": (lambda n: affine("-" * n + "d"), 120, "128 levels"),
    "divisions": (lambda n: affine("d" + " floordiv s" * n), 120, "128 levels"),
    "terms": (lambda n: affine("+".join(f"d mod {i + 2}" for i in range(n))), 256, "512 variables"),
    "alias depth": (lambda n: alias_chain(n, "[#]"), 120, "128 levels"),
    "alias growth": (lambda n: alias_chain(n, "[#, #]"), 10, "bytes of other aliases"),
    "rank": (lambda n: with_attribute("memref<" + "1x" * n + "f32>"), 32, "32 dimensions"),
    "vector": (lambda n: with_attribute(f"vector<{n}x1024xf32>"), 1024, "elements in a vector"),
    "dictionary": (
        lambda n: with_attribute("{" + ", ".join(f"k{i}" for i in range(n)) + "}"),
        1024,
        "1024 attributes",
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_limit(limit):
    make, fitting, message = LIMITS[limit]
    status, _, errors = opt(make(fitting))
    assert (status, errors) == (0, "")
    status, _, errors = opt(make(FAR))
    assert status == 1
    assert errors.count("error:") == 1
    assert message in errors


def test_errors_stop_at_a_hundred():
    status, _, errors = opt("nonsense.op\n%a = arith.constant\n" * FAR)
    assert status == 1
    assert errors.count("error:") <= 101


def test_huge_type_with_few_elements_allocates_nothing():
    status, _, errors = opt(with_attribute("dense<[1]> : tensor<4000000000000xi64>"))
    assert status == 1
    assert "too few elements" in errors


@pytest.mark.parametrize(
    "saved",
    [
        PROGRAM.replace("\n", "\r\n"),
        PROGRAM.replace("\n", "\r"),
        "\ufeff" + PROGRAM,
        PROGRAM.replace(" ", "\t").rstrip(),
        PROGRAM.encode("gb18030"),
    ],
    ids=["crlf", "cr", "bom", "tabs", "gb18030"],
)
def test_files_as_editors_save_them(saved):
    assert opt(saved) == opt(PROGRAM)
    assert "1.500000e+00" in opt(saved)[1]


def test_other_encodings_are_named():
    assert "UTF-16" in opt(PROGRAM.encode("utf-16"))[2]
    assert "bytecode" in opt(b"ML\xefR\x0dMLIR22")[2]


@pytest.mark.parametrize("kind", ["f16", "f32", "f64"])
def test_floats_keep_their_bits(kind):
    size = int(kind[1:]) // 8
    data = np.random.default_rng(0).bytes(100 * size).hex()
    listed = opt(with_attribute(f'dense<"0x{data}"> : tensor<100x{kind}>'))[1]
    # One more element, and the printer goes back to hexadecimal.
    longer = listed.replace("]> : tensor<100x", ", 0.0]> : tensor<101x")
    assert f'"0x{data.upper()}{"00" * size}"' in opt(longer)[1]
