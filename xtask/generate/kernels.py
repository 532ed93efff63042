"""Finds the element types that onnxruntime loads each operator with, by loading models of one node.

Its list of kernels would mislead: it adds casts round `float16`, and expands operators that are functions.
"""

import itertools
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import onnx
import onnx.parser
import onnxruntime as ort  # type: ignore[import-untyped]
from onnx import TensorProto, helper
from onnx.defs import OpSchema
from schemas import RUNTIME_HEADER, TYPE_CODES, constraints, known_versions, member_name, variant

# A set of element types for each type variable of a schema, as bits. It stands for all their combinations.
Box = tuple[int, ...]
ANY_TYPE = 0xFFFFFFFF

OPSETS = {"": range(7, 29), "ai.onnx.ml": range(1, 6)}
REFUSAL = re.compile(
    "NOT_IMPLEMENTED|not a registered function|not currently registered|InsertedPrecisionFreeCast"
    "|Type parameter .* of Optype|of input parameter .* is invalid"
)
# These come from a node's made-up attributes, before a kernel is looked for. Other errors come from the kernel.
TOO_EARLY = re.compile("Type Error|InferenceError")
# These give the type of the first output.
TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype", "output_type")
PLAIN_VALUES: dict[str, Any] = {"INT": 1, "FLOAT": 1.0, "STRING": "", "INTS": [1], "FLOATS": [1.0], "STRINGS": [""]}
PLAIN_VALUES["TENSOR"] = helper.make_tensor("", TensorProto.FLOAT, [1], [1.0])
# What some nodes need in order to get past ONNX's inference, or to be expanded.
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "BatchNormalization": {"training_mode": 1},
    "CategoryMapper": {"cats_int64s": [1], "cats_strings": [""]},
    "OneHotEncoder": {"cats_int64s": [1]},
}
SHAPES: dict[str, list[list[int]]] = {
    "AffineGrid": [[1, 2, 3], [4]],
    "Attention": [[2, 2, 2, 2]] * 3 + [[2, 2, 2, 4]] + [[2, 2, 2, 2]] * 2,
    "CausalConvWithState": [[1, 2, 2], [2, 1, 2], [2], [1, 2, 1]],
    "CenterCropPad": [[2, 2], [2]],
    "GroupNormalization": [[1, 1, 2, 2], [1], [1]],
    "RotaryEmbedding": [[1, 1, 1, 2], [1, 1], [1, 1], [1, 1]],
}
MOST_INPUTS = {"Attention": 6}
# Operators with subgraphs are tried with one type only, and so are those that take containers.
BODIES = {
    "If": "(bool c) => (bool y) { y = If <then_branch = a () => (bool p) { p = Not (c) }, "
    "else_branch = b () => (bool q) { q = Not (c) }> (c) }",
    "Loop": "(int64 n, bool c) => (bool y) { y = Loop "
    "<body = b (int64 i, bool d, bool s) => (bool e, bool t) { e = Not (d) t = Not (s) }> (n, c, c) }",
    "Scan": "(bool[2] x) => (bool[2] y) { y = Scan "
    "<num_scan_inputs = 1, body = b (bool e) => (bool o) { o = Not (e) }> (x) }",
    "SequenceMap": "(seq(bool) x) => (seq(bool) y) { y = SequenceMap "
    "<body = b (bool e) => (bool o) { o = Not (e) }> (x) }",
    "Constant": "() => (float y) { y = Constant <value = float {1}> () }",
}


def is_plain(text: str) -> bool:
    return text.startswith("tensor(")


def declared(name: str, text: str, shape: list[int] | None) -> onnx.ValueInfoProto:
    """`text` is a type as schemas spell it."""
    if is_plain(text):
        return helper.make_tensor_value_info(name, TYPE_CODES[text[7:-1]], shape)
    spelled = re.sub(r"tensor\((\w+)\)", r"\1[]", text)
    return onnx.parser.parse_graph(f"g ({spelled} {name}) => () {{}}").input[0]


