"""Judges the models in `tests/odd_files` with onnxruntime and ONNX's checker. Their README has the format.

onnxruntime must give each model's expected outputs. Optimised or converted, a model must stay valid and give
what it gave, with onnxruntime's own optimiser off and on.

Usage: judge_odd_files.py
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
from differential import Arrays, session
from judge_check import is_valid
from onnx import numpy_helper
from programs import program

FOLDER = Path(__file__).parents[1] / "odd_files"
OPSETS = ["13", "18", "21", "23"]


def tensors(listed: str) -> Arrays:
    nodes = (onnx.parser.parse_node(f"y = Constant <value = {text}> ()") for text in listed.split(";") if text.strip())
    return [numpy_helper.to_array(node.attribute[0].t) for node in nodes]


def run(runtime: ort.InferenceSession, inputs: Arrays) -> Arrays:
    return list(runtime.run(None, {info.name: x for info, x in zip(runtime.get_inputs(), inputs, strict=True)}))


def assert_same(results: Arrays, expected: Arrays) -> None:
    for got, want in zip(results, expected, strict=True):
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, 2e-5, 2e-5, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)


def optimises_alike(model: onnx.ModelProto, runs: list[tuple[Arrays, Arrays]]) -> bool:
    """onnxruntime's optimiser trusts declared shapes, which may mislead it."""
    try:
        for inputs, expected in runs:
            assert_same(run(ort.InferenceSession(model.SerializeToString()), inputs), expected)
    except Exception:
        return False
    return True


def faults(path: Path, out: Path) -> Iterator[str]:
    text = path.read_text()
    model = onnx.parser.parse_model(text)
    inputs, outputs = ([tensors(it) for it in re.findall(f"# {key}:(.*)", text)] for key in ("give", "want"))
    if is_valid(model) == ("# invalid" in text or "# tolerated" in text):
        yield "ONNX's checker judges it otherwise"
    if "# by hand" not in text:
        found = [run(session(model), given) for given in inputs]
        for results, expected in zip(found, outputs, strict=False):
            assert_same(results, expected)
        outputs = found
    runs, refused = list(zip(inputs, outputs, strict=True)), " ".join(re.findall("# refused at:(.*)", text)).split()
    conversions = [["convert", "--opset", opset] for opset in OPSETS if opset not in refused]
    for job in [["optimize"], *conversions]:
        try:
            subprocess.run([program("onnxdsl"), *job, path, "--out", out], check=True, capture_output=True)
            written = onnx.load(out)
            assert is_valid(written) or not is_valid(model), "ONNX's checker rejects the result"
            # It crashes on the node as it was.
            if "# by hand" in text and written.graph.node[-1].output == model.graph.node[-1].output:
                continue
            for given, expected in runs:
                assert_same(run(session(written), given), expected)
            is_fine = optimises_alike(written, runs) or "# by hand" not in text and not optimises_alike(model, runs)
            assert is_fine, "it misleads onnxruntime's optimiser"
        except Exception as error:
            yield f"{' '.join(job)}: {' '.join(str(error).split())[:200]}"


def main() -> int:
    ort.set_default_logger_severity(4)
    paths, failed = sorted(FOLDER.glob("*.onnxtxt")), set()
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            for fault in faults(path, Path(folder, "out.onnx")):
                print(f"{path.stem}: {fault}")
                failed.add(path)
    print(f"odd files: {len(paths) - len(failed)}/{len(paths)}")
    return 1 if failed or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
