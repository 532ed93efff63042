#!/usr/bin/env python3
"""Judge traced control flow, functions and embedded models with onnx.checker and onnxruntime.

Random bodies must give the same results as plain Rust on integers, eagerly, in the evaluator, and in
onnxruntime, each with and without optimisation. Where plain Rust panics, the others must fail with the
same message. An export may only be refused if the body fails on every input, and must give no warning.
The models of the hand-written tests in `tests/scripts` must give in onnxruntime what those tests expect.

Usage, in the workspace's root: judge_scripts.py [--seed N] [--count N]
"""

import argparse
import json
import os
import re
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
from script_cases import Program

FOLDER = Path("target/script-cases").resolve()
INPUT_COUNT = 8
CASES_PER_PROGRAM = 50
LEVELS = {
    "onnxruntime": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "onnxruntime, unoptimised": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
}
PLAIN = "mut a: Int, mut b: Int, mut c: Int, mut v: Vector, xs: Vector"
HELPER = "a: &mut Int, mut b: Int, mut c: Int, v: &mut Vector, w: &mut Vector, s: &mut Items, xs: &Vector"
SCRIPT = (
    "#[shape()] mut a: Tensor<i64>, #[shape()] mut b: Tensor<i64>, #[shape()] mut c: Tensor<i64>, "
    "#[shape(3)] mut v: Tensor<i64>, #[shape(n)] xs: Tensor<i64>"
)

# Plain Rust's word for an index that is out of range, and the words of the others.
FAILURES = {"index": ("out of range", "out of data bounds")}

Inputs = tuple[list[int], list[int], list[int]]


def build() -> tuple[Path, Path]:
    """The library and the hand-written tests. Both are the files that `cargo test` makes."""
    command = ["cargo", "test", "--quiet", "--workspace", "--no-run", "--test", "scripts", "--message-format=json"]
    messages = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    built = {message["target"]["name"]: message for message in messages if "filenames" in message}
    return programs.library(), Path(built["scripts"]["executable"])


def program(bodies: dict[str, Program], inputs: list[Inputs]) -> str:
    def module(name: str, helpers: str, attribute: str, parameters: str) -> str:
        functions = (
            f"{attribute} fn {case}_helper({HELPER}) {{ {text.helper} }}\n"
            f"{attribute} pub fn {case}({parameters}) -> (Int, Vector) "
            f"{{ {text.body.replace('HELPER', case + '_helper')} }}"
            for case, text in bodies.items()
        )
        text = "\n".join((f"mod {name} {{ use super::{helpers}::*;", *functions, "}"))
        return script_cases.spelling(text, plain=not attribute)

    cases = (f'Case {{ name: "{c}", plain: p::{c}, eager: t::{c}, export: t::{c}::export }}' for c in bodies)
    rows = (f"({scalars}, &{v}, &{xs})" for scalars, v, xs in inputs)
    return "\n".join(
        (
            Path(__file__).with_name("script_driver.rs").read_text(),
            module("p", "plain", "", PLAIN),
            module("t", "tensors", "#[script]", SCRIPT),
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


def agrees(actual: Any, expected: Any) -> bool:
    """A failure is a message. Plain Rust's last word says which it is."""
    if not isinstance(expected, str):
        return bool(actual == expected)
    word = expected.splitlines()[0].split()[-1]
    return isinstance(actual, str) and any(words in actual for words in FAILURES.get(word, (word,)))


def outcome(model: ort.InferenceSession, feed: dict[str, Any]) -> Any:
    try:
        return [output.tolist() for output in model.run(None, feed)]
    except Exception as error:
        return str(error)


def judge_random(case: str, inputs: list[Inputs], results: dict[str, list[Any]]) -> None:
    def compare(way: str, found: list[Any]) -> None:
        for given, actual, expected in zip(inputs, found, results["plain"], strict=True):
            if not agrees(actual, expected):
                raise ValueError(f"{way} does not give {expected} for {given}, but {actual}")

    compare("eager", results["eager"])
    if not (FOLDER / f"{case}.onnx").exists():
        # The export stops at a failure that is certain, which need not be the first at run time.
        refusal = results["evaluator"][0]
        if not all(isinstance(result, str) for result in results["plain"]) or not re.search(r"\d!|every path", refusal):
            raise ValueError(f"the export fails: {refusal}")
        return
    for way in ("evaluator", "evaluator, optimised"):
        compare(way, results[way])
    arrays = [[np.array(item, np.int64) for item in (*scalars, v, xs)] for scalars, v, xs in inputs]
    feeds = [dict(zip(("a", "b", "c", "v", "xs"), row)) for row in arrays]
    for way, model in checked_sessions(FOLDER / f"{case}.onnx"):
        compare(way, [outcome(model, feed) for feed in feeds])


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
    bodies = {f"case{number}": script_cases.program(f"{seed} {number}") for number in range(count)}
    inputs = [script_cases.inputs(f"{seed} input {number}", is_empty=number < 2) for number in range(INPUT_COUNT)]
    results: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cases, starts = list(bodies.items()), range(0, count, CASES_PER_PROGRAM)
        parts = {f"part{start}": dict(cases[start : start + CASES_PER_PROGRAM]) for start in starts}
        for lines in pool.map(lambda name: compile_and_run(name, program(parts[name], inputs), library), parts):
            for case, way, result in map(json.loads, lines):
                results[case][way].append(result)
    runs = [result for ways in results.values() for result in ways["plain"]]
    refused = sum(not (FOLDER / f"{case}.onnx").exists() for case in bodies)
    failing = sum(isinstance(run, str) for run in runs)
    print(f"scripts: {failing} of {len(runs)} runs fail in plain Rust, and {refused} exports are refused")
    for case, text in bodies.items():
        try:
            judge_random(case, inputs, results[case])
        except Exception as error:
            shown = script_cases.spelling(f"{text.body}\n    helper: {text.helper}", plain=False)
            yield f"{case}: {' '.join(str(error).split())[:600]}\n    {shown}"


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
    parser.add_argument("--count", type=int, default=200)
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
