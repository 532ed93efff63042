"""Turns the operator schemas of the `onnx` package into the typed functions of `onnxdsl::op`."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import reference
from onnx.defs import OpSchema
from ranks import ranked
from reference import Argument, doc_comment, either, first_opset
from schemas import HEADER, history, member_name

Formal = OpSchema.FormalParameter
Option = OpSchema.FormalParameterOption

MARKDOWN_NOTICE = f"\n\n<!-- {HEADER.removeprefix('// ').strip()} -->\n"
DOMAINS = ("", "ai.onnx.ml")
# These take closures, or values of any kind, and are written by hand.
BY_HAND = {"Identity", "If", "Loop", "Scan", "SequenceMap", "Optional", "OptionalGetElement"}
BY_HAND |= {"OptionalHasElement"}
# The attribute that the result's Rust type stands for.
TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype", "output_type")
SNAKE_NAMES = {"IsNaN": "is_nan", "PRelu": "prelu", "SwiGLU": "swiglu", "GeGLU": "geglu"}
SNAKE_NAMES |= {"Col2Im": "col2im", "Log1p": "log1p", "TfIdfVectorizer": "tfidf_vectorizer"}
KEYWORDS = {"if", "loop", "where", "mod", "type", "in", "final", "match", "ref", "box", "use"}

RUST_TYPES = {
    "bool": "bool", "string": "String", "float16": "f16", "bfloat16": "bf16", "float": "f32",
    "double": "f64", "complex64": "Complex32", "complex128": "Complex64",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "int4": "I4", "uint4": "U4", "int2": "I2", "uint2": "U2",
    **{f"float{kind}": f"F{kind.upper()}" for kind in (
        "8e4m3fn", "8e4m3fnuz", "8e5m2", "8e5m2fnuz", "8e8m0", "6e2m3", "6e3m2", "4e2m1")},
}  # fmt: skip
FLOATS = {"f16", "bf16", "f32", "f64"}
SIGNED = {"i8", "i16", "i32", "i64"}
INTEGERS = SIGNED | {"u8", "u16", "u32", "u64"}
# A set takes in the first group that it holds, so that generic scripts can call the operator.
GROUPS = {
    "Element": set(RUST_TYPES.values()),
    "Number": INTEGERS | FLOATS,
    "Signed": SIGNED | FLOATS,
    "Float": FLOATS,
    "Bits": INTEGERS | {"bool"},
    "Integer": INTEGERS,
}
ATTRIBUTE_TYPES = {
    "INT": "i64", "FLOAT": "f32", "STRING": "String", "INTS": "Vec<i64>", "FLOATS": "Vec<f32>",
    "STRINGS": "Vec<String>", "TENSOR": "Value",
}  # fmt: skip


def snake(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", "_", name)
    words = SNAKE_NAMES.get(name, words.lower().replace("mat_mul", "matmul"))
    return words + "_" * (words in KEYWORDS)


def camel(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def is_optional(formal: Formal) -> bool:
    return formal.option == Option.Optional


def angled(items: list[str]) -> str:
    return f"<{', '.join(items)}>" if items else ""


def tupled(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


@dataclass
class Sets:
    """The distinct sets of element types, and the public name of each use of one."""

    members: dict[tuple[str, ...], str]
    aliases: dict[str, str]

    def bound(self, alias: str, types: tuple[str, ...]) -> str:
        self.aliases[alias] = self.members.setdefault(types, f"Set{len(self.members)}")
        return f"types::{alias}"

    def render(self) -> str:
        lines = []
        for types, name in self.members.items():
            group = next((group for group, held in GROUPS.items() if held <= set(types)), "")
            others = ", ".join(each for each in types if each not in GROUPS.get(group, ()))
            lines.append(f'type_set!({name}, "One of {", ".join(types)}.", [{group}], [{others}]);')
        uses = (f"    pub use super::sets::{name} as {alias};\n" for alias, name in self.aliases.items())
        body = "".join(f"    {line}\n" for line in lines)
        return f"""mod sets {{
    use super::*;

{body}}}

