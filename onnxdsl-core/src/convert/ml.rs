//! Settles the version at which a model imports `ai.onnx.ml`.
//!
//! Its operators only gained attributes and types, except that LabelEncoder's first version has to
//! be rewritten, and that the opset which brought TreeEnsemble withdrew its two forerunners.

use super::{Belief, Survey};
use crate::graph::{Head, NodeId, ROOT, WorkGraph};
use crate::ir::{AttributeValue, Attributes, Graph, Model};
use crate::schema::{ML_DOMAIN, NEWEST_ML_OPSET};
use crate::{DataType, Op, Result, bail, ensure};

/// Keeps the imported version if every node fits it, and takes the nearest one that works otherwise.
pub(super) fn settle(main: &WorkGraph, rest: &mut Model) -> Result<()> {
    let operations = main.nodes_within(ROOT).into_iter().filter_map(|node| main.operation(node));
    let mut nodes: Vec<_> = operations
        .filter(|it| it.op.domain() == ML_DOMAIN)
        .map(|it| (it.op, it.attributes))
        .collect();
    nodes.extend(rest.functions.iter().flat_map(|function| nodes_of(&function.body)));
    if nodes.is_empty() {
        return Ok(());
    }
    let imported = rest.opsets.get(ML_DOMAIN);
    if let Some(opset) = imported.filter(|opset| !(1..=NEWEST_ML_OPSET).contains(opset)) {
        bail!(
            Unsupported,
            "the model has opset {opset} of {ML_DOMAIN}, but the known ones are 1 to {NEWEST_ML_OPSET}"
        );
    }
    let last_change = |op: Op| op.versions().iter().rfind(|it| !it.deprecated).map(|it| it.since);
    let wanted =
        imported.or(nodes.iter().filter_map(|&(op, _)| last_change(op)).max()).unwrap_or(1);
    let mut candidates = (wanted..=NEWEST_ML_OPSET).chain((1..wanted).rev());
    let Some(opset) =
        candidates.find(|&opset| nodes.iter().all(|&(op, attributes)| fits(op, attributes, opset)))
    else {
        bail!(
            Unsupported,
            "no opset of {ML_DOMAIN} has TreeEnsemble together with TreeEnsembleClassifier or \
             TreeEnsembleRegressor"
        );
    };
    rest.opsets.set(ML_DOMAIN, opset);
    for function in &mut rest.functions {
        if function.opsets.get(ML_DOMAIN).is_some() || !nodes_of(&function.body).is_empty() {
            function.opsets.set(ML_DOMAIN, opset);
        }
    }
    Ok(())
}

fn nodes_of(graph: &Graph) -> Vec<(Op, &Attributes)> {
    let mut found = Vec::new();
    graph.walk(&mut |graph| {
        let in_domain = graph.nodes.iter().filter(|node| node.domain == ML_DOMAIN);
        found.extend(in_domain.filter_map(|node| Some((node.op()?, &node.attributes))));
    });
    found
}

/// An attribute that the newest version lacks too is left for the shape rule to report.
fn fits(op: Op, attributes: &Attributes, opset: i64) -> bool {
    let Some(schema) = op.at(opset).filter(|schema| !schema.deprecated) else { return false };
    let mut known = attributes.iter().filter(|it| op.newest().attribute(&it.name).is_some());
    known.all(|attribute| schema.attribute(&attribute.name).is_some())
}

pub(super) fn is_first_encoder(node: &Head) -> bool {
    node.is(Op::LabelEncoder) && node.attributes.get("classes_strings").is_some()
}

pub(super) fn upgrade_encoders(graph: &mut WorkGraph) -> Result<()> {
    let mut encoders = graph.nodes_within(ROOT);
    encoders.retain(|&node| is_first_encoder(&graph[node]));
    if !encoders.is_empty() {
        Survey::new(Belief::Checked).infer(graph)?;
    }
    let upgrade = |node| upgrade_encoder(graph, node).map_err(|error| graph.blame(node, error));
    encoders.into_iter().try_for_each(upgrade)
}

/// The first version translates between strings and their positions, in either direction.
pub(super) fn upgrade_encoder(graph: &mut WorkGraph, node: NodeId) -> Result<()> {
    let has = |name| graph[node].attributes.get(name).is_some();
    let takes_strings = match graph.input_fact(node, 0).dtype() {
        Some(dtype) => dtype == DataType::String,
        None => {
            let is_clear = has("default_int64") != has("default_string");
            ensure!(is_clear, "the type of LabelEncoder's input is unknown; declare it");
            has("default_int64")
        }
    };
    let attributes = &mut graph[node].attributes;
    let Some(AttributeValue::Strings(classes)) = attributes.remove("classes_strings") else {
        bail!("attribute `classes_strings` must be a list of strings");
    };
    let (strings, positions) = match takes_strings {
        true => ("keys_strings", "values_int64s"),
        false => ("values_strings", "keys_int64s"),
    };
    attributes.set(positions, Vec::from_iter(0..classes.len() as i64));
    attributes.set(strings, AttributeValue::Strings(classes));
    Ok(())
}
