#!/usr/bin/env python3
"""Judge traced control flow, functions and embedded models with onnx.checker and onnxruntime.

Random bodies must give the same results as plain Rust on integers, eagerly, in the evaluator, and in
onnxruntime with and without optimisation. The models of the hand-written tests in `tests/scripts`
must give in onnxruntime what those tests expect.

Usage, in the workspace's root: judge_scripts.py [--seed N] [--count N]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import programs
import script_cases

FOLDER = Path("target/script-cases").resolve()
INPUT_COUNT = 8
LEVELS = {
    "onnxruntime": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "onnxruntime, unoptimised": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
}
PLAIN = "mut a: Int, mut b: Int, mut c: Int, mut v: Vector, xs: Vec<i64>"
SCRIPT = (
    "#[shape()] mut a: Tensor<i64>, #[shape()] mut b: Tensor<i64>, #[shape()] mut c: Tensor<i64>, "
    "#[shape(3)] mut v: Tensor<i64>, #[shape(n)] xs: Tensor<i64>"
)

Inputs = tuple[list[int], list[int], list[int]]


def build() -> tuple[Path, Path]:
    """The library and the hand-written tests. Both are the files that `cargo test` makes."""
    command = ["cargo", "test", "--quiet", "--workspace", "--no-run", "--test", "scripts", "--message-format=json"]
    messages = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    built = {message["target"]["name"]: message for message in messages if "filenames" in message}
    return programs.library(), Path(built["scripts"]["executable"])


def program(bodies: dict[str, str], inputs: list[Inputs]) -> str:
    def module(name: str, helpers: str, head: str) -> str:
        functions = (f"{head.replace('NAME', case)} -> (Int, Vector) {{ {body} }}" for case, body in bodies.items())
        return "\n".join((f"mod {name} {{ use super::{helpers}::*;", *functions, "}"))

    cases = (f'Case {{ name: "{c}", plain: p::{c}, eager: t::{c}, export: t::{c}::export }}' for c in bodies)
    rows = (f"({scalars}, &{v}, &{xs})" for scalars, v, xs in inputs)
    return "\n".join(
        (
            Path(__file__).with_name("script_driver.rs").read_text(),
            module("p", "plain", f"pub fn NAME({PLAIN})"),
            module("t", "tensors", f"#[script] pub fn NAME({SCRIPT})"),
            f"const CASES: &[Case] = &[{', '.join(cases)}];",
            f"const INPUTS: &[([i64; 3], &[i64], &[i64])] = &[{', '.join(rows)}];",
        )
    )


def compile_and_run(name: str, source: str, library: Path) -> list[str]:
    (FOLDER / f"{name}.rs").write_text(source)
    linking = [f"--extern=onnxdsl={library}", f"-Ldependency={programs.dependencies()}", "-Cstrip=debuginfo"]
    subprocess.run(["rustc", "--edition=2024", f"{name}.rs", *linking], cwd=FOLDER, check=True)
    return subprocess.check_output([FOLDER / name], cwd=FOLDER, text=True).splitlines()


def session(path: Path, level: ort.GraphOptimizationLevel) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level, options.graph_optimization_level = 1, 4, level
    return ort.InferenceSession(path, options)


def checked_sessions(path: Path) -> Iterator[tuple[str, ort.InferenceSession]]:
    onnx.checker.check_model(onnx.load(path), full_check=True)
    return ((way, session(path, level)) for way, level in LEVELS.items())


def judge_random(case: str, inputs: list[Inputs], results: dict[str, list[Any]]) -> None:
    def compare(way: str, found: list[Any]) -> None:
        for given, actual, expected in zip(inputs, found, results["plain"], strict=True):
            if actual != expected:
                raise ValueError(f"{way} gives {actual} for {given}, not {expected}")

    for way in ("eager", "evaluator"):
        compare(way, results[way])
    arrays = [[np.array(item, np.int64) for item in (*scalars, v, xs)] for scalars, v, xs in inputs]
    feeds = [dict(zip(("a", "b", "c", "v", "xs"), row)) for row in arrays]
    for way, model in checked_sessions(FOLDER / f"{case}.onnx"):
        compare(way, [[output.tolist() for output in model.run(None, feed)] for feed in feeds])


def is_equal(actual: object, expected: object) -> bool:
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_equal, actual, expected))
    if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        return actual.dtype == expected.dtype and np.array_equal(actual, expected)
    return actual is None and expected is None


def judge_written(folder: Path) -> None:
    """The test's inputs and expected outputs are the outputs of two models that hold only constants."""
    level = LEVELS["onnxruntime, unoptimised"]
    inputs, expected = (session(folder / f"{name}.onnx", level).run(None, {}) for name in ("inputs", "outputs"))
    for way, model in checked_sessions(folder / "model.onnx"):
        actual = model.run(None, {info.name: value for info, value in zip(model.get_inputs(), inputs, strict=True)})
        if not is_equal(actual, expected):
            raise ValueError(f"{way} gives {actual} for {inputs}, not {expected}")


def random_failures(seed: int, count: int, library: Path) -> Iterator[str]:
    bodies = {f"case{number}": script_cases.body(f"{seed} {number}") for number in range(count)}
    inputs = [script_cases.inputs(f"{seed} input {number}") for number in range(INPUT_COUNT)]
    results: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    with ThreadPoolExecutor() as pool:
        halves = {f"half{start}": dict(list(bodies.items())[start::2]) for start in range(2)}
        for lines in pool.map(lambda name: compile_and_run(name, program(halves[name], inputs), library), halves):
            for case, way, result in map(json.loads, lines):
                results[case][way].append(result)
    for case, body in bodies.items():
        try:
            judge_random(case, inputs, results[case])
        except Exception as error:
            yield f"{case}: {' '.join(str(error).split())[:400]}\n    {body}"


def written_failures(cases: list[Path]) -> Iterator[str]:
    for folder in cases:
        try:
            judge_written(folder)
        except Exception as error:
            yield f"{folder.name}: {' '.join(str(error).split())[:400]}"


def report(what: str, count: int, failures: Iterator[str]) -> bool:
    found = list(failures)
    print(*found, f"scripts: {count - len(found)}/{count} {what} right", sep="\n", flush=True)
    return count > 0 and not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=300)
    args = parser.parse_args()

    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "written").mkdir(parents=True)
    library, tests = build()
    environment = {**os.environ, "ONNXDSL_TEST_CASES": str(FOLDER / "written")}
    subprocess.run([tests, "--quiet", "judged::"], env=environment, stdout=subprocess.DEVNULL, check=True)
    written = sorted((FOLDER / "written").iterdir())
    outcomes = [
        report("hand-written cases", len(written), written_failures(written)),
        report("random scripts", args.count, random_failures(args.seed, args.count, library)),
    ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
