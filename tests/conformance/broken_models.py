"""Models that ONNX's checker rejects, each for another reason."""

from collections.abc import Callable

import onnx
from onnx import helper, parser

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["": 21, "local": 1]>\n'
UNARY = "(float[2,3] x) => (float[2,3] y)"
BRANCHING = "(bool c, float[2] x, int32[2] i) => (float[2] y)"
LOOPING = "(int64 n, bool c, float[2] x) => (float[2] y)"
TRIP = "b (int64 k, bool go, float[2] v)"


def branches(first: str, second: str = "(float[2] e) { e = Neg (x) }", condition: str = "c") -> str:
    return f"{BRANCHING} {{ y = If ({condition}) <then_branch = a () => {first}, else_branch = b () => {second}> }}"


GRAPHS = {
    # Structure.
    "undefined_input": UNARY + "{ y = Neg (ghost) }",
    "undefined_output": UNARY + "{ z = Neg (x) }",
    "unsorted": UNARY + "{ y = Neg (a) a = Neg (x) }",
    "cycle": UNARY + "{ a = Add (x, y) y = Neg (a) }",
    "assigned_twice": UNARY + "{ y = Neg (x) y = Abs (x) }",
    "input_overwritten": UNARY + "{ x = Neg (x) y = Abs (x) }",
    "two_inputs_of_one_name": "(float[2] x, float[2] x) => (float[2] y) { y = Neg (x) }",
    "two_weights_of_one_name": UNARY + "<float w = {1}, float w = {2}> { y = Add (x, w) }",
    # Schemas.
    "unknown_operator": UNARY + "{ y = Negate (x) }",
    "domain_not_imported": UNARY + "{ y = other.Neg (x) }",
    "operator_too_new": UNARY + "{ y = Swish (x) }",
    "operator_removed": UNARY + "<float[2] s = {1, 1}> { y = Upsample (x, s) }",
    "too_few_inputs": UNARY + "{ y = Add (x) }",
    "too_many_inputs": UNARY + "{ y = Neg (x, x) }",
    "too_many_outputs": UNARY + "{ y, z = Neg (x) }",
    "required_input_omitted": UNARY + '{ y = Add ("", x) }',
    "unknown_attribute": UNARY + "{ y = Neg <axis = 1> (x) }",
    "missing_attribute": UNARY + "{ y = Concat (x) }",
    "attribute_of_wrong_kind": UNARY + "{ y = Softmax <axis = 1.5> (x) }",
    "attribute_twice": UNARY + "{ y = Softmax <axis = 1, axis = 0> (x) }",
    "constant_with_two_values": "() => (float y) { y = Constant <value_float = 1.0, value_int = 1> () }",
    # Types.
    "mixed_types": "(float[2] x, double[2] z) => (float[2] y) { y = Add (x, z) }",
    "type_not_allowed": "(int32[2] x) => (int32[2] y) { y = Sqrt (x) }",
    "float_indices": "(float[2] x) => (float[2] y) { y = Gather (x, x) }",
    "wrong_output_type": "(float[2] x) => (int32[2] y) { y = Neg (x) }",
    "inferred_type_not_allowed": "(float[2] x) => (bool[2] y) { a = Cast <to = 7> (x) y = Not (a) }",
    "cast_to_no_type": UNARY + "{ y = Cast <to = 99> (x) }",
    "sequence_for_tensor": "(seq(float[2]) x) => (float[2] y) { y = Neg (x) }",
    "mixed_sequence": "(seq(float[2]) x, int32[2] i) => (seq(float[2]) y) { y = SequenceInsert (x, i) }",
    # Shapes.
    "no_broadcast": "(float[2] x, float[3] z) => (float[3] y) { y = Add (x, z) }",
    "wrong_output_size": "(float[2] x) => (float[3] y) { y = Neg (x) }",
    "wrong_output_rank": "(float[2] x) => (float[2,1] y) { y = Neg (x) }",
    "stale_value_info": UNARY + "<float[3,2] a> { a = Neg (x) y = Neg (a) }",
    "weight_unlike_its_input": "(float[3] w) => (float[3] y) <float[2] w = {1, 2}> { y = Neg (w) }",
    "matmul_sizes": UNARY + "{ y = MatMul (x, x) }",
    "matmul_of_scalars": "(float x) => (float y) { y = MatMul (x, x) }",
    "gemm_rank": "(float[2,2,2] x) => (float[2,2] y) { y = Gemm (x, x) }",
    "concat_sizes": "(float[2,3] x, float[2,4] z) => (float[4,3] y) { y = Concat <axis = 0> (x, z) }",
    "concat_ranks": "(float[2,3] x, float[3] z) => (float[3,3] y) { y = Concat <axis = 0> (x, z) }",
    "axis_out_of_range": UNARY + "{ y = Softmax <axis = 2> (x) }",
    "repeated_permutation": "(float[2,2] x) => (float[2,2] y) { y = Transpose <perm = [0, 0]> (x) }",
    "two_free_sizes": UNARY + "<int64[2] s = {-1, -1}> { y = Reshape (x, s) }",
    "reshape_remainder": "(float[2,3] x) => (float[?,4] y) <int64[2] s = {-1, 4}> { y = Reshape (x, s) }",
    "squeeze_of_two": "(float[2,3] x) => (float[3] y) <int64[1] a = {0}> { y = Squeeze (x, a) }",
    "unsqueeze_twice": "(float[2] x) => (float[1,1,2] y) <int64[2] a = {0, 0}> { y = Unsqueeze (x, a) }",
    "split_sum": "(float[5] x) => (float[2] y, float[2] z) <int64[2] s = {2, 2}> { y, z = Split (x, s) }",
    "zero_step": UNARY + "<int64[1] z = {0}, int64[1] e = {2}> { y = Slice (x, z, e, z, z) }",
    "pad_count": UNARY + "<int64[3] p = {0, 0, 0}> { y = Pad (x, p) }",
    "top_k_too_large": "(float[2] x) => (float[3] y, int64[3] i) <int64[1] k = {3}> { y, i = TopK (x, k) }",
    "conv_strides": "(float[1,1,4,4] x, float[1,1,1,1] w) => (float[1,1,4,4] y) { y = Conv <strides = [1]> (x, w) }",
    "pool_rank": "(float[1,1,4,4] x) => (float[1,1,3,4] y) { y = MaxPool <kernel_shape = [2]> (x) }",
    "einsum_rank": '(float[2,3] x) => (float[2] y) { y = Einsum <equation = "ijk->i"> (x) }',
    # Subgraphs.
    "branch_types": branches("(int32[2] t) { t = Neg (i) }"),
    "branch_output_count": branches("(float[2] t, float[2] u) { t = Neg (x) u = Neg (x) }"),
    "branch_reads_nothing": branches("(float[2] t) { t = Neg (ghost) }"),
    "branch_redefines": branches("(float[2] x) { x = Cast <to = 1> (i) }"),
    "branch_outputs_outer_value": branches("(float[2] x) { }"),
    "branch_sizes": branches("(float[2] t) <float[3] w = {1, 2, 3}> { t = Add (x, w) }"),
    "float_condition": branches("(float[2] t) { t = Neg (x) }", condition="x"),
    "body_input_count": LOOPING
    + "{ y = Loop (n, c, x) <body = b (int64 k, bool go) => (bool g, float[2] w) { g = Not (go) w = Neg (x) }> }",
    "body_output_count": LOOPING + f"{{ y = Loop (n, c, x) <body = {TRIP} => (bool g) {{ g = Not (go) }}> }}",
    "carried_type_changes": LOOPING
    + f"{{ y = Loop (n, c, x) <body = {TRIP} => (bool g, int32[2] w) {{ g = Not (go) w = Cast <to = 6> (v) }}> }}",
    # Functions.
    "recursion": UNARY + "{ y = local.f (x) }" + FUNCTION + "f (a) => (b) { b = local.f (a) }",
    "function_reads_outer_value": UNARY + "{ y = local.f (x) }" + FUNCTION + "f (a) => (b) { b = Add (a, x) }",
    "function_types": UNARY + "{ y = local.f (x) }" + FUNCTION + "f (a) => (b) { b = Not (a) }",
    "function_sizes": UNARY + "{ y = local.f (x) }" + FUNCTION + "f (a) => (b) { b = MatMul (a, a) }",
    "function_twice": UNARY + "{ y = local.f (x) }" + (FUNCTION + "f (a) => (b) { b = Neg (a) }") * 2,
}

