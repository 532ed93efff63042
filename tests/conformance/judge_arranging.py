#!/usr/bin/env python3
"""Judge data movement, quantisation, signal and string operators on seeded random cases."""

import sys
from typing import Any

import numpy as np
from differential import Case, Rng, judge, onnxruntime, reference
from draws import floats, ints, pick
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

# The other formats need codebooks, and the evaluator refuses them.
FORMATS = [name for name in GGUF_FORMATS if not name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3"))]


def with_ties(rng: Rng) -> np.ndarray:
    return rng.integers(-1, 2, ints(rng, 1, 4, pick(rng, 1, 2, 3))).astype(pick(rng, "f4", "i8", "i1"))


def any_axis(rng: Rng, x: np.ndarray) -> int:
    return int(rng.integers(-x.ndim, x.ndim))


def codes(rng: Rng, dtype: str, *shape: int) -> np.ndarray:
    return np.asarray(rng.integers(0, 256, shape)).astype(dtype)


def scales(rng: Rng, *shape: int) -> np.ndarray:
    return np.asarray(rng.uniform(0.005, 0.05, shape), np.float32)


def order(rng: Rng) -> Case:
    x = with_ties(rng)
    axis, flag = any_axis(rng, x), pick(rng, 0, 1)
    if rng.random() < 0.5:
        return Case("Unique", [x], {"sorted": flag} | pick(rng, {}, {"axis": axis}), outputs=4)
    k = np.array(ints(rng, 1, x.shape[axis], 1))
    return Case("TopK", [x, k], {"axis": axis, "largest": flag}, outputs=2)


def movement(rng: Rng) -> Case:
    x = floats(rng, *ints(rng, 1, 4, 3))
    axis, time = any_axis(rng, x), pick(rng, 0, 1)
    lengths = np.array(ints(rng, 1, x.shape[time], x.shape[1 - time]))
    classes = [rng.integers(-5, 5, x.shape), np.array(4), floats(rng, 2)]
    return pick(
        rng,
        Case("Tile", [x, np.array(ints(rng, 1, 3, 3))]),
        Case("OneHot", classes, {"axis": axis}),
        Case("ReverseSequence", [x, lengths], {"time_axis": time, "batch_axis": 1 - time}),
        Case("CenterCropPad", [x, np.array(ints(rng, 1, 7, 1))], {"axes": [axis]}),
        Case("Pad", [x], {"pads": ints(rng, 0, 2, 6), "value": 1.5}, opset=7),
    )


def quantisation(rng: Rng) -> Case:
    x, dtype = floats(rng, *ints(rng, 2, 7, 3)), pick(rng, "i1", "u1", "i2")
    axis, block = any_axis(rng, x), pick(rng, 0, 0, 2, 3)
    shape: list[int] = pick(rng, [], [x.shape[axis]])
    if block:
        shape = list(x.shape)
        shape[axis] = -(-shape[axis] // block)
    parameters = [scales(rng, *shape), codes(rng, dtype, *shape)]
    attributes = {"axis": axis, "block_size": block}
    return pick(
        rng,
        Case("QuantizeLinear", [x, *parameters], attributes),
        Case("DequantizeLinear", [codes(rng, dtype, *x.shape), *parameters], attributes),
        Case("DynamicQuantizeLinear", [x], outputs=3),
    )


def quantised_product(rng: Rng) -> Case:
    rows, inner, columns = ints(rng, 1, 6, 3)
    a, b = codes(rng, "u1", 2, rows, inner), codes(rng, "u1", inner, columns)
    shape: list[int] = pick(rng, [], [columns])
    a_zero, b_zero = codes(rng, "u1"), codes(rng, "u1", *shape)
    if rng.random() < 0.5:
        return Case("MatMulInteger", [a, b, a_zero, b_zero])
    inputs = [a, scales(rng), a_zero, b, scales(rng, *shape), b_zero, np.array(0.2, "f4"), a_zero]
    return Case("QLinearMatMul", inputs)


def packing(rng: Rng) -> Case:
    """onnxruntime does not have opset 29."""
    radix, size = pick(rng, (2, 1), (8, 1), (3, 5), (5, 3), (3, 39), (234, 8))
    x = rng.integers(0, radix, ints(rng, 1, 45, 2)).astype(np.uint8)
    axis = any_axis(rng, x)
    attributes = {"radix": radix, "group_size": size, "axis": axis}
    pack = Case("Pack", [x], attributes | {"output_type": pick(rng, 2, 12)}, opset=29, oracle=reference)
    inputs = [*reference(pack), np.array(x.shape[axis])]
    return pick(rng, pack, Case("Unpack", inputs, attributes, opset=29, oracle=reference))


def packed_blocks(rng: Rng) -> Case:
    name = pick(rng, *FORMATS)
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    attributes = {"format": name, "shape": [8, elements]}
    return Case("DequantizePacked", [codes(rng, "u1", 8 * size)], attributes, opset=29, oracle=reference, tolerance=0)


def fourier(rng: Rng) -> Case:
    onesided, inverse = pick(rng, 0, 1), pick(rng, 0, 1)
    x = floats(rng, *ints(rng, 2, 20, 2), 1 + inverse if onesided else pick(rng, 1, 2))
    length = pick(rng, None, np.array(rng.integers(1, 40)))
    axis, attributes = pick(rng, 0, 1, -2, -3), {"onesided": onesided, "inverse": inverse}
    # With a length, onnxruntime's one-sided inverse sometimes differs from NumPy's `irfft`.
    oracle = reference if onesided and inverse and length is not None else onnxruntime
    old = Case("DFT", [x, length], attributes | {"axis": axis}, opset=17, oracle=oracle)
    new = Case("DFT", [x, length, np.array(axis)], attributes, oracle=oracle)
    frames = [x, np.array(rng.integers(1, 4)), floats(rng, *ints(rng, 1, x.shape[1], 1))]
    return pick(rng, old, new, Case("STFT", frames, {"onesided": 2 - x.shape[2]}))


def filters(rng: Rng) -> Case:
    if rng.random() < 0.5:
        name = pick(rng, "HannWindow", "HammingWindow", "BlackmanWindow")
        return Case(name, [np.array(rng.integers(2, 500))], {"periodic": pick(rng, 0, 1)})
    sizes = [np.array(size) for size in (pick(rng, 8, 80), pick(rng, 64, 400, 511), 16000)]
    edges = [np.array(edge, np.float32) for edge in (rng.uniform(0, 300), rng.uniform(3000, 7900))]
    return Case("MelWeightMatrix", [*sizes, *edges])


def strings(rng: Rng) -> Case:
    x = np.array(["".join(rng.choice(list("aB-- 1é"), size)) for size in ints(rng, 1, 6, 8)], object)
    splitting: dict[str, Any] = {"delimiter": pick(rng, "", "-", "--")}
    splitting |= pick(rng, {}, {"maxsplit": 1})
    pattern = pick(rng, r"\w+.*", r"[^\s\d]+", r"(?i).*b\b.*", r".*\pL")
    split = Case("StringSplit", [x], splitting, outputs=2)
    return pick(rng, split, Case("RegexFullMatch", [x], {"pattern": pattern}))


GENERATORS = [order, movement, quantisation, quantised_product, packing, packed_blocks, fourier, filters, strings]

if __name__ == "__main__":
    np.seterr(all="ignore")
    sys.exit(judge("arranging", GENERATORS, cases_each=80))
