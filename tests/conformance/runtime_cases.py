"""Seeded random nodes of onnxruntime's own operators, for `judge_runtime_operators.py`."""

from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
from differential import Case, Rng
from draws import T, coin, floats, ints, pick
from numpy.typing import DTypeLike

Input = np.ndarray | None
GENERATORS: list[Callable[[Rng], Case]] = []
# A result that lies between two steps may round either way, since onnxruntime scales in another order.
ONE_STEP = 1


def generator(draw: Callable[[Rng], Case]) -> Callable[[Rng], Case]:
    GENERATORS.append(draw)
    return draw


def node(op: str, inputs: Sequence[Input], outputs: int = 1, tolerance: float | None = None, **given: object) -> Case:
    """An attribute that is `None` is left out."""
    attributes = {name: value for name, value in given.items() if value is not None}
    last = max(k for k, x in enumerate(inputs) if x is not None)
    return Case(op, inputs[: last + 1], attributes, outputs, 1, "com.microsoft", tolerance=tolerance)


def maybe(rng: Rng, value: T) -> T | None:
    return value if coin(rng) else None


def halved(rng: Rng, inputs: Sequence[Input]) -> list[Input]:
    """One time in four, the floats become `float16`."""
    dtype = pick(rng, "f2", "f4", "f4", "f4")
    return [x.astype(dtype) if x is not None and x.dtype == "f4" else x for x in inputs]


