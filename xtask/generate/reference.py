"""Writes each operator's page of the API reference.

The schemas give the facts: names, types, defaults and opsets. The sentences and examples are ours, and
lie in `entries/`. `docs/contributing/adding-operators.md` describes an entry.
"""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from onnx.defs import OpSchema
from schemas import float_literal, history, member_name

ATTRIBUTE_KINDS = {
    "INT": "An integer", "FLOAT": "A float", "STRING": "A string", "INTS": "A list of integers",
    "FLOATS": "A list of floats", "STRINGS": "A list of strings", "TENSOR": "A tensor that has data",
}  # fmt: skip


@dataclass(frozen=True)
class Parameter:
    """What a schema says only in prose about an input, an attribute or a result."""

    about: str
    one_of: list[str | int] = field(default_factory=list)
    flag: bool = False
    # These two replace what the schema would give.
    takes: str = ""
    default: str = ""
    # For an operator that is written by hand, the schema's name of this parameter.
    onnx: str = ""


@dataclass(frozen=True)
class Entry:
    family: str
    summary: str
    example: str
    parameters: dict[str, Parameter]
    shared: dict[str, Parameter]
    note: str = ""
    same: str = ""
    aliases: list[str] = field(default_factory=list)
    feature: str = ""

    def parameter(self, name: str) -> Parameter:
        found = self.parameters.get(name) or self.shared.get(name)
        assert found, f"`{name}` is not described in the entry that starts: {self.summary}"
        return found


class Argument(NamedTuple):
    """What a page says about one input or attribute."""

    name: str
    takes: str
    default: str
    opset: int
    about: str


def parameters(table: dict[str, Any]) -> dict[str, Parameter]:
    return {name: Parameter(it) if isinstance(it, str) else Parameter(**it) for name, it in table.items()}


def read(path: Path) -> dict[str, Entry]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    common = {"family": tables.pop("family"), "shared": parameters(tables.pop("shared", {}))}
    return {
        name: Entry(**table | common | {"parameters": parameters(table.get("parameters", {}))})
        for name, table in tables.items()
    }


@cache
def entries() -> dict[str, Entry]:
    files = sorted(Path(__file__).with_name("entries").glob("*.toml"))
    return {name: entry for path in files for name, entry in read(path).items()}


def either(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} or {last}" if others else last


def code(value: object) -> str:
    return f"`{json.dumps(value)}`"


def table(header: str, rows: list[list[str]]) -> str:
    lines = [header.split(), ["---"] * len(header.split()), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def first_opset(schema: OpSchema, name: str = "") -> int:
    """Since when the operator has existed, or has had this input or attribute without a break."""
    first = schema.since_version
    for version in reversed(history()[schema.name]):
        # Some attributes became inputs, and `k` then became `K`.
        names = {it.lower() for it in (*version.attributes, *(formal.name for formal in version.inputs))}
        if name and name.lower() not in names:
            break
        first = version.since_version
    return first


def attribute_takes(spec: OpSchema.Attribute, described: Parameter) -> str:
    kind = member_name(spec.type)
    for choice in described.one_of:
        assert isinstance(choice, int) == (kind == "INT"), f"{choice!r} does not suit `{spec.name}`"
    assert kind != "STRING" or described.one_of or described.takes, f"`{spec.name}` needs `one_of` or `takes`"
    if described.one_of:
        return "A list of " * (kind == "STRINGS") + either(map(code, described.one_of))
    return described.takes or ("`true` or `false`" if described.flag else ATTRIBUTE_KINDS[kind])


def attribute_default(spec: OpSchema.Attribute, described: Parameter) -> str:
    value = spec.default_value
    if spec.required:
        return "Required"
    if described.default or not value.type:
        return described.default or "None"
    literals = {
        "INT": code(bool(value.i) if described.flag else value.i),
        "FLOAT": f"`{float_literal(value.f)}`",
        "STRING": code(value.s.decode()),
        "INTS": code(list(value.ints)),
        "FLOATS": f"`[{', '.join(map(float_literal, value.floats))}]`",
        "STRINGS": code([text.decode() for text in value.strings]),
    }
    return literals[member_name(spec.type)]


def example(entry: Entry, function: str) -> str:
    body = entry.example.strip()
    assert "assert" in body and f"op::{function}" in body, f"the example of `{function}` must call it and assert"
    imports = "use onnxdsl::prelude::*;\n" + "use onnxdsl::testing::assert_close;\n" * ("assert_close(" in body)
    text = imports + "\n" * (not body.startswith("use ")) + body
    if entry.feature:
        text = f'# #[cfg(feature = "{entry.feature}")] {{\n{text}\n# }}'
    return f"```\n{text}\n```"


def arguments(rows: list[Argument]) -> str:
    # As a fifth column, the meanings would be too narrow to read.
    facts = table("Name Takes Default Opset", [[f"`{it.name}`", it.takes, it.default, str(it.opset)] for it in rows])
    meanings = "\n".join(f"- `{it.name}`: {it.about}" for it in rows)
    return f"# Inputs and attributes\n\n{facts}\n\n{meanings}"


def page(schema: OpSchema, function: str, rows: list[Argument], after_table: list[str]) -> str:
    """The whole page in Markdown."""
    entry = entries()[schema.name]
    address = f"https://onnx.ai/onnx/operators/onnx_{schema.domain.replace('.', '')}_{schema.name}.html"
    domain = f" of the domain `{schema.domain}`" if schema.domain else ""
    paragraphs = [
        entry.summary,
        example(entry, function),
        entry.same,
        entry.note.strip(),
        entry.feature and f"Running this operator needs the cargo feature `{entry.feature}`.",
        f"ONNX has had [{schema.name}]({address}) since opset {first_opset(schema)}{domain}.",
        *([arguments(rows)] if rows else []),
        *after_table,
        "# Panics\n\nAn eager call panics if the arguments [do not suit the operator](crate::op#mistakes).",
    ]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def page_by_hand(schema: OpSchema, function: str) -> str:
    """The page of an operator whose Rust parameters differ from the schema's."""
    rows = [
        Argument(name, it.takes, it.default or "Required", first_opset(schema, it.onnx), it.about)
        for name, it in entries()[schema.name].parameters.items()
    ]
    return page(schema, function, rows, [])


def doc_comment(markdown: str) -> str:
    return "".join(f"/// {line}".rstrip() + "\n" for line in markdown.splitlines())
