//! Loops and given graphs inside an expansion.

use rustc_hash::FxHashMap;

use super::sizes::is_filled;
use crate::graph::{Builder, Nested, Operand, ROOT, Weight, WorkGraph};
use crate::ir::{Graph, Operation, Opsets};
use crate::{DataType, Dim, Op, Result, Shape, Type, attributes, emit, error};

/// From a state and one slice of each input, gives the next state and one slice of each output.
type ScanStep<'a> =
    &'a mut dyn FnMut(&mut Builder<'_>, &Operand, &[Operand]) -> Result<(Operand, Vec<Operand>)>;

impl Builder<'_> {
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
        if !is_filled(&inputs[0], axis) {
            return self.scan_even_if_empty(state, inputs, axis, step);
        }
        self.scan_node(state, inputs, axis, step)
    }

    /// onnxruntime's Scan fails on a length of zero. It then gets one step on zeros, which is ignored.
    fn scan_even_if_empty(
        &mut self,
        state: &Operand,
        inputs: &[Operand],
        axis: i64,
        step: ScanStep<'_>,
    ) -> Result<(Operand, Vec<Operand>)> {
        let length = self.size(&inputs[0], axis)?;
        let is_empty = emit!(self, Equal(length, 0_i64))?;
        let pads = emit!(self, Concat([0], Cast(is_empty, to = DataType::I64), axis = 0))?;
        let pad = |input: &Operand| {
            // Inference cannot see that the other axes keep their sizes.
            let mut padded = emit!(self, Pad(input, pads, _, [axis]))?;
            padded.fact = input.fact.ty.clone().into();
            Ok(padded)
        };
        let padded = inputs.iter().map(pad).collect::<Result<Vec<_>>>()?;
        let (last, stacked) = self.scan_node(state, &padded, axis, step)?;
        let cut = |rows: &Operand| emit!(self, Slice(rows, [0], length, [axis]));
        let stacked = stacked.iter().map(cut).collect::<Result<_>>()?;
        Ok((emit!(self, Where(is_empty, state, last))?, stacked))
    }

    fn move_axis(&mut self, x: &Operand, from: i64, to: i64) -> Result<Operand> {
        if from == to {
            return Ok(x.clone());
        }
        let mut order = Vec::from_iter((0..x.rank()? as i64).filter(|&other| other != from));
        order.insert(to as usize, from);
        emit!(self, Transpose(x, perm = order))
    }

    fn scan_node(
        &mut self,
        state: &Operand,
        inputs: &[Operand],
        axis: i64,
        step: ScanStep<'_>,
    ) -> Result<(Operand, Vec<Operand>)> {
        let has_elements = |x: &Operand| {
            x.rank().is_ok_and(|rank| (0..rank as i64).all(|it| it == axis || is_filled(x, it)))
        };
        // onnxruntime ends the process if its Scan has to transpose a tensor with no elements.
        let scanned = if inputs.iter().all(has_elements) { axis } else { 0 };
        let inputs = inputs.iter().map(|input| self.move_axis(input, axis, scanned));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let slice_type = |input: &Operand| -> Result<Type> {
            let sizes = (0..input.rank()? as i64).filter(|&other| other != scanned);
            Ok(Type::tensor(
                input.dtype()?,
                Shape::from_iter(sizes.map(|it| input.fact.shape().dim(it))),
            ))
        };
        let types = [Ok(state.fact.ty.clone())].into_iter().chain(inputs.iter().map(slice_type));
        let block = self.graph.new_block();
        let body = &mut self.inside(block);
        let parameters = types.map(|ty| Ok(body.parameter(ty?))).collect::<Result<Vec<_>>>()?;
        let (next, rows) = step(body, &parameters[0], &parameters[1..])?;
        let output_count = 1 + rows.len();
        for output in [next].into_iter().chain(rows) {
            let copy = emit!(body, Identity(output))?;
            body.output(&copy, copy.fact.ty.clone());
        }
        self.graph[block].name = self.fresh_name().unwrap_or_default();
        let attributes = &attributes!(
            body = Nested,
            num_scan_inputs = inputs.len() as i64,
            scan_input_axes = vec![scanned; inputs.len()],
            scan_output_axes = vec![scanned; output_count - 1],
        );
        let inputs: Vec<_> = [state].into_iter().chain(&inputs).map(Some).collect();
        let mut outputs = self.emit_with(
            Operation { op: Op::Scan, attributes, output_count },
            &inputs,
            &[block],
        )?;
        let last = outputs.remove(0);
        let stacked = outputs.iter().map(|rows| self.move_axis(rows, scanned, axis));
        Ok((last, stacked.collect::<Result<_>>()?))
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

    /// Applies the nodes of a graph that reads nothing from outside, and gives its outputs.
    pub(super) fn inline(&mut self, graph: &Graph, inputs: &[Operand]) -> Result<Vec<Operand>> {
        let graph = WorkGraph::import(graph, &Opsets::default())?;
        let mut operands = FxHashMap::default();
        for value in graph.stored(ROOT) {
            let dense = graph[value].weight().and_then(Weight::as_dense);
            let array = dense.ok_or_else(|| error!("`{}` is sparse", graph[value].name()))?;
            operands.insert(value, self.constant(array.clone())?);
        }
        operands.extend(graph.required_parameters(ROOT).zip(inputs.iter().cloned()));
        for node in graph.nodes(ROOT) {
            let unknown = || error!("there is no operator `{}`", graph[node].op_type);
            let inputs: Vec<_> =
                graph[node].inputs().iter().map(|it| operands.get(&(*it)?)).collect();
            let outputs = self.emit(graph.operation(node).ok_or_else(unknown)?, &inputs);
            let outputs = outputs.map_err(|error| graph.blame(node, error))?;
            operands.extend(graph[node].results().iter().copied().zip(outputs));
        }
        let outputs = graph[ROOT].output_values().map(|value| operands.get(&value).cloned());
        outputs.collect::<Option<_>>().ok_or_else(|| error!("it is given too few inputs"))
    }
}
