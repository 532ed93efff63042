//! DynamicQuantizeLSTM as a scan. It quantises its hidden state anew at each step, so it is not an
//! LSTM with dequantised weights.

use super::fused::activated;
use super::quantized::{Quantized, dynamic_product};
use crate::DataType::I64;
use crate::expand::Original;
use crate::expand::sizes::{Size, positions, size_list};
use crate::graph::{Builder, Operand};
use crate::infer::{GateFunction, Sweep};
use crate::{Op, Result, attributes, emit};

pub(super) fn lstm(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let mut outputs = [const { Vec::new() }; 3];
    for (direction, sweep) in (0..).zip(&Sweep::declared(node)?) {
        let results = Direction { node, direction, sweep }.run(builder)?;
        for ((all, result), axis) in outputs.iter_mut().zip(results).zip([1, 0, 0]) {
            all.push(emit!(builder, Unsqueeze(result, [axis]))?);
        }
    }
    let join = |(parts, axis): (&Vec<Operand>, i64)| {
        builder.apply_with(Op::Concat, &Vec::from_iter(parts), &attributes!(axis = axis))
    };
    outputs.iter().zip([1, 0, 0]).map(join).collect()
}

struct Direction<'a> {
    node: &'a Original<'a>,
    direction: i64,
    sweep: &'a Sweep,
}

