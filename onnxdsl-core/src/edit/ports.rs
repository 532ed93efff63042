//! Renames a value, and changes the element type of an input.

use super::lookup::{all_names, unknown_value};
use super::substitution::needs_newer_opset;
use super::{Edit, Edited};
use crate::convert::Target;
use crate::graph::{Builder, Label, ROOT, Use, ValueId, WorkGraph};
use crate::{Context, DataType, Name, Result, Type, bail, emit, ensure};

impl Edit<'_> {
    /// Renames the value of the main graph, or else each value of that name in a subgraph or function.
    pub fn rename(mut self, old: &str, new: &str) -> Result<Edited> {
        let names = all_names(self.original);
        if !names.iter().any(|&name| name == old) {
            return Err(unknown_value(self.original, old));
        }
        ensure!(!new.is_empty(), "a name cannot be empty");
        let (mut is_taken, mut is_outside_functions) = (false, false);
        self.original.graph.walk(&mut |graph| {
            is_taken |= graph.defined_names().any(|name| name == new);
            is_outside_functions |= graph.defined_names().any(|name| name == old);
        });
        if !is_outside_functions {
            is_taken = names.iter().any(|&name| name == new);
        }
        ensure!(!is_taken || old == new, "there is a value named `{new}` already");
        if is_outside_functions {
            for value in namesakes(&self.graph, old) {
                self.graph[value].rename(new.into());
            }
        } else {
            let mut rename = |name: &mut Name| {
                if *name == old {
                    *name = new.into();
                }
            };
            self.rest.functions.iter_mut().for_each(|it| it.body.rename_values(&mut rename));
        }
        self.finish()
    }

    /// The input is cast to its old type before any node reads it.
    pub fn change_input_type(mut self, name: &str, dtype: DataType) -> Result<Edited> {
        let input = self.input(name)?;
        let Type::Tensor(old, shape) = self.graph[input].declared.clone() else {
            bail!("the input `{name}` is {}, which is no tensor", self.graph[input].declared);
        };
        if old == dtype {
            return self.finish();
        }
        let opset = self.opset();
        let (graph, target) = (&mut self.graph, Target::at(opset));
        graph.assume_declared(ROOT);
        cast_default(graph, input, dtype).context(|| format!("the default of `{name}`"))?;
        graph[input].declared = Type::Tensor(dtype, shape);
        graph[input].fact = graph[input].declared.clone().into();
        graph.drop_declarations_of(ROOT, &[input].into_iter().collect());
        let ty = graph[input].declared.clone();
        graph[ROOT].output_infos().filter(|it| it.name == name).for_each(|it| it.ty = ty.clone());

        let (given, start, mark) = (graph.operand(input), graph.start_of(ROOT), graph.mark());
        let label = Label { values: Some(name.into()), ..Label::default() };
        let mut builder = Builder::new(graph, start).labelled(label).converting(&target);
        let cast = emit!(builder, Cast(given, to = old)).map_err(needs_newer_opset)?;
        let cast = cast.value.expect("the builder writes");
        graph.replace_uses_if(input, cast, |_, site| match site {
            Use::Input(node, _) => node < mark,
            Use::Output(block, _) => block != ROOT,
        });
        graph.release(vec![cast]);
        self.finish()
    }
}

fn namesakes(graph: &WorkGraph, name: &str) -> Vec<ValueId> {
    let in_block =
        |block| graph.values_of(block).into_iter().filter(|&it| graph[it].name() == name);
    match Vec::from_iter(in_block(ROOT)) {
        none if none.is_empty() => {
            graph.blocks_within(ROOT).into_iter().flat_map(in_block).collect()
        }
        own => own,
    }
}

fn cast_default(graph: &mut WorkGraph, input: ValueId, dtype: DataType) -> Result<()> {
    let Some(weight) = graph[input].weight() else { return Ok(()) };
    let Some(old) = weight.as_dense() else { bail!("it is sparse") };
    let new = old.cast(dtype)?;
    ensure!(new.cast(old.dtype())? == *old, "{dtype} cannot hold it");
    graph.set_weight(input, new);
    Ok(())
}
