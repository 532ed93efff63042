"""Checks that models survive the textual syntax, and that our checker accepts them.

Our text goes through onnx.parser and through our parser; the text from onnx.printer goes through ours.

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
import onnx.printer
from google.protobuf.message import Message
from onnx import TensorProto, helper, numpy_helper
from programs import program

NOTES = {"doc_string", "metadata_props"}
LOST_BY_ONNX_PRINTER = {"awkward": "writes `...` for elements that are complex or narrower than a byte"}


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


class Fault(Exception):
    """A text that is refused, or that is read as another model."""


def by_onnx_parser(path: Path) -> onnx.ModelProto:
    try:
        return onnx.parser.parse_model(path.read_text("utf-8"))
    except onnx.parser.ParseError as error:
        raise Fault(f"onnx.parser refuses {path.suffix}: {error}") from error


def by_our_parser(result: Path) -> object:
    content = result.read_bytes()
    if content.startswith(b"error"):
        raise Fault(content.decode())
    return essence(onnx.load_from_string(content))


def judge(path: Path) -> str | None:
    """Raises a fault, or returns the reason why the text from onnx.printer cannot give the model back."""
    original = essence(onnx.load(path))
    by_onnx_parser(path.with_suffix(".golden"))
    if essence(by_onnx_parser(path.with_suffix(".onnxtxt"))) != original:
        raise Fault("onnx.parser reads our text as another model")
    if by_our_parser(path.with_suffix(".from_ours")) != original:
        raise Fault("we read our text as another model")
    if problem := re.search("^error.*", path.with_suffix(".problems").read_text("utf-8"), re.MULTILINE):
        raise Fault(problem.group())
    theirs = path.with_suffix(".from_theirs")
    if path.stem in LOST_BY_ONNX_PRINTER:
        if b"left these elements out" not in theirs.read_bytes():
            raise Fault("it is listed as an exception, but is none")
        return LOST_BY_ONNX_PRINTER[path.stem]
    if by_our_parser(theirs) != original:
        raise Fault("we read the text from onnx.printer as another model")
    return None


def printable(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without what onnx.printer drops: narrow, complex and empty string tensors, and attribute defaults."""
    for tensor in list(model.graph.initializer):
        if onnx.printer.to_text(helper.make_graph([], "g", [], [], [tensor])).count("{") < 2:
            model.graph.initializer.remove(tensor)
    model.functions[0].ClearField("attribute_proto")
    return model


def main(cases: Path) -> int:
    models = {path.parent.name: onnx.load(path) for path in sorted(cases.glob("*/model.onnx"))}
    assert models, f"{cases} holds no models"
    models |= {"awkward": awkward_model(), "awkward_printable": printable(awkward_model())}
    failed = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case, model in models.items():
            onnx.save(model, folder / f"{case}.onnx")
            (folder / f"{case}.onnxtext").write_text(onnx.printer.to_text(model), "utf-8")
        subprocess.run([program("describe_models"), folder], check=True)
        for case in models:
            try:
                if reason := judge(folder / f"{case}.onnx"):
                    print(f"{case}: not from onnx.printer, which {reason}")
            except Fault as fault:
                failed += 1
                print(f"{case}: {fault}")
    print(f"text: {len(models) - failed}/{len(models)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
