"""The workspace's programs and library, for the checks that drive them."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

# With the whole workspace the crates have the features of `cargo test`, so its build serves.
DEBUG = ("--workspace",)
# Built in separate calls, these two would each want the crates that they share with other features.
RELEASE = ("--release", "-p", "onnxdsl-cli", "-p", "onnxdsl-models")


@cache
def _artifacts(build: tuple[str, ...] = DEBUG, project: Path | None = None) -> list[dict[str, Any]]:
    command = ["cargo", "build", "--quiet", "--message-format=json-render-diagnostics", *build, "--bins", "--examples"]
    messages = map(json.loads, subprocess.check_output(command, cwd=project, text=True).splitlines())
    return [message for message in messages if message["reason"] == "compiler-artifact"]


def program(name: str, build: tuple[str, ...] = DEBUG, project: Path | None = None) -> str:
    """The path of the command `onnxdsl` or of an example, freshly built."""
    programs = {it["target"]["name"]: it["executable"] for it in _artifacts(build, project) if it["executable"]}
    return str(programs[name])


def library() -> Path:
    """The `onnxdsl` crate, for rustc to link."""
    files = (name for built in _artifacts() if built["target"]["name"] == "onnxdsl" for name in built["filenames"])
    return next(Path(name) for name in files if name.endswith(".rlib"))


def dependencies() -> Path:
    """The folder with the crates that the library needs."""
    folder = library().parent
    return folder if folder.name == "deps" else folder / "deps"
