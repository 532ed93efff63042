//! From the IR to the wire format. Fields go in the order of their numbers, as protobuf's do.

mod tensor;
mod types;
mod value;

pub use value::{lay_out_tensor, lay_out_value};

use super::generated::{
    attribute_proto, function_proto, graph_proto, model_proto, node_proto, operator_set_id_proto,
    string_string_entry_proto,
};
use super::{DataFile, Encoded, check_graph_depth};
use crate::ir::{Attribute, AttributeValue, Function, Graph, Model, Node, Notes, Opsets};
use crate::{Context, Result, ensure};

/// Encodes all but the large tensors, so that whatever is wrong shows before a byte is written.
///
/// The size may be above what a file can hold.
pub fn lay_out_model(model: &Model) -> Result<Encoded> {
    model_into(Encoded::default(), model)
}

/// Like [`lay_out_model`], with the large tensors in a file that the model calls `location`.
pub fn lay_out_external(model: &Model, location: &str) -> Result<(Encoded, DataFile)> {
    let mut out = Encoded::default();
    out.data_file = Some(DataFile::new(location));
    let mut out = model_into(out, model)?.within_limit("the model without its large tensors")?;
    let data_file = out.data_file.take().unwrap_or_default();
    Ok((out, data_file))
}

fn model_into(mut out: Encoded, model: &Model) -> Result<Encoded> {
    use model_proto::*;
    out.int(IR_VERSION, model.ir_version);
    out.text_unless_empty(PRODUCER_NAME, &model.producer_name);
    out.text_unless_empty(PRODUCER_VERSION, &model.producer_version);
    out.text_unless_empty(DOMAIN, &model.domain);
    if model.model_version != 0 {
        out.int(MODEL_VERSION, model.model_version);
    }
    out.text_unless_empty(DOC_STRING, &model.notes.doc);
    out.message(GRAPH, |out| graph(out, &model.graph, 0))?;
    opsets(&mut out, OPSET_IMPORT, &model.opsets, model.imports_without_name)?;
    remaining_notes(&mut out, METADATA_PROPS, &model.notes)?;
    out.messages(FUNCTIONS, &model.functions, |out, item| {
        function(out, item).context(|| format!("function `{}`", item.body.name))
    })?;
    Ok(out)
}

fn opsets(out: &mut Encoded, number: u32, opsets: &Opsets, skips_empty_name: bool) -> Result<()> {
    out.messages(number, &opsets.0, |out, (domain, version)| {
        if !(skips_empty_name && domain.is_empty()) {
            out.text(operator_set_id_proto::DOMAIN, domain);
        }
        out.int(operator_set_id_proto::VERSION, *version);
        Ok(())
    })
}

fn metadata(out: &mut Encoded, number: u32, entries: &[(String, String)]) -> Result<()> {
    out.messages(number, entries, |out, (key, value)| {
        out.text(string_string_entry_proto::KEY, key);
        out.text(string_string_entry_proto::VALUE, value);
        Ok(())
    })
}

/// All of the notes but the doc string, whose number comes earlier.
fn remaining_notes(out: &mut Encoded, metadata_number: u32, notes: &Notes) -> Result<()> {
    metadata(out, metadata_number, &notes.metadata)?;
    out.verbatim(&notes.unmodelled);
    Ok(())
}

/// A file only names a function's inputs and outputs; their types belong in its `value_info`.
pub(super) fn function(out: &mut Encoded, function: &Function) -> Result<()> {
    use function_proto::*;
    let body = &function.body;
    ensure!(
        body.initializer_names().next().is_none(),
        "a function cannot hold initializers; use Constant nodes"
    );
    out.text(NAME, &body.name);
    body.inputs.iter().for_each(|input| out.text(INPUT, &input.name));
    body.outputs.iter().for_each(|output| out.text(OUTPUT, &output.name));
    function.attribute_names.iter().for_each(|name| out.text(ATTRIBUTE, name));
    out.messages(NODE, &body.nodes, |out, item| node(out, item, 0))?;
    out.text_unless_empty(DOC_STRING, &body.notes.doc);
    opsets(out, OPSET_IMPORT, &function.opsets, false)?;
    out.text(DOMAIN, &function.domain);
    out.messages(ATTRIBUTE_PROTO, &function.attribute_defaults, |out, item| {
        out.inline(|out| attribute(out, item, 0))
    })?;
    out.messages(VALUE_INFO, &body.value_info, types::value_info)?;
    out.text_unless_empty(OVERLOAD, &function.overload);
    remaining_notes(out, METADATA_PROPS, &body.notes)
}

