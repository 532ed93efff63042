//! `onnxdsl optimize`: writes a smaller model with the same results.

use std::path::PathBuf;

use onnxdsl::{Graph, Model, Result};
use serde::Serialize;

use crate::{terminal, within};

/// Folds constants and removes needless nodes, keeping the results, the interface and the opset.
#[derive(clap::Args)]
#[command(after_help = examples![
    "optimize model.onnx --out lean.onnx",
    "optimize model.onnx --fuse --out fused.onnx",
])]
pub(crate) struct Optimize {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// Also fuse nodes into the standard operators that the opset has, which changes the rounding
    #[arg(long)]
    fuse: bool,
    /// The file to write, which may be the model's own
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    nodes_before: usize,
    nodes_after: usize,
}

impl Optimize {
    pub(crate) fn execute(self) -> Result<()> {
        let models = terminal::working("optimising", || self.rewrite())?;
        models[1].warnings().for_each(terminal::print_warning);
        let [before, after] = models.map(|model| {
            let bodies = model.functions().map(|function| function.body());
            bodies.chain([model.graph()]).map(node_count).sum()
        });
        if !self.json {
            return terminal::print(format_args!("nodes: {before} before, {after} after\n"));
        }
        terminal::print_json(Report { nodes_before: before, nodes_after: after })
    }

    /// Gives the models before and after.
    fn rewrite(&self) -> Result<[Model; 2]> {
        let model = Model::load(&self.model)?;
        let smaller = if self.fuse { model.fuse() } else { model.optimize() }
            .map_err(within(format!("cannot optimise `{}`", self.model.display())))?;
        smaller.save(&self.out)?;
        Ok([model, smaller])
    }
}

fn node_count(graph: Graph<'_>) -> usize {
    graph.nodes().map(|node| 1 + node.subgraphs().map(node_count).sum::<usize>()).sum()
}
