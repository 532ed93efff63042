//! From the wire format to the IR. Nothing is allocated for a size that the bytes only claim.

mod attribute;
mod source;
mod tensor;
mod types;
mod value;

use std::collections::BTreeMap;

pub(crate) use source::Source;
pub use source::{Memory, Origin};
pub(super) use types::ty;
pub use value::{decode_tensor, decode_value};

use super::generated::{
    function_proto, graph_proto, model_proto, node_proto, operator_set_id_proto,
    string_string_entry_proto,
};
use super::reader::{Field, Merged, for_each_field};
use super::{TensorMessage, check_graph_depth};
use crate::ir::{Function, Graph, Model, Node, Notes, ValueInfo};
use crate::{Context, ErrorKind, Name, Result, Type, bail, ensure};

/// The model in the bytes of a `.onnx` file.
pub fn decode_model(bytes: &[u8]) -> Result<Model> {
    decode_model_from(bytes, &Memory)
}

/// Like [`decode_model`], for bytes that may name data files.
pub fn decode_model_from(bytes: &[u8], origin: &dyn Origin) -> Result<Model> {
    model(bytes, origin).or_kind(ErrorKind::InvalidModel)
}

fn model(bytes: &[u8], origin: &dyn Origin) -> Result<Model> {
    use model_proto::*;
    ensure!(!bytes.is_empty(), "it is empty, so it holds no model");
    let source = &Source::new(bytes, origin)?;
    let (mut model, mut main_graph) = (Model::default(), Merged::default());
    for_each_field(bytes, |field| {
        match field.number {
            IR_VERSION => model.ir_version = field.int()?,
            PRODUCER_NAME => model.producer_name = field.text()?.into(),
            PRODUCER_VERSION => model.producer_version = field.text()?.into(),
            DOMAIN => model.domain = field.text()?.into(),
            MODEL_VERSION => model.model_version = field.int()?,
            GRAPH => main_graph.add(field)?,
            OPSET_IMPORT => {
                let (import, has_name) = opset(field.bytes()?)?;
                model.opsets.0.push(source.keep(import)?);
                model.imports_without_name |= !has_name;
            }
            FUNCTIONS => model.functions.push(source.keep(function(field.bytes()?, source)?)?),
            _ => note(&mut model.notes, field, DOC_STRING, METADATA_PROPS)?,
        }
        Ok(())
    })?;
    let Some(main_graph) = main_graph.get() else { bail!("not an ONNX model: it has no graph") };
    model.graph = graph(main_graph, source, 0)?;
    model.ensure_acyclic()?;
    Ok(model)
}

/// Keeps a field that the IR has no other place for.
fn note(notes: &mut Notes, field: Field, doc_number: u32, metadata_number: u32) -> Result<()> {
    if field.number == doc_number {
        set_doc(notes, field)?;
    } else if field.number == metadata_number {
        notes.metadata.push(entry(field.bytes()?)?);
    } else {
        notes.unmodelled.extend_from_slice(field.encoded);
    }
    Ok(())
}

/// Some exporters write an empty doc string everywhere; that leaves the notes unallocated.
fn set_doc(notes: &mut Notes, field: Field) -> Result<()> {
    let doc = field.text()?;
    if notes.doc != doc {
        notes.doc = doc.into();
    }
    Ok(())
}

fn entry(bytes: &[u8]) -> Result<(String, String)> {
    let (mut key, mut value) = Default::default();
    for_each_field(bytes, |field| {
        match field.number {
            string_string_entry_proto::KEY => key = field.text()?.into(),
            string_string_entry_proto::VALUE => value = field.text()?.into(),
            _ => {}
        }
        Ok(())
    })?;
    Ok((key, value))
}

/// The standard's main domain has two names, of which the IR uses the empty one.
pub(crate) fn domain(name: &str) -> Name {
    if name == "ai.onnx" { Name::default() } else { name.into() }
}

