//! `onnxdsl draw`: writes a picture of a model.

use std::path::PathBuf;

use onnxdsl::{Model, Result};

/// Draws a model, with its shapes, subgraphs and functions.
#[derive(clap::Args)]
#[command(after_help = examples!["draw model.onnx --out model.svg"])]
pub(crate) struct Draw {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// The picture to write: an .svg file, or a .dot file for Graphviz
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Draw {
    pub(crate) fn execute(self) -> Result<()> {
        Model::load(&self.model)?.draw(&self.out)
    }
}