def one_node(schema: OpSchema, types: dict[str, str]) -> onnx.GraphProto:
    if schema.name in BODIES:
        return onnx.parser.parse_graph(f"g {BODIES[schema.name]}")
    shapes = itertools.chain(SHAPES.get(schema.name, []) if not schema.domain else [], itertools.repeat(None))
    formals = schema.inputs[: MOST_INPUTS.get(schema.name)]
    inputs = [declared(f"x{k}", types[formal.type_str], next(shapes)) for k, formal in enumerate(formals)]
    outputs = [declared(f"y{k}", types[formal.type_str], None) for k, formal in enumerate(schema.outputs)]
    given = {name: PLAIN_VALUES.get(member_name(it.type), 0) for name, it in schema.attributes.items() if it.required}
    given |= {name: value for name, value in ATTRIBUTES.get(schema.name, {}).items() if name in schema.attributes}
    if result := outputs[0].type.tensor_type.elem_type:
        given |= {name: result for name in TYPE_ATTRIBUTES if name in schema.attributes}
    if schema.name == "ConstantOfShape":
        size = helper.tensor_dtype_to_np_dtype(result).itemsize
        given["value"] = TensorProto(data_type=result, dims=[1], raw_data=bytes(size))
    node = helper.make_node(schema.name, [x.name for x in inputs], [y.name for y in outputs], **given)
    node.domain = schema.domain
    return helper.make_graph([node], "g", inputs, outputs)


def loads(graph: onnx.GraphProto, domain: str, opset: int) -> bool | None:
    """`None` if the attempt does not tell."""
    opsets = [helper.make_opsetid(*pair) for pair in {"": 21, domain: opset}.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = ort.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:
        return False if REFUSAL.search(str(error)) else None if TOO_EARLY.search(str(error)) else True
    return True


def choices(schema: OpSchema) -> dict[str, dict[str, int]]:
    """The types to try for each variable, each with the bits that it speaks for."""
    allowed, used = constraints(schema), {formal.type_str for formal in (*schema.inputs, *schema.outputs)}
    is_single = schema.name in BODIES or not all(any(map(is_plain, allowed[name])) for name in used)

    def tried(name: str) -> dict[str, int]:
        if is_single or name not in used:
            return {min(allowed[name], key=lambda text: ("(float)" not in text, len(text), text)): ANY_TYPE}
        return {text: 1 << TYPE_CODES[text[7:-1]] for text in allowed[name] if is_plain(text)}

    return {name: tried(name) for name in allowed}


def merged(boxes: list[Box]) -> list[Box]:
    """Joins the boxes that differ in one variable."""
    for k in range(len(boxes[0]) if boxes else 0):
        groups: dict[tuple[Box, Box], int] = defaultdict(int)
        for box in boxes:
            groups[box[:k], box[k + 1 :]] |= box[k]
        boxes = [(*before, bits, *after) for (before, after), bits in groups.items()]
    return sorted(boxes)


def loading_types(schema: OpSchema, opset: int) -> list[Box] | None:
    """`None` if all load."""
    tried = choices(schema)
    combinations = [dict(zip(tried, texts, strict=True)) for texts in itertools.product(*tried.values())]
    verdicts = [loads(one_node(schema, types), schema.domain, opset) for types in combinations]
    if False in verdicts and True not in verdicts:
        return []
    loading = [types for types, verdict in zip(combinations, verdicts, strict=True) if verdict is not False]
    boxes = [tuple(tried[name][text] for name, text in types.items()) for types in loading]
    return merged(boxes) if len(loading) < len(combinations) else None


def rows(key: tuple[str, str]) -> str:
    """One for each run of opsets that have the same version of the operator, and load the same types."""
    ort.set_default_logger_severity(4)
    versions = VERSIONS[key]
    found: list[tuple[int, tuple[int, list[Box] | None]]] = []
    for opset in OPSETS.get(key[1], [1]):
        schema = next((it.schema for it in reversed(versions) if it.schema.since_version <= opset), None)
        # A kernel belongs to a version, but what a function is expanded into depends on the opset.
        if schema and found and found[-1][1][0] == schema.since_version and not is_function(schema):
            found.append((opset, found[-1][1]))
        elif schema:
            found.append((opset, (schema.since_version, loading_types(schema, opset))))
    text = ""
    for (_, boxes), run in itertools.groupby(found, lambda entry: entry[1]):
        if boxes is not None:
            opsets = [opset for opset, _ in run]
            listed = ", ".join(f"&[{', '.join(map(hex, box))}]" for box in boxes)
            text += f"    gap(Op::{variant(*key)}, {opsets[0]}..={opsets[-1]}, &[{listed}]),\n"
    return text


def is_function(schema: OpSchema) -> bool:
    return any(getattr(schema, name) for name in ("has_function", "has_context_dependent_function"))


VERSIONS = known_versions()


def render() -> str:
    with ProcessPoolExecutor() as pool:
        table = "".join(pool.map(rows, VERSIONS))
    return f"""{RUNTIME_HEADER}
use super::{{Gap, gap}};
use crate::Op;

/// In the order of `Op`.
pub(super) static GAPS: &[Gap] = &[
{table}];
"""