/// The element types that each operator takes, as bounds for generic scripts.
///
/// A name is the operator's and then the type parameter's: `ReluT`.
pub mod types {{
{"".join(uses)}}}
"""


class Operator:
    def __init__(self, schema: OpSchema, sets: Sets) -> None:
        self.schema, self.sets = schema, sets
        self.function = snake(schema.name)
        self.struct = camel(self.function)
        self.entry = reference.entries()[schema.name]
        self.allowed = {c.type_param_str: list(c.allowed_type_strs) for c in schema.type_constraints}
        self.required = [formal for formal in schema.inputs if not is_optional(formal)]
        self.always = max(1, sum(not is_optional(formal) for formal in schema.outputs))
        given = {self.variable(formal) for formal in self.required}
        returned = [self.variable(formal) for formal in schema.outputs[: self.always]]
        # The caller chooses these, so they come first in a turbofish.
        self.chosen = [name for name in returned if name and name not in given]
        inputs = [self.variable(formal) for formal in schema.inputs]
        outputs = {self.variable(formal) for formal in schema.outputs}
        shared = [
            name
            for name, formal in zip(inputs, schema.inputs, strict=True)
            if name in given
            and not self.is_index(formal)
            and (name in outputs or inputs.count(name) > 1 or self.is_list(formal))
        ]
        self.generics = [name for name in dict.fromkeys(self.chosen + shared) if name]
        self.typed_by = next((name for name in TYPE_ATTRIBUTES if self.chosen and name in schema.attributes), None)
        self.attributes = [
            spec
            for name, spec in sorted(schema.attributes.items())
            if name != self.typed_by and member_name(spec.type) in ATTRIBUTE_TYPES
        ]

    def types(self, formal: Formal) -> list[str]:
        return self.allowed.get(formal.type_str, [formal.type_str])

    def elements(self, formal: Formal) -> tuple[str, ...]:
        names = {match for text in self.types(formal) for match in re.findall(r"tensor\((\w+)\)", text)}
        return tuple(rust for name, rust in RUST_TYPES.items() if name in names)

    def is_index(self, formal: Formal) -> bool:
        is_returned = any(output.type_str == formal.type_str for output in self.schema.outputs)
        return set(self.elements(formal)) == {"i32", "i64"} and not is_returned

    def is_sequence(self, formal: Formal) -> bool:
        return self.types(formal)[0].startswith("seq(tensor")

    def is_list(self, formal: Formal) -> bool:
        return self.is_sequence(formal) or formal.option == Option.Variadic

    def variable(self, formal: Formal) -> str:
        """The Rust type parameter of the elements; empty if there is no choice of them."""
        if len(self.elements(formal)) < 2:
            return ""
        return "T" if self.is_sequence(formal) else camel(formal.type_str)

    def bound(self, variable: str) -> str:
        formals = (*self.schema.inputs, *self.schema.outputs)
        formal = next(formal for formal in formals if self.variable(formal) == variable)
        return self.sets.bound(self.struct + variable, self.elements(formal))

    def declared(self, variables: list[str]) -> str:
        return angled([f"{name}: {self.bound(name)}" for name in variables])

    def input_type(self, formal: Formal) -> tuple[str, str]:
        """The parameter's type, and the method of `Invocation` that takes it."""
        variable, elements = self.variable(formal), self.elements(formal)
        is_free = variable and variable not in self.generics
        if not elements:
            return "&Value", "value"
        if self.is_sequence(formal):
            return f"impl AsRef<Sequence<{variable}>>", "sequence"
        if formal.option == Option.Variadic:
            return f"impl Operands<{variable}>", "operands"
        if is_free:
            return f"impl Input<Element: {self.bound(variable)}>", "input"
        return f"impl Operand<{variable or elements[0]}>", "operand"

    def takes(self, position: int, argument: str) -> str:
        """The calls on `Invocation` that give it an input."""
        formal = self.schema.inputs[position]
        return f".{self.input_type(formal)[1]}({position}, {argument})" + ranked(self.schema, position)

    def element(self, formal: Formal) -> str:
        """The type variable, or else the only element type."""
        return self.variable(formal) or self.elements(formal)[0]

    def output_type(self, formal: Formal) -> str:
        if not self.elements(formal):
            return "Value"
        element = self.element(formal)
        if self.is_sequence(formal):
            return f"Sequence<{element}>"
        return f"Vec<Tensor<{element}>>" if formal.option == Option.Variadic else f"Tensor<{element}>"

    def call(self, count: int) -> str:
        outputs = self.schema.outputs[:count]
        name = "call" if count == self.always else f"call{count}"
        extra = [v for v in dict.fromkeys(map(self.variable, outputs)) if v and v not in self.generics]
        names = ", ".join(f"`{snake(formal.name)}`" for formal in outputs)
        typed = f'.typed_by("{self.typed_by}", {self.variable(outputs[0])}::TYPE)' if self.typed_by else ""
        if self.schema.name == "ConstantOfShape":
            typed = ".filled_with(T2::TYPE)"
        if self.schema.name == "CastMap":
            typed = ".casting_to(T2::TYPE)"
        finish = "split()" if outputs[-1].option == Option.Variadic else f"call({count})"
        if self.schema.name == "Resize":
            finish = "resize()"
        generics, result = self.declared(extra), tupled([self.output_type(formal) for formal in outputs])
        return f"""    /// Applies the operator and gives {names}.
    #[track_caller]
    pub fn {name}{generics}(self) -> {result} {{ self.0{typed}.{finish} }}
"""

    def setter(self, name: str, rust_type: str, step: str) -> str:
        row = self.rows[name]
        return f"""    /// {row.about}
    ///
    /// Takes: {row.takes}. Default: {row.default}.
    #[track_caller]
    pub fn {snake(name)}(self, value: {rust_type}) -> Self {{ Self(self.0{step}, PhantomData) }}
"""

    def setters(self) -> list[str]:
        inputs = [
            self.setter(formal.name, self.input_type(formal)[0], self.takes(position, "value"))
            for position, formal in enumerate(self.schema.inputs)
            if is_optional(formal)
        ]
        return inputs + [
            self.setter(spec.name, attribute_type(spec), f'.attribute("{spec.name}", value)')
            for spec in self.attributes
        ]

    def describe(self, formal: Formal) -> str:
        """What an input takes or an output gives, in words."""
        if takes := self.entry.parameter(formal.name).takes:
            return takes
        if not self.elements(formal):
            return "A [`Value`]"
        holder = "Tensors" if formal.option == Option.Variadic else "A tensor"
        holder = "A [`Sequence`]" if self.is_sequence(formal) else holder
        return f"{holder} of `{self.element(formal)}`"

    @cached_property
    def rows(self) -> dict[str, Argument]:
        """The table's row for each input and attribute, with the required ones first."""
        rows = {}
        for formal in self.schema.inputs:
            described = self.entry.parameter(formal.name)
            default = (described.default or "None") if is_optional(formal) else "Required"
            # A required input may have had another name, but it was always there.
            opset = first_opset(self.schema, formal.name * is_optional(formal))
            rows[formal.name] = Argument(snake(formal.name), self.describe(formal), default, opset, described.about)
        for spec in self.attributes:
            described = self.entry.parameter(spec.name)
            takes, default = reference.attribute_takes(spec, described), reference.attribute_default(spec, described)
            opset = first_opset(self.schema, spec.name)
            rows[spec.name] = Argument(snake(spec.name), takes, default, opset, described.about)
        unknown = set(self.entry.parameters) - set(rows) - {formal.name for formal in self.schema.outputs}
        assert not unknown, f"{self.schema.name} has no {unknown}"
        return dict(sorted(rows.items(), key=lambda item: item[1].default != "Required"))

    def results(self) -> str:
        outputs, rows = self.schema.outputs, []
        for count, formal in enumerate(outputs, start=1):
            asked = f" Ask for it with `outputs = {count}`." * (count > self.always)
            about = self.entry.parameter(formal.name).about + asked
            rows.append([f"`{snake(formal.name)}`", self.describe(formal), about])
        return f"# Result{'s' * (len(rows) > 1)}\n\n{reference.table('Name Type Meaning', rows)}"

    def element_types(self) -> str:
        formals = (*self.schema.inputs, *self.schema.outputs)
        variables = {self.variable(formal): self.elements(formal) for formal in formals if self.variable(formal)}
        advice = " No input decides it, so name it with a turbofish unless Rust can infer it."
        lines = [
            f"- `{name}` is {type_list(types)}.{advice * (name in self.chosen)}" for name, types in variables.items()
        ]
        return "# Element types\n\n" + "\n".join(lines) if lines else ""

    def how_to_name(self) -> str:
        needed = " and ".join(f"`{snake(spec.name)}`" for spec in self.attributes if spec.required)
        too = f" A call that names any argument must also name {needed}." * bool(needed)
        return (
            f"In a script, give the optional arguments by name.{too}"
            f" Outside a script, give them to the builder [`{self.struct}`]."
        )

    def docs(self, has_builder: bool) -> str:
        after_table = [self.how_to_name() * has_builder, self.results(), self.element_types()]
        page = reference.page(self.schema, self.function, list(self.rows.values()), after_table)
        aliases = [name for name in (self.schema.name, *self.entry.aliases) if name != self.function]
        return doc_comment(page) + f"#[doc(alias({', '.join(map(json.dumps, aliases))}))]\n"

    def render(self) -> str:
        schema, generics = self.schema, self.declared(self.generics)
        parameters = [f"{snake(formal.name)}: {self.input_type(formal)[0]}" for formal in self.required]
        start = f"Invocation::new(Op::{schema.name})" + "".join(
            self.takes(position, snake(formal.name))
            for position, formal in enumerate(schema.inputs)
            if not is_optional(formal)
        )
        needed = [spec for spec in self.attributes if spec.required]
        signature = ", ".join(parameters + [f"{snake(spec.name)}: {attribute_type(spec)}" for spec in needed])
        result = tupled([self.output_type(formal) for formal in schema.outputs[: self.always]])
        head = f"#[track_caller]\npub fn {self.function}{generics}({signature}) -> {result}"
        setters = self.setters()
        calls = [self.call(count) for count in range(self.always, len(schema.outputs) + 1)]
        if not setters and len(calls) == 1 and not self.typed_by:
            return f"\n{self.docs(has_builder=False)}{head} {{ {start}.call({self.always}) }}\n"
        arguments = ", ".join(snake(formal.name) for formal in self.required)
        chain = "".join(f".{snake(spec.name)}({snake(spec.name)})" for spec in needed)
        names = angled(self.generics)
        return f"""
{self.docs(has_builder=True)}{head} {{ {self.struct}{"::" * bool(names)}{names}::new({arguments}){chain}.call() }}

/// Calls [`{self.function}`](fn@{self.function}) with named arguments outside a script.
///
/// That function's page has an example. The [module](crate::op#calling-an-operator) shows how to use a builder.
#[must_use = "nothing happens until `call`"]
pub struct {self.struct}{names}(Invocation, PhantomData<({"".join(f"{name}," for name in self.generics)})>);

builder_traits!({self.struct}{names});

impl{generics} {self.struct}{names} {{
    /// Takes the required inputs.
    #[track_caller]
    pub fn new({", ".join(parameters)}) -> Self {{ Self({start}, PhantomData) }}
{"".join(setters + calls)}}}
"""


