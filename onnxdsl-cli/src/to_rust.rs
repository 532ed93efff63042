//! `onnxdsl to-rust`: writes a model as a script.

use std::path::PathBuf;

use onnxdsl::{Error, Model, Result};

use crate::terminal::{self, Escaped};
use crate::within;

/// Writes a model as a Rust #[script], with its weights in a safetensors file beside it.
///
/// Other weights in that place are replaced only if the .rs file is from an earlier run and names
/// them.
#[derive(clap::Args)]
#[command(after_help = examples!["to-rust model.onnx --out model.rs"])]
pub(crate) struct ToRust {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// The .rs file to write; without it, the source is printed and no weights are saved
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl ToRust {
    pub(crate) fn execute(self) -> Result<()> {
        if let Some(out) = self
            .out
            .as_ref()
            .filter(|out| !out.extension().is_some_and(|it| it.eq_ignore_ascii_case("rs")))
        {
            return Err(Error::new(format!(
                "cannot write `{}`: it must end in .rs",
                out.display()
            )));
        }
        let script = terminal::working("translating", || {
            let failed = within(format!("cannot write `{}` as Rust", self.model.display()));
            Model::load(&self.model)?.to_rust().map_err(failed)
        })?;
        let Some(out) = self.out else { return terminal::print(script.source()) };
        let weights = terminal::working("saving", || script.save(&out))?;
        [out].into_iter().chain(weights).try_for_each(|path| {
            terminal::print(format_args!("wrote {}\n", Escaped(&path.to_string_lossy())))
        })
    }
}
