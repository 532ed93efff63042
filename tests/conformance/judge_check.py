"""Judges `onnxdsl check` by ONNX's checker, and its warnings of missing kernels by onnxruntime.

Usage: judge_check.py NODE_CASES [ONNXDSL]
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from broken_models import broken_models
from onnx import parser
from onnxruntime.capi import onnxruntime_pybind11_state as refusals
from programs import program

OPSETS = [13, 17, 18, 19, 21, 28]
TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float double".split()
UNARY = "Relu ReduceSum ReduceProd ReduceMean ReduceMax ReduceMin ReduceL2 ArgMax ArgMin Trilu NonZero Unique"
UNARY += " Tan Atan Asin Acos Sinh Cosh Erf Gelu Softplus LeakyRelu Neg Abs Sqrt Exp Log Softmax Sigmoid Tanh"
BINARY = "Min Max Gemm Add Sub Mul Div Pow Sum MatMul Equal Less Greater LessOrEqual GreaterOrEqual"
NODES = {
    **{op: f"y = {op} (x)" for op in UNARY.split()},
    **{op: f"y = {op} (x, x)" for op in BINARY.split()},
    "Mod": "y = Mod <fmod = 1> (x, x)",
    "Where": "y = Where (c, x, x)",
    "Clip": "y = Clip (x, bound, bound)",
    "Pad": "y = Pad (x, pads)",
    "CumSum": "y = CumSum (x, axis)",
    "TopK": "y, i = TopK (x, k)",
    "Einsum": 'y = Einsum <equation = "ij,jk->ik"> (x, x)',
    "Conv": "y = Conv (image, image)",
    "Expand": "y = Expand (x, sizes)",
    "Tile": "y = Tile (x, sizes)",
}

Report = dict[str, Any]


def check(command: str, paths: list[Path]) -> list[Report]:
    done = subprocess.run([command, "check", "--json", *paths], stdout=subprocess.PIPE, text=True)
    reports: list[Report] = json.loads(done.stdout)
    assert [report["file"] for report in reports] == list(map(str, paths))
    assert done.returncode == (0 if all(report["valid"] for report in reports) else 1)
    return reports


def check_models(command: str, models: dict[str, onnx.ModelProto]) -> dict[str, Report]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.onnx") for name in models]
        for path, model in zip(paths, models.values()):
            path.write_bytes(model.SerializeToString())
        return dict(zip(models, check(command, paths)))


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError):
        return False
    return True


def judge_valid(command: str, cases: Path) -> Iterator[str]:
    reports = check(command, sorted(cases.glob("*/model.onnx")))
    print(f"node tests accepted: {sum(report['valid'] for report in reports)}/{len(reports)}")
    for report in reports:
        if not report["valid"] or "not checked" in str(report["problems"]):
            yield f"{report['file']}: {report['problems']}"


def judge_broken(command: str) -> Iterator[str]:
    models = broken_models()
    reports = check_models(command, models)
    print(f"broken models rejected: {sum(not report['valid'] for report in reports.values())}/{len(models)}")
    yield from (f"{name}: ONNX's checker accepts it" for name, model in models.items() if is_valid(model))
    yield from (f"{name} is accepted" for name, report in reports.items() if report["valid"])


def one_node_models() -> Iterator[tuple[str, onnx.ModelProto]]:
    """Each operator on each type that the standard allows."""
    for opset in OPSETS:
        for dtype in TYPES:
            inputs = f"{dtype}[2,2] x, {dtype}[1,1,2,2] image, {dtype} bound, bool[2,2] c"
            inputs += ", int64[4] pads, int64 axis, int64[1] k, int64[2] sizes"
            for op, node in NODES.items():
                text = f'<ir_version: 14, opset_import: ["": {opset}]> g ({inputs}) => (y) {{ {node} }}'
                try:
                    model = onnx.shape_inference.infer_shapes(parser.parse_model(text), True, True)
                except onnx.shape_inference.InferenceError:
                    continue
                if onnx.defs.has(op, opset):
                    yield f"{op}_{dtype}_{opset}", model


def loads_in_onnxruntime(model: onnx.ModelProto) -> bool:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except (refusals.NotImplemented, refusals.InvalidGraph):
        return False
    return True


def judge_kernels(command: str) -> Iterator[str]:
    models = dict(one_node_models())
    print(f"operators, types and opsets compared with onnxruntime: {len(models)}")
    for name, report in check_models(command, models).items():
        is_warned = "no CPU kernel" in str(report["problems"])
        if is_warned == loads_in_onnxruntime(models[name]):
            yield f"{name}: " + ("it has a kernel" if is_warned else "the missing kernel has no warning")


def judge_refusals(command: str, cases: Path) -> Iterator[str]:
    """The node tests are another sample of what onnxruntime loads."""
    models = {path.parent.name: onnx.load(path) for path in sorted(cases.glob("*/model.onnx"))}
    reports = check(command, [cases / name / "model.onnx" for name in models])
    for (name, model), report in zip(models.items(), reports, strict=True):
        # Whether StringNormalizer loads depends on the machine's locales.
        is_judged = not any(part in name for part in ("_expanded", "strnormalizer"))
        if is_judged and all(7 <= it.version <= 28 for it in model.opset_import if not it.domain):
            try:
                loads = loads_in_onnxruntime(model)
            except (refusals.Fail, refusals.RuntimeException):
                loads = False
            if loads == ("onnxruntime" in str(report["problems"])) and (
                not loads or "kernel" in str(report["problems"])
            ):
                yield f"{name}: " + ("onnxruntime loads it" if loads else "its refusal has no warning")


def main(cases: str, command: str | None = None) -> int:
    command = command or program("onnxdsl")
    failures = [*judge_valid(command, Path(cases)), *judge_broken(command), *judge_kernels(command)]
    failures += judge_refusals(command, Path(cases))
    print(*failures, f"check: {len(failures)} failures", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
