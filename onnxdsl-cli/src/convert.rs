//! `onnxdsl convert`: rewrites a model for another opset.

use std::path::PathBuf;

use onnxdsl::{Model, Result};

use crate::{terminal, within};

/// Rewrites a model to mean the same at another opset.
#[derive(clap::Args)]
pub(crate) struct Convert {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// The opset to convert to, from 13 to 29
    #[arg(long, value_name = "N")]
    opset: i64,
    /// The file to write, which may be the model's own
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Convert {
    pub(crate) fn execute(self) -> Result<()> {
        terminal::working("converting", || {
            let failed = within(format!("cannot convert `{}`", self.model.display()));
            Model::load(&self.model)?.to_opset(self.opset).map_err(failed)?.save(&self.out)
        })
    }
}
