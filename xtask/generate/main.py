"""Writes the generated Rust sources, or with --check fails if the committed ones differ."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import kernels
import messages
import operators
import schemas

ROOT = Path(__file__).resolve().parents[2]
GENERATED: dict[str, Callable[[], str]] = {
    "onnxdsl-core/src/proto/generated.rs": messages.render,
    "onnxdsl-core/src/schema/generated.rs": schemas.render,
    "onnxdsl-core/src/schema/kernels/generated.rs": kernels.render,
    "src/op/generated.rs": operators.render,
    "src/op/generated/families.md": operators.render_families,
    **{
        f"src/op/generated/{operators.snake(name)}.md": partial(operators.render_by_hand, name)
        for name in sorted(operators.BY_HAND)
    },
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare only; write nothing")
    check = parser.parse_args().check

    status = 0
    for name, render in GENERATED.items():
        path, text = ROOT / name, render()
        if path.exists() and path.read_text(encoding="utf-8") == text:
            print(f"{name} is up to date")
        elif check:
            print(f"{name} is stale: run `cargo xtask generate`", file=sys.stderr)
            status = 1
        else:
            path.write_text(text, encoding="utf-8", newline="\n")
            print(f"wrote {name}")
    return status


if __name__ == "__main__":
    sys.exit(main())
