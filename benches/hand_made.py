"""The graphs that one would write by hand for the scripts of lean_graphs.rs, with inputs for both."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

END = "int64[1] end = {9223372036854775807}"
LISTS = ", ".join(f"int64[1] k{k} = {{{k}}}" for k in (0, 1, 2, 5, 6, 8, 24)) + ", int64[1] last = {-1}"


@dataclass
class Case:
    script: str
    work: str
    inputs: dict[str, Any]
    nodes: str

    def model(self) -> bytes:
        ports = (
            f"{'float' if it.dtype.kind == 'f' else 'int64'}[{','.join('?' * it.ndim)}] {name}".replace("[]", "")
            for name, it in self.inputs.items()
        )
        graph = f"g ({', '.join(ports)}) => (float[] y) <{LISTS}, {END}> {{ {self.nodes} }}"
        return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {graph}').SerializeToString()


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def push(trips: int) -> Case:
    nodes = """
        n = Shape <end = 1> (x)  count = Squeeze (n)  yes = Constant <value = bool {1}> ()
        rows, flags = Loop (count, yes) <body = body (int64 i, bool on) => (bool more, float[4] row, bool flag) {
            more = Identity (on)  given = Gather (x, i)  two = Constant <value = float {2}> ()  row = Mul (given, two)
            at = Constant <value = int64 {0}> ()  first = Gather (given, at)
            zero = Constant <value = float {0}> ()  flag = Greater (first, zero)
        }>
        y = Compress <axis = 0> (rows, flags)"""
    return Case("push", f"A conditional push, {trips:,} trips", {"x": noise(trips, 4)}, nodes)


def writes() -> list[Case]:
    x, position = noise(1024, 1024), np.array(300)
    row = "at = Unsqueeze (i, k0)  y = ScatterND (x, at, new)"
    rows = "a = Slice (x, k0, k8)  b = Slice (x, k24, end)  y = Concat <axis = 0> (a, new, b)"
    column = """a = Slice (x, k0, k5, k1)  b = Slice (x, k6, end, k1)  c = Unsqueeze (new, k1)
        y = Concat <axis = 1> (a, c, b)"""
    wide = "a = Slice (x, k0, k1, k1)  y = Concat <axis = 1> (a, new)"
    block = """top = Slice (x, k0, k1)  middle = Slice (x, k1, last)  bottom = Slice (x, last, end)
        left = Slice (middle, k0, k1, k1)  right = Slice (middle, last, end, k1)
        all = Shape (x)  inner = Sub (all, k2)  zeros = ConstantOfShape (inner)
        band = Concat <axis = 1> (left, zeros, right)  y = Concat <axis = 0> (top, band, bottom)"""
    cache = """at = Unsqueeze (i, k0)  count = Shape <start = 2, end = 3> (new)  stop = Add (at, count)
        a = Slice (x, k0, at, k2)  b = Slice (x, stop, end, k2)  y = Concat <axis = 2> (a, new, b)"""
    return [
        Case("row", "`x[i] = new`", {"x": x, "i": position, "new": noise(1024)}, row),
        Case("rows", "`x[8..24] = new`", {"x": x, "new": noise(16, 1024)}, rows),
        Case("column", "`x[ix![:, 5]] = new`", {"x": x, "new": noise(1024)}, column),
        Case("shift", "`x[ix![:, 1:]] = x[ix![:, :-1]]`", {"x": x}, f"new = Slice (x, k0, last, k1)  {wide}"),
        Case("block", "`x[ix![1:-1, 1:-1]] = 0`", {"x": x}, block),
        Case("cache", "A KV cache", {"x": noise(1, 8, 2048, 64), "i": position, "new": noise(1, 8, 1, 64)}, cache),
        Case("wide", "`x[ix![:, 1:]] = new`, of a width with another name", {"x": x, "new": noise(1024, 1023)}, wide),
    ]
