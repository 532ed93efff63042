//! `onnxdsl rewrite`: replaces the parts of a model that match a pattern.

use std::path::PathBuf;

use onnxdsl::edit::{Report, Rule};
use onnxdsl::{Error, Model, Result};
use serde_json::json;

use crate::{terminal, within};

/// Finds the parts of a model that mean what a small model means, and puts another in their place.
///
/// Each match and its replacement are run on seeded inputs, and must agree. The report counts the
/// matches, and says why the near misses were left.
#[derive(clap::Args)]
#[command(after_help = examples![
    "rewrite model.onnx --find pattern.onnxtxt --replace replacement.onnxtxt --out new.onnx",
])]
pub(crate) struct Rewrite {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// A model that is the pattern; give it several times, each with a --replace, for several rules
    #[arg(long, value_name = "FILE", required = true)]
    find: Vec<PathBuf>,
    /// A model with the same inputs and outputs, to put in the pattern's place
    #[arg(long, value_name = "FILE", required = true)]
    replace: Vec<PathBuf>,
    /// Apply the rules without checking that they keep the results
    #[arg(long)]
    changing_results: bool,
    /// The file to write, which may be the model's own
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Print one JSON object, which lists every near miss
    #[arg(long)]
    json: bool,
}

impl Rewrite {
    pub(crate) fn execute(self) -> Result<()> {
        let (model, report) = terminal::working("rewriting", || self.rewrite())?;
        model.warnings().for_each(terminal::print_warning);
        if !self.json {
            let text = report.to_string();
            return text.lines().try_for_each(|line| {
                terminal::print(format_args!("{}\n", terminal::Escaped(line)))
            });
        }
        let rules = report.rules.iter().map(|rule| {
            let misses = rule.near_misses.iter().map(|miss| json!({"node": miss.node, "reason": miss.reason}));
            json!({"name": rule.name, "replaced": rule.replaced, "near_misses": Vec::from_iter(misses)})
        });
        terminal::print_json(json!({"replaced": report.replaced(), "rules": Vec::from_iter(rules)}))
    }

    fn rewrite(&self) -> Result<(Model, Report)> {
        if self.find.len() != self.replace.len() {
            return Err(Error::new("each --find needs one --replace"));
        }
        let rule = |(find, replace): (&PathBuf, &PathBuf)| {
            let failed =
                within(format!("`{}` and `{}` are no rule", find.display(), replace.display()));
            let rule = Rule::new(Model::load(find)?, Model::load(replace)?).map_err(failed)?;
            Ok(if self.changing_results { rule.changing_results() } else { rule })
        };
        let rules = self.find.iter().zip(&self.replace).map(rule).collect::<Result<Vec<_>>>()?;
        let failed = within(format!("cannot rewrite `{}`", self.model.display()));
        let (model, report) = Model::load(&self.model)?.rewrite(&rules).map_err(failed)?;
        model.save(&self.out).map(|()| (model, report))
    }
}
