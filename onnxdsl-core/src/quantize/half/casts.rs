//! Retypes the nodes that compute in `f16`, and casts each value that the other side needs, once.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Halves, Side, half_origin};
use crate::convert::Target;
use crate::graph::{NodeId, Use, ValueId, WorkGraph};
use crate::quantize::{builder_for, constant, place_after};
use crate::{Array, DataType, Op, Result, Type, attributes};

/// A larger constant that both sides read is stored once, and cast.
const MOST_ELEMENTS_OF_A_COPY: usize = 64;

/// `halved` has the weights that are stored as `f16` whoever reads them.
pub(super) fn write(
    graph: &mut WorkGraph,
    halves: &Halves,
    narrow: &FxHashSet<NodeId>,
    halved: &FxHashMap<ValueId, Array>,
    target: Target,
) -> Result<()> {
    let is_narrow = |side| matches!(side, Side::Of(node) if narrow.contains(&node));
    let needs = |value: ValueId| {
        let mut needs =
            Needs { is_made_narrow: is_narrow(halves.maker(graph, value)), ..Needs::default() };
        for &site in graph[value].uses() {
            match halves.reader(graph, site) {
                Side::Either => needs.indifferent.push(site),
                side if is_narrow(side) => needs.narrow.push(site),
                _ => needs.wide.push(site),
            }
        }
        (value, needs)
    };
    let all = Vec::from_iter(halves.values(graph, halved).into_iter().map(needs));
    let mut writer = Writer { graph, target, spare: Vec::new() };
    for (value, needs) in all {
        writer.serve(value, &needs, halved.get(&value))?;
    }
    for (&node, ports) in halves.ports.iter().filter(|(node, _)| narrow.contains(node)) {
        writer.retype(node, &ports.results)?;
    }
    writer.graph.release(writer.spare);
    Ok(())
}

/// The uses of a value, by the type that they take.
#[derive(Default)]
struct Needs {
    is_made_narrow: bool,
    narrow: Vec<Use>,
    wide: Vec<Use>,
    indifferent: Vec<Use>,
}

struct Writer<'a> {
    graph: &'a mut WorkGraph,
    target: Target,
    /// What may have lost its last use.
    spare: Vec<ValueId>,
}

impl Writer<'_> {
    fn serve(&mut self, value: ValueId, needs: &Needs, halved: Option<&Array>) -> Result<()> {
        let Needs { narrow, wide, indifferent, .. } = needs;
        let wide_type = self.graph.operand(value).dtype()?;
        let half = match halved {
            Some(array) => self.store(value, array.clone(), narrow.iter().chain(indifferent)),
            None if needs.is_made_narrow => {
                set_half(&mut self.graph[value].declared);
                set_half(&mut self.graph[value].fact.ty);
                self.graph[value].fact.forget_elements();
                value
            }
            None => return self.serve_from_wide(value, needs),
        };
        self.cast_for(wide, half, wide_type)?;
        for &site in indifferent {
            if let Use::Input(node, _) = site {
                self.skip_idle_cast(node);
            }
        }
        Ok(())
    }

    fn serve_from_wide(&mut self, value: ValueId, needs: &Needs) -> Result<()> {
        let is_shared = !needs.wide.is_empty() || !needs.indifferent.is_empty();
        let is_copied = |array: &&Array| !is_shared || array.len() <= MOST_ELEMENTS_OF_A_COPY;
        match (constant(self.graph, value).filter(is_copied), half_origin(self.graph, value)) {
            _ if needs.narrow.is_empty() => {}
            (Some(array), _) => _ = self.store(value, array.cast(DataType::F16)?, &needs.narrow),
            (None, Some(origin)) => {
                self.redirect(&needs.narrow, origin);
                self.spare.push(value);
            }
            (None, None) => self.cast_for(&needs.narrow, value, DataType::F16)?,
        }
        Ok(())
    }

    /// Gives `sites` a constant in place of `value`.
    fn store<'s>(
        &mut self,
        value: ValueId,
        half: Array,
        sites: impl IntoIterator<Item = &'s Use>,
    ) -> ValueId {
        let stored = self.graph.add_constant(half, Some(self.graph[value].name().clone()));
        self.redirect(sites, stored);
        self.spare.push(value);
        stored
    }

    fn cast_for(&mut self, sites: &[Use], value: ValueId, to: DataType) -> Result<()> {
        if !sites.is_empty() {
            let (operand, place) = (self.graph.operand(value), place_after(self.graph, value));
            let mut builder = builder_for(self.graph, place, value, None).converting(&self.target);
            let cast = builder.apply_with(Op::Cast, &[&operand], &attributes!(to = to))?;
            cast.value.into_iter().for_each(|cast| self.redirect(sites, cast));
        }
        Ok(())
    }

    fn redirect<'s>(&mut self, sites: impl IntoIterator<Item = &'s Use>, value: ValueId) {
        for &site in sites {
            match site {
                Use::Input(node, at) => self.graph.set_input(node, at as usize, value),
                Use::Output(block, at) => self.graph.set_output(block, at as usize, value),
            }
        }
    }

    /// Changes what names the type of a node's results, other than its inputs.
    fn retype(&mut self, node: NodeId, results: &[usize]) -> Result<()> {
        match self.graph.operation(node) {
            Some(cast) if cast.op == Op::Cast => {
                self.graph[node].attributes.set("to", DataType::F16);
                self.skip_idle_cast(node);
            }
            Some(fill) if fill.op == Op::ConstantOfShape => {
                let zero = Array::vector([0.0_f32]);
                let value = fill.optional_tensor("value").unwrap_or(&zero).cast(DataType::F16)?;
                self.graph[node].attributes.set("value", value);
            }
            _ => {}
        }
        for block in self.graph.blocks_of(node) {
            let infos = self.graph[block].output_infos().enumerate();
            let narrowed = infos.filter(|(at, _)| results.binary_search(at).is_ok());
            narrowed.for_each(|(_, info)| set_half(&mut info.ty));
        }
        Ok(())
    }

    /// Lets the readers of a Cast from `f16` to `f16` read its input.
    fn skip_idle_cast(&mut self, node: NodeId) {
        let head = &self.graph[node];
        let is_to_half =
            head.is(Op::Cast) && head.attributes.get("to") == Some(&DataType::F16.into());
        if let (true, &[result]) = (is_to_half, head.results())
            && let Some(origin) = half_origin(self.graph, result)
        {
            self.graph.replace_uses(result, origin);
            self.spare.push(result);
        }
    }
}

fn set_half(ty: &mut Type) {
    if let Type::Tensor(dtype, _) = ty {
        *dtype = DataType::F16;
    }
}
