//! Loops and given graphs inside an expansion.

use rustc_hash::FxHashMap;

use crate::convert::{Builder, Operand};
use crate::ir::Graph;
use crate::schema::Operation;
use crate::{Dim, Name, Op, Result, Type, attributes, emit, error};

/// From a state and one slice of each input, gives the next state and one slice of each output.
type ScanStep<'a> =
    &'a mut dyn FnMut(&mut dyn Builder, &Operand, &[Operand]) -> Result<(Operand, Vec<Operand>)>;

impl dyn Builder + '_ {
    /// Takes `state` along `axis` of the inputs. Gives the last state, and the outputs stacked on
    /// the same axis. This is a Scan, unless the data is at hand or there is just one step.
    pub(super) fn scan(
        &mut self,
        state: &Operand,
        inputs: &[Operand],
        axis: i64,
        step: ScanStep<'_>,
    ) -> Result<(Operand, Vec<Operand>)> {
        let has_data = inputs.iter().chain([state]).all(|input| input.fact.constant().is_some());
        if let Dim::Fixed(length) = inputs[0].fact.shape().dim(axis)
            && (has_data || length <= 1)
        {
            return self.unrolled(state, inputs, axis, length, step);
        }
        let slice_type = |input: &Operand| {
            let mut dims = input.fact.shape().dims().unwrap_or_default().to_vec();
            dims.remove(axis as usize);
            Ok(Type::tensor(input.dtype()?, dims))
        };
        let types = [Ok(state.fact.ty.clone())].into_iter().chain(inputs.iter().map(slice_type));
        let body = self.subgraph(&types.collect::<Result<Vec<_>>>()?, &mut |builder, inputs| {
            let (state, outputs) = step(builder, &inputs[0], &inputs[1..])?;
            Ok([vec![state], outputs].concat())
        })?;
        let output_count = body.outputs.len();
        let attributes = &attributes!(
            body = body,
            num_scan_inputs = inputs.len() as i64,
            scan_input_axes = vec![axis; inputs.len()],
            scan_output_axes = vec![axis; output_count - 1],
        );
        let inputs: Vec<_> = [state].into_iter().chain(inputs).map(Some).collect();
        let mut outputs =
            self.emit(Operation { op: Op::Scan, attributes, output_count }, &inputs)?;
        Ok((outputs.remove(0), outputs.into_vec()))
    }

    fn unrolled(
        &mut self,
        state: &Operand,
        inputs: &[Operand],
        axis: i64,
        length: i64,
        step: ScanStep<'_>,
    ) -> Result<(Operand, Vec<Operand>)> {
        let (mut last, mut columns) = (state.clone(), Vec::<Vec<Operand>>::new());
        // With no slices, a step on zeros finds the shapes of the outputs, and is then cut off.
        for position in 0..length.max(1) {
            let slice = |input: &Operand| match length {
                0 => emit!(self, ReduceSum(input, [axis], keepdims = false)),
                _ => emit!(self, Gather(input, position, axis = axis)),
            };
            let slices = inputs.iter().map(slice).collect::<Result<Vec<_>>>()?;
            let (next, outputs) = step(self, &last, &slices)?;
            columns.resize(outputs.len(), Vec::new());
            for (column, output) in columns.iter_mut().zip(outputs) {
                column.push(emit!(self, Unsqueeze(output, [axis]))?);
            }
            last = if length == 0 { last } else { next };
        }
        let stack = |column: &Vec<Operand>| match length {
            0 => emit!(self, Slice(column[0], [0], [0], [axis])),
            _ => self.apply_with(Op::Concat, &Vec::from_iter(column), &attributes!(axis = axis)),
        };
        Ok((last, columns.iter().map(stack).collect::<Result<_>>()?))
    }

    /// Applies the nodes of a sorted graph that reads nothing from outside, and gives its outputs.
    pub(super) fn inline(&mut self, graph: &Graph, inputs: &[Operand]) -> Result<Vec<Operand>> {
        let mut values = FxHashMap::default();
        for stored in &graph.initializers {
            values.insert(&stored.name, self.constant(stored.array.clone())?);
        }
        values.extend(graph.inputs.iter().map(|input| &input.name).zip(inputs.iter().cloned()));
        let undefined = |name: &Name| error!("`{name}` is not defined in `{}`", graph.name);
        for node in &graph.nodes {
            let op = node.op().ok_or_else(|| error!("there is no operator `{}`", node.op_type))?;
            let inputs = node.inputs.iter().map(|name| {
                (!name.is_empty())
                    .then(|| values.get(name).ok_or_else(|| undefined(name)))
                    .transpose()
            });
            let (attributes, output_count) = (&node.attributes, node.outputs.len());
            let inputs = inputs.collect::<Result<Vec<_>>>()?;
            let outputs = self.emit(Operation { op, attributes, output_count }, &inputs);
            values.extend(node.outputs.iter().zip(outputs.map_err(|error| node.blame(error))?));
        }
        let names = graph.outputs.iter().map(|output| &output.name);
        names.map(|name| values.get(name).cloned().ok_or_else(|| undefined(name))).collect()
    }
}
