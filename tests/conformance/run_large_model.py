"""Saves a 3 GiB model with the `large_model` benchmark, and runs it in onnxruntime.

Needs 6 GiB of disk and 4 GiB of memory, so it is not among the routine checks.

Usage: run_large_model.py [CARGO_BENCH_OPTION ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

SIDE = 1 << 14


def main(options: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir="target") as folder:
        path = Path(folder).resolve() / "large.onnx"
        bench = ["cargo", "bench", "-q", "-p", "onnxdsl-core", "--bench", "large_model", *options]
        subprocess.run([*bench, "--", path], check=True)
        for file in sorted(path.parent.iterdir()):
            print(f"{file.name}: {file.stat().st_size} bytes")
        onnx.checker.check_model(path)
        rows = np.array([0, 9999, SIDE - 1])
        outputs = onnxruntime.InferenceSession(path).run(None, {"rows": rows})
    row, column = rows[:, None], np.arange(SIDE)
    np.testing.assert_array_equal(outputs, [row * SIDE + column, row * SIDE + column + 1, column * SIDE + row + 2])
    print("onnxruntime gives the expected rows")


if __name__ == "__main__":
    main(sys.argv[1:])
