"""Random vector ops of every rank: their values against NumPy, their rounding against upstream.

WEFT_LOWER_SEEDS=N runs N seeds in place of one.
"""

import os

import numpy as np
import pytest
from lowering import Program, affine_map, listed, shaped

SEEDS = range(int(os.environ.get("WEFT_LOWER_SEEDS", "1")))
KINDS = {"add": np.add, "mul": np.multiply, "maxsi": np.maximum, "xor": np.bitwise_xor}


class Cases:
    """Each public method adds one random case to the program."""

    def __init__(self, seed, floats=False, large=False):
        self.rng, self.floats, self.large = np.random.default_rng(seed), floats, large
        self.program = Program(through_memory=large)
        self.add = self.program.add

    def _below(self, end, start=0):
        return int(self.rng.integers(start, end))

    def _shape(self, lowest=1, highest=3):
        rank = self._below(highest + 1, 2 if self.large else lowest)
        return self._grown([self._below(5, 1) for _ in range(rank)])

    def _grown(self, shape, axes=None):
        """For large cases, those axes get more elements than are unrolled."""
        axes = list(range(len(shape))) if axes is None else axes
        while self.large and len(axes) > 1 and np.prod(np.take(shape, axes)) <= 1024:
            shape[self.rng.choice(axes)] += 1
        return shape

    def _data(self, shape):
        if self.floats:
            return np.array(self.rng.normal(size=shape), np.float32)
        return np.array(self.rng.integers(-9, 10, shape), np.int32)

    def _mask(self, shape):
        if not self.large:
            return np.array(self.rng.random(shape) < 0.6)
        box = np.zeros(shape, bool)
        box[tuple(slice(self._below(size + 1, size // 2)) for size in shape)] = True
        return box

    def _kind(self):
        return "add" if self.floats else str(self.rng.choice(list(KINDS)))

    def _subset(self, count, lowest=0):
        return self.rng.permutation(count)[: self._below(count + 1, lowest)].tolist()

    def _add_masked(self, op, types, inputs, mask, result):
        body = f"%r = {op} : {types}"
        if mask is not None:
            n = len(inputs)
            body = f"%r = vector.mask %{n} {{ {op} : {types} }} : {{{n}}} -> {{r}}"
        self.add(body, *inputs, *([] if mask is None else [mask]), result=result)

    def lanewise(self):
        shape = self._shape(0)
        a, b = self._data(shape), self._data(shape)
        body = "%c = arith.cmpi slt, %0, %1 : {0}\n%s = arith.subi %0, %1 : {0}\n"
        body += f"%r = arith.select %c, %s, %1 : vector<{shaped(shape, 'i1')}>, {{r}}"
        self.add(body, a, b, result=np.where(a < b, a - b, b))

    def broadcast(self):
        shape = self._shape(0)
        source = [size if self._below(2) else 1 for size in shape[self._below(len(shape) + 1) :]]
        a = self._data(source)
        a = a if source or self._below(2) else a[()]
        self.add("%r = vector.broadcast %0 : {0} to {r}", a, result=np.broadcast_to(a, shape))

    def transpose(self):
        a = self._data(self._shape(0, 4))
        order = self.rng.permutation(a.ndim)
        body = f"%r = vector.transpose %0, {listed(order)} : {{0}} to {{r}}"
        self.add(body, a, result=a.transpose(order))

    def shape_cast(self):
        a = self._data(self._shape(0, 4))
        sizes, cut = self.rng.permutation(a.shape), self._below(a.ndim + 1)
        result = a.reshape([int(np.prod(sizes[:cut])), *sizes[cut:]][self._below(2) * (not cut) :])
        self.add("%r = vector.shape_cast %0 : {0} to {r}", a, result=result)

    def bitcast(self):
        a = self._data(self._shape())
        self.add("%r = vector.bitcast %0 : {0} to {r}", a, result=a.view(np.int16))

    def extract_and_insert(self):
        a = self._data(self._shape(0))
        at = tuple(np.int64(self._below(size)) for size in a.shape[: self._below(a.ndim + 1)])
        position = listed(f"%{i + 2}" if self._below(2) else x for i, x in enumerate(at))
        part, updated = self._data(np.shape(a[at]))[()], a.copy()
        updated[at] = part
        self.add(f"%r = vector.extract %0{position} : {{r}} from {{0}}", a, part, *at, result=a[at])
        body = f"%r = vector.insert %1, %0{position} : {{1}} into {{0}}"
        self.add(body, a, part, *at, result=updated)

    def slices(self):
        a = self._data(self._shape())
        starts = [self._below(size) for size in a.shape]
        sizes = [self._below(size - x + 1, 1) for size, x in zip(a.shape, starts, strict=True)]
        box = [slice(x, x + size) for x, size in zip(starts, sizes, strict=True)]
        n = self._below(a.ndim + 1, 1)
        body = (
            f"%r = vector.extract_strided_slice %0 {{offsets = {starts[:n]}, sizes = {sizes[:n]},"
        )
        self.add(f"{body} strides = {[1] * n}}} : {{0}} to {{r}}", a, result=a[tuple(box[:n])])
        part, updated = self._data(sizes[-n:]), a.copy()
        updated[tuple(starts[:-n] + box[-n:])] = part
        body = (
            f"%r = vector.insert_strided_slice %0, %1 {{offsets = {starts}, strides = {[1] * n}}}"
        )
        self.add(body + " : {0} into {1}", part, a, result=updated)

    def shuffle(self):
        a = self._data(self._shape(0))
        b = self._data([self._below(4, 1), *a.shape[1:]] if a.ndim else [])
        both = np.concatenate([np.atleast_1d(a), np.atleast_1d(b)])
        picks = self.rng.integers(0, len(both), self._below(6, 1))
        self.add(
            f"%r = vector.shuffle %0, %1 {listed(picks)} : {{0}}, {{1}}", a, b, result=both[picks]
        )

    def interleave(self):
        shape = self._shape(0)
        a, b = self._data(shape), self._data(shape)
        both = np.stack([a, b], -1).reshape([*shape[:-1], -1])
        self.add("%r = vector.interleave %0, %1 : {0} -> {r}", a, b, result=both)
        for names, half in [("%r, %s", both[..., ::2]), ("%s, %r", both[..., 1::2])]:
            self.add(names + " = vector.deinterleave %0 : {0} -> {r}", both, result=half)

    def elements(self):
        a = self._data(self._shape(0, 2))
        backwards = ", ".join(f"%e#{i}" for i in reversed(range(a.size)))
        body = f"%e:{a.size} = vector.to_elements %0 : {{0}}\n"
        body += f"%r = vector.from_elements {backwards} : {{r}}"
        self.add(body, a, result=a.ravel()[::-1].reshape(a.shape))

    def masks(self):
        shape = self._shape()
        sizes = [np.int64(self._below(size + 2, -1)) for size in shape]
        mask = np.zeros(shape, bool)
        mask[tuple(slice(max(size, 0)) for size in sizes)] = True
        operands = ", ".join(f"%{i}" for i in range(len(shape)))
        self.add(f"%r = vector.create_mask {operands} : {{r}}", *sizes, result=mask)
        sizes = np.minimum(sizes, shape) * mask.any()
        self.add(f"%r = vector.constant_mask {listed(sizes)} : {{r}}", result=mask)

    def multi_reduction(self):
        a, kind = self._data(self._shape()), self._kind()
        dims = sorted(self._subset(a.ndim, 1))
        mask = self._mask(a.shape) if self._below(2) and not self.floats else None
        acc = self._data([size for i, size in enumerate(a.shape) if i not in dims])[()]
        identity = {"mul": 1, "maxsi": -99}.get(kind, 0)
        terms = a if mask is None else np.where(mask, a, identity)
        result = KINDS[kind](acc, KINDS[kind].reduce(terms, tuple(dims), a.dtype))
        op = f"vector.multi_reduction <{kind}>, %0, %1 {dims}"
        self._add_masked(op, "{0} to {r}", [a, acc], mask, result)

    def contract(self):
        roles = [str(role) for role in self.rng.choice(list("bmnkk"), self._below(4))]
        roles = self.rng.permutation([*roles, "k"]).tolist()
        extents = [self._below(5, 2) for _ in roles]
        loops = [
            self.rng.permutation([i for i, role in enumerate(roles) if role in own]).tolist()
            for own in ["bmk", "bnk", "bmn"]
        ]
        extents = self._grown(extents, max(loops, key=len))
        a, b, acc = (self._data([extents[i] for i in own])[()] for own in loops)
        mask = self._mask(extents) if self._below(3) == 0 and not self.floats else None
        on = np.ones(extents, bool) if mask is None else mask
        result = acc + np.einsum(a, loops[0], b, loops[1], on, range(len(roles)), loops[2])
        maps = ", ".join(affine_map(len(roles), own) for own in loops)
        iterators = listed('"reduction"' if role == "k" else '"parallel"' for role in roles)
        op = (
            f"vector.contract {{indexing_maps = [{maps}], iterator_types = {iterators}}} %0, %1, %2"
        )
        self._add_masked(op, "{0}, {1} into {r}", [a, b, acc], mask, result)

    def outerproduct(self):
        a, b, kind = self._data(self._shape(1, 1)), self._data(self._shape(0, 1))[()], self._kind()
        product = np.multiply.outer(a, b)
        acc = self._data(product.shape)
        mask = self._mask(acc.shape) if self._below(2) else None
        result = np.where(True if mask is None else mask, KINDS[kind](product, acc), acc)
        op = f"vector.outerproduct %0, %1, %2 {{kind = #vector.kind<{kind}>}}"
        self._add_masked(op, "{0}, {1}", [a, b, acc], mask, result)
        self.add("%r = vector.outerproduct %0, %1 : {0}, {1}", a, b, result=product)

    def scan(self):
        a, kind, inclusive = self._data(self._shape()), self._kind(), bool(self._below(2))
        dim = self._below(a.ndim)
        initial = self._data(np.take(a, 0, dim).shape)
        shifted = np.delete(np.concatenate([np.expand_dims(initial, dim), a], dim), -1, dim)
        result = KINDS[kind].accumulate(a if inclusive else shifted, dim, a.dtype)
        op = f" = vector.scan <{kind}>, %0, %1 {{inclusive = {str(inclusive).lower()}, "
        op += f"reduction_dim = {dim} : i64}} : {{0}}, {{1}}"
        self.add("%r, %s" + op, a, initial, result=result)
        self.add("%s, %r" + op, a, initial, result=np.array(np.take(result, -1, dim)))

    def _read_back(self, memory):
        zeros = ", ".join(["%zero"] * memory.ndim)
        return f"\n%zero = arith.constant 0 : index\n%r = vector.load %0[{zeros}] : {{0}}, {{r}}"

    def transfer(self):
        memory = self._data(self._shape(0))
        starts = [np.int64(self._below(size)) for size in memory.shape]
        dims, writes = self._subset(memory.ndim), bool(self._below(2))
        if not writes and self._below(2):
            dims.insert(self._below(len(dims) + 1), None)
        vector, padding = self._data(self._grown([self._below(5, 1) for _ in dims])), np.int32(-77)
        box = [dims.index(d) for d in range(memory.ndim) if d in dims]
        mask = self._mask([vector.shape[i] for i in box]) if box and self._below(2) else None
        read, written = np.full_like(vector, padding), memory.copy()
        for point in np.ndindex(vector.shape):
            at = tuple(x + point[dims.index(d)] if d in dims else x for d, x in enumerate(starts))
            is_on = mask is None or mask[tuple(point[i] for i in box)]
            if is_on and np.all(np.less(at, memory.shape)):
                read[point], written[at] = memory[at], vector[point]
        in_bounds = listed(
            d is None or bool(starts[d] + size <= memory.shape[d] and self._below(2))
            for d, size in zip(dims, vector.shape, strict=True)
        )
        attrs = f"{{permutation_map = {affine_map(memory.ndim, dims)}, in_bounds = {in_bounds}}}"
        type_ = f"memref<{shaped([self.rng.choice([str(n), '?']) for n in memory.shape], 'i32')}>"
        place = "%m" + listed(f"%{i + 4}" for i in range(memory.ndim))
        masking = "" if mask is None else ", %3"
        body = f"%m = memref.cast %0 : {{0}} to {type_}\n"
        if writes:
            body += f"vector.transfer_write %1, {place}{masking} {attrs} : {{1}}, {type_}"
            body += self._read_back(memory)
        else:
            body += f"%r = vector.transfer_read {place}, %2{masking} {attrs} : {type_}, {{r}}"
        inputs = [memory, vector, padding, padding if mask is None else mask, *starts]
        self.add(body, *inputs, result=written if writes else read, memrefs=[0])

    def masked_accesses(self):
        memory = self._data(self._shape())
        starts = [np.int64(self._below(size)) for size in memory.shape]
        rank = self._below(memory.ndim + 1, 1)
        box = tuple(starts[:-rank] + [slice(x, None) for x in starts[-rank:]])
        vector, mask, written = (
            self._data(memory[box].shape),
            self._mask(memory[box].shape),
            +memory,
        )
        written[box] = np.where(mask, vector, memory[box])
        operands = (
            "%0" + listed(f"%{i + 3}" for i in range(memory.ndim)) + ", %1, %2 : {0}, {1}, {2}"
        )
        inputs, loaded = [memory, mask, vector, *starts], np.where(mask, memory[box], vector)
        self.add(
            f"%r = vector.maskedload {operands} into {{r}}", *inputs, result=loaded, memrefs=[0]
        )
        body = f"vector.maskedstore {operands}{self._read_back(memory)}"
        self.add(body, *inputs, result=written, memrefs=[0])

    def gather_and_expand(self):
        memory, vector = self._data([64]), self._data(self._shape(1, 2))
        mask, offsets = self._mask(vector.shape), abs(self._data(vector.shape))
        inputs = [memory, np.int64(3), mask, vector, offsets]
        body = "%r = vector.gather %0[%1][%4], %2, %3 : {0}, {4}, {2}, {3} into {r}"
        self.add(body, *inputs, result=np.where(mask, memory[3 + offsets], vector), memrefs=[0])
        mask, expanded = mask.ravel(), vector.flatten()
        expanded[mask] = memory[3 : 3 + mask.sum()]
        body = "%r = vector.expandload %0[%1], %2, %3 : {0}, {2}, {3} into {r}"
        self.add(body, *inputs, result=expanded.reshape(vector.shape), memrefs=[0])


def program_of(cases, name, count):
    for _ in range(count):
        getattr(cases, name)()
    return cases.program


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [name for name in vars(Cases) if not name.startswith("_")])
def test_values_match_numpy(name, seed):
    program_of(Cases(seed), name, 24 if name == "transfer" else 6).assert_as_expected()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["multi_reduction", "contract", "outerproduct"])
def test_rounding_matches_upstream(name, seed):
    program_of(Cases(seed, floats=True), name, 10).assert_same_bits_as_upstream()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "name", ["lanewise", "broadcast", "transpose", "multi_reduction", "contract", "transfer"]
)
def test_large_values_match_numpy(name, seed):
    program_of(Cases(seed, large=True), name, 12 if name == "transfer" else 4).assert_as_expected()