fn graph(out: &mut Encoded, graph: &Graph, depth: usize) -> Result<()> {
    use graph_proto::*;
    check_graph_depth(depth)?;
    out.messages(NODE, &graph.nodes, |out, item| node(out, item, depth))?;
    out.text_unless_empty(NAME, &graph.name);
    out.messages(INITIALIZER, &graph.initializers, tensor::dense)?;
    out.text_unless_empty(DOC_STRING, &graph.notes.doc);
    out.messages(INPUT, &graph.inputs, types::value_info)?;
    out.messages(OUTPUT, &graph.outputs, types::value_info)?;
    out.messages(VALUE_INFO, &graph.value_info, types::value_info)?;
    out.messages(SPARSE_INITIALIZER, &graph.sparse_initializers, tensor::sparse)?;
    remaining_notes(out, METADATA_PROPS, &graph.notes)
}

fn node(out: &mut Encoded, node: &Node, depth: usize) -> Result<()> {
    use node_proto::*;
    node.inputs.iter().for_each(|name| out.text(INPUT, name));
    node.outputs.iter().for_each(|name| out.text(OUTPUT, name));
    out.text_unless_empty(NAME, &node.name);
    out.text(OP_TYPE, &node.op_type);
    out.messages(ATTRIBUTE, &node.attributes, |out, item| attribute(out, item, depth))
        .map_err(|error| error.at(node.origin))?;
    out.text_unless_empty(DOC_STRING, &node.notes.doc);
    out.text_unless_empty(DOMAIN, &node.domain);
    out.text_unless_empty(OVERLOAD, &node.overload);
    remaining_notes(out, METADATA_PROPS, &node.notes)
}

/// Zeros and the kind are always written: ONNX's checker takes an absent field for a mistake.
fn attribute(out: &mut Encoded, attribute: &Attribute, depth: usize) -> Result<()> {
    use AttributeValue as Value;
    use attribute_proto::*;
    let subgraph = |out: &mut Encoded, item: &Graph| graph(out, item, depth + 1);
    let ty = |out: &mut Encoded, item: &_| types::ty(out, item, 0);
    out.text(NAME, &attribute.name);
    match &attribute.value {
        Value::Float(value) => out.float(F, *value),
        Value::Int(value) => out.int(I, *value),
        Value::String(value) => out.bytes(S, value),
        Value::Tensor(value) => out.message(T, |out| tensor::dense(out, value))?,
        Value::Graph(value) => out.message(G, |out| subgraph(out, value))?,
        Value::SparseTensor(value) => {
            out.message(SPARSE_TENSOR, |out| tensor::sparse(out, value))?
        }
        Value::TypeProto(value) => out.message(TP, |out| ty(out, value))?,
        Value::Floats(values) => values.iter().for_each(|value| out.float(FLOATS, *value)),
        Value::Ints(values) => values.iter().for_each(|value| out.int(INTS, *value)),
        Value::Strings(values) => values.iter().for_each(|value| out.bytes(STRINGS, value)),
        Value::Tensors(values) => out.messages(TENSORS, values, tensor::dense)?,
        Value::Graphs(values) => out.messages(GRAPHS, values, subgraph)?,
        Value::SparseTensors(values) => out.messages(SPARSE_TENSORS, values, tensor::sparse)?,
        Value::TypeProtos(values) => out.messages(TYPE_PROTOS, values, ty)?,
        Value::Reference(name, _) => out.text(REF_ATTR_NAME, name),
    }
    out.text_unless_empty(DOC_STRING, &attribute.notes.doc);
    out.int(TYPE, attribute.value.kind() as i64);
    out.verbatim(&attribute.notes.unmodelled);
    Ok(())
}
