"""Checks cuts and fusions from outside.

Each node test of several nodes is fused, and must pass ONNX's checker and give its expected outputs. Most of them
are operators that the standard writes out in others. Random graphs are cut at a random value and fused, with
onnxruntime as the judge.

Usage: judge_edits.py NODE_CASES [RANDOM_GRAPHS]
"""

import random
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
from cuts import are_equal, check_cut, command, probe, run, values_of
from judge_conversion import complaint
from judge_node_cases import RANDOM_OPS
from node_cases import known_failures
from programs import program
from random_graphs import random_model


def fused_case(case: Path, folder: Path) -> bool:
    copy = shutil.copytree(case, folder / case.name)
    command(program("onnxdsl"), "optimize", "--fuse", case / "model.onnx", "--out", copy / "model.onnx")
    assert complaint(copy / "model.onnx") in (None, complaint(case / "model.onnx")), complaint(copy / "model.onnx")
    # Where the expected outputs are NumPy's random numbers, only a run is asked for.
    if any(node.op_type in RANDOM_OPS for node in onnx.load(case / "model.onnx").graph.node):
        command(program("onnxdsl"), "run", copy / "model.onnx", "--inputs", copy / "test_data_set_0")
    else:
        command(program("onnxdsl"), "test", copy)
    return True


def random_graph(seed: int, folder: Path) -> bool:
    """Says whether onnxruntime runs the graph at all."""
    draw, source, out = random.Random(seed), folder / "model.onnx", folder / "out.onnx"
    onnx.save(model := random_model(draw), source)
    sizes = [size.dim_value or 2 for size in model.graph.input[0].type.tensor_type.shape.dim]
    feeds = {name: np.random.default_rng(seed).integers(-9, 9, sizes, np.int32) for name in "xy"}
    name = draw.choice(values_of(model))
    try:
        expected, middle = run(model, feeds), probe(model, feeds, [name])[name]
        onnx.checker.check_model(model, full_check=True)
    except Exception:
        return False
    check_cut(program("onnxdsl"), source, feeds, name, middle, expected, out)
    command(program("onnxdsl"), "optimize", "--fuse", source, "--out", out)
    assert all(map(are_equal, run(onnx.load(out), feeds), expected)), "the fused model differs"
    return True


def score(label: str, job: Callable, items: Iterable) -> bool:
    passed, failed = 0, 0
    for item in items:
        with tempfile.TemporaryDirectory() as folder:
            try:
                passed += job(item, Path(folder))
            except Exception as error:
                print(f"{label}: {item}: {' '.join(str(error).split())[:300]}")
                failed += 1
    print(f"{label}: {passed}/{passed + failed}")
    return passed > 0 and failed == 0


def main(cases: str, count: str = "300") -> int:
    models = sorted(Path(cases).glob("*/model.onnx"))
    folders = (model.parent for model in models if len(onnx.load(model).graph.node) > 1)
    skipped = known_failures()
    fusions = score("fused node tests", fused_case, [case for case in folders if case.name not in skipped])
    return 0 if score("cut and fused random graphs", random_graph, range(int(count))) and fusions else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
