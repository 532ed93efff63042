//! Changes the sizes of a model's inputs.
//!
//! A size that was fixed is baked into constants all through the graph. To find them, the graph is
//! inferred twice: with the old sizes, and with a *probe*, in which each freed size is another
//! number. A `follower` goes along with the second inference. It mends each node whose constants
//! hold an old size, and a node that still fails on the probe refuses the edit.

mod follower;
mod hazards;
mod indices;
mod lists;
mod regroup;
mod reshape;
mod search;
mod stretch;

use rustc_hash::FxHashSet;

use super::declarations::DeclaredSize;
use super::reading::Symbolic;
use super::{Edit, Edited};
use crate::convert::Belief;
use crate::graph::{NodeId, ROOT, ValueId, WorkGraph};
use crate::types::PLACEHOLDERS;
use crate::{Context, Dim, Name, Result, Shape, Type, bail, ensure, passes, suggest};
use search::{Solution, search};

/// One axis of a value, before the change and in the probe.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Size {
    old: Dim,
    new: Dim,
}

impl Size {
    fn changes(&self) -> bool {
        self.old != self.new
    }

    fn product<'a>(sizes: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self {
            old: sizes.clone().map(|it| &it.old).product(),
            new: sizes.map(|it| &it.new).product(),
        }
    }
}

/// An axis of an input that is to get another size.
struct Change {
    input: ValueId,
    axis: usize,
    old: Dim,
    wanted: Dim,
}

impl Change {
    fn frees(&self) -> bool {
        self.old.fixed().is_some() && self.wanted.fixed().is_none()
    }

    /// Whether the two are to have one size. Without names, that is taken from the old sizes.
    fn goes_with(&self, other: &Self) -> bool {
        self.wanted == other.wanted
            && (self.wanted != Dim::Unknown || (self.axis, &self.old) == (other.axis, &other.old))
    }
}

/// Gives the probe of the freed size that has this position among them, and this old value.
type Probe = fn(usize, i64) -> i64;

/// A multiple keeps what was divisible, and distinct primes tell the freed sizes apart.
fn larger(position: usize, old: i64) -> i64 {
    // A size of 1 broadcasts against any, so its probe is one that few models have.
    const RARE_PRIMES_FROM: usize = 8;
    let position = if old > 1 { position } else { position + RARE_PRIMES_FROM };
    let is_prime = |&number: &i64| (2..number).all(|divisor| number % divisor != 0);
    old.max(1).saturating_mul((2..).filter(is_prime).nth(position).expect("primes never end"))
}

/// For a size that is at its limit, such as the length of a table of positions.
fn smaller(position: usize, old: i64) -> i64 {
    if old < 2 { larger(position, old) } else { old / 2 }
}

