//! The parts of a model that the IR does not hold, but that speak of its nodes and values.

use rustc_hash::FxHashSet;

use super::generated::{graph_proto, model_proto, string_string_entry_proto, tensor_annotation};
use super::reader::{Field, for_each_field};
use crate::ir::{Graph, Model, Notes};
use crate::{Name, Result, ensure};

/// For a model that has been rewritten. Gives a warning for each kind of part that it drops.
pub fn drop_stale_notes(model: &mut Model) -> Vec<String> {
    let mut warnings = Vec::new();
    if drop_fields(&mut model.notes, |field| field.number == model_proto::TRAINING_INFO) > 0 {
        warnings.push("the training information was dropped, since it is for the old graph".into());
    }
    let mut count = 0;
    model.graph.walk_mut(&mut |graph| count += drop_stale_annotations(graph));
    if count > 0 {
        warnings.push(format!(
            "{count} quantisation annotations were dropped, since they name values that are gone"
        ));
    }
    warnings
}

fn drop_stale_annotations(graph: &mut Graph) -> usize {
    if graph.notes.unmodelled.is_empty() {
        return 0;
    }
    let defined: FxHashSet<Name> = graph.defined_names().chain(graph.captures()).cloned().collect();
    drop_fields(&mut graph.notes, |field| {
        field.number == graph_proto::QUANTIZATION_ANNOTATION
            && check_names(field, &defined).is_err()
    })
}

fn check_names(annotation: Field<'_>, defined: &FxHashSet<Name>) -> Result<()> {
    let check = |name: Field<'_>| {
        ensure!(defined.contains(&name.name()?), "it is not defined");
        Ok(())
    };
    for_each_field(annotation.bytes()?, |field| match field.number {
        tensor_annotation::TENSOR_NAME => check(field),
        tensor_annotation::QUANT_PARAMETER_TENSOR_NAMES => for_each_field(field.bytes()?, |part| {
            if part.number == string_string_entry_proto::VALUE { check(part) } else { Ok(()) }
        }),
        _ => Ok(()),
    })
}

/// Gives their number.
fn drop_fields(notes: &mut Notes, is_stale: impl Fn(Field<'_>) -> bool) -> usize {
    let (mut kept, mut count) = (Vec::new(), 0);
    let sorted = for_each_field(&notes.unmodelled, |field| {
        match is_stale(field) {
            true => count += 1,
            false => kept.extend_from_slice(field.encoded),
        }
        Ok(())
    });
    if sorted.is_ok() && count > 0 {
        notes.unmodelled = kept;
    }
    count
}
