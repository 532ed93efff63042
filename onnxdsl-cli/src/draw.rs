//! `onnxdsl draw`: writes a picture of a model.

use std::path::PathBuf;

use onnxdsl_core::{Result, bail, draw, file};

/// Draws a model, with its shapes, subgraphs and functions.
#[derive(clap::Args)]
pub(crate) struct Draw {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// The picture to write: an .svg file, or a .dot file for Graphviz
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Draw {
    pub(crate) fn execute(self) -> Result<()> {
        let render = match self.out.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => draw::to_svg,
            Some("dot" | "gv") => draw::to_dot,
            _ => bail!("cannot write `{}`: it must end in .svg or .dot", self.out.display()),
        };
        let picture = render(&file::load_model(&self.model)?);
        file::write_atomically(&self.out, |out| Ok(out.write_all(picture.as_bytes())?))
    }
}