def codes(rng: Rng, dtype: DTypeLike, *shape: int) -> np.ndarray:
    limits = ml_dtypes.iinfo(dtype)
    return np.array(rng.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def small_codes(rng: Rng, dtype: str, *shape: int) -> np.ndarray:
    """Weights of seven bits. With more, onnxruntime's sums saturate on processors that lack VNNI."""
    return np.array(codes(rng, dtype, *shape) // 2)


def scale(rng: Rng, *shape: int) -> np.ndarray:
    return np.array(rng.uniform(0.005, 0.05, shape), "f4")


def quantized(rng: Rng, dtype: str, *shape: int) -> list[Input]:
    return [codes(rng, dtype, *shape), scale(rng), codes(rng, dtype)]


@generator
def gelu(rng: Rng) -> Case:
    op, x = pick(rng, "Gelu", "FastGelu", "BiasGelu", "QuickGelu"), floats(rng, *ints(rng, 1, 4, rng.integers(1, 4)))
    bias = floats(rng, x.shape[-1]) if op == "BiasGelu" or op == "FastGelu" and coin(rng) else None
    return node(op, halved(rng, [x, bias]), alpha=maybe(rng, 0.7) if op == "QuickGelu" else None)


@generator
def fused_matmul(rng: Rng) -> Case:
    batch, (rows, inner, columns) = ints(rng, 1, 3, rng.integers(3)), ints(rng, 1, 4, 3)
    flags = {name: int(coin(rng)) for name in ["transA", "transB"] + ["transBatchA", "transBatchB"] * bool(batch)}

    def operand(side: str, *sizes: int) -> np.ndarray:
        first, last = sizes[:: -1 if flags[f"trans{side}"] else 1]
        return floats(rng, first, *batch, last) if flags.get(f"transBatch{side}") else floats(rng, *batch, first, last)

    inputs = [operand("A", rows, inner), operand("B", inner, columns)]
    return node("FusedMatMul", inputs, 1, None, alpha=maybe(rng, 0.3), **flags)


@generator
def fused_gemm(rng: Rng) -> Case:
    (rows, inner, columns), turns = ints(rng, 1, 4, 3), coin(rng)
    parameters = dict.fromkeys(["Relu", "Sigmoid", "Tanh", "Softplus", "Softsign"], "")
    parameters |= dict.fromkeys(["Elu", "LeakyRelu", "ThresholdedRelu"], "alpha") | {"Selu": "alpha gamma"}
    parameters |= dict.fromkeys(["HardSigmoid", "ScaledTanh", "ParametricSoftplus"], "alpha beta")
    name = pick(rng, *parameters)
    given = {f"activation_{it}": float(rng.uniform(0.1, 1)) for it in parameters[name].split()}
    b = floats(rng, columns, inner) if turns else floats(rng, inner, columns)
    inputs = [floats(rng, rows, inner), b, maybe(rng, floats(rng, columns))]
    return node("FusedGemm", inputs, 1, None, activation=name, transB=int(turns), alpha=0.5, beta=2.0, **given)


@generator
def fused_conv(rng: Rng) -> Case:
    parameters = {"Relu": None, "Tanh": None, "Sigmoid": None, "LeakyRelu": [0.2], "HardSwish": None}
    name, given = pick(rng, *(parameters | {"Clip": [-0.5, 1.0], "HardSigmoid": [0.3, 0.4]}).items())
    group, height = pick(rng, 1, 2), pick(rng, 3, 5)
    x, w = floats(rng, 2, 2 * group, height, 4), floats(rng, 4, 2, 3, 3)
    inputs = [x, w, maybe(rng, floats(rng, 4)), maybe(rng, floats(rng, 2, 4, height, 4))]
    return node("FusedConv", inputs, activation=name, activation_params=given, group=group, pads=[1] * 4)


@generator
def skip_layer_normalization(rng: Rng) -> Case:
    shape, is_simplified = [*ints(rng, 1, 3, 2), pick(rng, 4, 7)], coin(rng)
    skip = floats(rng, *pick(rng, shape, [1, *shape[1:]], shape[1:]))
    vectors = [floats(rng, shape[-1]), *(maybe(rng, floats(rng, shape[-1])) for _ in range(2 - is_simplified))]
    op = "SkipSimplifiedLayerNormalization" if is_simplified else "SkipLayerNormalization"
    return node(op, halved(rng, [floats(rng, *shape), skip, *vectors]), pick(rng, 1, 4), epsilon=maybe(rng, 0.1))


@generator
def normalization_in_the_main_domain(rng: Rng) -> Case:
    x, axis, is_simplified = floats(rng, 2, 3, 4), pick(rng, -1, 1, 2), coin(rng)
    op, opset = ("SimplifiedLayerNormalization", pick(rng, 14, 21, 23)) if is_simplified else ("LayerNormalization", 12)
    inputs = halved(rng, [x, *(floats(rng, *x.shape[axis:]) for _ in range(2 - is_simplified))])
    return Case(op, inputs, {"axis": axis, "epsilon": 0.01}, pick(rng, 1, 3 - is_simplified), opset)


@generator
def experimental(rng: Rng) -> Case:
    x, both = floats(rng, 2, 3, 5, 6), {"alpha": 1.5, "beta": 0.4}
    choices: list[tuple[str, dict[str, Any]]] = [
        *((op, both) for op in ["Affine", "ScaledTanh", "ParametricSoftplus"]),
        ("Scale", {"scale": 0.3}),
        ("ThresholdedRelu", {"alpha": 0.3}),
        ("ImageScaler", {"scale": 0.3, "bias": [1.0, 2.0, 3.0]}),
        ("Crop", {"border": ints(rng, 0, 2, 4)}),
        ("Crop", {"border": ints(rng, 0, 2, 4), "scale": ints(rng, 1, 3, 2)}),
        ("MeanVarianceNormalization", {"across_channels": int(coin(rng)), "normalize_variance": int(coin(rng))}),
        ("DynamicSlice", {}),
    ]
    op, attributes = pick(rng, *choices)
    bounds = [np.array([1, -3]), np.array([9, -1]), np.array([3, 2])] if op == "DynamicSlice" else []
    return Case(op, [x, *bounds], attributes, opset=pick(rng, 7, 8))


@generator
def embed_layer_normalization(rng: Rng) -> Case:
    (batch, length), has_segments = ints(rng, 1, 4, 2), coin(rng)
    ids, segments, places = (rng.integers(0, 5, (batch, length), "i4") for _ in range(3))
    mask = (np.arange(length) < rng.integers(0, length + 1, (batch, 1))).astype("i4")
    words, positions, kinds = (floats(rng, 5, 6) for _ in range(3))
    inputs = [ids, segments if has_segments else None, words, positions, kinds if has_segments else None]
    inputs += [floats(rng, 6), floats(rng, 6), maybe(rng, mask), maybe(rng, places[: pick(rng, 1, batch)])]
    return node("EmbedLayerNormalization", inputs, pick(rng, 2, 3), epsilon=maybe(rng, 0.1))


def key_mask(rng: Rng, batch: int, queries: int, keys: int, has_starts: bool) -> Input:
    ends = rng.integers(1, keys + 1, batch)
    vectors = [ends, *[np.concatenate([ends, rng.integers(0, ends)])] * has_starts]
    mask = pick(rng, *vectors, rng.integers(0, 2, (batch, keys)), rng.integers(0, 2, (batch, queries, keys)))
    return maybe(rng, mask.astype("i4"))


def attention_options(rng: Rng) -> dict[str, Any]:
    # In a row whose keys are all masked, the usual -10,000 would leave the scores three decimal places.
    return {"unidirectional": int(coin(rng)), "scale": maybe(rng, 0.4), "mask_filter_value": pick(rng, -5.0, -20.0)}


@generator
def attention(rng: Rng) -> Case:
    (batch, length, heads, size), past = ints(rng, 1, 3, 4), pick(rng, None, None, 0, 2)
    widths = [heads * size, heads * size, heads * (size + (past is None and coin(rng)))]
    total = length + (past or 0)
    inputs = [floats(rng, batch, length, 5), floats(rng, 5, sum(widths)) / 2, floats(rng, sum(widths))]
    inputs_after: list[Input] = [key_mask(rng, batch, length, total, True)]
    inputs_after.append(None if past is None else floats(rng, 2, batch, heads, past, size))
    inputs_after.append(
        maybe(rng, floats(rng, pick(rng, 1, batch), pick(rng, 1, heads), length, total)) if past is None else None
    )
    sizes = widths if widths[1] != widths[2] else maybe(rng, widths)
    outputs = 1 if past is None else 2
    return node(
        "Attention", inputs + inputs_after, outputs, num_heads=heads, qkv_hidden_sizes=sizes, **attention_options(rng)
    )


@generator
def multi_head_attention(rng: Rng) -> Case:
    (batch, length, keys, heads, size), past = ints(rng, 1, 3, 5), pick(rng, None, None, 0, 2)
    is_split, value_size = past is None and rng.integers(4) == 0, size
    value_size += past is None and not is_split and coin(rng)
    k, v = (
        floats(rng, batch, heads, keys, n) if is_split else floats(rng, batch, keys, heads * n)
        for n in (size, value_size)
    )
    total = keys + (past or 0)
    inputs = [floats(rng, batch, length, heads * size), k, v, maybe(rng, floats(rng, heads * (2 * size + value_size)))]
    inputs += [key_mask(rng, batch, length, total, False)]
    inputs += [maybe(rng, floats(rng, pick(rng, 1, batch), pick(rng, 1, heads), length, total))]
    inputs += [None if past is None else floats(rng, batch, heads, past, size) for _ in range(2)]
    outputs = 1 if past is None else pick(rng, 3, 4)
    return node("MultiHeadAttention", inputs, outputs, num_heads=heads, **attention_options(rng))


@generator
def group_query_attention(rng: Rng) -> Case:
    shared, size, held = pick(rng, 1, 2), pick(rng, 16, 32), pick(rng, 0, 3, 9)
    heads, stage = shared * pick(rng, 1, 3), pick(rng, "prompt", "token", "chunk") if held else "prompt"
    batch, length = 1 if stage == "chunk" else pick(rng, 1, 2), 1 if stage == "token" else pick(rng, 2, 3)
    # A cache of 9 is a buffer with room to spare, and one of 3 grows.
    totals = length + (np.zeros(batch, int) if stage == "prompt" else np.array([3, pick(rng, 1, 3)][:batch]))
    parts = [floats(rng, batch, length, count * size) for count in (heads, shared, shared)]
    inputs: list[Input] = [np.concatenate(parts, -1), None, None] if coin(rng) else [*parts]
    has_past, turns, is_causal = held or coin(rng), coin(rng), rng.integers(4) > 0
    inputs += [floats(rng, batch, shared, held, size) if has_past else None for _ in range(2)]
    inputs += [(totals - 1).astype("i4"), np.array(totals.max(), "i4")]
    angles = floats(rng, 20, pick(rng, 8, size // 2))
    places = maybe(rng, rng.integers(0, 9, (batch, length)))
    inputs += [np.cos(angles), np.sin(angles), places] if turns else [None] * 3
    inputs += [maybe(rng, floats(rng, pick(rng, 1, batch), pick(rng, 1, heads), length, totals.max()))]
    inputs += [pick(rng, None, None, floats(rng, heads))]
    options: dict[str, Any] = {"do_rotary": int(turns), "rotary_interleaved": int(coin(rng)), "causal": int(is_causal)}
    options |= {"local_window_size": maybe(rng, 2) if is_causal else None, "smooth_softmax": pick(rng, None, None, 1)}
    options |= {"softcap": maybe(rng, 2.0), "scale": maybe(rng, 0.1)}
    return node("GroupQueryAttention", halved(rng, inputs), 3, num_heads=heads, kv_num_heads=shared, **options)


@generator
def rotary_embedding(rng: Rng) -> Case:
    (batch, length, heads), size, rotated = ints(rng, 1, 3, 3), 8, pick(rng, None, 4, 8)
    x = floats(rng, *pick(rng, (batch, length, heads * size), (batch, heads, length, size)))
    ids, angles = rng.integers(0, 5, pick(rng, (1,), (batch, length))), floats(rng, 9, (rotated or size) // 2)
    inputs = halved(rng, [x, ids, np.cos(angles), np.sin(angles)])
    count = heads if rotated else maybe(rng, heads)
    return node("RotaryEmbedding", inputs, interleaved=int(coin(rng)), num_heads=count, rotary_embedding_dim=rotated)


@generator
def matmul_nbits(rng: Rng) -> Case:
    bits, block, inner, columns = pick(rng, 2, 4, 4, 8), pick(rng, 16, 32), pick(rng, 16, 40, 64, 96), pick(rng, 1, 5)
    blocks = -(-inner // block)
    packed = codes(rng, "u1", columns, -(-blocks * bits // 8))
    zeros = pick(rng, None, packed, *[floats(rng, columns, blocks) + 8] * (bits == 4))
    groups = rng.integers(0, blocks, inner, "i4") if bits == 4 and inner % block == 0 and zeros is not packed else None
    a, b = floats(rng, *ints(rng, 1, 3, rng.integers(3)), inner), codes(rng, "u1", columns, blocks, block * bits // 8)
    inputs = [a, b, scale(rng, columns, blocks) / bits, zeros, maybe(rng, groups), maybe(rng, floats(rng, columns))]
    return node("MatMulNBits", halved(rng, inputs), K=inner, N=columns, bits=bits, block_size=block)


@generator
def gather_block_quantized(rng: Rng) -> Case:
    dtype = pick(rng, np.uint8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4)
    shape = [*ints(rng, 2, 20, pick(rng, 1, 2)), pick(rng, 16, 48)]
    is_packed = dtype is np.uint8
    axis, along = (0, len(shape) - 1) if is_packed else ints(rng, 0, len(shape) - 1, 2)
    bits = pick(rng, 2, 4, 8) if is_packed else 4
    blocks = [-(-size // 16) if k == along else size for k, size in enumerate(shape)]

    def stored(sizes: list[int]) -> np.ndarray:
        return codes(rng, dtype, *sizes[:-1], -(-sizes[-1] * bits // 8) if is_packed else sizes[-1])

    indices = np.array(rng.integers(-shape[axis] - 1, shape[axis] + 1, ints(rng, 1, 3, rng.integers(3))))
    inputs = [stored(shape), indices.astype(pick(rng, "i4", "i8")), scale(rng, *blocks), maybe(rng, stored(blocks))]
    return node(
        "GatherBlockQuantized", halved(rng, inputs), bits=bits, block_size=16, gather_axis=axis, quantize_axis=along
    )


def weights(rng: Rng, dtype: str, inner: int, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    each = [columns] * coin(rng)
    return small_codes(rng, dtype, inner, columns), scale(rng, *each), small_codes(rng, dtype, *each)


@generator
def integer_matmul(rng: Rng) -> Case:
    *rows, inner, columns = ints(rng, 1, 5, pick(rng, 3, 4))
    kinds = pick(rng, ("u1", "u1"), ("u1", "i1"), ("i1", "i1"))
    (b, b_scale, b_zero), bias = weights(rng, kinds[1], inner, columns), maybe(rng, floats(rng, columns))
    if coin(rng):
        return node("DynamicQuantizeMatMul", [floats(rng, *rows, inner), b, b_scale, maybe(rng, b_zero), bias])
    a, a_scale, a_zero = quantized(rng, kinds[0], *rows, inner)
    return node("MatMulIntegerToFloat", [a, b, a_scale, b_scale, maybe(rng, a_zero), maybe(rng, b_zero), bias])


@generator
def qgemm(rng: Rng) -> Case:
    (rows, inner, columns), turns = ints(rng, 1, 5, 3), [int(coin(rng)) for _ in range(2)]
    kinds, is_quantized = pick(rng, ("u1", "u1"), ("u1", "i1"), ("i1", "i1")), coin(rng)
    b, *b_parts = weights(rng, kinds[1], inner, columns)
    inputs = [*quantized(rng, kinds[0], *[rows, inner][:: 1 - 2 * turns[0]]), b.T.copy() if turns[1] else b, *b_parts]
    inputs.append(maybe(rng, rng.integers(-999, 999, pick(rng, (columns,), (rows, columns), (rows, 1)), "i4")))
    inputs += [np.array(scale(rng) * 9), codes(rng, kinds[0])] * is_quantized
    tolerance = ONE_STEP if is_quantized else None
    return node("QGemm", inputs, 1, tolerance, transA=turns[0], transB=turns[1], alpha=maybe(rng, 0.5))


@generator
def qlinear_elementwise(rng: Rng) -> Case:
    op, dtype = pick(rng, "Add", "Mul", "Sigmoid", "LeakyRelu"), pick(rng, "u1", "i1")
    inputs = quantized(rng, dtype, 3, 4) + quantized(rng, dtype, *pick(rng, (3, 4), (4,), (2, 1, 1))) * (len(op) == 3)
    inputs += [scale(rng), codes(rng, dtype)]
    if len(op) > 3:
        # onnxruntime refuses or crashes without any other zero point.
        inputs[2] = maybe(rng, inputs[2])
    return node(f"QLinear{op}", inputs, 1, ONE_STEP, alpha=maybe(rng, 0.2) if op == "LeakyRelu" else None)


@generator
def qlinear_softmax(rng: Rng) -> Case:
    dtype = pick(rng, "u1", "i1")
    result = [np.array(pick(rng, 1 / 256, 0.0047, 0.03), "f4"), np.array(np.iinfo(dtype).min, dtype)]
    inputs = quantized(rng, dtype, 2, 3, 4) + result
    return node("QLinearSoftmax", inputs, 1, ONE_STEP, axis=pick(rng, None, 0, 1, -2), opset=pick(rng, 11, 13))


@generator
def qlinear_concat(rng: Rng) -> Case:
    dtype, axis = pick(rng, "u1", "i1"), pick(rng, 0, -1)
    parts = [x for size in ints(rng, 1, 3, 3) for x in quantized(rng, dtype, *[size, 2][:: 1 + 2 * axis])]
    return node("QLinearConcat", [scale(rng), codes(rng, dtype), *parts], 1, ONE_STEP, axis=axis)


@generator
def qlinear_pool(rng: Rng) -> Case:
    dtype, rank, is_last = pick(rng, "u1", "i1"), pick(rng, 1, 2, 2), int(coin(rng))
    inputs = [*quantized(rng, dtype, 2, *ints(rng, 3, 6, rank + 1)), scale(rng), codes(rng, dtype)]
    if rng.integers(3) == 0:
        return node("QLinearGlobalAveragePool", inputs, 1, ONE_STEP, channels_last=is_last)
    window: dict[str, Any] = {"kernel_shape": ints(rng, 2, 3, rank), "strides": ints(rng, 1, 2, rank)}
    window |= pick(
        rng, {"pads": ints(rng, 0, 1, 2 * rank), "ceil_mode": pick(rng, 0, 1, 1)}, {"auto_pad": "SAME_UPPER"}
    )
    return node(
        "QLinearAveragePool", inputs, 1, ONE_STEP, channels_last=is_last, count_include_pad=int(coin(rng)), **window
    )


@generator
def quantize_linear(rng: Rng) -> Case:
    dtype, each = pick(rng, "u1", "i1", "u2", "i2"), [3] * coin(rng)
    op, x = pick(rng, ("QuantizeLinear", floats(rng, 2, 3)), ("DequantizeLinear", codes(rng, dtype, 2, 3)))
    return node(op, [x, scale(rng, *each), codes(rng, dtype, *each)], axis=1 if each else None)


@generator
def dynamic_quantize_lstm(rng: Rng) -> Case:
    (length, batch, features, size), dtype = ints(rng, 1, 4, 4), pick(rng, "u1", "i1")
    direction = pick(rng, "forward", "reverse", "bidirectional")
    sweeps = 2 if direction == "bidirectional" else 1
    inputs: list[Input] = [floats(rng, length, batch, features)]
    inputs += [small_codes(rng, dtype, sweeps, rows, 4 * size) for rows in (features, size)]
    inputs += [maybe(rng, floats(rng, sweeps, 8 * size)), maybe(rng, rng.integers(1, length + 1, batch, "i4"))]
    inputs += [maybe(rng, floats(rng, sweeps, *shape)) for shape in [(batch, size), (batch, size), (3 * size,)]]
    for _ in range(2):
        each = [sweeps, *[4 * size] * coin(rng)]
        inputs += [scale(rng, *each) / 2, np.full(each, 64 if dtype == "u1" else 0, dtype)]
    options = {"clip": maybe(rng, 0.9), "input_forget": pick(rng, 0, 0, 1)}
    options_after = {"activations": maybe(rng, ["HardSigmoid", "Softsign", "Tanh"] * sweeps)}
    return node(
        "DynamicQuantizeLSTM", inputs, 3, None, direction=direction, hidden_size=size, **options, **options_after
    )
