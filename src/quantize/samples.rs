//! The inputs that a model is measured on.

use std::path::{Path, PathBuf};

use onnxdsl_core::ir::Graph;
use onnxdsl_core::{Context, Name, Type, Value as Data, ensure, error, file, suggest};

use crate::testing::{data_sets, value_file};
use crate::trace::Handle;
use crate::{Model, Result};

#[derive(Clone)]
pub(super) enum Given {
    ByPosition(Vec<Data>),
    ByName(Vec<(Name, Data)>),
    Folder(PathBuf),
}

pub(super) struct Sample {
    /// How messages refer to it.
    pub(super) label: String,
    pub(super) inputs: Vec<(Name, Data)>,
}

pub(super) fn read(model: &Model, given: &[Result<Given>]) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for given in given {
        let label = format!("sample {}", samples.len());
        let inputs = match given.clone().context(|| &label)? {
            Given::ByPosition(data) => {
                model.data_by_name(data.into_iter().map(Handle::Data).collect())
            }
            Given::ByName(inputs) => Ok(inputs),
            Given::Folder(folder) => {
                samples.extend(in_folder(&model.ir().graph, &folder)?);
                continue;
            }
        };
        samples.push(Sample { inputs: inputs.context(|| &label)?, label });
    }
    Ok(samples)
}

fn in_folder(graph: &Graph, folder: &Path) -> Result<Vec<Sample>> {
    let is_sample = value_file(folder, "input", 0).is_file();
    let folders = if is_sample { vec![folder.into()] } else { data_sets(folder)? };
    let sample = |folder: &PathBuf| {
        let label = format!("the sample `{}`", folder.display());
        Ok(Sample { inputs: inputs_in(graph, folder).context(|| &label)?, label })
    };
    folders.iter().map(sample).collect()
}

fn inputs_in(graph: &Graph, folder: &Path) -> Result<Vec<(Name, Data)>> {
    let required = Vec::from_iter(graph.required_inputs());
    let paths = (0..).map(|position| value_file(folder, "input", position));
    let input = |(position, path): (usize, PathBuf)| {
        let placed = required.get(position);
        let (name, data) =
            file::load_named_value(&path, placed.map_or(&Type::Unknown, |it| &it.ty))?;
        if name.is_empty() {
            let count = required.len();
            let surplus = || error!("there is an input_{position}.pb, but the model takes {count}");
            return Ok((placed.ok_or_else(surplus)?.name.clone(), data));
        }
        let names = graph.inputs.iter().map(|input| &input.name);
        ensure!(
            names.clone().any(|known| *known == name),
            "input_{position}.pb is named `{name}`, but the model has no such input{}",
            suggest::hint("inputs", &name, names)
        );
        Ok((name, data))
    };
    paths.take_while(|path| path.exists()).enumerate().map(input).collect()
}
