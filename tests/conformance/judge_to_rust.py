#!/usr/bin/env python3
"""Judge `onnxdsl to-rust`: its scripts compile with no warning, export, and compute what the model did.

All scripts are modules of one program in target/to-rust. The exports of the node tests run in the
evaluator against ONNX's expected outputs. Those of MiniLM and of `to_rust_cases.py` run in
onnxruntime beside their originals.

Usage: judge_to_rust.py CASES [--every N]     (CASES comes from write_node_cases.py)
"""

import argparse
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zlib import crc32

import numpy as np
import onnx
import onnxruntime as ort
import programs
import to_rust_cases
from huggingface_hub import hf_hub_download
from judge_node_cases import command_runner, judge
from node_cases import known_failures

CRATE = Path("target/to-rust").resolve()
HOW_TO_EXPORT = re.compile(r"^// (\w+::export\(.*)\.save\(", re.MULTILINE)
MAIN = """
fn export(name: &str, build: fn(&str) -> onnxdsl::Result<onnxdsl::Model>) {
    let model = build(&format!("{name}.safetensors"));
    if let Err(error) = model.and_then(|model| model.save(format!("{name}.onnx"))) {
        println!("{name}\\t{:?}", error.to_string());
    }
}
"""


def sample(cases: Path, every: int) -> list[Path]:
    """Each operator's first case, all with a body, and one in so many of the rest."""
    chosen, seen = [], set[str]()
    for folder in sorted(path.parent for path in cases.glob("*/model.onnx")):
        nodes = onnx.load(folder / "model.onnx").graph.node
        with_body = [node for node in nodes if any(attribute.HasField("g") for attribute in node.attribute)]
        # `op::Custom` takes no graph, so FlexAttention with one is refused.
        if folder.name in known_failures() or any(node.domain for node in with_body):
            continue
        is_first = len(nodes) == 1 and nodes[0].op_type not in seen
        if is_first or (with_body and "expanded" not in folder.name) or crc32(folder.name.encode()) % every == 0:
            chosen.append(folder)
        if is_first:
            seen.add(nodes[0].op_type)
    return chosen


def translate(command: str, name: str, model: Path) -> str | None:
    done = subprocess.run([command, "to-rust", model, "--out", CRATE / f"{name}.rs"], capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else None


def export_all(library: Path, names: list[str]) -> dict[str, str]:
    """Compiles and runs the program, which exports each script as its first comment says. Gives what failed."""
    modules, calls = [], []
    for name in names:
        how = HOW_TO_EXPORT.findall((CRATE / f"{name}.rs").read_text())[0]
        how, path = how.replace("Weights", "onnxdsl::Weights"), "path" if "(path)" in how else "_"
        modules.append(f"mod {name};\n")
        calls.append(f'    export("{name}", |{path}| {name}::{how}.build());\n')
    (CRATE / "main.rs").write_text(f"{''.join(modules)}{MAIN}\nfn main() {{\n{''.join(calls)}}}\n")
    dependencies = programs.dependencies()
    flags = ["--edition=2024", "-Dwarnings", "-Cstrip=debuginfo", f"--extern=onnxdsl={library}", f"-L{dependencies}"]
    if subprocess.run(["rustc", *flags, CRATE / "main.rs", "-o", CRATE / "program"]).returncode:
        sys.exit(f"to-rust: the program in {CRATE} did not compile")
    report = subprocess.check_output([CRATE / "program"], cwd=CRATE, text=True)
    return {name: why for name, _, why in (line.partition("\t") for line in report.splitlines())}


def interface(path: Path) -> list[str]:
    graph = onnx.load(path).graph
    return [info.name for info in (*graph.input, *graph.output)]


def differs(original: Path, exported: Path, tries: list[list[np.ndarray]]) -> str | None:
    """With no optimisation, onnxruntime must give the same bits for both."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        sessions = [ort.InferenceSession(path, options) for path in (original, exported)]
        for inputs in tries:
            feeds = {info.name: value for info, value in zip(sessions[0].get_inputs(), inputs, strict=True)}
            for want, got in zip(*(session.run(None, feeds) for session in sessions), strict=True):
                np.testing.assert_array_equal(got, want, strict=True)
                assert want.dtype == object or got.tobytes() == want.tobytes(), "the bits differ"
    except Exception as error:
        return " ".join(str(error).split())[:300]
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--every", type=int, default=10, help="1 takes all node tests")
    args = parser.parse_args()
    command, library = programs.program("onnxdsl"), programs.library()
    shutil.rmtree(CRATE, ignore_errors=True)
    (CRATE / "originals").mkdir(parents=True)

    folders = {re.sub(r"\W", "minus", folder.name.lower()): folder for folder in sample(args.cases, args.every)}
    models = {name: folder / "model.onnx" for name, folder in folders.items()}
    models["minilm"] = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    sentences = (np.random.default_rng(1).integers(1, 30000, size) for size in [(1, 4), (3, 17)])
    tries = {"minilm": [[ids, np.minimum(ids % 5, 1), ids % 2] for ids in sentences]}
    for name, model, inputs in to_rust_cases.cases():
        models[name], tries[name] = CRATE / f"originals/{name}.onnx", inputs
        onnx.save(model, models[name])

    def check(name: str) -> str | None:
        exported = CRATE / f"{name}.onnx"
        if interface(exported) != interface(models[name]):
            return f"its inputs and outputs are {interface(exported)}"
        if name in tries:
            return differs(models[name], exported, tries[name])
        return judge(folders[name], lambda _, data, graph: command_runner(command)(exported, data, graph))

    with ThreadPoolExecutor(2) as pool:
        refusals = zip(models, pool.map(lambda name: translate(command, name, models[name]), models), strict=True)
        failures = {name: why for name, why in refusals if why}
        failures |= export_all(library, [name for name in models if name not in failures])
        rest = [name for name in models if name not in failures]
        failures |= {name: why for name, why in zip(rest, pool.map(check, rest), strict=True) if why}
    for name, why in failures.items():
        print(f"{name}: {why}")
    passed = len(folders.keys() - failures), len(tries.keys() - failures)
    print(f"to-rust: {passed[0]}/{len(folders)} node tests, {passed[1]}/{len(tries)} other models")
    return 1 if failures or len(folders) < 200 else 0


if __name__ == "__main__":
    sys.exit(main())
