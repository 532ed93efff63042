"""Checks that onnx.parser reads our text back as the same model, and that our checker accepts it.

Usage: judge_text.py NODE_CASES
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import onnx.parser
from google.protobuf.message import Message
from onnx import TensorProto, helper, numpy_helper

NOTES = {"doc_string", "metadata_props"}


def essence(value: object) -> object:
    """What the textual syntax can say of a part of a model, as plain comparable data."""
    if isinstance(value, TensorProto):
        array = numpy_helper.to_array(value)
        is_text = value.data_type == TensorProto.STRING
        return (
            value.name,
            value.data_type,
            array.shape,
            array.tolist() if is_text else array.tobytes(),
        )
    if isinstance(value, Message):
        fields = {field.name: essence(item) for field, item in value.ListFields()}
        if isinstance(value, onnx.AttributeProto) and value.HasField("g"):
            fields["g"] = essence(without_name(value.g))
        if isinstance(value, onnx.ValueInfoProto) and not value.type.WhichOneof("value"):
            fields.pop("type", None)
        if not isinstance(value, onnx.ModelProto):
            fields = {name: item for name, item in fields.items() if name not in NOTES}
        return {name: item for name, item in fields.items() if item != ""}
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, (str, bytes, int)):
        return value
    return [essence(item) for item in cast(Iterable[object], value)]


def without_name(graph: onnx.GraphProto) -> onnx.GraphProto:
    """A subgraph's name cannot be quoted, so it need not come back."""
    copy = onnx.GraphProto()
    copy.CopyFrom(graph)
    copy.ClearField("name")
    return copy


def sample_tensors() -> Iterator[TensorProto]:
    random = np.random.default_rng(1)
    for code in helper.get_all_tensor_dtypes():
        dtype = helper.tensor_dtype_to_np_dtype(code)
        for shape in [(), (0,), (3,), (9, 11)]:
            values = random.uniform(0, 100, shape) * random.choice([-1, 1], shape)
            if code == TensorProto.STRING:
                array = np.full(shape, 'é "a"\\\n#', dtype=object)
            else:
                array = np.asarray(values if "float" in dtype.name else values.astype(int)).astype(dtype)
            yield numpy_helper.from_array(array, f"{dtype.name} {shape}")
    for name in ["float16", "float32", "float64"]:
        limits = np.finfo(name)
        edges = [np.nan, np.inf, -np.inf, -0.0, limits.max, limits.smallest_subnormal]
        yield numpy_helper.from_array(np.array(edges, dtype=name), name)


def awkward_model() -> onnx.ModelProto:
    """Element types, the attribute kinds that onnx.parser keeps, and names that need care."""
    shape: list[int | str | None] = ["seq", None, "a+b", 0]
    names = ["float", "seq", "inf", "/a b:0", 'é"\\', "0", "#"]
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]
    half = numpy_helper.from_array(np.array([1, 2], np.float16), "half")
    node = helper.make_node(
        "Odd op",
        ["", *names, ""],
        ["", "y"],
        name="a node",
        domain="odd-domain.x",
        overload="v 2",
        a=float("-inf"),
        b=[float("nan"), 1.0, 1e30],
        c=[-(2**63)],
        d=["", "x"],
        e=half,
        f=helper.make_sequence_type_proto(inputs[0].type),
        g=helper.make_graph([], "nan/graph", [], []),
    )
    node.attribute.append(helper.make_attribute("h", [], attr_type=onnx.AttributeProto.FLOATS))
    outputs = [helper.make_tensor_value_info("y", TensorProto.BOOL, None)]
    graph = helper.make_graph([node], "odd graph", inputs, outputs, list(sample_tensors()))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("odd-domain.x", 1)]
    elu = helper.make_node("Elu", ["float"], ["b"])
    elu.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    defaults = [helper.make_attribute("t", half)]
    function = helper.make_function("local", "f 1", ["float"], ["b"], [elu], opsets, ["alpha"], defaults)
    model = helper.make_model(graph, opset_imports=opsets, functions=[function], doc_string="a\n\tb")
    helper.set_model_props(model, {"key": '"value"'})
    return model


def fault(path: Path) -> str | None:
    try:
        onnx.parser.parse_model(path.with_suffix(".golden").read_text("utf-8"))
        parsed = onnx.parser.parse_model(path.with_suffix(".onnxtxt").read_text("utf-8"))
    except onnx.parser.ParseError as error:
        return str(error)
    if essence(parsed) != essence(onnx.load(path)):
        return "the text is read back as another model"
    error_line = re.search("^error.*", path.with_suffix(".problems").read_text("utf-8"), re.MULTILINE)
    return error_line.group() if error_line else None


def main(cases: Path) -> int:
    models = sorted(cases.glob("*/model.onnx"))
    assert models, f"{cases} holds no models"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in models:
            (folder / f"{model.parent.name}.onnx").write_bytes(model.read_bytes())
        onnx.save(awkward_model(), folder / "awkward.onnx")
        describe = ["cargo", "run", "-q", "-p", "onnxdsl-core", "--example", "describe_models"]
        subprocess.run([*describe, "--", folder], check=True)
        faults = {path.stem: fault(path) for path in sorted(folder.glob("*.onnx"))}
    failed = {case: text for case, text in faults.items() if text}
    for case, text in failed.items():
        print(f"{case}: {text}")
    print(f"text: {len(faults) - len(failed)}/{len(faults)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