SHORT_WEIGHT = onnx.TensorProto(name="w", data_type=onnx.TensorProto.FLOAT, dims=[3], raw_data=bytes(4))
EDITS: dict[str, Callable[[onnx.ModelProto], object]] = {
    "no_ir_version": lambda model: model.ClearField("ir_version"),
    "ir_version_too_new": lambda model: setattr(model, "ir_version", 99),
    "no_opset": lambda model: model.ClearField("opset_import"),
    "no_graph_name": lambda model: model.graph.ClearField("name"),
    "untyped_input": lambda model: model.graph.input[0].ClearField("type"),
    "no_op_type": lambda model: model.graph.node[0].ClearField("op_type"),
    "metadata_key_twice": lambda model: model.metadata_props.extend([onnx.StringStringEntryProto(key="k")] * 2),
    "short_weight": lambda model: model.graph.initializer.append(SHORT_WEIGHT),
    "unnamed_weight": lambda model: model.graph.initializer.append(helper.make_tensor("", 1, [], [1.0])),
}


def broken_models() -> dict[str, onnx.ModelProto]:
    models = {name: parser.parse_model(f"{HEADER} g {graph}") for name, graph in GRAPHS.items()}
    for name, edit in EDITS.items():
        models[name] = parser.parse_model(f"{HEADER} g {UNARY} {{ y = Neg (x) }}")
        edit(models[name])
    return models
