"""Checks that each node test that converts to another opset is valid there, and gives its expected outputs.

Usage: judge_conversion.py NODE_CASES
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import onnx
import programs
from judge_node_cases import judge, read
from node_cases import known_failures, table

# For each opset, how many cases must convert. A refusal is no fault, but more of them would be.
LEAST_CONVERTED = {13: 1829, 18: 1967, 23: 2139}


def complaint(model: Path) -> str | None:
    try:
        onnx.checker.check_model(onnx.load(model), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return " ".join(str(error).split())[:240]
    return None


def fault(case: Path, converted: Path, opset: int) -> str | None:
    imports = {(it.domain, it.version) for it in onnx.load(converted / "model.onnx").opset_import}
    if ("", opset) not in imports:
        return f"it imports {imports}"
    return complaint(converted / "model.onnx") or judge(
        case, lambda _, data, graph: read(converted / data.name, "output", graph.output)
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
