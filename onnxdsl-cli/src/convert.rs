//! `onnxdsl convert`: rewrites a model for another opset.

use std::collections::BTreeSet;
use std::path::PathBuf;

use onnxdsl::{Error, Model, Result};

use crate::{terminal, within};

/// Rewrites a model to mean the same at another opset, or with standard operators only.
#[derive(clap::Args)]
#[command(after_help = examples![
    "convert model.onnx --opset 21 --out converted.onnx",
    "convert model.onnx --standard --out portable.onnx",
])]
pub(crate) struct Convert {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// The opset to convert to, from 13 to 29
    #[arg(long, value_name = "N", required_unless_present = "standard")]
    opset: Option<i64>,
    /// Replace onnxruntime's own operators, such as those of com.microsoft, with standard ones
    #[arg(long)]
    standard: bool,
    /// The file to write, which may be the model's own
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Convert {
    pub(crate) fn execute(self) -> Result<()> {
        let mut warnings = BTreeSet::new();
        terminal::working("converting", || {
            let failed = within(format!("cannot convert `{}`", self.model.display()));
            self.convert(Model::load(&self.model)?, &mut warnings).map_err(failed)?.save(&self.out)
        })?;
        warnings.iter().for_each(|warning| terminal::print_warning(warning));
        Ok(())
    }

    fn convert(&self, mut model: Model, warnings: &mut BTreeSet<String>) -> Result<Model> {
        if let Some(opset) = self.opset {
            model = model.to_opset(opset)?;
            warnings.extend(model.warnings().map(String::from));
        }
        if self.standard {
            model = model.to_standard()?;
            warnings.extend(model.warnings().map(String::from));
        }
        match self.opset.zip(model.opset()).filter(|(wanted, reached)| wanted != reached) {
            Some((_, lowest)) => Err(Error::new(format!(
                "the standard operators that replace onnxruntime's own need opset {lowest} or later"
            ))),
            None => Ok(model),
        }
    }
}
