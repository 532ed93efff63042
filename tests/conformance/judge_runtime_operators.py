#!/usr/bin/env python3
"""Judge onnxruntime's own operators on seeded random nodes, against onnxruntime.

Each node is run by onnxdsl. It is then replaced by `convert --standard`, with fixed or with named sizes and at
one of several opsets. The result must pass onnx.checker, and give the same in onnxruntime and in onnxdsl.

Usage: judge_runtime_operators.py [CASES_EACH [NAME..]]
"""

import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import onnx
import runtime_cases
from differential import Case, assert_same, judge, onnxdsl, session
from draws import pick
from onnx import helper, numpy_helper
from programs import program


@dataclass
class Converted(Case):
    """A case whose node has been replaced by a whole graph."""

    converted: onnx.ModelProto | None = None

    def model(self) -> onnx.ModelProto:
        assert self.converted is not None
        return self.converted


def standard(case: Case, results: list[np.ndarray]) -> Case:
    rng, model = np.random.default_rng(zlib.crc32(str(case).encode())), case.model()
    has_nibbles = any(x.dtype.kind == "V" for x in case.feeds().values())
    if case.domain:
        model.opset_import[0].version = pick(rng, *[11, 13, 17] * (not has_nibbles), 21, 23)
    if rng.integers(2):
        for axis, size in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
            size.dim_param = f"size{axis}"
    for output, y in zip(model.graph.output, results, strict=True):
        dtype = helper.np_dtype_to_tensor_dtype(y.dtype)
        output.type.CopyFrom(helper.make_tensor_type_proto(dtype, [None] * y.ndim))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        onnx.save(model, path)
        call = [program("onnxdsl"), "convert", str(path), "--standard", "--out", str(path)]
        done = subprocess.run(call, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == 0, done.stderr
        converted = onnx.load(path)
    onnx.checker.check_model(converted, full_check=True)
    assert [opset.domain for opset in converted.opset_import] == [""]
    return Converted(**{field.name: getattr(case, field.name) for field in fields(case)}, converted=converted)


def in_onnxruntime(case: Case) -> list[np.ndarray]:
    """Its Python binding cannot take the types that NumPy lacks, so those are stored in the model."""
    model, feeds = onnx.ModelProto(), case.feeds()
    model.CopyFrom(case.model())
    for info in [info for info in model.graph.input if feeds[info.name].dtype.kind == "V"]:
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop(info.name), info.name))
        model.graph.input.remove(info)
    if case.op == "MultiHeadAttention" and case.outputs == 4:
        # Only a declaration tells onnxruntime the type of the scores.
        model.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return list(session(model).run(None, feeds))


def compare(case: Case) -> None:
    expected = in_onnxruntime(case)
    assert_same(case, onnxdsl(case), expected)
    converted = standard(case, expected)
    assert_same(case, in_onnxruntime(converted), expected)
    assert_same(case, onnxdsl(converted), expected)


if __name__ == "__main__":
    chosen = [it for it in runtime_cases.GENERATORS if it.__name__ in sys.argv[2:] or not sys.argv[2:]]
    sys.exit(judge("onnxruntime's own operators", chosen, int(sys.argv[1]) if sys.argv[1:] else 20, compare))
