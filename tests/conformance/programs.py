"""The workspace's programs and library, for the checks that drive them."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _artifacts() -> list[dict[str, Any]]:
    # With the whole workspace the crates have the features of `cargo test`, so its build serves.
    targets = ["--workspace", "--bins", "--examples"]
    command = ["cargo", "build", "--quiet", "--message-format=json-render-diagnostics", *targets]
    messages = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    return [message for message in messages if message["reason"] == "compiler-artifact"]


def program(name: str) -> str:
    """The path of the command `onnxdsl` or of an example, freshly built."""
    programs = {built["target"]["name"]: built["executable"] for built in _artifacts() if built["executable"]}
    return str(programs[name])


def library() -> Path:
    """The `onnxdsl` crate, for rustc to link."""
    files = (name for built in _artifacts() if built["target"]["name"] == "onnxdsl" for name in built["filenames"])
    return next(Path(name) for name in files if name.endswith(".rlib"))


def dependencies() -> Path:
    """The folder with the crates that the library needs."""
    folder = library().parent
    return folder if folder.name == "deps" else folder / "deps"
