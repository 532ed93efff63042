//! Changes to a model that exists.
//!
//! An [`Edit`] opens the model in the working form, and each job is a method that finishes it. What
//! a job does not touch is written as it was read. The result is checked, so it is valid or refused.

mod body;
mod cut;
mod declarations;
mod lookup;
mod meaning;
mod ports;
mod reading;
mod replace;
mod resize;
mod substitution;
mod trial;
mod values;
mod weights;

pub(crate) use body::Body;
pub(crate) use meaning::{Argument, AxisSlice, Meaning};
pub(crate) use reading::declarable_type;
pub use replace::Replaced;
use rustc_hash::FxHashSet;
pub(crate) use substitution::{Part, Substitution, needs_newer_opset};
pub use trial::Run;
pub(crate) use trial::{Effort, Trials, Verdict};
pub use values::{Described, ValueIndex};
pub use weights::{weights_of, with_weights};

use crate::check::{Problem, check_fully};
use crate::convert::{Belief, Survey, check_definitions, check_source, lowest_ir_version};
use crate::graph::{Evaluate, Folder, ROOT, WorkGraph, WorkModel};
use crate::ir::{Function, FunctionIndex, Graph, Model, Opsets, ValueInfo};
use crate::schema::DEFAULT_OPSET;
use crate::{Name, Result, bail, proto};
use reading::Symbolic;

pub struct Edit<'a> {
    original: &'a Model,
    /// Those that the graph calls, until they are rewritten.
    functions: &'a [Function],
    graph: WorkGraph,
    /// All of the new model but its main graph.
    rest: Model,
    folder: Folder,
    /// The versions of the domains that new nodes may be in.
    domains: Opsets,
    warnings: Vec<String>,
}

pub struct Edited {
    pub model: Model,
    pub warnings: Vec<String>,
}

impl<'a> Edit<'a> {
    /// `evaluate` computes small constants.
    pub fn open(original: &'a Model, evaluate: Evaluate) -> Result<Self> {
        Self::of_changed(original, original, evaluate)
    }

    /// Goes on from what has been made of `original` in the file form.
    fn of_changed(original: &'a Model, changed: &'a Model, evaluate: Evaluate) -> Result<Self> {
        check_source(original.opsets.get(""))?;
        let mut work = WorkModel::import(changed.clone())?;
        work.freeze_listed_weights();
        let WorkModel { mut graph, rest } = work;
        graph.avoid_names_in(&rest.functions);
        let mut domains = original.opsets.clone();
        domains.set("", original.opsets.get("").unwrap_or(DEFAULT_OPSET));
        let (functions, folder) = (&changed.functions[..], Folder(evaluate));
        let edit = Self { original, functions, graph, rest, folder, domains, warnings: Vec::new() };
        check_definitions(&edit.survey(Belief::Checked))?;
        Ok(edit)
    }

    fn survey(&self, belief: Belief) -> Survey<'a> {
        Survey::new(belief).folding(Some(self.folder)).through(self.functions, Some(self.opset()))
    }

    /// Gives each value of the main graph the fact by which it would be declared.
    fn infer(&mut self) -> Result<()> {
        Symbolic::new(&mut self.survey(Belief::Named)).infer(&mut self.graph).map(drop)
    }

    pub(crate) fn original(&self) -> &'a Model {
        self.original
    }

    fn opset(&self) -> i64 {
        self.domains.get("").expect("it is set on opening")
    }

    pub(crate) fn finish(self) -> Result<Edited> {
        let Self { original, graph, rest, domains, warnings, .. } = self;
        finished(original, WorkModel { graph, rest }, &domains, warnings)
    }
}

/// Writes what has been made of `original`, whose new nodes are in these versions of their `domains`.
pub(crate) fn finished(
    original: &Model,
    work: WorkModel,
    domains: &Opsets,
    mut warnings: Vec<String>,
) -> Result<Edited> {
    if work.graph[ROOT].outputs().is_empty() {
        bail!("a model needs at least one output");
    }
    let mut model = work.export();
    if calls(&model) != calls(original) {
        model.remove_uncalled_functions();
    }
    update_imports(&mut model, original, domains);
    update_ir_version(&mut model, original);
    warnings.extend(proto::drop_stale_notes(&mut model));
    warnings.extend(new_problems(&model, original)?);
    Ok(Edited { model, warnings })
}

/// The functions that any graph calls.
fn calls(model: &Model) -> FxHashSet<usize> {
    let index = FunctionIndex::new(&model.functions);
    model.roots().flat_map(|graph| index.callees(graph)).collect()
}

fn domains_in<'a>(roots: impl IntoIterator<Item = &'a Graph>) -> FxHashSet<Name> {
    let mut used = FxHashSet::default();
    for root in roots {
        root.walk(&mut |graph| used.extend(graph.nodes.iter().map(|node| node.domain.clone())));
    }
    used
}

/// A runtime may refuse the import of a domain that it lacks, so one that has lost its last node goes.
fn update_imports(model: &mut Model, original: &Model, versions: &Opsets) {
    let (before, after) = (domains_in(original.roots()), domains_in(model.roots()));
    let update = |opsets: &mut Opsets, used: &FxHashSet<Name>| {
        let is_gone = |it: &Name| !it.is_empty() && before.contains(it) && !after.contains(it);
        opsets.0.retain(|(domain, _)| !is_gone(domain));
        for (domain, version) in &versions.0 {
            if used.contains(domain) && opsets.get(domain).is_none() {
                opsets.set(domain, *version);
            }
        }
    };
    for function in &mut model.functions {
        update(&mut function.opsets, &domains_in([&function.body]));
    }
    update(&mut model.opsets, &after);
    if model.opsets.0.is_empty() {
        model.opsets = original.opsets.clone();
    }
}

/// Keeps the version unless the edit needs a later one.
fn update_ir_version(model: &mut Model, original: &Model) {
    let required = model.graph.inputs.len();
    if original.lists_weights_as_inputs() {
        let listed = model.graph.initializers.iter();
        model.graph.inputs.extend(listed.map(|it| ValueInfo::new(it.name.clone(), it.array.ty())));
    }
    let lowest = lowest_ir_version(model);
    if lowest > model.ir_version && lowest > lowest_ir_version(original) {
        model.ir_version = lowest;
        model.graph.inputs.truncate(required);
    }
}

/// Fails if the edit has made the model invalid. Gives the warnings that it has caused.
fn new_problems(model: &Model, original: &Model) -> Result<Vec<String>> {
    let after = check_fully(model);
    let before = if after.is_empty() { Vec::new() } else { check_fully(original) };
    let known: FxHashSet<_> = before.iter().map(|it| (&it.node, &it.message)).collect();
    // A message may only differ in a name, so the numbers decide whether there is anything new.
    let new = |is_error: bool| {
        let count = |all: &[Problem]| all.iter().filter(|it| it.is_error() == is_error).count();
        let has_grown = count(&after) > count(&before);
        let is_new = |it: &Problem| !known.contains(&(&it.node, &it.message));
        let meant = after.iter().filter(move |it| has_grown && it.is_error() == is_error);
        meant.filter(move |it| is_new(it)).map(|it| match &it.node {
            Some(node) => format!("{node}: {}", it.message),
            None => it.message.clone(),
        })
    };
    if let Some(error) = new(true).next() {
        bail!("the model would not be valid: {error}");
    }
    Ok(new(false).collect())
}
