"""Writes programs that put one op after another to work on given arrays, and runs them."""

import re

import numpy as np

from tests.reference import pipe, upstream_output

ELEMENTS = {"bool": "i1", "int8": "i8", "int16": "i16", "int32": "i32", "int64": "index"}
ELEMENTS |= {"float32": "f32", "float64": "f64"}
UPSTREAM_PIPELINE = (
    "builtin.module(func.func(convert-linalg-to-loops,lower-vector-mask,"
    "lower-vector-multi-reduction,convert-vector-to-scf),expand-strided-metadata,lower-affine,"
    "convert-scf-to-cf,convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,"
    "convert-to-llvm,reconcile-unrealized-casts)"
)


def listed(items):
    return "[" + ", ".join(str(item).lower() for item in items) + "]"


def affine_map(dims, results):
    inputs = ", ".join(f"d{i}" for i in range(dims))
    outputs = ", ".join("0" if d is None else f"d{d}" for d in results)
    return f"affine_map<({inputs}) -> ({outputs})>"


def shaped(shape, element):
    return "".join(f"{size}x" for size in shape) + element


def type_of(value, container="vector"):
    """A NumPy scalar stands for a scalar, and an array of any rank for a vector or memref."""
    element = ELEMENTS[value.dtype.name]
    is_array = isinstance(value, np.ndarray)
    return f"{container}<{shaped(value.shape, element)}>" if is_array else element


def literal(value):
    if np.ndim(value):
        return "[" + ", ".join(map(literal, value)) + "]"
    return f"{float(value):.17e}" if value.dtype.kind == "f" else str(value).lower()


class Program:
    """Each case is a function whose inputs are arguments, so that no op sees only constants."""

    def __init__(self, through_memory=False):
        """Large vectors go `through_memory`: LLVM takes long to pass or print them whole."""
        self.through_memory = through_memory
        self.functions, self.calls, self.sizes, self.expected = [], [], [], []

    def add(self, body, *inputs, result, memrefs=()):
        """`body` uses the inputs as %0, %1, ... of types {0}, {1}, ... and defines %r of type {r}.

        The inputs at the positions `memrefs` are writable memrefs. `result` is the expected value.
        """
        if self.through_memory:
            body, memrefs = self.reading(body, inputs, memrefs)
        case = len(self.sizes)
        types = [type_of(x, "memref" if i in memrefs else "vector") for i, x in enumerate(inputs)]
        names = [f"%case{case}_{i}" for i in range(len(inputs))]
        for i, (name, x, type_) in enumerate(zip(names, inputs, types, strict=True)):
            if i in memrefs:
                symbol = f"@{name[1:]}"
                self.functions.append(f"memref.global {symbol} : {type_} = dense<{literal(x)}>")
                self.calls.append(f"{name} = memref.get_global {symbol} : {type_}")
            elif isinstance(x, np.ndarray):
                self.calls.append(f"{name} = arith.constant dense<{literal(x)}> : {type_}")
            else:
                self.calls.append(f"{name} = arith.constant {literal(x)} : {type_}")
        body = re.sub(r"\{(\d+)\}", lambda m: types[int(m[1])], body)
        body = re.sub(r"%(\d+)", r"%in\1", body).replace("{r}", type_of(result))
        arguments = ", ".join(f"%in{i}: {type_}" for i, type_ in enumerate(types))
        self.functions.append(
            f"func.func @case{case}({arguments}) {{\n{body}\n{self.printing(result)}\nreturn\n}}"
        )
        self.calls.append(f"call @case{case}({', '.join(names)}) : ({', '.join(types)}) -> ()")
        self.sizes.append((self.functions[-1], np.size(result)))
        self.expected += np.ravel(result).astype(np.float64).tolist()

    @staticmethod
    def reading(body, inputs, memrefs):
        """The body begins by reading each vector from a memref, or making it if it is a mask."""
        vectors = [i for i, x in enumerate(inputs) if np.ndim(x) and i not in memrefs]
        for i in vectors:
            x = inputs[i]
            read = Program.box(i, x) if x.dtype == bool else Program.read(i, x)
            body = read + re.sub(rf"%{i}\b", f"%v{i}", body).replace(f"{{{i}}}", type_of(x))
        return "%o = arith.constant 0 : index\n" + body, [*memrefs, *vectors]

    @staticmethod
    def read(i, x):
        place, types = f"%{i}{listed(['%o'] * x.ndim)}", f"{type_of(x, 'memref')}, {type_of(x)}"
        padding = f"%pad{i} = ub.poison : {ELEMENTS[x.dtype.name]}\n"
        return f"{padding}%v{i} = vector.transfer_read {place}, %pad{i} : {types}\n"

    @staticmethod
    def box(i, mask):
        ends = np.argwhere(mask).max(0, initial=-1) + 1
        text = "".join(f"%end{n} = arith.constant {end} : index\n" for n, end in enumerate(ends))
        operands = ", ".join(f"%end{n}" for n in range(mask.ndim))
        return f"{text}%v{i} = vector.create_mask {operands} : {type_of(mask)}\n"

    def printing(self, result):
        """Floats are printed as their bits."""
        if self.through_memory and np.ndim(result):
            memref, element = type_of(result, "memref"), ELEMENTS[result.dtype.name]
            return f"""%out = memref.alloca() : {memref}
                vector.transfer_write %r, %out{listed(["%o"] * result.ndim)}
                    : {type_of(result)}, {memref}
                linalg.map outs(%out : {memref}) (%x: {element}) {{
                  vector.print %x : {element}
                  linalg.yield %x : {element}
                }}"""
        if result.dtype.kind != "f":
            return f"vector.print %r : {type_of(result)}"
        bits = type_of(result).replace("f32", "i32").replace("f64", "i64")
        return (
            f"%bits = arith.bitcast %r : {type_of(result)} to {bits}\nvector.print %bits : {bits}"
        )

    def text(self):
        return "\n".join([*self.functions, "func.func @main() {", *self.calls, "return\n}\n"])

    def assert_prints(self, expected):
        for mode in ["-O0", "--fp=strict"]:
            actual = numbers(pipe(self.text(), "weft", "run", "-", "--verify-each", mode))
            first = 0
            for function, size in self.sizes:
                assert actual[first : first + size] == expected[first : first + size], function
                first += size
            assert len(actual) == len(expected) == first

    def assert_as_expected(self):
        self.assert_prints(self.expected)

    def assert_same_bits_as_upstream(self):
        self.assert_prints(numbers(upstream_output(self.text(), UPSTREAM_PIPELINE)))


def numbers(output):
    return [int(word) for word in re.findall(r"-?\d+", output)]
