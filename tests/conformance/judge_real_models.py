"""Takes models from other tools through the commands, with onnxruntime as the judge. It downloads about 500 MB.

`check` must accept each. `run` must give onnxruntime's outputs, and so must what `optimize`, `convert` and
`convert --standard` write. `show`, `draw` and `to-rust` must succeed.

Usage: judge_real_models.py [NAME..]
"""

import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from differential import Arrays, session
from onnx import numpy_helper
from programs import RELEASE, program
from real_models import Sample, samples

JOBS = [
    "check",
    "show",
    "run --outputs .",
    "optimize --out out.onnx",
    "convert --opset 21 --out out.onnx",
    "convert --standard --out out.onnx",
    "draw --out out.svg",
    "to-rust --out out.rs",
]


def in_onnxruntime(path: Path, sample: Sample) -> Arrays:
    return list(session(onnx.load(path)).run(None, sample.feeds))


def do(job: str, sample: Sample, expected: Arrays, folder: Path) -> None:
    command, *options = job.split()
    for name, array in sample.feeds.items() if command == "run" else ():
        np.save(folder / f"{name}.npy", array)
        options.append(f"{name}={name}.npy")
    call = [program("onnxdsl", RELEASE), command, str(sample.path().resolve()), *options]
    done = subprocess.run(call, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr or done.stdout
    if command == "run":
        results = [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{k}.pb")) for k in range(len(expected))]
    elif "out.onnx" in options:
        results = in_onnxruntime(folder / "out.onnx", sample)
    else:
        return
    # Only other kernels round differently.
    tolerance = sample.tolerance if command == "run" or "--standard" in options else sample.tolerance or 1e-3
    for got, want in zip(results, expected, strict=True):
        assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"
        if tolerance:
            np.testing.assert_allclose(got, want, 0, tolerance * float(np.abs(want).max()))


def main(names: list[str]) -> int:
    logging.disable(logging.WARNING)
    chosen, failures = [sample for sample in samples() if sample.name in names or not names], 0
    for sample in chosen:
        expected = in_onnxruntime(sample.path(), sample)
        for job in JOBS:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    do(job, sample, expected, Path(folder))
                except Exception as error:
                    print(f"{sample.name}: {job}: {' '.join(str(error).split())[:300]}", flush=True)
                    failures += 1
    print(f"jobs on real models: {len(chosen) * len(JOBS) - failures}/{len(chosen) * len(JOBS)}")
    return 1 if failures or not chosen else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
