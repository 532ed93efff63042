"""Cuts and fuses models from other tools, with onnxruntime as the judge.

Each model is cut in two at seeded values. It is fused at its own opset and at a recent one, and its outputs must stay
within its tolerance. The table gives the nodes and the time in onnxruntime over the original's, on one thread and
with onnxruntime's own optimiser on. The two take turns for two seconds, and the best time of each counts.

Usage: judge_real_edits.py [NAME..]
"""

import json
import logging
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from cuts import check_cut, command, probe, run, values_of
from programs import RELEASE, program
from real_models import Sample, samples

CUTS = 5
# The first opset that has Attention. onnxruntime has no random operators after 21.
RECENT_OPSET, LAST_WITH_RANDOM = 23, 21


def time_ratio(changed: Path, sample: Sample) -> float:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    runners = [ort.InferenceSession(path, options) for path in (changed, sample.path())]
    best, rounds, end = [np.inf, np.inf], 0, time.perf_counter() + 2
    while (rounds := rounds + 1) <= 5 or time.perf_counter() < end:
        for side, runner in enumerate(runners):
            start = time.perf_counter()
            runner.run(None, sample.feeds)
            best[side] = min(best[side], time.perf_counter() - start)
    return best[0] / best[1]


def fused(sample: Sample, source: Path, expected: list, out: Path) -> str:
    call = [program("onnxdsl", RELEASE), "optimize", "--fuse", "--json", source, "--out", out]
    counts = json.loads(subprocess.check_output(call, stderr=subprocess.DEVNULL))
    for found, wanted in zip(run(onnx.load(out), sample.feeds), expected, strict=True):
        np.testing.assert_allclose(found, wanted, 0, (sample.tolerance or 1e-3) * float(np.abs(wanted).max()))
    return f"{counts['nodes_after']} | {time_ratio(out, sample):.2f}"


def judge(sample: Sample, folder: Path) -> str:
    onnxdsl, model, out = program("onnxdsl", RELEASE), onnx.load(sample.path()), folder / "out.onnx"
    expected, names = run(model, sample.feeds), values_of(model)
    chosen = random.Random(sample.name).sample(names, min(CUTS, len(names)))
    for name, middle in probe(model, sample.feeds, chosen).items():
        check_cut(onnxdsl, sample.path(), sample.feeds, name, middle, expected, out)
    is_random = any(node.op_type.startswith("Random") for node in model.graph.node)
    opset, recent = LAST_WITH_RANDOM if is_random else RECENT_OPSET, folder / "recent.onnx"
    command(onnxdsl, "convert", sample.path(), "--opset", opset, "--out", recent)
    cells = [fused(sample, source, expected, out) for source in (sample.path(), recent)]
    return " | ".join([str(len(model.graph.node)), *cells])


def score_rows(label: str, jobs: dict[str, Callable[[Path], str]]) -> int:
    """Prints the cells that each job gives after its key, or why it failed. The result is an exit status."""
    failures = 0
    for name, job in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"| {name} | {job(Path(folder))} |", flush=True)
            except Exception as error:
                print(f"{name}: {' '.join(str(error).split())[:300]}", flush=True)
                failures += 1
    print(f"{label}: {len(jobs) - failures}/{len(jobs)}")
    return 1 if failures or not jobs else 0


def main(names: list[str]) -> int:
    logging.disable(logging.WARNING)
    chosen = [sample for sample in samples() if sample.name in names or not names]
    print("| Model | Nodes | Fused | Time | Fused at a recent opset | Time |\n|---|---|---|---|---|---|")
    return score_rows("real models that were cut and fused", {it.name: partial(judge, it) for it in chosen})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
