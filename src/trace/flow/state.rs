//! What flows out of a traced arm or round a traced loop.

use std::collections::BTreeMap;
use std::fmt;

use onnxdsl_core::{Array, Dim, Shape, ensure};

use super::parts::{Part, Parts, PartsMut, shared};
use crate::Result;
use crate::trace::{Handle, Serial, apply};
use crate::values::{Carried, Flattened, replace_handles, serials};

/// A variable of the script: the macro's number for it, in source order, and its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(pub u32, pub &'static str);

/// A way out, with the macro's number for the loop.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    Break(u32),
    Continue(u32),
    Return,
}

/// A variable that traced code may change. `None` stands for one that turned out to be host state.
pub(super) type Slot<'a> = Option<(Variable, PartsMut<'a>)>;
/// A variable that is only looked at.
pub(super) type View<'a> = Option<(Variable, Parts<'a>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Variable(Variable),
    /// An arm's value, or a loop's next condition. Absent after a jump.
    Value,
    /// Absent unless something may have returned.
    Returned,
    /// Whether this jump was taken. Absent means no.
    Flag(Jump),
}

/// The handles of one structure, each with its path in it.
pub(super) type Leaves = Vec<(String, Handle)>;

#[derive(Clone, Default)]
pub(super) struct FlowState(pub(super) BTreeMap<Role, Leaves>);

impl FlowState {
    pub(super) fn of_views(views: &[View<'_>]) -> Result<Self> {
        let read = |(variable, parts): &(Variable, Parts<'_>)| {
            Ok((Role::Variable(*variable), leaves_of_parts(parts, Flattened::of)?))
        };
        views.iter().flatten().map(read).collect::<Result<_>>().map(Self)
    }

    pub(super) fn of(slots: &[Slot<'_>]) -> Result<Self> {
        let views =
            slots.iter().flatten().map(|(variable, parts)| Some((*variable, shared(parts))));
        Self::of_views(&Vec::from_iter(views))
    }

    pub(super) fn read(&mut self, role: Role, value: &dyn Carried) -> Result<()> {
        self.0.insert(role, leaves_of(Flattened::of(value)?));
        Ok(())
    }

    pub(super) fn set(&mut self, role: Role, handle: Handle) {
        self.0.insert(role, single(handle));
    }

    pub(super) fn handles(&self) -> impl Iterator<Item = &Handle> {
        self.0.values().flatten().map(|(_, handle)| handle)
    }

    /// Gives each variable its handles from here.
    pub(super) fn restore(&self, slots: &mut [Slot<'_>]) -> Result<()> {
        for (variable, parts) in slots.iter_mut().flatten() {
            let role = Role::Variable(*variable);
            let Some(leaves) = self.0.get(&role) else { continue };
            same_structure(role, leaves, &leaves_of_parts(&shared(parts), Flattened::peek)?)?;
            let mut handles = leaves.iter().map(|(_, handle)| handle.clone());
            for part in parts {
                if let Part::Always(part) | Part::Optional(Some(part)) = part {
                    replace_handles(*part, &mut handles);
                }
            }
        }
        Ok(())
    }

    pub(super) fn write(&self, role: Role, value: &mut dyn Carried) -> Result<()> {
        let Some(leaves) = self.0.get(&role) else { return Ok(()) };
        same_structure(role, leaves, &leaves_of(Flattened::peek(value)?))?;
        replace_handles(value, leaves.iter().map(|(_, handle)| handle.clone()));
        Ok(())
    }

    /// The part that describes jumps.
    pub(super) fn into_jumps(mut self) -> Self {
        Self(self.0.split_off(&Role::Returned))
    }

    /// Whether any jump was taken, if one may have been.
    pub(super) fn any_jump(&self) -> Result<Option<Handle>> {
        let flags = self.0.iter().filter(|(role, _)| matches!(role, Role::Flag(_)));
        let mut flags = flags.map(|(_, leaves)| leaves[0].1.clone());
        let Some(first) = flags.next() else { return Ok(None) };
        flags.try_fold(first, |any, flag| apply!(Or(any, flag))).map(Some)
    }
}

/// A sequence's item shape is fixed at export, like a `Vec`'s length, so it joins the leaf's path.
fn leaves_of(Flattened { mut leaves, item_sizes, .. }: Flattened) -> Leaves {
    for (leaf, sizes) in item_sizes {
        leaves[leaf].0 += &match sizes.fact().sizes().filter(|all| !all.contains(&Dim::Unknown)) {
            Some(sizes) => Shape::from(sizes).to_string(),
            None => format!("{:?}", sizes.id()),
        };
    }
    leaves
}

/// The leaves of each part in turn. Then comes one for each `Some` that has none, so that it differs
/// from a `None`.
fn leaves_of_parts<'a>(
    parts: &Parts<'a>,
    flatten: fn(&(dyn Carried + 'a)) -> Result<Flattened>,
) -> Result<Leaves> {
    let (mut leaves, mut marks) = (Leaves::new(), Leaves::new());
    for (position, part) in parts.iter().enumerate() {
        let Some(value) = part.get() else { continue };
        let own = leaves_of(flatten(value)?);
        if own.is_empty() && matches!(part, Part::Optional(_)) {
            marks.push((position.to_string(), truth(true)));
        }
        leaves.extend(own.into_iter().map(|(path, handle)| (format!("{position}{path}"), handle)));
    }
    Ok([leaves, marks].concat())
}

pub(super) fn serials_of(parts: &Parts<'_>) -> Vec<Serial> {
    parts.iter().filter_map(|part| part.get()).flat_map(serials).collect()
}

/// The tensors in these variables, for the watch.
pub(super) fn serials_in(views: &[View<'_>]) -> Vec<Serial> {
    views.iter().flatten().flat_map(|(_, parts)| serials_of(parts)).collect()
}

pub(super) fn single(handle: Handle) -> Leaves {
    vec![(String::new(), handle)]
}

pub(crate) fn truth(value: bool) -> Handle {
    Array::scalar(value).into()
}

/// The value of a constant scalar `bool`.
pub(super) fn known_truth(handle: &Handle) -> Option<bool> {
    handle.constant().filter(|array| array.rank() == 0)?.item().ok()
}

pub(super) fn same_structure(role: Role, a: &Leaves, b: &Leaves) -> Result<()> {
    ensure!(
        a.len() == b.len(),
        "{role} holds {} tensors on one path and {} on another; a tensor condition cannot change a `Vec`'s length, so use a `Sequence`, \
         nor whether an `Option` is `Some`, so use an `Optional`",
        a.len(),
        b.len()
    );
    ensure!(
        a.iter().map(|(path, _)| path).eq(b.iter().map(|(path, _)| path)),
        "{role} is built differently on two paths; a tensor condition cannot change a `Vec`'s length, \
         whether an `Option` is `Some`, or what a `Sequence` was given in `with_item_shape`"
    );
    Ok(())
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(Variable(_, name)) => write!(f, "`{name}`"),
            Self::Value => f.write_str("the value"),
            Self::Returned => f.write_str("the returned value"),
            Self::Flag(jump) => jump.fmt(f),
        }
    }
}

impl fmt::Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Break(_) => "`break`",
            Self::Continue(_) => "`continue`",
            Self::Return => "`return`",
        })
    }
}
