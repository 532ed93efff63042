//! `onnxdsl weights`: lists a model's weights, or writes them to a file.

use std::path::{Path, PathBuf};

use onnxdsl::{Error, Model, Result, Weights};

use crate::terminal::{self, Escaped};

/// Lists the tensors that a model stores, or writes them to a .safetensors or .npz file.
///
/// They are its initializers and Constant nodes, in subgraphs and functions too. `edit --weights`
/// puts changed ones back.
#[derive(clap::Args)]
#[command(after_help = examples![
    "weights model.onnx",
    "weights model.onnx weight bias --out head.safetensors",
])]
pub(crate) struct WeightsCommand {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// Take only these weights
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The .safetensors or .npz file to write; an .npz file has the names without a leading slash
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl WeightsCommand {
    pub(crate) fn execute(self) -> Result<()> {
        let all = terminal::working("reading", || Model::load(&self.model))?.weights();
        let names: Vec<&str> = match self.names.is_empty() {
            true => all.names().collect(),
            false => self.names.iter().map(String::as_str).collect(),
        };
        let Some(out) = &self.out else {
            let line = |name: &&str| {
                Ok(format!("{}: {}\n", Escaped(name), all.get_value(name)?.type_name()))
            };
            return terminal::print(names.iter().map(line).collect::<Result<String>>()?);
        };
        let is_archive = has_extension(out, "npz");
        if !is_archive && !has_extension(out, "safetensors") {
            return Err(Error::new(format!(
                "`{}` must end in .safetensors or .npz",
                out.display()
            )));
        }
        let mut chosen = Weights::new();
        for name in names {
            // A zip archive holds no absolute paths.
            let relative = name.strip_prefix('/').filter(|it| is_archive && !all.contains(it));
            chosen.insert_value(relative.unwrap_or(name), &all.get_value(name)?)?;
        }
        terminal::working("writing", || {
            if is_archive { chosen.save_npz(out) } else { chosen.save(out) }
        })
    }
}

pub(crate) fn load(path: &Path) -> Result<Weights> {
    if has_extension(path, "npz") { Weights::load_npz(path) } else { Weights::load(path) }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
