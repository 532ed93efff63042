"""Checks `quantize` from outside, with onnxruntime and its optimiser as the judge.

A new model must pass ONNX's checker, keep its inputs and outputs, load, and have at most twice the reported error
plus 0.001. ONNX's node tests go to f16, which tries every operator. Seeded networks go to each precision, with and
without samples, with a bound that is half of their error, and with a node kept wide. onnxruntime must fuse
each int8 and int4 product.

Usage: judge_quantizing.py NODE_CASES [NETWORKS [FIRST_SEED]]
"""

import random
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from judge_edits import score
from judge_node_cases import RANDOM_CASES, RANDOM_OPS, read
from node_cases import known_failures
from programs import program
from quantizing import check_report, optimized_session, quantized, worst_error, write_samples
from random_networks import Network

# With no samples, the error is held to what the precision gives on well-behaved weights.
PLAIN_ERRORS = {"f16": 0.02, "int8": 0.2, "int4": 0.8}
# In onnxruntime, a product with an int4 weight rounds its other operand to 8 bits.
INT4_SLACK = 0.01


def node_case(case: Path, folder: Path) -> bool:
    """Says whether the case has floats, and onnxruntime runs it at all."""
    source, out = case / "model.onnx", folder / "out.onnx"
    graph = onnx.load(source).graph
    kinds = [port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]]
    is_random = case.name in RANDOM_CASES or any(node.op_type in RANDOM_OPS for node in graph.node)
    has_floats = onnx.TensorProto.FLOAT in kinds or onnx.TensorProto.DOUBLE in kinds
    if is_random or not (graph.input and all(kinds) and has_floats):
        return False
    try:
        feeds = dict(zip((port.name for port in graph.input), read(case / "test_data_set_0", "input", graph.input)))
        (original := optimized_session(source)).run(None, feeds)
    except Exception:
        return False
    report = quantized(program("onnxdsl"), source, out, "--to", "f16", "--samples", case)
    check_report(report, worst_error(optimized_session(out), original, [feeds]))
    return True


def operators_in_onnxruntime(path: Path) -> set[str]:
    def within(graph: onnx.GraphProto) -> set[str]:
        inner = (within(attribute.g) for node in graph.node for attribute in node.attribute)
        return {node.op_type for node in graph.node}.union(*inner)

    options, optimized = ort.SessionOptions(), path.with_name("optimized.onnx")
    options.optimized_model_filepath, options.log_severity_level = str(optimized), 4
    ort.InferenceSession(path, options)
    return within(onnx.load(optimized).graph)


def network(seed: int, folder: Path) -> bool:
    made, draw, source, out = Network(seed), random.Random(seed), folder / "model.onnx", folder / "out.onnx"
    onnx.save(model := made.model(), source)
    samples = [made.sample(flag) for flag in (True, False, True)]
    try:
        original = optimized_session(source)
        assert all(np.isfinite(y).all() for feeds in samples for y in original.run(None, feeds))
    except Exception:
        return False
    precision = ["f16", "int8", "int4", "int8-static"][seed % 4]
    flags = ["--to", precision] + ["--block-size", draw.choice([16, 32, 24, 128])] * (precision == "int4")

    def attempt(*more: object) -> tuple[dict, float]:
        report = quantized(program("onnxdsl"), source, out, *flags, *more)
        return report, worst_error(optimized_session(out), original, samples)

    if precision in PLAIN_ERRORS:
        assert (error := attempt()[1]) < PLAIN_ERRORS[precision], f"the error is {error:.2g} without samples"
    flags += ["--samples", write_samples(folder, samples)]
    slack = INT4_SLACK if precision == "int4" else 1e-3
    report, error = attempt()
    if precision in ("int8", "int4"):
        unfused = {"DequantizeLinear", "MatMulInteger"} & operators_in_onnxruntime(out)
        assert not unfused, f"{unfused} is not fused"
    check_report(report, error, slack)
    kept = draw.choice([node for node in model.graph.node if node.op_type != "Constant"])
    check_report(*attempt("--keep", kept.name or kept.output[0]), slack)
    try:
        bounded, error = attempt("--max-error", bound := report["error"] / 2)
    except AssertionError as refusal:
        assert "the best that it reached" in str(refusal), refusal
        return True
    assert bounded["error"] <= bound, "the bound does not hold"
    check_report(bounded, error, slack)
    return True


def main(cases: str, count: str = "200", first: str = "0") -> int:
    skipped = known_failures()
    folders = [model.parent for model in sorted(Path(cases).glob("*/model.onnx")) if model.parent.name not in skipped]
    networks = score("quantised random networks", network, range(int(first), int(first) + int(count)))
    return 0 if score("node tests in f16", node_case, folders) and networks else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
