"""Checks that each node test that converts to another opset is valid there, and gives its expected outputs.

Each runs in onnxdsl, and each whose nodes changed runs in onnxruntime too. There it must pass if the original does.
Where onnxruntime cannot load the original, the converted model must pass if it loads.

Usage: judge_conversion.py NODE_CASES
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import onnx
import programs
from differential import session
from judge_node_cases import judge, read
from node_cases import known_failures, table

# For each opset, how many cases must convert. A refusal is no fault, but more of them would be.
LEAST_CONVERTED = {7: 844, 9: 1099, 11: 1657, 13: 1829, 18: 1967, 23: 2139}


def complaint(model: onnx.ModelProto) -> str | None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return " ".join(str(error).split())[:240]
    return None


def in_onnxruntime(case: Path, model: onnx.ModelProto) -> str | None:
    def run(_: Path, data: Path, graph: onnx.GraphProto) -> list[object]:
        inputs = zip((info.name for info in graph.input), read(data, "input", graph.input), strict=True)
        return list(session(model).run(None, dict(inputs)))

    # Its Tanh and Sigmoid are approximations with an absolute error.
    return judge(case, run, least_atol=1e-6)


def loads(model: onnx.ModelProto) -> bool:
    try:
        session(model)
    except Exception:
        return False
    return True


def fault_in_onnxruntime(case: Path, converted: onnx.ModelProto) -> str | None:
    original = onnx.load(case / "model.onnx")
    ports = (*original.graph.input, *original.graph.output)
    # Its Python binding cannot take the types that NumPy lacks.
    is_foreign = any(info.type.tensor_type.elem_type >= onnx.TensorProto.BFLOAT16 for info in ports)
    if is_foreign or converted.graph.node == original.graph.node:
        return None
    why = in_onnxruntime(case, converted)
    is_excused = not why or (in_onnxruntime(case, original) if loads(original) else not loads(converted))
    return None if is_excused else f"in onnxruntime: {why}"


def fault(case: Path, converted: Path, opset: int) -> str | None:
    model = onnx.load(converted / "model.onnx")
    imports = {(it.domain, it.version) for it in model.opset_import}
    if ("", opset) not in imports:
        return f"it imports {imports}"
    return (
        complaint(model)
        or judge(case, lambda _, data, graph: read(converted / data.name, "output", graph.output))
        or fault_in_onnxruntime(case, model)
    )


def check(program: str, cases: Path, opset: int) -> tuple[list[str], str]:
    """The problems, and a summary."""
    problems, passed, skipped = [], 0, known_failures()
    with tempfile.TemporaryDirectory() as out:
        outcomes = table(program, cases, "convert", str(opset), out)
        for name, (outcome, error) in outcomes.items():
            if outcome == "refused" or name in skipped:
                continue
            why = error or fault(cases / name, Path(out, name), opset)
            if why:
                problems.append(f"{name} at opset {opset}: {why}")
            else:
                passed += 1
    refused = sum(outcome == "refused" for outcome, _ in outcomes.values())
    summary = f"opset {opset}: of {len(outcomes)} cases {passed} convert and pass, {refused} are refused"
    if passed < LEAST_CONVERTED[opset]:
        problems.append(f"fewer than {LEAST_CONVERTED[opset]} cases convert to opset {opset}")
    return problems, summary


def main(cases: Path) -> int:
    program = programs.program("rewrite_cases")
    with ProcessPoolExecutor() as pool:
        reports = list(pool.map(partial(check, program, cases), LEAST_CONVERTED))
    for problems, summary in reports:
        print(*problems, summary, sep="\n")
    return 1 if any(problems for problems, _ in reports) else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
