"""Turns the protobuf descriptors of the `onnx` package into the field numbers of `onnxdsl-core`."""

import re
from collections.abc import Iterable, Iterator

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from onnx import onnx_data_pb2, onnx_ml_pb2
from schemas import HEADER

SCALARS = {
    FieldDescriptor.TYPE_BYTES: "bytes",
    FieldDescriptor.TYPE_DOUBLE: "double",
    FieldDescriptor.TYPE_FLOAT: "float",
    FieldDescriptor.TYPE_INT32: "int32",
    FieldDescriptor.TYPE_INT64: "int64",
    FieldDescriptor.TYPE_STRING: "string",
    FieldDescriptor.TYPE_UINT64: "uint64",
}


def with_nested(messages: Iterable[Descriptor]) -> Iterator[Descriptor]:
    for message in messages:
        yield message
        yield from with_nested(message.nested_types)


def snake_case(name: str) -> str:
    """`onnx.TypeProto.SparseTensor` becomes `type_proto_sparse_tensor`."""
    return "_".join(re.findall("[A-Z][a-z]*", name)).lower()


def constant(field: FieldDescriptor) -> str:
    named = field.message_type or field.enum_type
    kind = ("repeated " if field.is_repeated else "") + (named.name if named else SCALARS[field.type])
    return f"    pub(crate) const {field.name.upper()}: u32 = {field.number}; // {kind}\n"


def module(message: Descriptor) -> str:
    fields = "".join(map(constant, sorted(message.fields, key=lambda field: field.number)))
    enums = "".join(
        f"    pub(crate) const {snake_case(enum.name).upper()}_{value.name}: i64 = {value.number};\n"
        for enum in message.enum_types
        for value in enum.values
    )
    return f"\npub(crate) mod {snake_case(message.full_name)} {{\n{fields}{enums}}}\n"


def render() -> str:
    files = (onnx_ml_pb2.DESCRIPTOR, onnx_data_pb2.DESCRIPTOR)
    messages = with_nested(message for file in files for message in file.message_types_by_name.values())
    return HEADER + "".join(map(module, sorted(messages, key=lambda message: message.full_name)))