def type_list(types: tuple[str, ...]) -> str:
    if set(types) == GROUPS["Element"]:
        return "any element type"
    held = INTEGERS if INTEGERS <= set(types) else set()
    return either([*["an integer of 8 to 64 bits"] * bool(held), *(f"`{name}`" for name in types if name not in held)])


def attribute_type(spec: OpSchema.Attribute) -> str:
    return f"impl Attribute<{ATTRIBUTE_TYPES[member_name(spec.type)]}>"


def render_by_hand(name: str) -> str:
    """The page that the function of such an operator includes."""
    return reference.page_by_hand(history()[name][-1], snake(name)) + MARKDOWN_NOTICE


def render_families() -> str:
    """The part of the module's page that lists the functions by purpose."""
    families: dict[str, list[str]] = defaultdict(list)
    for name, entry in reference.entries().items():
        families[entry.family].append(f"[`{snake(name)}`](fn@{snake(name)})")
    lines = (f"- **{family}:** {', '.join(sorted(links))}" for family, links in sorted(families.items()))
    return "\n# The operators by purpose\n\n" + "\n".join(lines) + MARKDOWN_NOTICE


def render() -> str:
    sets = Sets({}, {})
    newest = (versions[-1] for versions in history().values())
    current = (s for s in newest if s.domain in DOMAINS and not s.deprecated and s.name not in BY_HAND)
    operators = "".join(Operator(schema, sets).render() for schema in current)
    return f"""{HEADER}
use std::marker::PhantomData;

use onnxdsl_core::Op;

use super::invocation::Invocation;
use super::{{Attribute, Input, Operands}};
use crate::element::*;
use crate::tensor::lower::rank::Rank;
use crate::{{Bits, Element, Float, Integer, Number, Operand, Sequence, Signed, Tensor, Value, bf16, f16}};
{operators}
{sets.render()}"""