/// Also says whether it has the field for the domain's name.
fn opset(bytes: &[u8]) -> Result<((Name, i64), bool)> {
    let (mut name, mut version) = (None, 0);
    for_each_field(bytes, |field| {
        match field.number {
            operator_set_id_proto::DOMAIN => name = Some(domain(&field.text()?)),
            operator_set_id_proto::VERSION => version = field.int()?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(((name.clone().unwrap_or_default(), version), name.is_some()))
}

fn function(bytes: &[u8], source: &Source) -> Result<Function> {
    use function_proto::*;
    let mut function = Function::default();
    let body = &mut function.body;
    for_each_field(bytes, |field| {
        match field.number {
            NAME => body.name = field.name()?,
            INPUT => body.inputs.push(source.keep(ValueInfo::new(field.name()?, Type::Unknown))?),
            OUTPUT => body.outputs.push(source.keep(ValueInfo::new(field.name()?, Type::Unknown))?),
            ATTRIBUTE => function.attribute_names.push(source.keep(field.name()?)?),
            NODE => body.nodes.push(source.keep(node(field.bytes()?, source, 0)?)?),
            OPSET_IMPORT => function.opsets.0.push(source.keep(opset(field.bytes()?)?.0)?),
            DOMAIN => function.domain = domain(&field.text()?),
            ATTRIBUTE_PROTO => {
                function.attribute_defaults.0.push(source.keep(attribute::attribute(
                    field.bytes()?,
                    source,
                    0,
                )?)?);
            }
            VALUE_INFO => body.value_info.push(source.keep(types::value_info(field.bytes()?)?)?),
            OVERLOAD => function.overload = field.name()?,
            _ => note(&mut body.notes, field, DOC_STRING, METADATA_PROPS)?,
        }
        Ok(())
    })
    .context(|| format!("function `{}`", function.body.name))?;
    Ok(function)
}

fn graph(bytes: &[u8], source: &Source, depth: usize) -> Result<Graph> {
    use graph_proto::*;
    check_graph_depth(depth)?;
    let (mut graph, mut segments) = (Graph::default(), BTreeMap::<Name, Vec<_>>::new());
    for_each_field(bytes, |field| {
        match field.number {
            NODE => graph.nodes.push(source.keep(node(field.bytes()?, source, depth)?)?),
            NAME => graph.name = field.name()?,
            INITIALIZER => match source.keep(tensor::message(field.bytes()?, source)?)? {
                TensorMessage { tensor, segment: None } => graph.initializers.push(tensor),
                part => segments.entry(part.tensor.name.clone()).or_default().push(part),
            },
            INPUT => graph.inputs.push(source.keep(types::value_info(field.bytes()?)?)?),
            OUTPUT => graph.outputs.push(source.keep(types::value_info(field.bytes()?)?)?),
            VALUE_INFO => graph.value_info.push(source.keep(types::value_info(field.bytes()?)?)?),
            SPARSE_INITIALIZER => graph
                .sparse_initializers
                .push(source.keep(tensor::sparse(field.bytes()?, source)?)?),
            _ => note(&mut graph.notes, field, DOC_STRING, METADATA_PROPS)?,
        }
        Ok(())
    })?;
    for parts in segments.into_values() {
        // Joining copies, and segments may all name the same external bytes.
        let arrays = parts.iter().map(|part| &part.tensor.array);
        let sizes = arrays.map(|array| array.len() * array.dtype().size_in_memory());
        source.spend(sizes.fold(0, usize::saturating_add))?;
        graph.initializers.push(TensorMessage::join(parts)?);
    }
    Ok(graph)
}

fn node(bytes: &[u8], source: &Source, depth: usize) -> Result<Node> {
    use node_proto::*;
    let mut node = Node::default();
    let outcome = for_each_field(bytes, |field| {
        match field.number {
            INPUT => node.inputs.push(source.keep(field.name()?)?),
            OUTPUT => node.outputs.push(source.keep(field.name()?)?),
            NAME => node.name = field.name()?,
            OP_TYPE => node.op_type = field.name()?,
            ATTRIBUTE => node.attributes.0.push(source.keep(attribute::attribute(
                field.bytes()?,
                source,
                depth,
            )?)?),
            DOMAIN => node.domain = domain(&field.text()?),
            OVERLOAD => node.overload = field.name()?,
            _ => note(&mut node.notes, field, DOC_STRING, METADATA_PROPS)?,
        }
        Ok(())
    });
    // Naming the node at every level would bury the cause.
    outcome.map_err(|error| if depth == 0 { error.within(node.label()) } else { error })?;
    Ok(node)
}
