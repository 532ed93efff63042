//! Settles the version at which a model imports `ai.onnx.ml`.
//!
//! Its operators only gained attributes and types, except that LabelEncoder's first version has to
//! be rewritten, and that the opset which brought TreeEnsemble withdrew its two forerunners.

use crate::infer::Scope;
use crate::ir::{AttributeValue, Graph, Model, Node};
use crate::schema::{ML_DOMAIN, NEWEST_ML_OPSET};
use crate::{DataType, Op, Result, bail, ensure};

/// Keeps the imported version if every node fits it, and takes the nearest one that works otherwise.
pub(super) fn settle(model: &mut Model) -> Result<()> {
    if nodes(model).is_empty() {
        return Ok(());
    }
    let imported = model.opsets.get(ML_DOMAIN);
    if let Some(opset) = imported.filter(|opset| !(1..=NEWEST_ML_OPSET).contains(opset)) {
        bail!(
            "the model has opset {opset} of {ML_DOMAIN}, but the known ones are 1 to {NEWEST_ML_OPSET}"
        );
    }
    if nodes(model).iter().any(|(_, node)| is_first_encoder(node)) {
        let bodies = model.functions.iter_mut().map(|function| &mut function.body);
        bodies.chain([&mut model.graph]).try_for_each(|graph| upgrade_encoders(graph, None))?;
    }
    let nodes = nodes(model);
    let last_change = |op: Op| op.versions().iter().rfind(|it| !it.deprecated).map(|it| it.since);
    let wanted =
        imported.or(nodes.iter().filter_map(|&(op, _)| last_change(op)).max()).unwrap_or(1);
    let mut candidates = (wanted..=NEWEST_ML_OPSET).chain((1..wanted).rev());
    let Some(opset) =
        candidates.find(|&opset| nodes.iter().all(|&(op, node)| fits(op, node, opset)))
    else {
        bail!(
            "no opset of {ML_DOMAIN} has TreeEnsemble together with TreeEnsembleClassifier or \
             TreeEnsembleRegressor"
        );
    };
    model.opsets.set(ML_DOMAIN, opset);
    for function in &mut model.functions {
        if function.opsets.get(ML_DOMAIN).is_some() || !nodes_of(&function.body).is_empty() {
            function.opsets.set(ML_DOMAIN, opset);
        }
    }
    Ok(())
}

fn nodes(model: &Model) -> Vec<(Op, &Node)> {
    let bodies = model.functions.iter().map(|function| &function.body);
    bodies.chain([&model.graph]).flat_map(nodes_of).collect()
}

fn nodes_of(graph: &Graph) -> Vec<(Op, &Node)> {
    let mut found = Vec::new();
    graph.walk(&mut |graph| {
        let in_domain = graph.nodes.iter().filter(|node| node.domain == ML_DOMAIN);
        found.extend(in_domain.filter_map(|node| Some((node.op()?, node))));
    });
    found
}

/// An attribute that the newest version lacks too is left for the shape rule to report.
fn fits(op: Op, node: &Node, opset: i64) -> bool {
    let Some(schema) = op.at(opset).filter(|schema| !schema.deprecated) else { return false };
    let mut known = node.attributes.iter().filter(|it| op.newest().attribute(&it.name).is_some());
    known.all(|attribute| schema.attribute(&attribute.name).is_some())
}

fn is_first_encoder(node: &Node) -> bool {
    node.op() == Some(Op::LabelEncoder) && node.attributes.get("classes_strings").is_some()
}

fn upgrade_encoders(graph: &mut Graph, outer: Option<&Scope<'_>>) -> Result<()> {
    let mut scope = Scope::new(graph, outer);
    for node in &mut graph.nodes {
        node.subgraphs_mut().try_for_each(|graph| upgrade_encoders(graph, Some(&scope)))?;
        if is_first_encoder(node) {
            upgrade_encoder(node, &scope).map_err(|error| node.blame(error))?;
        }
        scope.pass(node);
    }
    Ok(())
}

/// The first version translates between strings and their positions, in either direction.
fn upgrade_encoder(node: &mut Node, scope: &Scope<'_>) -> Result<()> {
    let has = |name| node.attributes.get(name).is_some();
    let takes_strings = match node.inputs.first().and_then(|name| scope.fact(name).dtype()) {
        Some(dtype) => dtype == DataType::String,
        None => {
            let is_clear = has("default_int64") != has("default_string");
            ensure!(is_clear, "the type of LabelEncoder's input is unknown; declare it");
            has("default_int64")
        }
    };
    let Some(AttributeValue::Strings(classes)) = node.attributes.remove("classes_strings") else {
        bail!("attribute `classes_strings` must be a list of strings");
    };
    let (strings, positions) = match takes_strings {
        true => ("keys_strings", "values_int64s"),
        false => ("values_strings", "keys_int64s"),
    };
    node.attributes.set(positions, Vec::from_iter(0..classes.len() as i64));
    node.attributes.set(strings, AttributeValue::Strings(classes));
    Ok(())
}
