//! onnxruntime's part in `f::verify`.

use onnxdsl_core::compare::{Mismatch, Tolerance, compare_values};
use onnxdsl_core::ir::{self, Attributes, Graph, Initializer, Node, ValueInfo};
use onnxdsl_core::{DataType, Name, Op, Type, Value, bail, convert, error, infer};
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::{Failure, Session, environment};
use crate::handle::Handle;
use crate::{Model, Result, disagreement};

/// Each takes a session of its own, and a loop can run a node any number of times.
const MAX_REPLAYS: usize = 10_000;

/// Compares onnxruntime's outputs with `ours`, where it can have an opinion.
pub(crate) fn verify(model: &Model, inputs: &[(Name, Value)], ours: &[Handle]) -> Result<()> {
    environment()?;
    let abstain = |reason: &str| {
        eprintln!("note: onnxruntime did not verify `{}`: {reason}", model.graph().name());
        Ok(())
    };
    let theirs = match run(model, inputs) {
        Ok(theirs) => theirs,
        Err(failure @ Failure::Unsupported(_)) => {
            return abstain(&failure.into_error(model.ir()).to_string());
        }
        Err(failure) => {
            return Err(failure.into_error(model.ir()).within("the graph failed in onnxruntime"));
        }
    };
    if model.is_random() {
        return abstain("it ran there, but with other random numbers");
    }
    for (position, (theirs, ours)) in theirs.iter().zip(ours).enumerate() {
        let Some(mismatch) = compare(theirs, ours.data()?) else { continue };
        let name = &model.ir().graph.outputs[position].name;
        let cause = first_difference(model, inputs).unwrap_or_else(|| {
            let plain = Session::with_optimiser(model.ir(), false).and_then(|it| it.run(inputs));
            let agrees = |plain: Vec<Value>| {
                ours.data().is_ok_and(|it| compare(&plain[position], it).is_none())
            };
            let maker = disagreement::maker_of(model.ir(), name);
            match plain.is_ok_and(agrees) {
                true => format!("they agree when onnxruntime's optimiser is off; {maker}"),
                false => maker,
            }
        });
        bail!("output `{name}` in onnxruntime differs from the eager result: {mismatch}\n{cause}");
    }
    Ok(())
}

fn run(model: &Model, inputs: &[(Name, Value)]) -> Result<Vec<Value>, Failure> {
    if may_overflow_a_division(model, inputs) {
        let reason = error!("dividing the lowest integer by -1 would kill the process there");
        return Err(Failure::Unsupported(reason));
    }
    let session = Session::new(model.ir()).map_err(|failure| match failure {
        // It knows some operators outside the standard, but not the user's own.
        Failure::Failed(error) if !model.kernels().is_empty() => Failure::Unsupported(error),
        failure => failure,
    });
    session?.run(inputs)
}

/// Here `MIN / -1` wraps to `MIN`.
fn may_overflow_a_division(model: &Model, inputs: &[(Name, Value)]) -> bool {
    let has_lowest = |value: &Value| {
        value.as_tensor().is_ok_and(|array| {
            array.values::<i32>().is_ok_and(|values| values.contains(&i32::MIN))
                || array.values::<i64>().is_ok_and(|values| values.contains(&i64::MIN))
        })
    };
    let mut found = false;
    if model.has_node(|node| node.op() == Some(Op::Div)) {
        disagreement::first(model.ir(), model.kernels(), inputs.to_vec(), &mut |node, _, value| {
            found |= node.op() == Some(Op::Div) && has_lowest(value);
            None
        });
    }
    found
}

/// Another runtime adds in another order and approximates functions in its own way.
fn compare(theirs: &Value, ours: &Value) -> Option<Mismatch> {
    let dtype = match ours.ty() {
        Type::Sequence(item) => item.dtype(),
        other => other.dtype(),
    };
    let (rtol, atol) = match dtype {
        Some(DataType::F64) => (1e-6, 1e-8),
        Some(DataType::F32) => (1e-3, 1e-5),
        Some(DataType::F16) => (1e-2, 1e-3),
        Some(DataType::BF16) => (5e-2, 1e-2),
        _ => (0.0, 0.0),
    };
    compare_values(theirs, ours, Some(Tolerance { rtol, atol }))
}

/// Gives each node alone to onnxruntime, with the inputs that it has in our run. That reaches
/// into subgraphs, whose values a runtime cannot be asked for.
fn first_difference(built: &Model, inputs: &[(Name, Value)]) -> Option<String> {
    let mut model = infer::normalized(built.ir()).ok()?;
    let mut values: FxHashMap<Name, Value> = inputs.iter().cloned().collect();
    model.graph.walk_mut(&mut |graph| {
        let stored = graph.initializers.iter();
        values.extend(stored.map(|stored| (stored.name.clone(), stored.array.clone().into())));
        graph.nodes.iter_mut().flat_map(Node::subgraphs_mut).for_each(expose_inputs);
    });
    let mut replays = 0..MAX_REPLAYS;
    disagreement::first(&model, built.kernels(), inputs.to_vec(), &mut |node, name, ours| {
        values.insert(name.into(), ours.clone());
        if node.op() == Some(Op::Identity) || node.subgraphs().next().is_some() {
            return None;
        }
        replays.next()?;
        let mut alone = ir::Model { opsets: model.opsets.clone(), ..ir::Model::default() };
        alone.graph = graph_of(node, &values, ValueInfo::new(name, ours.ty().without_shapes()))?;
        convert::to_opset(&mut alone, built.opset()?).ok()?;
        let theirs = Session::with_optimiser(&alone, false).ok()?.run(&[]).ok()?;
        compare(&theirs[0], ours)
    })
}

/// An observer sees only what nodes make, so each input gets a node.
fn expose_inputs(graph: &mut Graph) {
    for input in &mut graph.inputs {
        let hidden = format_smolstr!("{} as given", input.name);
        let name = std::mem::replace(&mut input.name, hidden.clone());
        graph.nodes.insert(0, Node::new(Op::Identity, [hidden], [name], Attributes::NONE));
    }
}

/// `None` unless all of the node's inputs are tensors, which a graph can store.
fn graph_of(node: &Node, values: &FxHashMap<Name, Value>, output: ValueInfo) -> Option<Graph> {
    let mut names: Vec<&Name> = node.reads().collect();
    names.sort_unstable();
    names.dedup();
    let stored = |name: &Name| {
        Some(Initializer::new(name.clone(), values.get(name)?.as_tensor().ok()?.clone()))
    };
    Some(Graph {
        name: "replay".into(),
        initializers: names.into_iter().map(stored).collect::<Option<_>>()?,
        nodes: vec![node.clone()],
        outputs: vec![output],
        ..Graph::default()
    })
}
