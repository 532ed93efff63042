//! Two traced paths, joined by an If.

use std::collections::BTreeSet;

use onnxdsl_core::graph::{Head, Nested};
use onnxdsl_core::{Array, Context, Op, Type, Value, attributes, bail};

use super::state::{FlowState, Leaves, Role, known_truth, same_structure, single, truth};
use crate::Result;
use crate::trace::{self, Handle, Scope, apply};

/// One side of an If: its nodes, and how things stand at its end.
pub(super) struct Path {
    pub(super) scope: Scope,
    pub(super) state: FlowState,
}

/// The outputs of the If that is being built.
#[derive(Default)]
struct Differences {
    then: Vec<Handle>,
    otherwise: Vec<Handle>,
    types: Vec<Type>,
    /// Where each goes in the merged state.
    places: Vec<(Role, usize)>,
}

/// The state after both paths. No If is made if they leave nothing to choose between,
/// and nothing to check.
pub(super) fn merge(condition: &Handle, mut then: Path, mut otherwise: Path) -> Result<FlowState> {
    let roles: BTreeSet<Role> =
        then.state.0.keys().chain(otherwise.state.0.keys()).copied().collect();
    let (mut merged, mut differences) = (FlowState::default(), Differences::default());
    for role in roles {
        let (mut a, b, is_one_sided) =
            match (then.state.0.remove(&role), otherwise.state.0.remove(&role)) {
                (Some(a), Some(b)) => (a, b, None),
                (Some(a), None) => (a.clone(), absent(role, &a)?, Some(a)),
                (None, Some(b)) => (absent(role, &b)?, b.clone(), Some(b)),
                (None, None) => continue,
            };
        same_structure(role, &a, &b)?;
        for (position, ((_, a), (_, b))) in a.iter_mut().zip(b).enumerate() {
            if let Some(known) = without_branching(condition, a, &b)? {
                *a = known;
                continue;
            }
            // A stand-in is never read, so it says nothing about the shape.
            differences.types.push(match &is_one_sided {
                Some(real) => real[position].1.ty().into_owned(),
                None => join(a, &b).context(|| role)?,
            });
            differences.then.push(a.clone());
            differences.otherwise.push(b);
            differences.places.push((role, position));
        }
        merged.0.insert(role, a);
    }
    if differences.places.is_empty() && !then.scope.has_checks() && !otherwise.scope.has_checks() {
        return Ok(merged);
    }
    let arms = [
        then.scope.seal("then", &differences.then)?,
        otherwise.scope.seal("else", &differences.otherwise)?,
    ];
    let head = Head::new(Op::If, attributes![then_branch = Nested, else_branch = Nested]);
    let results = trace::add_node(head, &[Some(condition.clone())], &arms, differences.types)?;
    for (at, ((role, position), result)) in differences.places.into_iter().zip(results).enumerate()
    {
        trace::note_choice(&result, [&differences.then[at], &differences.otherwise[at]]);
        merged.0.entry(role).and_modify(|leaves| leaves[position].1 = result);
    }
    Ok(merged)
}

/// What a path holds for a role that only the other path knows.
pub(super) fn absent(role: Role, other: &Leaves) -> Result<Leaves> {
    match role {
        Role::Variable(_) => Ok(other.clone()),
        Role::Flag(_) => Ok(single(truth(false))),
        Role::Value | Role::Returned => {
            let stand_in = |(path, real): &(String, Handle)| match real {
                Handle::Data(_) => Ok((path.clone(), real.clone())),
                Handle::Graph(_) => Ok((path.clone(), stand_in(&real.ty())?.into())),
            };
            other.iter().map(stand_in).collect()
        }
    }
}

/// Some value of this type, which is never read.
fn stand_in(ty: &Type) -> Result<Value> {
    Ok(match ty {
        Type::Tensor(dtype, shape) => {
            Array::zeros(*dtype, &vec![0; shape.rank().unwrap_or(0)])?.into()
        }
        Type::Sequence(item) => Value::sequence(item, Vec::new()),
        Type::Optional(item) => Value::optional(item, None),
        other => bail!("a value of the type {other} cannot pass a `break`, `continue` or `return`"),
    })
}

fn without_branching(condition: &Handle, a: &Handle, b: &Handle) -> Result<Option<Handle>> {
    Ok(match (known_truth(a), known_truth(b)) {
        _ if a.is_same(b) => Some(a.clone()),
        (Some(true), Some(false)) => Some(condition.clone()),
        (Some(false), Some(true)) => Some(apply!(Not(condition))?),
        _ => None,
    })
}

/// The type of a value that is one or the other. An empty container says nothing of its items.
pub(super) fn join(a: &Handle, b: &Handle) -> Result<Type> {
    match (a.holds_nothing(), b.holds_nothing()) {
        (true, _) => Ok(b.ty().into_owned()),
        (_, true) => Ok(a.ty().into_owned()),
        _ => a.ty().join(&b.ty()),
    }
}
