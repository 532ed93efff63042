#!/usr/bin/env python3
"""Judge convolution, pooling, resizing and sampling, with their attributes in combination.

The oracle is onnxruntime, except where a comment says that it departs from the specification.

Usage: judge_vision.py
"""

import sys
from typing import Any

import numpy as np
import onnxruntime as ort
from differential import Case, Rng, judge, onnxruntime, reference
from draws import floats, ints, pick

AUTO_PADS = ["SAME_UPPER", "SAME_LOWER", "VALID"]


def window(rng: Rng, rank: int, auto_pad: bool = True, gaps: bool = True) -> tuple[dict[str, Any], list[int]]:
    """A window's attributes, and spatial sizes that it fits.

    Strides that leave `gaps` between windows can make the padding of SAME_* negative. The
    specification does not say what that means, and onnxruntime's operators differ in it.
    """
    kernel, dilations = ints(rng, 1, 3, rank), ints(rng, 1, pick(rng, 1, 2), rank)
    strides = ints(rng, 1, pick(rng, 1, 3), rank)
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": strides}
    if auto_pad and rng.random() < 0.3:
        # onnxruntime refuses or ignores dilations when it works out the padding.
        attributes["auto_pad"] = pick(rng, *AUTO_PADS)
        if attributes["auto_pad"] != "VALID" and not gaps:
            attributes["strides"] = list(map(min, strides, kernel))
    else:
        attributes["pads"] = [int(rng.integers(size)) for size in kernel * 2]
        attributes["dilations"] = dilations
    return attributes, [(k - 1) * d + int(rng.integers(2, 7)) for k, d in zip(kernel, dilations)]


def conv(rng: Rng) -> Case:
    attributes, sizes = window(rng, pick(rng, 1, 2, 2, 3))
    if len(sizes) < 3 and rng.random() < 0.3:
        # Enough windows for several tiles.
        sizes[-1] += 3000 if len(sizes) == 1 else 500
    batch, group, filters = ints(rng, 1, 2, 1) + ints(rng, 1, 4, 2)
    channels = pick(rng, 1, 3, 40)
    x = floats(rng, batch, group * channels, *sizes)
    w = floats(rng, group * filters, channels, *attributes["kernel_shape"])
    bias = pick(rng, None, floats(rng, group * filters))
    return Case("Conv", [x, w, bias], attributes | {"group": group}, opset=pick(rng, 11, 22))


def conv_transpose(rng: Rng) -> Case:
    attributes, sizes = window(rng, pick(rng, 1, 2, 3), gaps=False)
    kernel, strides = attributes["kernel_shape"], attributes["strides"]
    batch, group, channels, filters = ints(rng, 1, 3, 4)
    x = floats(rng, batch, group * channels, *sizes)
    w = floats(rng, group * channels, filters, *kernel)
    attributes |= {"group": group, "output_padding": [int(rng.integers(s)) for s in strides]}
    if rng.random() < 0.3:
        attributes.pop("pads", None)
        attributes["output_shape"] = [(n - 1) * s + 1 for n, s in zip(sizes, strides)]
    return Case("ConvTranspose", [x, w, floats(rng, group * filters)], attributes)


