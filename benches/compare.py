"""Time onnxdsl beside NumPy, onnx.helper and onnxruntime, and print the ratios.

Usage: compare.py [GROUP...]     (in the workspace's root, on an idle machine)
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import evaluator
import hand_made
import numpy as np
import onnx
import quantizers
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper
from scaling import print_table, time_commands
from timing import EXAMPLES, best_seconds, duration, session_of, with_peak_memory

ROOT = Path.cwd()
WEIGHTS = {"minilm": "sentence-transformers/all-MiniLM-L6-v2", "resnet18": "timm/resnet18.a1_in1k"}
EDITS = "cut add-output rename input-type fix-size free-size weights replace-nodes rewrite".split()
# What docs/setup.md recommends.
OPTIMISED_DEPENDENCIES = '[profile.dev.package."*"]\nopt-level = 2\ndebug = false\ndebug-assertions = false\n'


def ours(*arguments: object) -> float:
    return float(subprocess.check_output([EXAMPLES / "workloads", *map(str, arguments)]))


def report(work: str, figures: str, value: float, aim: float, at_least: bool = False) -> None:
    is_met = value >= aim if at_least else value <= aim
    sign, verdict = "≥" if at_least else "≤", "met" if is_met else "missed"
    print(f"| {work} | {figures} | {value:.3g} | {sign} {aim:g} | {verdict} |", flush=True)


def compare(work: str, own: float, peer: str, theirs: float, aim: float) -> None:
    report(work, f"{duration(own)}; {peer} {duration(theirs)}", own / theirs, aim)


def eager(_: Path) -> None:
    cases = [("a + b", "add", "a + b", 4, 1), *(("a[ix![1:-1]]", "slice", "a[1:-1]", it, 4) for it in (4, 1_000_000))]
    for work, workload, statement, rows, aim in cases:
        a, b = np.ones((2, rows, 3), np.float32)
        turns = [(ours(workload, rows), best_seconds(statement, 10_000, a=a, b=b)) for _ in range(evaluator.TURNS)]
        own, theirs = np.min(turns, axis=0)
        compare(f"Eager `{work}` on {rows:,}x3", own, "NumPy", theirs, aim)


def save_chain(nodes: int, path: Path) -> None:
    """The graph of `chain` in workloads.rs, with nothing checked."""
    chain, last = [], "x"
    for k in range(nodes // 2):
        chain.append(helper.make_node("Add", [last, "y"], [f"add_{k}"], f"Add_{k}"))
        chain.append(helper.make_node("Relu", [f"add_{k}"], [last := f"relu_{k}"], f"Relu_{k}"))
    x, y, out = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 3]) for name in ("x", "y", last))
    onnx.save(helper.make_model(helper.make_graph(chain, "chain", [x, y], [out])), path)


@cache
def exported(example: str, folder: Path) -> tuple[Path, float]:
    """The example's file, and its export's peak memory over the size of its weights."""
    weights, path = hf_hub_download(WEIGHTS[example], "model.safetensors"), folder / f"{example}.onnx"
    _, peak = with_peak_memory(EXAMPLES / example, "--weights", weights, "--out", path)
    return path, peak / os.path.getsize(weights)


def export(folder: Path) -> None:
    path = folder / "chain.onnx"
    small = ours("export", 10_000, path)
    compare("Export and save 10,000 nodes", small, "onnx.helper", best_seconds(lambda: save_chain(10_000, path)), 0.5)
    compare("The same with 100,000 nodes", ours("export", 100_000, path), "10,000 nodes", small, 13)
    path, memory = exported("minilm", folder)
    report("Export MiniLM", "peak memory over the weights' size", memory, 1.5)
    report("Export MiniLM", "nodes", len(onnx.load(path).graph.node), 200)


def report_run(case: evaluator.Case, times: evaluator.Times) -> None:
    own, theirs = times.ours[1], times.theirs
    figures = f"{duration(own)} in {times.peak_bytes / 1e6:,.0f} MB; onnxruntime {duration(theirs)}"
    report(case.name, figures, own / theirs, case.aim)


def models(folder: Path) -> None:
    tokens, xenova = evaluator.tokens(), Path(hf_hub_download(quantizers.REPOSITORY, "onnx/model.onnx"))
    runs = [partial(session_of(model).run, None, tokens) for model in (exported("minilm", folder)[0], xenova)]
    own, theirs = np.min([[best_seconds(run) for run in runs] for _ in range(evaluator.TURNS)], axis=0)
    compare("Our MiniLM in onnxruntime", own, "Xenova's", theirs, 1)
    resnet = evaluator.Case("ResNet-18, `f32`", exported("resnet18", folder)[0], evaluator.image(), 1)
    for case in (evaluator.Case("MiniLM, `f32`", xenova, tokens, 1), resnet):
        report_run(case, times := evaluator.measure(case.model, case.inputs, threads=(1, 2)))
        one, two = times.ours.values()
        report("The same on two threads", f"{duration(two)}; speed-up", one / two, 1.6, at_least=True)
    for case in (*evaluator.narrow_minilms(command(), xenova, folder), *evaluator.smollm2(command(), folder)):
        report_run(case, evaluator.measure(case.model, case.inputs))

    others = [(case, evaluator.measure(case.model, case.inputs)) for case in evaluator.other_models()]
    long_enough = [(case, times) for case, times in others if max(times.ours[1], times.theirs) >= 0.01]
    case, times = max(long_enough, key=lambda it: it[1].ours[1] / it[1].theirs)
    report_run(replace(case, name=f"The slowest other model of 10 ms or more, `{case.name}`"), times)


def edits(folder: Path) -> None:
    """Each time has a load and a save in it."""
    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    for edit in EDITS:
        edited, copied = map(float, subprocess.check_output([EXAMPLES / "edit_times", edit, source, folder]).split())
        compare(f"Edit MiniLM: {edit}", edited, "load and save", copied, 2)


def loops(_: Path) -> None:
    few, many = ours("rows", 1000), ours("rows", 8000)
    compare("A loop that writes a row, per trip of 8,000", many / 8000, "of 1,000", few / 1000, 1.5)


def graphs(folder: Path) -> None:
    """Exports beside hand-made graphs, in onnxruntime. The two take turns."""
    subprocess.run([EXAMPLES / "lean_graphs", folder], check=True)

    def time_of(case: hand_made.Case) -> float:
        both = (folder / f"{case.script}.onnx", case.model())
        runs = [partial(session_of(model).run, None, case.inputs) for model in both]
        np.testing.assert_array_equal(*(run() for run in runs))
        own, theirs = np.min([[best_seconds(run) for run in runs] for _ in range(3)], axis=0)
        compare(case.work, own, "by hand", theirs, 1.2)
        return float(own)

    for case in hand_made.writes():
        time_of(case)
    few, many = (time_of(hand_made.push(trips)) / trips for trips in (1000, 16_000))
    compare("The same, per trip of 16,000", many, "of 1,000", few, 1.5)


def builds(folder: Path) -> None:
    source = (ROOT / "examples/quickstart.rs").read_text()

    def build(name: str, dependency: str, text: str = source, profile: str = "") -> float:
        (crate := folder / name).joinpath("src").mkdir(parents=True, exist_ok=True)
        package = '[package]\nname = "user"\nversion = "0.1.0"\nedition = "2024"\n'
        (crate / "Cargo.toml").write_text(f"{package}[dependencies]\nonnxdsl = {{ {dependency} }}\n{profile}")
        (crate / "src/main.rs").write_text(text)
        subprocess.run(["cargo", "fetch", "-q"], cwd=crate, check=True)
        start = time.perf_counter()
        subprocess.run(["cargo", "build", "-q", "--target-dir", "target"], cwd=crate, check=True)
        return time.perf_counter() - start

    by_path = partial(build, "by-path", f"path = '{ROOT}'")
    git = f"git = '{ROOT.as_uri()}'"
    report("A user's clean debug build, from git", "seconds", build("from-git", git), 60)
    report("The same from a path", "seconds", by_path(), 60)
    edits = [by_path(source.replace("< 0]", f"< {bound}]")) for bound in (1, 2)]
    report("Rebuild after editing a script", "seconds", min(edits), 3)

    layer = (ROOT / "benches/debug_layer.rs").read_text()
    build("from-git", git, layer)
    optimised = build("optimised", git, layer, OPTIMISED_DEPENDENCIES)
    print(f"| A clean debug build with optimised dependencies | {duration(optimised)} | | | |")
    for name in ("from-git", "optimised"):
        took = float(subprocess.check_output([folder / name / "target/debug/user"]))
        print(f"| An eager call of a layer in the debug build `{name}` | {duration(took)} | | | |", flush=True)

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(["cargo", "build", "-q", "--release", "-p", "onnxdsl-cli", "--target-dir", folder], check=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    report("A clean release build of the command", "seconds of CPU", seconds, 230)


def command() -> Path:
    return ROOT / "target/release/onnxdsl"


def scaling(folder: Path) -> None:
    """Has the last row, since a table of its own follows."""
    times = time_commands(command(), folder)
    ratio = max(many / few for row in times.values() for few, many in row.values())
    report("Every command on 20,000 nodes", "the worst ratio to 2,000 nodes", ratio, 15)
    print()
    print_table(times)


def precision(folder: Path) -> None:
    """Prints a table of its own."""
    print()
    quantizers.print_table(command(), folder)


def main(names: list[str]) -> None:
    groups: list[Callable[[Path], None]] = [eager, export, models, edits, loops, graphs, builds, scaling, precision]
    if unknown := set(names) - {group.__name__ for group in groups}:
        sys.exit(f"there is no group {unknown.pop()}; choose from: {', '.join(g.__name__ for g in groups)}")
    examples = ("workloads", "edit_times", "lean_graphs", "smollm2", *WEIGHTS)
    packages = ("--package=onnxdsl", "--package=onnxdsl-cli", "--package=onnxdsl-models")
    targets = ["--bin=onnxdsl", *(f"--example={name}" for name in examples)]
    subprocess.run(["cargo", "build", "-q", "--release", *packages, *targets], check=True)
    print("| Work | Measured | Result | Aim | |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for group in groups:
            if not names or group.__name__ in names:
                group(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
