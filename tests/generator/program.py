"""A generated function: its arguments, and its text once every array's size is known."""

import re
from dataclasses import dataclass, field


def memref(extents, element, strided=False):
    layout = f", strided<[{', '.join('?' * len(extents))}], offset: ?>" if strided else ""
    return f"memref<{''.join(f'{n}x' for n in extents)}{element}{layout}>"


@dataclass
class Array:
    name: str  # without the %; its type is the alias of that name
    element: str
    shape: list
    static: list  # for each axis, whether the type states its size
    strided: bool = False  # its type admits any strides
    row_lengths: list | None = None  # it is stored flat; these are Index, one for each inner axis
    values_below: int | None = None  # it holds subscripts
    is_fixed: bool = False  # its shape may not grow, and no other nest uses it
    is_unsigned: bool = False  # its bytes are widened with zeros
    is_inexact: bool = False  # it gets results that may be off by an ULP

    @property
    def stored_shape(self):
        if self.row_lengths is None:
            return self.shape
        last = self.shape[0] - 1
        for extent, length in zip(self.shape[1:], self.row_lengths, strict=True):
            last = last * length.high + extent - 1
        return [last + 1 if all(self.shape) else 0]

    def spelling(self, dynamic=False):
        pairs = zip(self.stored_shape, self.static, strict=False)
        extents = [n if is_static and not dynamic else "?" for n, is_static in pairs]
        return memref(extents, self.element, self.strided)


@dataclass
class Size:
    name: str
    value: int
    source: str  # "index" or "i32" for an argument; "dim" for an array's size, if one has it


@dataclass
class Program:
    arrays: list = field(default_factory=list)
    sizes: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    callees: list = field(default_factory=list)  # the lines of each

    def _size_definitions(self):
        """The parameters that carry sizes, their values, and the lines that define the rest."""
        parameters, lines = [], []
        for size in self.sizes:
            owners = [
                (array.name, axis)
                for array in self.arrays
                for axis, extent in enumerate(array.stored_shape)
                if extent == size.value
            ]
            if size.source == "dim" and owners:
                name, axis = owners[0]
                lines.append(f"%{size.name}_axis = arith.constant {axis} : index")
                lines.append(f"%{size.name} = memref.dim %{name}, %{size.name}_axis : !{name}")
            elif size.source == "i32":
                parameters.append((f"%{size.name}_i32", "i32", size.value))
                lines.append(f"%{size.name} = arith.index_cast %{size.name}_i32 : i32 to index")
            else:
                parameters.append((f"%{size.name}", "index", size.value))
        return parameters, lines

    def scalars(self):
        """The name, type and value of each argument after the arrays."""
        return self._size_definitions()[0]

    def _parameters_of(self, lines):
        used = set(re.findall(r"%(\w+)", "\n".join(lines)))
        return [a for a in self.arrays if a.name in used], [s for s in self.sizes if s.name in used]

    def _call(self, number):
        arrays, sizes = self._parameters_of(self.callees[number])
        names = [f"%{a.name}_{number}" for a in arrays] + [f"%{s.name}" for s in sizes]
        types = [f"!{a.name}_any" for a in arrays] + ["index"] * len(sizes)
        casts = [
            f"  %{a.name}_{number} = memref.cast %{a.name} : !{a.name} to !{a.name}_any"
            for a in arrays
        ]
        return casts + [
            f"  func.call @part{number}({', '.join(names)}) : ({', '.join(types)}) -> ()"
        ]

    def _callee(self, number):
        arrays, sizes = self._parameters_of(self.callees[number])
        parameters = [f"%{a.name}: !{a.name}_any" for a in arrays]
        parameters += [f"%{s.name}: index" for s in sizes]
        body = [re.sub(r"(!a\d+)\b", r"\1_any", line) for line in self.callees[number]]
        return [
            f"func.func private @part{number}({', '.join(parameters)}) {{",
            *body,
            "  return",
            "}",
        ]

    def text(self):
        scalars, definitions = self._size_definitions()
        lines = [f"!{a.name} = {a.spelling()}" for a in self.arrays]
        if self.callees:
            lines += [f"!{a.name}_any = {a.spelling(dynamic=True)}" for a in self.arrays]
        for number in range(len(self.callees)):
            lines += self._callee(number)
        parameters = [f"%{a.name}: !{a.name}" for a in self.arrays]
        parameters += [f"{name}: {type_}" for name, type_, _ in scalars]
        lines.append(f"func.func @f({', '.join(parameters)}) {{")
        lines += [f"  {line}" for line in definitions]
        for line in self.lines:  # a number stands for a call
            lines += self._call(line) if isinstance(line, int) else [line]
        return "\n".join([*lines, "  return", "}", ""])