impl Edit<'_> {
    /// Gives every size of this name a fixed value.
    pub fn fix_size(mut self, name: &str, size: usize) -> Result<Edited> {
        let graph = &mut self.graph;
        let mut names = Vec::new();
        for &input in graph[ROOT].parameters() {
            graph[input].declared.map_shapes(&mut |shape| {
                names
                    .extend(shape.dims().unwrap_or_default().iter().filter_map(Dim::name).cloned());
                shape.clone()
            });
        }
        if !names.iter().any(|known| known == name) {
            bail!(
                "no input has a size named `{name}`{}",
                suggest::hint("named sizes", name, names.iter())
            );
        }
        let Ok(size) = i64::try_from(size) else { bail!("the size {size} is too large") };
        // A name such as `?` stands for another size wherever it is.
        let is_global = !PLACEHOLDERS.contains(&name);
        let bound = |ty: &Type| bind(ty, &Name::from(name), size);
        graph.edit_declarations(|ty, input_of| {
            if is_global || input_of == Some(ROOT) { bound(ty) } else { ty.clone() }
        });
        self.redeclare(|size| size.proven.fixed().is_some())?;
        self.finish()
    }

    /// Changes the shapes of several inputs at once, since they may have to agree.
    pub fn set_input_shapes(mut self, shapes: &[(&str, Shape)]) -> Result<Edited> {
        let (mut types, mut changes) = (Vec::new(), Vec::new());
        for (name, shape) in shapes {
            let input = self.input(name)?;
            ensure!(types.iter().all(|(other, _)| *other != input), "`{name}` is listed twice");
            let Type::Tensor(dtype, old) = &self.graph[input].declared else {
                bail!("the input `{name}` is {}, which is no tensor", self.graph[input].declared);
            };
            let pairs = old.dims().zip(shape.dims()).filter(|(old, new)| old.len() == new.len());
            let axes = pairs.into_iter().flat_map(|(old, new)| old.iter().zip(new)).enumerate();
            changes.extend(axes.filter(|(_, (old, new))| old != new).map(|(axis, (old, new))| {
                Change { input, axis, old: old.clone(), wanted: new.clone() }
            }));
            types.push((input, Type::tensor(*dtype, shape)));
        }
        let is_baked = changes.iter().any(|change| change.old.fixed().is_some());
        let moved = if is_baked { self.follow(&types, &changes)? } else { FxHashSet::default() };
        for (input, ty) in types {
            self.graph[input].declared = ty;
            self.graph.drop_declarations_of(ROOT, &[input].into_iter().collect());
        }
        let was_replaced =
            |size: &Dim| *size != Dim::Unknown && changes.iter().any(|it| it.old == *size);
        self.redeclare(|DeclaredSize { value, axis, declared, proven }| {
            let is_settled =
                proven.fixed().is_some() || proven.name().is_some() && declared.fixed().is_none();
            moved.contains(&(value, axis)) || is_settled || !is_baked && was_replaced(declared)
        })?;
        self.forget_sizes_in_functions();
        self.finish()
    }

    /// Makes the constants follow the changes. Gives the axes whose declared sizes no longer hold.
    fn follow(
        &mut self,
        types: &[(ValueId, Type)],
        changes: &[Change],
    ) -> Result<FxHashSet<(ValueId, i64)>> {
        if !self.functions.is_empty() {
            let (mut inlined, mut opsets) = (self.graph.clone(), self.rest.opsets.clone());
            let first_inlined = inlined.mark();
            passes::inline(&mut inlined, self.functions, &mut opsets)?;
            let solution = self.solve(&inlined, types, changes)?;
            if solution.mended.iter().any(|node: &NodeId| *node >= first_inlined) {
                self.warnings.push(
                    "the functions were inlined, since constants in them held an old size".into(),
                );
                (self.rest.functions, self.rest.opsets) = (Vec::new(), opsets);
                return Ok(self.adopt(solution));
            }
        }
        let solution = self.solve(&self.graph, types, changes)?;
        Ok(self.adopt(solution))
    }

    fn adopt(&mut self, solution: Solution) -> FxHashSet<(ValueId, i64)> {
        let Solution { mut graph, moved, released, notes, .. } = solution;
        for input in graph.parameters_of(ROOT) {
            graph[input].declared = self.graph[input].declared.clone();
        }
        graph.release(released);
        self.graph = graph;
        self.warnings.extend(notes);
        moved
    }

    fn solve(
        &self,
        graph: &WorkGraph,
        types: &[(ValueId, Type)],
        changes: &[Change],
    ) -> Result<Solution> {
        let attempt = |probe: Probe| {
            let (mut old, mut new) = (graph.clone(), graph.clone());
            types.iter().for_each(|(input, ty)| new[*input].declared = ty.clone());
            set_probes(&mut old, &mut new, changes, probe);
            let mistakes = Symbolic::new(&mut self.survey(Belief::Named)).infer(&mut old)?;
            let broken = mistakes.iter().filter(|it| it.is_broken).map(|it| it.node).collect();
            let before = follower::Before { graph: &old, broken, changes, opset: self.opset() };
            search(&before, &new, || self.survey(Belief::Named)).context(|| {
                let tried =
                    |it: &ValueId| format!("`{}` as {}", new[*it].name(), new[*it].declared);
                format!(
                    "with {}",
                    Vec::from_iter(types.iter().map(|it| tried(&it.0))).join(" and ")
                )
            })
        };
        attempt(larger).or_else(|refusal| {
            match changes.iter().any(|it| it.frees() && it.old.is_at_least(2)) {
                true => attempt(smaller).map_err(|_| refusal),
                false => Err(refusal),
            }
        })
    }
}

/// Gives each freed size its probe. Where its name is in use already, it had the old size.
fn set_probes(old: &mut WorkGraph, new: &mut WorkGraph, changes: &[Change], probe: Probe) {
    let mut distinct: Vec<&Change> = Vec::new();
    for change in changes.iter().filter(|change| change.frees()) {
        let known = distinct.iter().position(|other| other.goes_with(change));
        let position = known.unwrap_or(distinct.len());
        distinct.extend(known.is_none().then_some(change));
        let was = distinct[position].old.fixed().expect("it was fixed");
        let size = probe(position, was);
        if let Type::Tensor(_, shape) = &mut new[change.input].declared {
            let mut dims = shape.dims().expect("it has the axis").to_vec();
            dims[change.axis] = Dim::Fixed(size);
            *shape = dims.into();
        }
        for input in old.parameters_of(ROOT) {
            if let Some(name) = change.wanted.name() {
                old[input].declared = bind(&old[input].declared, name, was);
                new[input].declared = bind(&new[input].declared, name, size);
            }
        }
    }
}

fn bind(ty: &Type, name: &Name, size: i64) -> Type {
    let bound = |dim: &Dim| if dim.name() == Some(name) { Dim::Fixed(size) } else { dim.clone() };
    ty.map_shapes(&mut |shape| shape.map(bound))
}
