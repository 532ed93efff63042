//! `onnxdsl edit`: cuts a model, and changes its interface and its weights.

use std::fmt;
use std::path::PathBuf;

use onnxdsl::{DataType, Model, Result, Shape};

use crate::terminal::{self, Escaped};
use crate::{weights, within};

/// Cuts a model, changes its inputs and outputs, or replaces its weights.
///
/// Each option may be given several times. They take effect in the order in which they are listed
/// here, so --rename comes last. Nothing is written if an edit is refused.
#[derive(clap::Args)]
#[command(after_help = examples![
    "edit model.onnx --output features --out backbone.onnx",
    "edit model.onnx --shape image=batch,2,2 --rename image=photos --out batched.onnx",
])]
pub(crate) struct Edit {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    #[command(flatten)]
    changes: Changes,
    /// The file to write, which may be the model's own
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Changes {
    /// Replace the weights that have the names of those in this .safetensors or .npz file
    #[arg(long, value_name = "FILE")]
    weights: Vec<PathBuf>,
    /// Start the model at this value; every input that the part needs must then be listed
    #[arg(long, value_name = "NAME")]
    input: Vec<String>,
    /// End the model at this value, in place of its outputs
    #[arg(long, value_name = "NAME")]
    output: Vec<String>,
    /// Make this value an output too
    #[arg(long, value_name = "NAME")]
    add_output: Vec<String>,
    /// Remove this output, and the nodes that only it needs
    #[arg(long, value_name = "NAME")]
    remove_output: Vec<String>,
    /// Fix a named size, as in batch=1
    #[arg(long, value_name = "NAME=N", value_parser = named(str::parse::<usize>))]
    size: Vec<(String, usize)>,
    /// Give an input another shape, as in image=batch,3,224,224; constants that held an old size follow
    #[arg(long, value_name = "NAME=SIZES", value_parser = named(str::parse::<Shape>))]
    shape: Vec<(String, Shape)>,
    /// Give an input another element type, as in ids=int32, which is cast to the old one
    #[arg(long, value_name = "NAME=TYPE", value_parser = named(parse_type))]
    input_type: Vec<(String, DataType)>,
    /// Rename an input, an output or any other value
    #[arg(long, value_name = "OLD=NEW", value_parser = named(str::parse::<String>))]
    rename: Vec<(String, String)>,
}

/// Reads `NAME=..`. The name may itself hold a `=`.
pub(crate) fn named<T, E: fmt::Display>(
    parse: fn(&str) -> Result<T, E>,
) -> impl Fn(&str) -> Result<(String, T), String> + Clone {
    move |argument| {
        let (name, value) = argument.rsplit_once('=').ok_or("it has no `=`")?;
        Ok((name.into(), parse(value).map_err(|cause| cause.to_string())?))
    }
}

fn parse_type(name: &str) -> Result<DataType, &'static str> {
    let standard = match name {
        "float32" => "float",
        "float64" => "double",
        name => name,
    };
    DataType::from_name(standard)
        .ok_or("expected an element type such as float, float16, int32, uint8 or bool")
}

impl Edit {
    pub(crate) fn execute(self) -> Result<()> {
        let mut warnings = Vec::new();
        let edited = terminal::working("editing", || {
            let failed = within(format!("cannot edit `{}`", self.model.display()));
            let edited =
                self.changes.apply(Model::load(&self.model)?, &mut warnings).map_err(failed)?;
            edited.save(&self.out).map(|()| edited)
        })?;
        warnings.iter().for_each(|warning| terminal::print_warning(warning));
        let graph = edited.graph();
        let ports =
            graph.inputs().map(|it| ("input", it)).chain(graph.outputs().map(|it| ("output", it)));
        let lines = ports.map(|(kind, it)| {
            format!("{kind} {}: {}\n", Escaped(it.name()), Escaped(&it.type_name()))
        });
        terminal::print(lines.collect::<String>())
    }
}

impl Changes {
    fn apply(&self, mut model: Model, warnings: &mut Vec<String>) -> Result<Model> {
        let mut step = |is_wanted: bool, edit: &dyn Fn(&Model) -> Result<Model>| {
            if is_wanted {
                model = edit(&model)?;
                warnings.extend(model.warnings().map(String::from));
            }
            Result::<()>::Ok(())
        };
        for file in &self.weights {
            step(true, &|model| model.with_weights(&weights::load(file)?))?;
        }
        step(!(self.input.is_empty() && self.output.is_empty()), &|model| self.cut(model))?;
        step(!self.add_output.is_empty(), &|model| model.with_outputs(&self.add_output))?;
        step(!self.remove_output.is_empty(), &|model| model.without_outputs(&self.remove_output))?;
        for (name, size) in &self.size {
            step(true, &|model| model.with_size(name, *size))?;
        }
        step(!self.shape.is_empty(), &|model| model.with_input_shapes(self.shape.iter().cloned()))?;
        for (name, dtype) in &self.input_type {
            step(true, &|model| model.with_input_type(name, *dtype))?;
        }
        for (old, new) in &self.rename {
            step(true, &|model| model.renamed(old, new))?;
        }
        Ok(model)
    }

    fn cut(&self, model: &Model) -> Result<Model> {
        match (&self.input[..], &self.output[..]) {
            ([], outputs) => model.with_only_outputs(outputs),
            (inputs, []) => {
                model.extract(inputs, model.graph().outputs().map(|output| output.name()))
            }
            (inputs, outputs) => model.extract(inputs, outputs),
        }
    }
}
