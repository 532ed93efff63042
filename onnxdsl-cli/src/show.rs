//! `onnxdsl show`: describes a model.

use std::fmt::{self, Formatter};
use std::path::PathBuf;

use indicatif::{HumanBytes, HumanCount};
use onnxdsl::{Graph, Model, Result, Summary, ValueInfo, WeightInfo};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::terminal::{self, Escaped, HEADING, paint};

const LISTED_WEIGHTS: usize = 10;

/// Prints a model's inputs, outputs, opsets, operator counts, weight sizes and graph.
#[derive(clap::Args)]
#[command(after_help = examples![
    "show model.onnx --brief",
    "show model.onnx --value features",
])]
pub(crate) struct Show {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// Leave out the graph and the source lines of its nodes
    #[arg(long)]
    brief: bool,
    /// Print only this value's inferred type, and the nodes that make and read it
    #[arg(long, value_name = "NAME", conflicts_with = "brief")]
    value: Option<String>,
    /// Print one JSON object, which lists every weight
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Description {
    name: String,
    producer: String,
    ir_version: i64,
    #[serde(serialize_with = "as_object")]
    opsets: Vec<(String, i64)>,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    nodes: usize,
    #[serde(serialize_with = "as_object")]
    operators: Vec<(String, usize)>,
    weight_bytes: u64,
    weights: Vec<Weight>,
    /// By the names of nodes.
    #[serde(serialize_with = "as_object")]
    source_lines: Vec<(String, String)>,
    graph: Option<String>,
}

#[derive(Serialize)]
struct Port {
    name: String,
    r#type: String,
}

#[derive(Serialize)]
struct Weight {
    name: String,
    dtype: &'static str,
    dims: Vec<usize>,
    bytes: u64,
}

fn as_object<S: Serializer>(pairs: &[(String, impl Serialize)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

impl Show {
    pub(crate) fn execute(self) -> Result<()> {
        if let Some(name) = &self.value {
            return self.show_value(name);
        }
        let description = terminal::working("reading", || {
            Model::load(&self.model).map(|model| Description::of(&model, self.brief))
        })?;
        if self.json { terminal::print_json(description) } else { terminal::print(description) }
    }

    fn show_value(&self, name: &str) -> Result<()> {
        let model = terminal::working("reading", || Model::load(&self.model))?;
        let value = model.value(name)?;
        let (ty, producer) = (value.type_name(), value.producer().map(|node| node.to_string()));
        let readers: Vec<_> = value.readers().map(|node| node.to_string()).collect();
        if self.json {
            return terminal::print_json(
                json!({"name": name, "type": ty, "producer": producer, "readers": readers}),
            );
        }
        terminal::print(fmt::from_fn(|f| {
            writeln!(f, "{}: {}", Escaped(name), Escaped(&ty))?;
            for (heading, nodes) in [("made by", producer.as_slice()), ("read by", &readers)] {
                if !nodes.is_empty() {
                    writeln!(f, "{}", paint(HEADING, heading))?;
                }
                for line in nodes.iter().flat_map(|node| node.lines()) {
                    writeln!(f, "  {}", Escaped(line))?;
                }
            }
            Ok(())
        }))
    }
}

impl Description {
    fn of(model: &Model, is_brief: bool) -> Self {
        let (graph, Summary { operators, weights, .. }) = (model.graph(), model.summary());
        let producer = format!("{} {}", model.producer_name(), model.producer_version());
        let opset = |(domain, at): (&str, _)| {
            (if domain.is_empty() { "ai.onnx" } else { domain }.into(), at)
        };
        let port = |it: ValueInfo<'_>| Port { name: it.name().into(), r#type: it.type_name() };
        let weight = |WeightInfo { name, dtype, dims, bytes, .. }| Weight {
            name,
            dtype: dtype.name(),
            dims,
            bytes: bytes as u64,
        };
        Self {
            name: graph.name().into(),
            producer: producer.trim().into(),
            ir_version: model.ir_version(),
            opsets: model.opsets().map(opset).collect(),
            inputs: graph.inputs().map(port).collect(),
            outputs: graph.outputs().map(port).collect(),
            nodes: operators.iter().map(|(_, count)| count).sum(),
            operators,
            weight_bytes: weights.iter().map(|weight| weight.bytes as u64).sum(),
            weights: weights.into_iter().map(weight).collect(),
            source_lines: if is_brief { Vec::new() } else { sources(graph) },
            graph: (!is_brief).then(|| model.outline()),
        }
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
        let Self { opsets, operators, weights, .. } = self;
        let opsets: Vec<_> = opsets.iter().map(|(domain, at)| format!("{domain} {at}")).collect();
        let facts = [
            ("name", self.name.clone()),
            ("producer", self.producer.clone()),
            ("IR version", self.ir_version.to_string()),
            ("opsets", opsets.join(", ")),
        ];
        let facts = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
        section(f, "Model", facts.map(|(name, fact)| (name.to_owned(), fact)))?;
        let port = |port: &Port| (port.name.clone(), port.r#type.clone());
        section(f, "Inputs", self.inputs.iter().map(port))?;
        section(f, "Outputs", self.outputs.iter().map(port))?;

        let counts = operators.iter().map(|(op, count)| (op.clone(), count.to_string()));
        section(f, &format!("Nodes: {}", self.nodes), counts)?;

        let elements = weights.iter().map(|it| it.dims.iter().product::<usize>() as u64).sum();
        let (elements, bytes) = (HumanCount(elements), HumanBytes(self.weight_bytes));
        let largest = weights.iter().take(LISTED_WEIGHTS).map(|weight| {
            let Weight { name, dtype, dims, bytes } = weight;
            (name.clone(), format!("{dtype}{dims:?}, {}", HumanBytes(*bytes)))
        });
        let others = weights.len().saturating_sub(LISTED_WEIGHTS);
        let rest = (others > 0).then(|| ("...".into(), format!("and {others} more")));
        let title = format!("Weights: {}, with {elements} elements in {bytes}", weights.len());
        section(f, &title, largest.chain(rest))?;

        section(f, "Source lines", self.source_lines.iter().cloned())?;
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
