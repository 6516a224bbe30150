"""The functions of the complex dialect, against NumPy's in a higher precision."""

import numpy as np
import pytest
import weft

UNARY = {
    name: getattr(np, name) for name in ["sqrt", "exp", "expm1", "log", "sin", "cos", "tan", "tanh"]
}
UNARY |= {
    "sign": lambda z: z / abs(z),
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "log1p": lambda z: np.where(abs(z) < 1e-3, z - z**2 / 2 + z**3 / 3, np.log(1 + z)),
}
BINARY = {
    "pow": np.power,
    "atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
}
INF = float("inf")


def apply(name, *inputs):
    operands = ", ".join(["%x", "%y"][: len(inputs)])
    op = f"%z = complex.{name} {operands} : !C"
    if name == "angle":
        op = "%a = complex.angle %x : !C\n%z = complex.create %a, %a : !C"
    text = f"""!C = complex<f32>
        func.func @f(%X: memref<?x!C>, %Y: memref<?x!C>, %Z: memref<?x!C>) {{
          linalg.map ins(%X, %Y : memref<?x!C>, memref<?x!C>) outs(%Z : memref<?x!C>)
              (%x: !C, %y: !C, %old: !C) {{
            {op}
            linalg.yield %z : !C
          }}
          return
        }}"""
    x, y = np.array(inputs[0], np.complex64), np.array(inputs[-1], np.complex64)
    z = np.empty_like(x)
    weft.compile(text).f(x, y, z)
    return z


def points(seed, scales):
    re, im = np.random.default_rng(seed).normal(size=(2, len(scales), 100))
    return ((re + 1j * im) * np.array(scales)[:, None]).astype(np.complex64).ravel()


@pytest.mark.parametrize("name", UNARY)
def test_a_function_of_one_number(name):
    x = points(0, [1e-30, 1e-6, 0.3, 3, 15])
    np.testing.assert_allclose(apply(name, x), UNARY[name](x.astype(complex)), rtol=2e-6)


@pytest.mark.parametrize("name", BINARY)
def test_a_function_of_two(name):
    x, y = points(1, [0.5, 2]), points(2, [1, 1])
    expected = BINARY[name](x.astype(complex), y.astype(complex))
    np.testing.assert_allclose(apply(name, x, y), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "name, inputs, expected",
    [
        ("sqrt", [[0, -4, complex(-4, -0.0), 3e38 + 0j]], [0, 2j, -2j, 3e38**0.5]),
        ("sqrt", [[-INF, complex(1, -INF)]], [complex(0, INF), complex(INF, -INF)]),
        ("exp", [[-INF, INF, 90 + 1.5j]], [0, INF, complex(np.exp(90) * np.cos(1.5), INF)]),
        ("log", [[0, 3e38j]], [-INF, np.log(3e38j)]),
        ("tanh", [[1000 + 1j, -INF]], [1, -1]),
        ("sign", [[0, 3e30 - 4e30j]], [0, 0.6 - 0.8j]),
        ("angle", [[-1, 2j]], [np.pi * (1 + 1j), np.pi / 2 * (1 + 1j)]),
        ("pow", [[0, 0, INF], [0, 2 + 1j, 0]], [1, 0, 1]),
    ],
)
def test_edges(name, inputs, expected):
    actual, expected = apply(name, *inputs), np.array(expected, complex)
    np.testing.assert_allclose(actual.view(np.float32), expected.view(float), rtol=1e-6)
