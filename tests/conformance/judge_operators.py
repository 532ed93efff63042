#!/usr/bin/env python3
"""Judge each Rust operator, on each element type it takes, against NumPy and onnxruntime.

The eager result must be NumPy's, and onnxruntime must give it too, with optimisation on and off.
Only bfloat16 may lack a kernel there.

Usage: judge_operators.py
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter

import ml_dtypes
import numpy as np
import onnx
import onnxruntime as ort
from programs import program

TYPES = {"float": np.float32, "double": np.float64, "bfloat16": ml_dtypes.bfloat16}
LEVELS = (ort.GraphOptimizationLevel.ORT_DISABLE_ALL, ort.GraphOptimizationLevel.ORT_ENABLE_ALL)
# These round more than once, or through a maths library, so floats may differ in the last places.
INEXACT = ("power", "times_reciprocal")


def divide(a, b):
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


ORACLES = {
    "divide": divide,
    "times_reciprocal": lambda a, b: divide(np.ones_like(b), b) * a,
    "remainder": lambda a, b: a % b if a.dtype.kind in "iu" else np.fmod(a, b),
    "outer_product": np.multiply,
    "negative": lambda a, _: -a,
    "invert": lambda a, _: ~a,
}


def parse(texts, dtype):
    convert = {"b": "true".__eq__, "i": int, "u": int}.get(np.dtype(dtype).kind, float)
    return np.array([convert(text) for text in texts], dtype)


def compare(name, got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{got.dtype}{got.shape}"
    if want.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want)
    else:
        rtol = 2 * float(ml_dtypes.finfo(want.dtype).eps) if name in INEXACT else 0
        np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), rtol)


def judge(name, type_name, path, values):
    dtype = TYPES.get(type_name, type_name)
    a, b = parse(values[0], dtype)[:, None], parse(values[1], dtype)
    want = (ORACLES.get(name) or getattr(np, name))(a, b)
    eager = parse(values[2], want.dtype).reshape(want.shape)
    compare(name, eager, want)
    onnx.checker.check_model(path, full_check=True)
    if type_name == "bfloat16":
        return "agree with NumPy (bfloat16)"
    for level in LEVELS:
        options = ort.SessionOptions()
        options.graph_optimization_level, options.log_severity_level = level, 4
        options.intra_op_num_threads = 1
        compare(name, ort.InferenceSession(path, options).run(None, {"a": a, "b": b})[0], eager)
    return "agree with NumPy and onnxruntime"


def main():
    np.seterr(all="ignore")
    score = Counter()
    with tempfile.TemporaryDirectory() as folder:
        command = [program("operator_cases"), folder]
        for line in subprocess.check_output(command, text=True).splitlines():
            name, type_name, opset, path, values = json.loads(line)
            try:
                score[judge(name, type_name, path, values)] += 1
            except Exception as error:
                print(f"{name} on {type_name}, opset {opset}: {' '.join(str(error).split())[:300]}")
                score["fail"] += 1
    print("operators:", ", ".join(f"{count} {verdict}" for verdict, count in sorted(score.items())))
    return 1 if score["fail"] or not score else 0


if __name__ == "__main__":
    sys.exit(main())
