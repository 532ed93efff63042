//! `onnxdsl show`: describes a model.

use std::fmt::{self, Formatter};
use std::path::PathBuf;

use indicatif::{HumanBytes, HumanCount};
use nojson::{DisplayJson, object};
use onnxdsl::{Graph, Model, Result, Summary, ValueInfo, WeightInfo};

use crate::terminal::{self, Escaped, HEADING, paint};

const LISTED_WEIGHTS: usize = 10;

/// Prints a model's inputs, outputs, opsets, operator counts, weight sizes and graph.
#[derive(clap::Args)]
pub(crate) struct Show {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// Leave out the graph and the source lines of its nodes
    #[arg(long)]
    brief: bool,
    /// Print one JSON object, which lists every weight
    #[arg(long)]
    json: bool,
}

struct Description {
    model: Model,
    summary: Summary,
    graph: Option<String>,
    /// The names of nodes, with their lines.
    sources: Vec<(String, String)>,
}

impl Show {
    pub(crate) fn execute(self) -> Result<()> {
        let description = terminal::working("reading", || {
            Model::load(&self.model).map(|model| Description::of(model, self.brief))
        })?;
        if self.json { terminal::print_json(description) } else { terminal::print(description) }
    }
}

impl Description {
    fn of(model: Model, is_brief: bool) -> Self {
        let sources = if is_brief { Vec::new() } else { sources(model.graph()) };
        Self {
            summary: model.summary(),
            graph: (!is_brief).then(|| model.outline()),
            sources,
            model,
        }
    }

    fn node_count(&self) -> usize {
        self.summary.operators.iter().map(|(_, count)| count).sum()
    }

    fn weight_bytes(&self) -> u64 {
        self.summary.weights.iter().map(|weight| weight.bytes as u64).sum()
    }

    fn producer(&self) -> String {
        format!("{} {}", self.model.producer_name(), self.model.producer_version()).trim().into()
    }

    fn opsets(&self) -> impl Iterator<Item = (&str, i64)> {
        let opsets = self.model.opsets();
        opsets
            .map(|(domain, version)| (if domain.is_empty() { "ai.onnx" } else { domain }, version))
    }
}

fn sources(graph: Graph<'_>) -> Vec<(String, String)> {
    let within = |node: onnxdsl::Node<'_>| {
        let own = node.source_location().map(|line| (node.name().to_owned(), line));
        own.into_iter().chain(node.subgraphs().flat_map(sources)).collect::<Vec<_>>()
    };
    graph.nodes().flat_map(within).collect()
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { model, summary: Summary { operators, weights, .. }, .. } = self;
        let opsets: Vec<_> = self.opsets().map(|(domain, at)| format!("{domain} {at}")).collect();
        let facts = [
            ("name", model.graph().name().to_owned()),
            ("producer", self.producer()),
            ("IR version", model.ir_version().to_string()),
            ("opsets", opsets.join(", ")),
        ];
        let facts = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
        section(f, "Model", facts.map(|(name, fact)| (name.to_owned(), fact)))?;
        let value = |value: ValueInfo<'_>| (value.name().to_owned(), value.type_name());
        section(f, "Inputs", model.graph().inputs().map(value))?;
        section(f, "Outputs", model.graph().outputs().map(value))?;

        let counts = operators.iter().map(|(op, count)| (op.clone(), count.to_string()));
        section(f, &format!("Nodes: {}", self.node_count()), counts)?;

        let elements = weights.iter().map(|it| it.dims.iter().product::<usize>() as u64).sum();
        let (elements, bytes) = (HumanCount(elements), HumanBytes(self.weight_bytes()));
        let largest = weights.iter().take(LISTED_WEIGHTS).map(|weight| {
            let WeightInfo { name, dtype, dims, bytes, .. } = weight;
            (name.clone(), format!("{dtype}{dims:?}, {}", HumanBytes(*bytes as u64)))
        });
        let others = weights.len().saturating_sub(LISTED_WEIGHTS);
        let rest = (others > 0).then(|| ("...".into(), format!("and {others} more")));
        let title = format!("Weights: {}, with {elements} elements in {bytes}", weights.len());
        section(f, &title, largest.chain(rest))?;

        section(f, "Source lines", self.sources.iter().cloned())?;
        if let Some(graph) = &self.graph {
            writeln!(f, "{}", paint(HEADING, "Graph"))?;
            graph.lines().try_for_each(|line| writeln!(f, "  {}", Escaped(line)))?;
        }
        Ok(())
    }
}

/// Two columns under a title, or nothing if there are no rows.
fn section(
    f: &mut Formatter<'_>,
    title: &str,
    rows: impl Iterator<Item = (String, String)>,
) -> fmt::Result {
    const WIDEST_PADDING: usize = 60;
    let rows: Vec<_> = rows.map(|(name, fact)| (Escaped(&name).to_string(), fact)).collect();
    let Some(widest) = rows.iter().map(|(name, _)| name.chars().count()).max() else {
        return Ok(());
    };
    let width = widest.min(WIDEST_PADDING);
    writeln!(f, "{}", paint(HEADING, title))?;
    rows.iter().try_for_each(|(name, fact)| writeln!(f, "  {name:width$}  {}", Escaped(fact)))
}

impl DisplayJson for Description {
    fn fmt(&self, f: &mut nojson::JsonFormatter<'_, '_>) -> fmt::Result {
        let (graph, summary) = (self.model.graph(), &self.summary);
        f.object(|f| {
            f.member("name", graph.name())?;
            f.member("producer", self.producer())?;
            f.member("ir_version", self.model.ir_version())?;
            f.member("opsets", object(|f| f.members(self.opsets())))?;
            f.member("inputs", graph.inputs().map(value_json).collect::<Vec<_>>())?;
            f.member("outputs", graph.outputs().map(value_json).collect::<Vec<_>>())?;
            f.member("nodes", self.node_count())?;
            f.member("operators", object(|f| f.members(summary.operators.iter().cloned())))?;
            f.member("weight_bytes", self.weight_bytes())?;
            f.member("weights", summary.weights.iter().map(weight_json).collect::<Vec<_>>())?;
            f.member("source_lines", object(|f| f.members(self.sources.iter().cloned())))?;
            f.member("graph", &self.graph)
        })
    }
}

fn value_json(value: ValueInfo<'_>) -> impl DisplayJson {
    object(move |f| {
        f.member("name", value.name())?;
        f.member("type", value.type_name())
    })
}

fn weight_json(weight: &WeightInfo) -> impl DisplayJson {
    object(move |f| {
        f.member("name", &weight.name)?;
        f.member("dtype", weight.dtype.name())?;
        f.member("dims", &weight.dims)?;
        f.member("bytes", weight.bytes)
    })
}
