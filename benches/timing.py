"""Measure and print times."""

import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import onnxruntime as ort  # type: ignore[import-untyped]

EXAMPLES = Path.cwd() / "target/release/examples"


def best_seconds(work: str | Callable[[], object], calls: int = 1, **names: object) -> float:
    """The best of at least three rounds and one second, as in workloads.rs."""
    timer, start = timeit.Timer(work, globals=names), time.perf_counter()
    rounds: list[float] = []
    while len(rounds) < 3 or time.perf_counter() - start < 1:
        rounds.append(timer.timeit(calls))
    return min(rounds) / calls


def with_peak_memory(*command: object) -> tuple[str, int]:
    """What a command prints, and the most bytes that it had in memory."""
    # A child of this large process would start from its peak, so a small one does the measuring.
    measure = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    *lines, peak = subprocess.check_output([sys.executable, "-c", measure, *map(str, command)], text=True).splitlines()
    return "\n".join(lines), int(peak) * (1 if sys.platform == "darwin" else 1024)


def duration(seconds: float) -> str:
    scale, unit = next(step for step in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if seconds >= step[0])
    return f"{seconds / scale:.3g} {unit}"


def session_of(model: Path | bytes) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(model, options)
