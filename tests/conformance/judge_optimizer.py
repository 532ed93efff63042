"""Checks that optimised models are valid, keep their interface, and give the same results.

The judges are the node tests' expected outputs, and onnxruntime on random graphs and on a real model.

Usage: judge_optimizer.py NODE_CASES [RANDOM_GRAPHS]
"""

import json
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import programs
from huggingface_hub import hf_hub_download
from judge_conversion import complaint
from judge_node_cases import judge, read
from node_cases import known_failures, table
from numpy.typing import NDArray
from random_graphs import random_model

MOST_MINILM_NODES = 350
# How many of a node test's inputs stay inputs. The others become constants.
KEPT_INPUTS = {"as they are": 999, "with one input": 1, "with no inputs": 0}

Feeds = dict[str, NDArray[np.integer]]
Report = tuple[list[str], str]


def node_tests(program: str, cases: Path, label: str) -> Report:
    problems, skipped, before, after = [], known_failures(), 0, 0
    with tempfile.TemporaryDirectory() as out:
        outcomes = table(program, cases, "optimize", str(KEPT_INPUTS[label]), out)
        judged = {name: error for name, (_, error) in outcomes.items() if name not in skipped}
        for name, error in judged.items():
            why = error or fault(cases / name, Path(out, name), KEPT_INPUTS[label])
            if why:
                problems.append(f"{name} {label}: {why}")
            else:
                before += len(onnx.load(cases / name / "model.onnx").graph.node)
                after += len(onnx.load(Path(out, name, "model.onnx")).graph.node)
    passed = f"{len(judged) - len(problems)}/{len(judged)}"
    return problems if judged else ["no cases"], f"node tests {label}: {passed}, from {before} nodes to {after}"


def fault(case: Path, optimized: Path, kept: int) -> str | None:
    old, new = (onnx.load(folder / "model.onnx") for folder in (case, optimized))
    while len(old.graph.input) > max(kept, len(new.graph.input)):
        name = old.graph.input.pop().name
        old.graph.initializer.append(onnx.load_tensor(case / f"test_data_set_0/input_{len(old.graph.input)}.pb"))
        old.graph.initializer[-1].name = name
    if interface(old) != interface(new):
        return "the interface differs"
    # The checker refuses Pad's int32 axes, which the standard allows, as soon as they are constant.
    if why := complaint(optimized / "model.onnx"):
        onnx.save(old, optimized / "before.onnx")
        if why != complaint(optimized / "before.onnx"):
            return why
    return judge(case, lambda _, data, graph: read(optimized / data.name, "output", graph.output))


def interface(model: onnx.ModelProto) -> object:
    ports = [[(it.name, it.type) for it in side] for side in (model.graph.input, model.graph.output)]
    return ports, [(it.domain, it.version) for it in model.opset_import]


def optimize(command: str, model: Path, out: Path) -> dict[str, int]:
    return dict(json.loads(subprocess.check_output([command, "optimize", model, "--out", out, "--json"])))


def session(model: Path) -> onnxruntime.InferenceSession:
    """It runs the nodes as they are written, and takes no two sizes with one name to be equal."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_reuse = False
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def results(runner: onnxruntime.InferenceSession, feeds: Feeds) -> list[tuple[object, bytes]]:
    return [(np.shape(output), np.asarray(output).tobytes()) for output in runner.run(None, feeds)]


def real_model(command: str) -> Report:
    source = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    draw = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model.onnx")
        counts = optimize(command, source, out)
        old, new = onnx.load(source), onnx.load(out)
        checks = {
            "the counts are wrong": list(counts.values()) == [len(old.graph.node), len(new.graph.node)],
            f"more than {MOST_MINILM_NODES} nodes are left": len(new.graph.node) <= MOST_MINILM_NODES,
            "the interface differs": interface(old) == interface(new),
            "onnx.checker refuses it": complaint(out) is None,
        }
        runners = session(source), session(out)
    for shape in (1, 1), (1, 12), (3, 7), (2, 64):
        feeds = {"input_ids": draw.integers(0, 30000, shape)}
        feeds |= {name: draw.integers(0, 2, shape) for name in ("attention_mask", "token_type_ids")}
        checks[f"the results differ at {shape}"] = results(runners[0], feeds) == results(runners[1], feeds)
    problems = [f"MiniLM: {problem}" for problem, passed in checks.items() if not passed]
    return problems, f"MiniLM: from {len(old.graph.node)} nodes to {len(new.graph.node)}"


def random_feeds(model: onnx.ModelProto, draw: random.Random) -> Feeds:
    """Half of the time, sizes with one name differ."""
    named = {name: draw.choice([0, 1, 2, 2, 3]) for name in "nm"} if draw.random() < 0.5 else {}
    feeds: Feeds = {}
    for info in model.graph.input:
        shape = [it.dim_value or named.get(it.dim_param, draw.randrange(4)) for it in info.type.tensor_type.shape.dim]
        feeds[info.name] = np.random.default_rng(draw.randrange(999)).integers(-3000, 3000, shape, np.int32)
    return feeds


def random_graphs(command: str, count: int) -> Report:
    problems, compared = [], 0
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "source.onnx"), Path(folder, "out.onnx")
        for seed in range(count):
            draw = random.Random(seed)
            onnx.save(model := random_model(draw), source)
            optimize(command, source, out)
            expected = []
            try:
                runner = session(source)
            except Exception:
                continue
            for feeds in (random_feeds(model, draw) for _ in range(12)):
                try:
                    expected.append((feeds, results(runner, feeds)))
                except Exception:
                    continue
            if not expected:
                continue
            try:
                assert (why := complaint(out)) is None, why
                runner = session(out)
                for feeds, wanted in expected:
                    assert results(runner, feeds) == wanted, f"other results at {[it.shape for it in feeds.values()]}"
            except Exception as error:
                problems.append(f"random graph {seed}: {' '.join(str(error).split())[:300]}")
            compared += len(expected)
    if compared < 4 * count:
        problems.append("too few random graphs run")
    return problems, f"random graphs: {count}, compared in {compared} runs"


def main(cases: Path, graph_count: int) -> int:
    program, command = programs.program("rewrite_cases"), programs.program("onnxdsl")
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(node_tests, program, cases, label) for label in KEPT_INPUTS]
        jobs += [pool.submit(real_model, command), pool.submit(random_graphs, command, graph_count)]
        reports = [job.result() for job in jobs]
    for problems, summary in reports:
        print(*problems, summary, sep="\n")
    return 1 if any(problems for problems, _ in reports) else 0


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200))
