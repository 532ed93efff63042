"""Checks inference on the node tests, with their declared outputs removed.

It must never contradict an expected output, and must know at least as many tensors' shapes in full as
onnx.shape_inference does.

Usage: judge_inference.py NODE_CASES
"""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
from judge_node_cases import read
from node_cases import table
from programs import program

TENSOR = re.compile(r"(\w+)\[(.*)\]")
CONTAINER = re.compile(r"(seq|optional)\((.*)\)")


def allows(inferred: str, value: object) -> bool:
    """Whether `value` has the type that onnxdsl prints as `inferred`."""
    if container := CONTAINER.fullmatch(inferred):
        kind, item = container.groups()
        if kind == "optional":
            return value is None or allows(item, value)
        return isinstance(value, list) and all(allows(item, each) for each in value)
    tensor = TENSOR.fullmatch(inferred)
    if tensor is None or not isinstance(value, np.ndarray):
        return inferred == "?"
    dtype = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(value.dtype))
    sizes = tensor[2].split(", ") if tensor[2] else []
    same_sizes = all(not size.isdigit() or int(size) == actual for size, actual in zip(sizes, value.shape))
    return tensor[1] == dtype.lower() and (sizes == ["..."] or (len(sizes) == value.ndim and same_sizes))


def is_full(inferred: str) -> bool:
    return re.fullmatch(r"\w+\[[\d, ]*\]", inferred) is not None


def known_to_onnx(model: onnx.ModelProto) -> list[bool]:
    """Whether onnx knows the whole shape of each output."""
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    outputs = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.output
    tensors = (output.type.tensor_type for output in outputs)
    return [it.HasField("shape") and all(size.HasField("dim_value") for size in it.shape.dim) for it in tensors]


def main(cases: Path) -> int:
    inferred = table(program("infer_cases"), cases)
    problems = []
    ours = theirs = total = 0
    for name, types in inferred.items():
        model = onnx.load(cases / name / "model.onnx")
        if types[0] == "!":
            problems.append(f"{name}: {types[1]}")
        else:
            ours += sum(map(is_full, types))
            for data in sorted((cases / name).glob("test_data_set_*")):
                for position, (ty, value) in enumerate(zip(types, read(data, "output", model.graph.output))):
                    if not allows(ty, value):
                        problems.append(f"{name}: output {position} is not {ty}")
        theirs += sum(known_to_onnx(model))
        total += len(model.graph.output)
    for problem in problems:
        print(problem)
    print(f"inference: {len(problems)} contradictions; of {total} outputs it knows {ours} in full, and onnx {theirs}")
    return 1 if problems or ours < theirs or not total else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
