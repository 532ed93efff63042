"""What the checks on ONNX's node tests share."""

import subprocess
from pathlib import Path

FAILURES = Path(__file__).with_name("node_case_failures.txt")


def known_failures() -> set[str]:
    """The cases that cannot pass. The file gives the evidence under each group of names."""
    return {line for line in FAILURES.read_text().splitlines() if line.startswith("test_")}


def table(*command: str | Path) -> dict[str, list[str]]:
    """The tab-separated lines that a command prints, by their first field."""
    rows = (line.split("\t") for line in subprocess.check_output(command, text=True).splitlines())
    return {name: fields for name, *fields in sorted(rows)}
