//! Writes a model with narrower numbers.
//!
//! A [`Quantizer`] divides the model into sites: a weight with the nodes that compute with it, or a
//! node alone. Each site has a ladder of forms, from the narrowest to the original. It writes the
//! model for any choice of rungs, and leaves running and choosing to its caller.

mod account;
mod calibrated;
mod exact;
mod half;
mod integers;
mod keep;
mod ladder;
mod layout;
mod precision;
mod probes;
mod products;
mod range;
mod round;
mod selection;
mod source;
mod uses;
mod weight;

pub use ladder::{Ladder, Rung};
use layout::{Choice, Layout};
pub use precision::{KeptNode, Precision, Reason};
pub use probes::Ranges;
use source::Source;

use crate::edit::{self, Edited};
use crate::graph::{Builder, Evaluate, Label, NodeId, Place, ValueId, WorkGraph, WorkModel};
use crate::ir::Model;
use crate::{Array, DataType, Name, Op, Result};

#[derive(Clone, Debug)]
pub struct Settings {
    pub precision: Precision,
    pub block_size: usize,
    pub kept_names: Vec<String>,
    pub kept_operators: Vec<String>,
    /// Whether the inputs that have a default become constants.
    pub freezes_defaults: bool,
}

/// A model that is ready to be calibrated.
pub struct Prepared<'a> {
    original: &'a Model,
    settings: &'a Settings,
    source: Source,
    evaluate: Evaluate,
}

impl<'a> Prepared<'a> {
    /// Inlines the functions, and raises the opset as far as the precision needs.
    pub fn new(original: &'a Model, settings: &'a Settings, evaluate: Evaluate) -> Result<Self> {
        let source = Source::open(original, settings, evaluate)?;
        Ok(Self { original, settings, source, evaluate })
    }

    /// A model with the original's results. [`Ranges::observe`] must see its runs.
    pub fn probed(&self) -> (WorkModel, Ranges) {
        let mut model = self.source.model.clone();
        let uses = self.source.tensors.iter().flat_map(|tensor| &tensor.uses);
        let in_blocks =
            uses.filter(|at| at.position == 1 && self.settings.precision == Precision::Int4);
        let multiplied = in_blocks.filter_map(|at| self.source.model.graph[at.node].input(0));
        let ranges = Ranges::watching(&mut model.graph, multiplied);
        (model, ranges)
    }

    /// `ranges` is `None` if there are no samples.
    pub fn calibrated(self, ranges: Option<Ranges>) -> Result<Quantizer<'a>> {
        let Self { original, settings, source, evaluate } = self;
        Ok(Quantizer { original, layout: Layout::of(source, settings, ranges)?, evaluate })
    }
}

pub struct Quantizer<'a> {
    original: &'a Model,
    layout: Layout,
    evaluate: Evaluate,
}

/// What a model is written for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    File,
    /// It gives the file's results, but its weights are widened already.
    Trial,
    /// A trial in which no node is left wide to save casts.
    Probe,
}

impl Quantizer<'_> {
    pub fn site_count(&self) -> usize {
        self.layout.sites.len()
    }

    /// This rounds each weight in every way, to learn the errors.
    pub fn ladders(&self) -> Result<Vec<Ladder>> {
        self.layout.ladders()
    }

    /// Stores one site's weight as its first rung says. Writing does that too; this shows progress.
    pub fn round(&self, site: usize) -> Result<()> {
        self.layout.round(site)
    }

    /// A model that runs faster than that of [`finish`](Self::finish), with the same results.
    pub fn trial(&self, rungs: &[usize]) -> Result<WorkModel> {
        Ok(self.write(rungs, Purpose::Trial)?.0)
    }

    /// A trial that shows the error of each site that is narrow, even one between wide ones.
    pub fn probe(&self, rungs: &[usize]) -> Result<WorkModel> {
        Ok(self.write(rungs, Purpose::Probe)?.0)
    }

    /// `rungs` has the position of a rung for each site.
    pub fn finish(&self, rungs: &[usize]) -> Result<(Edited, Vec<KeptNode>)> {
        let (model, choice) = self.write(rungs, Purpose::File)?;
        let mut domains = model.rest.opsets.clone();
        domains.set("", self.layout.source.opset());
        let edited = edit::finished(self.original, model, &domains, self.layout.warnings())?;
        Ok((edited, self.layout.kept(&choice)))
    }

    fn write(&self, rungs: &[usize], purpose: Purpose) -> Result<(WorkModel, Choice)> {
        let (layout, mut model) = (&self.layout, self.layout.source.model.clone());
        let (graph, mut choice) = (&mut model.graph, layout.choice(rungs));
        match &layout.halves {
            Some(halves) => halves.write(graph, layout, &mut choice, purpose == Purpose::Probe)?,
            None => {
                let evaluate = (purpose != Purpose::File).then_some(self.evaluate);
                integers::write(graph, layout, &choice, evaluate)?;
            }
        }
        Ok((model, choice))
    }
}

/// The tensor of an initializer that no caller can override, or of a Constant node.
fn constant(graph: &WorkGraph, value: ValueId) -> Option<&Array> {
    let is_node = graph[value].producer().is_some_and(|node| graph[node].is(Op::Constant));
    graph[value].stored_constant().or(graph[value].fact.constant().filter(|_| is_node))
}

/// The element type of a float tensor that can be made narrower.
fn float_type(graph: &WorkGraph, value: ValueId) -> Option<DataType> {
    use DataType::{BF16, F16, F32, F64};
    graph[value].fact.dtype().filter(|dtype| matches!(dtype, F16 | BF16 | F32 | F64))
}

/// The gap right after the making of a value.
fn place_after(graph: &WorkGraph, value: ValueId) -> Place {
    match graph[value].producer() {
        Some(node) => Place { block: graph[node].parent(), before: graph[node].next() },
        None => graph.start_of(graph.block_of(value).expect("the value is defined")),
    }
}

/// A builder whose values are named after `value`, and whose nodes after `node`.
fn builder_for<'a>(
    graph: &'a mut WorkGraph,
    place: Place,
    value: ValueId,
    node: Option<NodeId>,
) -> Builder<'a> {
    let (name, origin) =
        node.map_or((Name::default(), None), |it| (graph[it].name.clone(), graph[it].origin));
    let label = Label { node: name, values: Some(graph[value].name().clone()), origin };
    Builder::new(graph, place).labelled(label)
}
