//! What a graph needs besides the standard's main operators.

use std::ops::RangeInclusive;

use onnxdsl_core::graph::{ROOT, WorkModel};
use onnxdsl_core::ir::{Function, Graph, Model, Opsets};
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Name, Op, ensure};
use onnxdsl_eval::CustomKernel;
use rustc_hash::FxHashSet;

use crate::Result;

#[derive(Default)]
pub(crate) struct Imports {
    /// The versions of each domain that suit every use of it.
    domains: Vec<(Name, RangeInclusive<i64>)>,
    /// Callees first, each at the export's opset.
    pub(super) functions: Vec<Function>,
    /// The same functions at the newest opset, which inference speaks.
    pub(super) newest_functions: Vec<Function>,
    pub(crate) kernels: Vec<CustomKernel>,
}

impl Imports {
    pub(crate) fn require(&mut self, domain: &str, versions: RangeInclusive<i64>) -> Result<()> {
        let Some((_, suitable)) = self.domains.iter_mut().find(|(name, _)| name == domain) else {
            self.domains.push((domain.into(), versions));
            return Ok(());
        };
        let both = *suitable.start().max(versions.start())..=*suitable.end().min(versions.end());
        ensure!(
            !both.is_empty(),
            "this needs version {} of the domain `{domain}`, but another operator needs version {}",
            versions.start(),
            suitable.start()
        );
        *suitable = both;
        Ok(())
    }

    /// Asks for a version of its domain in which `op` means what it does in `version`.
    pub(super) fn require_operator(&mut self, op: Op, version: i64) -> Result<()> {
        if op.domain().is_empty() {
            return Ok(());
        }
        let changes = || op.versions().iter().map(|schema| schema.since);
        let first = changes().filter(|&since| since <= version).max().unwrap_or(version);
        let last =
            changes().filter(|&since| since > version).min().map_or(i64::MAX, |next| next - 1);
        self.require(op.domain(), first..=last)
    }

    pub(super) fn has_function(&self, domain: &str, name: &str) -> bool {
        self.functions.iter().any(|it| it.domain == domain && it.body.name == name)
    }

    /// The first kernel of an operator counts, but any takes the place of a refusal.
    pub(crate) fn add_kernel(&mut self, kernel: &CustomKernel) {
        let is_namesake = |known: &&mut CustomKernel| {
            (&known.domain, &known.op_type) == (&kernel.domain, &kernel.op_type)
        };
        match self.kernels.iter_mut().find(is_namesake) {
            Some(known) if known.is_refusal() => *known = kernel.clone(),
            Some(_) => {}
            None => self.kernels.push(kernel.clone()),
        }
    }

    /// Gives `model` the functions that it calls, and imports each domain where it is used.
    pub(crate) fn add_to(&mut self, WorkModel { graph, rest: model }: &mut WorkModel) {
        let nodes = graph.nodes_within(ROOT).into_iter().map(|node| &graph[node]);
        let foreign = nodes.filter(|node| !node.domain.is_empty());
        let mut used: FxHashSet<_> =
            foreign.map(|it| (it.domain.clone(), it.op_type.clone())).collect();
        for mut function in std::mem::take(&mut self.functions).into_iter().rev() {
            if used.contains(&(function.domain.clone(), function.body.name.clone())) {
                let own = foreign_operators(&function.body);
                self.import(&own, &mut function.opsets);
                used.extend(own);
                model.functions.insert(0, function);
            }
        }
        self.import(&used, &mut model.opsets);
    }

    /// Undoes the conversion of the functions that [`add_to`](Self::add_to) gave `model`.
    pub(crate) fn with_newest_functions(&self, mut model: Model) -> Model {
        for function in &mut model.functions {
            let name = (&function.domain, &function.body.name);
            let newest =
                self.newest_functions.iter().find(|it| (&it.domain, &it.body.name) == name);
            function.body = newest.expect("each function has both forms").body.clone();
            function.opsets.set("", NEWEST_OPSET);
        }
        model
    }

    fn import(&self, used: &FxHashSet<(Name, Name)>, opsets: &mut Opsets) {
        for (domain, versions) in &self.domains {
            if used.iter().any(|(name, _)| name == domain) {
                opsets.set(domain, *versions.start());
            }
        }
    }
}

/// The domain and name of each operator outside the main domain.
fn foreign_operators(graph: &Graph) -> FxHashSet<(Name, Name)> {
    let mut used = FxHashSet::default();
    graph.walk(&mut |graph| {
        let foreign = graph.nodes.iter().filter(|node| !node.domain.is_empty());
        used.extend(foreign.map(|node| (node.domain.clone(), node.op_type.clone())));
    });
    used
}
