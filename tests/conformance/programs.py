"""The workspace's programs, for the checks that drive them."""

import json
import subprocess
from functools import cache


@cache
def _built() -> dict[str, str]:
    # With the whole workspace the crates have the features of `cargo test`, so its build serves.
    targets = ["--workspace", "--bins", "--examples"]
    command = ["cargo", "build", "--quiet", "--message-format=json-render-diagnostics", *targets]
    messages = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    return {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}


def program(name: str) -> str:
    """The path of the command `onnxdsl` or of an example, freshly built."""
    return _built()[name]