impl Direction<'_> {
    /// Every hidden state, then the last hidden state and the last memory.
    fn run(&self, builder: &mut Builder<'_>) -> Result<[Operand; 3]> {
        let (x, size) = (self.node.input(0)?, self.node.int("hidden_size")?);
        let lengths = self.node.optional_input(4).map(|it| builder.cast(it, I64)).transpose()?;
        let mut tokens = vec![self.projected(builder, lengths.as_ref())?];
        if let Some(lengths) = &lengths {
            let steps = positions(builder, x, 0)?;
            tokens.push(emit!(builder, Less(Unsqueeze(steps, [1, 2]), Unsqueeze(lengths, [1])))?);
        }
        let shape = size_list(builder, &[Size::Of(x, 1), Size::Is(size)])?;
        let zeros = emit!(builder, ConstantOfShape(shape))?;
        let hidden = self.own(builder, 5)?.unwrap_or(zeros.clone());
        let memory = self.own(builder, 6)?.unwrap_or(zeros);
        // The state holds what the next step reads, the last hidden state, and the memory.
        let initial = emit!(builder, Concat(hidden, hidden, memory, axis = 1))?;

        let (numbers, scale, zero) = self.weights(builder, [2, 10, 11])?;
        let recurrence = Quantized { numbers: &numbers, scale: &scale, zero: Some(&zero) };
        let peepholes = self.own(builder, 7)?.map(|all| builder.split(&all, None)).transpose()?;
        let (last, all) = builder.scan(&initial, &tokens, 0, &mut |builder, state, token| {
            let [fed, old_hidden, old_memory] = builder.split(state, None)?;
            let recurrent = dynamic_product(builder, &fed, recurrence)?;
            let gates = emit!(builder, Add(token[0], recurrent))?;
            let (mut hidden, mut memory) =
                self.cell(builder, &gates, &old_memory, peepholes.as_ref())?;
            let mut shown = hidden.clone();
            if let Some(is_running) = token.get(1) {
                shown = emit!(builder, Where(is_running, hidden, 0.0))?;
                hidden = emit!(builder, Where(is_running, hidden, old_hidden))?;
                memory = emit!(builder, Where(is_running, memory, old_memory))?;
            }
            Ok((emit!(builder, Concat(shown, hidden, memory, axis = 1))?, vec![shown]))
        })?;
        let last = match &lengths {
            Some(lengths) => {
                emit!(builder, Where(Greater(Unsqueeze(lengths, [1]), 0_i64), last, 0.0))?
            }
            None => last,
        };
        let [_, hidden, memory] = builder.split(&last, None)?;
        Ok([self.in_order(builder, &all[0], lengths.as_ref())?, hidden, memory])
    }

    /// What the input and the biases add to the gates, step by step.
    fn projected(&self, builder: &mut Builder<'_>, lengths: Option<&Operand>) -> Result<Operand> {
        let mut x = self.in_order(builder, self.node.input(0)?, lengths)?;
        if let Some(lengths) = lengths {
            // Steps that no sample reaches have no say in the range.
            let steps = positions(builder, &x, 0)?;
            x = emit!(builder, Where(Less(Unsqueeze(steps, [1, 2]), ReduceMax(lengths)), x, 0.0))?;
        }
        let (numbers, scale, zero) = self.weights(builder, [1, 8, 9])?;
        let product = dynamic_product(
            builder,
            &x,
            Quantized { numbers: &numbers, scale: &scale, zero: Some(&zero) },
        )?;
        let Some(biases) = self.own(builder, 3)? else { return Ok(product) };
        let [first, second] = builder.split(&biases, None)?;
        emit!(builder, Add(product, Add(first, second)))
    }

    /// The next hidden state and memory.
    fn cell(
        &self,
        builder: &mut Builder<'_>,
        gates: &Operand,
        memory: &Operand,
        peepholes: Option<&[Operand; 3]>,
    ) -> Result<(Operand, Operand)> {
        let [input, output, forget, candidate] = builder.split(gates, None)?;
        let gate = |builder: &mut Builder<'_>, x: &Operand, peephole: usize, memory: &Operand| {
            let peek =
                peepholes.map(|all| emit!(builder, Mul(all[peephole], memory))).transpose()?;
            let x = builder.plus(x, peek.as_ref())?;
            self.clipped_function(builder, &x, 0)
        };
        let input = gate(builder, &input, 0, memory)?;
        let forget = match self.node.flag("input_forget") {
            true => emit!(builder, Sub(1.0, input))?,
            false => gate(builder, &forget, 2, memory)?,
        };
        let candidate = self.clipped_function(builder, &candidate, 1)?;
        let memory = emit!(builder, Add(Mul(forget, memory), Mul(input, candidate)))?;
        let (output, shown) = (
            gate(builder, &output, 1, &memory)?,
            function(builder, &memory, self.sweep.functions[2])?,
        );
        Ok((emit!(builder, Mul(output, shown))?, memory))
    }

    fn clipped_function(
        &self,
        builder: &mut Builder<'_>,
        x: &Operand,
        position: usize,
    ) -> Result<Operand> {
        let x = self
            .node
            .optional_float("clip")
            .map_or(Ok(x.clone()), |clip| emit!(builder, Clip(x, -clip, clip)))?;
        function(builder, &x, self.sweep.functions[position])
    }

    /// Turns time round, there or back, if this is the reverse direction.
    fn in_order(
        &self,
        builder: &mut Builder<'_>,
        x: &Operand,
        lengths: Option<&Operand>,
    ) -> Result<Operand> {
        match (self.sweep.is_reversed, lengths) {
            (false, _) => Ok(x.clone()),
            (true, Some(lengths)) => emit!(builder, ReverseSequence(x, lengths)),
            (true, None) => emit!(builder, Slice(x, [-1], [i64::MIN], [0], [-1])),
        }
    }

    fn weights(
        &self,
        builder: &mut Builder<'_>,
        positions: [usize; 3],
    ) -> Result<(Operand, Operand, Operand)> {
        let [a, b, c] =
            positions.map(|at| emit!(builder, Gather(self.node.input(at)?, self.direction)));
        Ok((a?, b?, c?))
    }

    /// This direction's part of an optional input.
    fn own(&self, builder: &mut Builder<'_>, position: usize) -> Result<Option<Operand>> {
        self.node
            .optional_input(position)
            .map(|all| emit!(builder, Gather(all, self.direction)))
            .transpose()
    }
}

fn function(builder: &mut Builder<'_>, x: &Operand, function: GateFunction) -> Result<Operand> {
    use GateFunction::*;
    let (op, parameters) = match function {
        Relu => (Op::Relu, vec![]),
        Tanh => (Op::Tanh, vec![]),
        Sigmoid => (Op::Sigmoid, vec![]),
        Softsign => (Op::Softsign, vec![]),
        Softplus => (Op::Softplus, vec![]),
        LeakyRelu { alpha } => (Op::LeakyRelu, vec![alpha]),
        ThresholdedRelu { alpha } => (Op::ThresholdedRelu, vec![alpha]),
        Elu { alpha } => (Op::Elu, vec![alpha]),
        Affine { alpha, beta } => (Op::Affine, vec![alpha, beta]),
        ScaledTanh { alpha, beta } => (Op::ScaledTanh, vec![alpha, beta]),
        HardSigmoid { alpha, beta } => (Op::HardSigmoid, vec![alpha, beta]),
    };
    activated(builder, x, op, &Vec::from_iter(parameters.into_iter().map(|it| it as f32)))
}
