#!/usr/bin/env python3
"""Compare reductions, Softmax, Einsum and Gemm with outside judges, on seeded random attributes."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from differential import Arrays, Case, Rng, judge, onnxruntime, reference
from draws import ints, pick

ON_INTEGERS_TOO = ["L1", "Max", "Min", "Prod", "Sum", "SumSquare"]
ON_FLOATS = ["L2", "LogSum", "LogSumExp", "Mean"]


def flags(rng: Rng, *names: str) -> dict[str, Any]:
    return {name: int(rng.integers(2)) for name in names}


def tensor(rng: Rng, shape: Sequence[int], dtype: str = "float32") -> np.ndarray:
    """Integers are small, so that they tie often and their products stay exact."""
    values = rng.normal(size=shape) if np.dtype(dtype).kind == "f" else rng.integers(-1, 3, size=shape)
    return np.asarray(values, dtype)


def sizes(rng: Rng, rank: int) -> list[int]:
    return ints(rng, 1, 3, rank)


def any_axis(rng: Rng, rank: int) -> int:
    return int(rng.integers(-rank, rank))


def reduction(rng: Rng) -> Case:
    name, rank = pick(rng, *ON_INTEGERS_TOO, *ON_FLOATS), int(rng.integers(1, 4))
    dtype = pick(rng, "float32", "float64", *["int32", "int64"] * (name in ON_INTEGERS_TOO))
    x = tensor(rng, sizes(rng, rank), dtype)
    x = np.abs(x) if name == "LogSum" else x
    axes = rng.permutation(rank)[: rng.integers(rank + 1)] - rank * rng.integers(2)
    if rng.random() < 0.6:
        return Case(f"Reduce{name}", [x, axes], flags(rng, "keepdims", "noop_with_empty_axes"), opset=18)
    attributes = flags(rng, "keepdims") | ({"axes": axes.tolist()} if axes.size else {})
    return Case(f"Reduce{name}", [x], attributes, opset=11)


def along_an_axis(rng: Rng) -> Case:
    rank = int(rng.integers(1, 4))
    shape, axis = sizes(rng, rank), any_axis(rng, rank)
    op = pick(rng, "ArgMax", "ArgMin", "CumSum", "Softmax", "LogSoftmax", "Hardmax")
    if op.startswith("Arg"):
        return Case(op, [tensor(rng, shape, "int32")], {"axis": axis} | flags(rng, "keepdims", "select_last_index"))
    if op == "CumSum":
        return Case(op, [tensor(rng, shape), np.array(axis)], flags(rng, "exclusive", "reverse"))
    return Case(op, [tensor(rng, shape)], {"axis": axis}, opset=pick(rng, 11, 13))


def gemm(rng: Rng) -> Case:
    attributes = flags(rng, "transA", "transB") | {name: pick(rng, 1.0, 0.0, -0.5) for name in ("alpha", "beta")}
    rows, (inner, columns) = sizes(rng, pick(rng, 0, 1, 1, 2)), sizes(rng, 2)
    a, b = tensor(rng, [*rows, inner]), tensor(rng, [inner, columns])
    a = a.swapaxes(-1, -2) if attributes["transA"] and rows else a
    bias = [pick(rng, 1, size) for size in [*rows, columns]][rng.integers(len(rows) + 2) :]
    inputs = [a, b.T if attributes["transB"] else b, tensor(rng, bias)][: pick(rng, 2, 3, 3)]
    # onnxruntime cannot load opset 29, the first in which A need not be a matrix.
    opset, oracle = (13, onnxruntime) if a.ndim == 2 else (29, reference)
    return Case("Gemm", inputs, attributes, opset=opset, oracle=oracle)


def numpy_einsum(case: Case) -> Arrays:
    return [np.asarray(np.einsum(case.attributes["equation"], *case.feeds().values()))]


def einsum(rng: Rng) -> Case:
    size = dict(zip("abcD", sizes(rng, 4), strict=True))
    batch, dtype = sizes(rng, pick(rng, 0, 0, 1, 2)), pick(rng, "float32", "int64")
    terms, inputs = [], []
    for _ in range(rng.integers(1, 4)):
        letters = [pick(rng, *size) for _ in range(rng.integers(1, 4))]
        at, shape = int(rng.integers(len(letters) + 1)), [size[letter] for letter in letters]
        shape[at:at] = [pick(rng, 1, whole) for whole in batch]
        terms.append("".join(letters[:at] + ["..."] * bool(batch) + letters[at:]))
        inputs.append(tensor(rng, shape, dtype))
    equation = ",".join(terms)
    if rng.random() < 0.7:
        kept = [letter for letter in size if letter in equation and rng.random() < 0.6] + ["..."] * bool(batch)
        equation += " -> " + "".join(rng.permutation(kept))
    # The operator is specified after NumPy's function.
    return Case("Einsum", inputs, {"equation": equation}, oracle=numpy_einsum)


if __name__ == "__main__":
    sys.exit(judge("math", [reduction, along_an_axis, gemm, einsum], cases_each=120))