def window_counts(attributes: dict[str, Any], sizes: list[int]) -> list[int]:
    kernel, strides, dilations, pads = (
        np.array(attributes[name]) for name in ("kernel_shape", "strides", "dilations", "pads")
    )
    padded = sizes + pads.reshape(2, -1).sum(0)
    return [int(count) for count in (padded - (kernel - 1) * dilations - 1) // strides + 1]


def deform_conv(rng: Rng) -> Case:
    attributes, sizes = window(rng, 2, auto_pad=False)
    batch, group, offset_group, filters = ints(rng, 1, 2, 4)
    kernel, counts = attributes["kernel_shape"], window_counts(attributes, sizes)
    taps = offset_group * int(np.prod(kernel))
    x, w = floats(rng, batch, 4, *sizes), floats(rng, group * filters, 4 // group, *kernel)
    offsets, mask = floats(rng, batch, 2 * taps, *counts), floats(rng, batch, taps, *counts)
    inputs = [x, w, offsets, floats(rng, group * filters), pick(rng, None, mask)]
    return Case("DeformConv", inputs, attributes | {"group": group, "offset_group": offset_group})


def quantised_conv(rng: Rng) -> Case:
    def unsigned(*shape: int) -> np.ndarray:
        return np.array(rng.integers(0, 256, shape), np.uint8)

    attributes, sizes = window(rng, pick(rng, 1, 2))
    attributes["group"] = group = pick(rng, 1, 2)
    x, w = unsigned(2, 2 * group, *sizes), unsigned(4, 2, *attributes["kernel_shape"])
    if rng.random() < 0.5:
        return Case("ConvInteger", [x, w, unsigned(), unsigned()], attributes)
    # Powers of two, so that no result depends on the precision of the rescaling.
    x_scale, y_scale = np.array(0.25, np.float32), np.array(8, np.float32)
    w_scale = np.array(0.5 ** rng.integers(1, 5, pick(rng, (), 4)), np.float32)
    bias = rng.integers(-999, 999, 4, np.int32)
    inputs = [x, x_scale, unsigned(), w, w_scale, unsigned(), y_scale, unsigned(), bias]
    return Case("QLinearConv", inputs, attributes)


def col2im(rng: Rng) -> Case:
    attributes, sizes = window(rng, pick(rng, 1, 2, 3), auto_pad=False)
    count, block = int(np.prod(window_counts(attributes, sizes))), attributes.pop("kernel_shape")
    x = floats(rng, 2, 2 * int(np.prod(block)), count)
    # Except on two axes, onnxruntime reads the wrong rows of a dilated block.
    oracle = reference if len(sizes) != 2 and max(attributes["dilations"]) > 1 else onnxruntime
    return Case("Col2Im", [x, np.array(sizes), np.array(block)], attributes, oracle=oracle)


def blocks(rng: Rng) -> Case:
    op, side = pick(rng, "DepthToSpace", "SpaceToDepth"), pick(rng, 1, 2, 3)
    scale = [1, side * side, 1, 1] if op == "DepthToSpace" else [1, 1, side, side]
    x, opset = floats(rng, *np.multiply(ints(rng, 1, 3, 4), scale)), pick(rng, 7, 13, 28)
    mode = {"mode": pick(rng, "DCR", "CRD")} if opset == 28 else {}
    return Case(op, [x], {"blocksize": side} | mode, opset=opset)


def pool(rng: Rng) -> Case:
    op = pick(rng, "MaxPool", "AveragePool", "LpPool")
    attributes, sizes = window(rng, pick(rng, 1, 2, 3), gaps=op != "LpPool")
    x = floats(rng, 2, 2, *sizes)
    if "pads" in attributes:
        attributes["ceil_mode"] = pick(rng, 0, 1)
    option = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]
    attributes[option] = pick(rng, 1, 2, 3) if op == "LpPool" else pick(rng, 0, 1)
    outputs = pick(rng, 1, 2) if op == "MaxPool" else 1
    return Case(op, [x], attributes, outputs, opset=pick(rng, 19, 22))


def channel_pool(rng: Rng) -> Case:
    x = floats(rng, *ints(rng, 1, 6, 4))
    op, attributes = pick(
        rng,
        ("GlobalAveragePool", {}),
        ("GlobalMaxPool", {}),
        ("GlobalLpPool", {"p": pick(rng, 1, 2, 3)}),
        ("LRN", {"size": pick(rng, 1, 3, 5), "alpha": 0.5, "beta": 0.6, "bias": 2.0}),
    )
    return Case(op, [x], attributes, opset=21)


def resize(rng: Rng) -> Case:
    x, axes = floats(rng, 1, 2, *ints(rng, 2, 9, 2)), pick(rng, [2, 3], [3, 2], [3])
    mode = pick(rng, "nearest", "linear", "cubic")
    halves = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"]
    coordinates = pick(rng, *halves, "align_corners", "asymmetric", "tf_crop_and_resize")
    attributes = {"mode": mode, "axes": axes, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
        attributes["nearest_mode"] = pick(rng, *roundings)
    else:
        attributes["antialias"] = pick(rng, 0, 1)
    if mode == "cubic":
        attributes |= {"exclude_outside": pick(rng, 0, 1), "cubic_coeff_a": pick(rng, -0.5, -0.75)}
    roi = scales = sizes = None
    if coordinates == "tf_crop_and_resize":
        bounds = [rng.uniform(low, low + 0.6, len(axes)) for low in (-0.2, 0.6)]
        roi, attributes["extrapolation_value"] = np.concatenate(bounds).astype(np.float32), 7.0
    if rng.random() < 0.5:
        scales = np.array([pick(rng, 0.5, 0.75, 1.5, 2, 2.25) for _ in axes], np.float32)
    else:
        sizes = np.array(ints(rng, 3, 12, len(axes)))
        attributes["keep_aspect_ratio_policy"] = pick(rng, "stretch", "not_larger", "not_smaller")
    # onnxruntime does not crop an axis that keeps its size.
    keeps_size = sizes is not None and any(sizes == np.take(x.shape, axes))
    oracle = reference if roi is not None and keeps_size else onnxruntime
    return Case("Resize", [x, roi, scales, sizes], attributes, oracle=oracle)


def old_resize(rng: Rng) -> Case:
    x = floats(rng, 1, 2, *ints(rng, 3, 9, 2))
    attributes, opset = {"mode": pick(rng, "nearest", "linear")}, pick(rng, 7, 9, 10, 11)
    choices = [1.5, 2, 3] + [0.5, 0.75] * (opset >= 10)
    scales = np.array([1, 1, pick(rng, *choices), pick(rng, *choices)], np.float32)
    if opset == 7:
        return Case("Upsample", [x], attributes | {"scales": scales.tolist()}, opset=7)
    if opset < 11:
        return Case("Resize" if opset == 10 else "Upsample", [x, scales], attributes, opset=opset)
    attributes = {
        "coordinate_transformation_mode": "tf_half_pixel_for_nn",
        "nearest_mode": pick(rng, "floor", "round_prefer_floor"),
    }
    return Case("Resize", [x, floats(rng, 0), scales], attributes, opset=11)


def grid_sample(rng: Rng) -> Case:
    rank = pick(rng, 2, 2, 3)
    x, grid = floats(rng, 2, 2, *ints(rng, 2, 5, rank)), floats(rng, 2, *[3] * rank, rank)
    mode = pick(rng, "nearest", "linear", *["cubic"] * (rank == 2))
    opset = pick(rng, 16, 22) if rank == 2 else 22
    attributes = {
        "mode": f"bi{mode}" if opset == 16 and mode != "nearest" else mode,
        "padding_mode": pick(rng, "zeros", "border", "reflection"),
        "align_corners": pick(rng, 0, 1),
    }
    return Case("GridSample", [x, 2 * grid], attributes, opset=opset)


def affine_grid(rng: Rng) -> Case:
    rank = pick(rng, 2, 3)
    inputs = [floats(rng, 2, rank, rank + 1), np.array([2, 1, *ints(rng, 2, 5, rank)])]
    return Case("AffineGrid", inputs, {"align_corners": pick(rng, 0, 1)})


def regions(rng: Rng) -> Case:
    x, owners = floats(rng, 2, 2, 8, 9), rng.integers(0, 2, 4)
    starts = rng.uniform(-3, 8, (4, 2))
    rois = np.hstack([starts, starts + rng.uniform(0, 9, (4, 2))]).astype(np.float32)
    attributes: dict[str, Any] = {"spatial_scale": pick(rng, 0.5, 1.0)}
    height, width = ints(rng, 1, 4, 2)
    if rng.random() < 0.3:
        rois = np.column_stack([owners, rois]).astype(np.float32)
        return Case("MaxRoiPool", [x, rois], attributes | {"pooled_shape": [height, width]}, opset=21)
    attributes |= {"output_height": height, "output_width": width}
    attributes |= {"mode": pick(rng, "avg", "max"), "sampling_ratio": pick(rng, 0, 1, 2)}
    return Case("RoiAlign", [x, rois, owners], attributes, opset=pick(rng, 10, 16))


def non_max_suppression(rng: Rng) -> Case:
    boxes, scores = rng.random((2, 20, 4), np.float32), floats(rng, 2, 3, 20).round(1)
    overlap, least = (np.array(value, np.float32) for value in (rng.random(), 0.5))
    inputs = [boxes, scores, np.array(ints(rng, 0, 20, 1)), overlap, pick(rng, None, least)]
    return Case("NonMaxSuppression", inputs, {"center_point_box": pick(rng, 0, 1)})


CONVOLUTIONS = [conv, conv_transpose, deform_conv, quantised_conv, col2im]
SAMPLING = [resize, old_resize, grid_sample, affine_grid, regions, non_max_suppression]

if __name__ == "__main__":
    ort.set_default_logger_severity(3)
    sys.exit(judge("vision", [*CONVOLUTIONS, pool, channel_pool, blocks, *SAMPLING], cases_each=120))
