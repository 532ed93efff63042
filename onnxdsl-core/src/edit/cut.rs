//! Chooses a model's inputs and outputs among its values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reading::declarable_type;
use super::{Edit, Edited};
use crate::graph::{Maker, Output, ROOT, ValueId};
use crate::ir::ValueInfo;
use crate::passes::remove_dead_code;
use crate::{Result, Type, bail, ensure};

impl Edit<'_> {
    /// The part that computes `outputs` from `inputs`, or else from the inputs that it needs.
    pub fn extract(mut self, inputs: Option<&[&str]>, outputs: &[&str]) -> Result<Edited> {
        let (starts, ends) = (self.distinct(inputs.unwrap_or_default())?, self.distinct(outputs)?);
        self.infer()?;
        let mut outputs = self.outputs(&ends)?;
        let mut parameters = Vec::new();
        for &start in &starts {
            let parameter = self.cut_at(start)?;
            for output in outputs.iter_mut().filter(|output| output.value() == start) {
                *output = Output::as_it_is(parameter, output.info.clone());
            }
            parameters.push(parameter);
        }
        self.graph.edit_outputs(ROOT, |old| *old = outputs);
        remove_dead_code(&mut self.graph);
        self.keep_parameters(parameters, inputs.is_some())?;
        self.finish()
    }

    /// A value that is an output already stays where it is.
    pub fn add_outputs(mut self, names: &[&str]) -> Result<Edited> {
        let mut values = self.distinct(names)?;
        values.retain(|&value| !self.graph[value].is_output_of(ROOT));
        self.infer()?;
        self.outputs(&values)?.into_iter().for_each(|output| self.graph.add_output(ROOT, output));
        self.finish()
    }

    /// The inputs stay, even those that nothing reads any more.
    pub fn remove_outputs(mut self, names: &[&str]) -> Result<Edited> {
        let all: Vec<_> = self.graph[ROOT].output_values().collect();
        let gone = names.iter().map(|name| self.among("output", name, &all));
        let gone = gone.collect::<Result<Vec<_>>>()?;
        self.graph.edit_outputs(ROOT, |outputs| outputs.retain(|it| !gone.contains(&it.value())));
        self.graph.release(gone);
        self.finish()
    }

    fn distinct(&self, names: &[&str]) -> Result<Vec<ValueId>> {
        let mut seen = FxHashSet::default();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            bail!("`{name}` is listed twice");
        }
        self.values(names)
    }

    /// An output keeps its declaration. That of another value may be stale, so it is inferred.
    fn outputs(&mut self, values: &[ValueId]) -> Result<Vec<Output>> {
        let graph = &self.graph;
        let known: FxHashMap<_, _> =
            graph[ROOT].outputs().iter().map(|it| (it.value(), it)).collect();
        let output = |value: &ValueId| match known.get(value) {
            Some(&output) => Ok(output.clone()),
            None => {
                let info = ValueInfo::new(graph[*value].name().clone(), self.port_type(*value)?);
                Ok(Output::as_it_is(*value, info))
            }
        };
        let outputs = values.iter().map(output).collect();
        self.graph.drop_declarations_of(ROOT, &values.iter().copied().collect());
        outputs
    }

    fn port_type(&self, value: ValueId) -> Result<Type> {
        let value = &self.graph[value];
        let ty = match value.maker() {
            Maker::Parameter(_) => value.declared.clone(),
            _ => declarable_type(&value.fact.ty),
        };
        ensure!(
            ty != Type::Unknown,
            "the type of `{}` is not known: it depends on an operator that is not known, and the \
             file does not declare it",
            value.name()
        );
        Ok(ty)
    }

    /// Gives the parameter that takes the place of `value`.
    fn cut_at(&mut self, value: ValueId) -> Result<ValueId> {
        if self.graph[value].maker() == Maker::Parameter(ROOT) {
            return Ok(value);
        }
        let (ty, name) = (self.port_type(value)?, self.graph[value].name().clone());
        let parameter = self.graph.add_parameter(ROOT, ty);
        self.graph[parameter].set_hint(Some(name));
        self.graph.replace_uses(value, parameter);
        Ok(parameter)
    }

    /// Keeps `chosen`, and after them the other inputs that are read. If the choice `is_complete`,
    /// those must have a default.
    fn keep_parameters(&mut self, chosen: Vec<ValueId>, is_complete: bool) -> Result<()> {
        let graph = &mut self.graph;
        let is_chosen: FxHashSet<_> = chosen.iter().collect();
        let others = graph.parameters_of(ROOT).into_iter().filter(|it| !is_chosen.contains(it));
        let (unread, read): (Vec<_>, Vec<_>) = others.partition(|&it| graph[it].uses().is_empty());
        let lacking = read.iter().filter(|&&it| is_complete && graph[it].weight().is_none());
        let lacking: Vec<_> = lacking.map(|&it| format!("`{}`", graph[it].name())).collect();
        ensure!(
            lacking.is_empty(),
            "the part also depends on {}, which its inputs lack",
            lacking.join(" and ")
        );
        for &idle in chosen.iter().filter(|&&it| graph[it].uses().is_empty()) {
            self.warnings.push(format!("no output depends on the input `{}`", graph[idle].name()));
        }
        graph.edit_parameters(ROOT, |old| *old = [chosen, read].concat());
        graph.release(unread);
        Ok(())
    }
}
