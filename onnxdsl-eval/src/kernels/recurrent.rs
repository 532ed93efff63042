//! Recurrent layers. Products are taken in the layer's type, and the gates in `f64`.

use onnxdsl_core::infer::{GateFunction, Sweep};
use onnxdsl_core::{Array, DataType, Op, Result, ensure};

use super::matmul::product;
use crate::call::{Call, Kernel, Outputs};
use crate::elementwise::widened;
use crate::execute::check_memory;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::GRU, |call| widened(call, recurrent)),
    (Op::LSTM, |call| widened(call, recurrent)),
    (Op::RNN, |call| widened(call, recurrent)),
];

fn recurrent(call: &mut Call<'_>) -> Result<Outputs> {
    let is_batch_first = call.flag("layout");
    let swapped = |x: &Array| if is_batch_first { x.permuted(&[1, 0, 2]) } else { Ok(x.clone()) };
    let (x, sweeps) = (swapped(call.input(0)?)?, Sweep::declared(call)?);
    let (length, batch, size) = (x.dims()[0], x.dims()[1], call.input(2)?.dims()[2]);
    let (all_dims, state_dims) = ([length, sweeps.len(), batch, size], [sweeps.len(), batch, size]);
    if all_dims.contains(&0) {
        let zeros = |k| Ok(Array::zeros(x.dtype(), &call.output_dims(k)?)?.into());
        return (0..call.output_count).map(zeros).collect();
    }
    // The gates of all steps are the largest thing held.
    check_memory(DataType::F64, &[length, batch, 4, size])?;
    let lengths = sample_lengths(call, length, batch)?;
    let initial = |position| match call.optional_input(position)? {
        Some(given) => swapped(given)?.to_f64s(),
        None => Ok(vec![0.0; state_dims.iter().product()]),
    };
    let (mut hidden, mut memory) = (initial(5)?, initial(6)?);
    let mut all = vec![0.0; all_dims.iter().product()];

    let states = hidden.chunks_mut(batch * size).zip(memory.chunks_mut(batch * size));
    for (direction, (sweep, (hidden, memory))) in sweeps.iter().zip(states).enumerate() {
        let cell = Cell::new(call, direction, &sweep.functions)?;
        let weights = call.input(1)?.at(0, direction)?.permuted(&[1, 0])?;
        let projected = product(&x, &weights, &[length, batch, weights.dims()[1]])?;
        for step in 0..length {
            let time = if sweep.is_reversed { length - 1 - step } else { step };
            let next = cell.step(projected.at(0, time)?.to_f64s()?, hidden, memory)?;
            let outputs = &mut all[(time * sweeps.len() + direction) * batch * size..];
            // A sample keeps its state while the others go through its padding.
            for sample in (0..batch).filter(|&sample| time < lengths[sample]) {
                let own = sample * size..(sample + 1) * size;
                hidden[own.clone()].copy_from_slice(&next.hidden[own.clone()]);
                outputs[own.clone()].copy_from_slice(&next.hidden[own.clone()]);
                if let Some(next) = &next.memory {
                    memory[own.clone()].copy_from_slice(&next[own]);
                }
            }
        }
        // An empty sample has no last state. It gives zeros, as in onnxruntime.
        for sample in (0..batch).filter(|&sample| lengths[sample] == 0) {
            hidden[sample * size..][..size].fill(0.0);
            memory[sample * size..][..size].fill(0.0);
        }
    }

    let all = Array::from_f64s(x.dtype(), &all_dims, &all)?;
    let all = if is_batch_first { all.permuted(&[2, 0, 1, 3])? } else { all };
    let last = |state: &[f64]| swapped(&Array::from_f64s(x.dtype(), &state_dims, state)?);
    Ok([all, last(&hidden)?, last(&memory)?].into_iter().map(Into::into).collect())
}

fn sample_lengths(call: &Call<'_>, length: usize, batch: usize) -> Result<Vec<usize>> {
    let Some(given) = call.optional_input_ints(4)? else { return Ok(vec![length; batch]) };
    let checked = |&own: &i64| {
        ensure!(
            (0..=length as i64).contains(&own),
            "`sequence_lens` holds {own}, not 0 to {length}"
        );
        Ok(own as usize)
    };
    given.iter().map(checked).collect()
}

/// The weights and settings of one direction.
struct Cell<'a> {
    call: &'a Call<'a>,
    size: usize,
    /// `[size, gates * size]`
    recurrence: Array,
    /// The biases of the input, and then those of the recurrence.
    biases: Vec<f64>,
    peepholes: Option<Vec<f64>>,
    functions: &'a [GateFunction],
    clip: f64,
}

/// Each is `[batch, size]`.
struct State {
    hidden: Vec<f64>,
    memory: Option<Vec<f64>>,
}

impl<'a> Cell<'a> {
    fn new(call: &'a Call<'a>, direction: usize, functions: &'a [GateFunction]) -> Result<Self> {
        let own = |position| {
            call.optional_input(position)?
                .map(|given| given.at(0, direction)?.to_f64s())
                .transpose()
        };
        let recurrence = call.input(2)?.at(0, direction)?.permuted(&[1, 0])?;
        Ok(Self {
            call,
            size: recurrence.dims()[0],
            biases: own(3)?.unwrap_or_else(|| vec![0.0; 2 * recurrence.dims()[1]]),
            peepholes: own(7)?,
            recurrence,
            functions,
            clip: call.optional_float("clip").map_or(f64::INFINITY, f64::from),
        })
    }

    /// `projected` is the input times its weights, `[batch, gates * size]`.
    fn step(&self, mut projected: Vec<f64>, hidden: &[f64], memory: &[f64]) -> Result<State> {
        let biases = &self.biases[..self.biases.len() / 2];
        projected.iter_mut().zip(biases.iter().cycle()).for_each(|(x, bias)| *x += bias);
        match self.call.op {
            Op::LSTM => self.lstm(&projected, hidden, memory),
            Op::GRU => Ok(State { hidden: self.gru(&projected, hidden)?, memory: None }),
            _ => {
                let sums = projected.iter().zip(self.recurred(hidden, 0, 1)?);
                Ok(State { hidden: sums.map(|(x, h)| self.gate(0, x + h)).collect(), memory: None })
            }
        }
    }

    /// What the state adds to `count` gates from `first` on, with their biases.
    fn recurred(&self, hidden: &[f64], first: usize, count: usize) -> Result<Vec<f64>> {
        let (batch, start, width) =
            (hidden.len() / self.size, first * self.size, count * self.size);
        let hidden = Array::from_f64s(self.recurrence.dtype(), &[batch, self.size], hidden)?;
        let weights = self.recurrence.clone().sliced(1, start, width, 1)?;
        let mut sums = product(&hidden, &weights, &[batch, width])?.to_f64s()?;
        let biases = &self.biases[self.biases.len() / 2 + start..][..width];
        sums.iter_mut().zip(biases.iter().cycle()).for_each(|(sum, bias)| *sum += bias);
        Ok(sums)
    }

    fn gate(&self, function: usize, x: f64) -> f64 {
        apply(self.functions[function], x.clamp(-self.clip, self.clip))
    }

    /// Where a gate of the `k`-th element of the state lies among `gates` gates.
    fn position(&self, k: usize, gate: usize, gates: usize) -> usize {
        (k / self.size * gates + gate) * self.size + k % self.size
    }

    /// The gates are update, reset and candidate.
    fn gru(&self, projected: &[f64], hidden: &[f64]) -> Result<Vec<f64>> {
        let recurred = self.recurred(hidden, 0, 2)?;
        let input = |k, gate| projected[self.position(k, gate, 3)];
        let gate = |k, gate| self.gate(0, input(k, gate) + recurred[self.position(k, gate, 2)]);
        let reset = |values: &[f64]| -> Vec<f64> {
            values.iter().enumerate().map(|(k, value)| gate(k, 1) * value).collect()
        };
        let carried = match self.call.flag("linear_before_reset") {
            true => reset(&self.recurred(hidden, 2, 1)?),
            false => self.recurred(&reset(hidden), 2, 1)?,
        };
        let next = |k| {
            let (update, candidate) = (gate(k, 0), self.gate(1, input(k, 2) + carried[k]));
            (1.0 - update) * candidate + update * hidden[k]
        };
        Ok((0..hidden.len()).map(next).collect())
    }

    /// The gates are input, output, forget and candidate.
    fn lstm(&self, projected: &[f64], hidden: &[f64], memory: &[f64]) -> Result<State> {
        let (recurred, is_coupled) = (self.recurred(hidden, 0, 4)?, self.call.flag("input_forget"));
        let next = |(k, &memory): (usize, &f64)| {
            let (first, unit) = (self.position(k, 0, 4), k % self.size);
            let sum =
                |gate| projected[first + gate * self.size] + recurred[first + gate * self.size];
            let gate = |gate: usize, memory: f64| {
                let peek =
                    self.peepholes.as_ref().map_or(0.0, |p| p[gate * self.size + unit] * memory);
                self.gate(0, sum(gate) + peek)
            };
            let input = gate(0, memory);
            let forget = if is_coupled { 1.0 - input } else { gate(2, memory) };
            let memory = forget * memory + input * self.gate(1, sum(3));
            // As in onnxruntime, `clip` bounds the gates but not the memory.
            (gate(1, memory) * apply(self.functions[2], memory), memory)
        };
        let (hidden, memory) = memory.iter().enumerate().map(next).unzip();
        Ok(State { hidden, memory: Some(memory) })
    }
}

fn apply(function: GateFunction, x: f64) -> f64 {
    use GateFunction::*;
    let unless = |is_cut: bool, cut: f64| if is_cut { cut } else { x };
    match function {
        Relu => unless(x < 0.0, 0.0),
        Tanh => x.tanh(),
        Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Softsign => x / (1.0 + x.abs()),
        Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
        LeakyRelu { alpha } => unless(x < 0.0, alpha * x),
        ThresholdedRelu { alpha } => unless(x < alpha, 0.0),
        Elu { alpha } => unless(x < 0.0, alpha * x.exp_m1()),
        Affine { alpha, beta } => alpha * x + beta,
        ScaledTanh { alpha, beta } => alpha * (beta * x).tanh(),
        HardSigmoid { alpha, beta } => (alpha * x + beta).clamp(0.0, 1.0),
    }
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn directions_lengths_and_layouts() {
        check(&[
            "RNN<activations = [Relu]>(float[3, 1, 1] {1, 2, 3}, float[1, 1, 1] {1}, float[1, 1, 1] {10}) = float[3, 1, 1, 1] {1, 12, 123}, float[1, 1, 1] {123}",
            "RNN<activations = [Relu], direction = reverse>(double[3, 1, 1] {1, 2, 3}, double[1, 1, 1] {1}, double[1, 1, 1] {10}, _, int32[1] {2}) = double[3, 1, 1, 1] {21, 2, 0}, double[1, 1, 1] {21}",
            "RNN<activations = [Relu], layout = 1, clip = 30>(float16[2, 2, 1] {1, 2, 3, 4}, float16[1, 1, 1] {1}, float16[1, 1, 1] {10}) = float16[2, 2, 1, 1] {1, 12, 3, 30}, float16[2, 1, 1] {12, 30}",
            "RNN(float[0, 1, 1] {}, float[1, 1, 1] {1}, float[1, 1, 1] {1}) = float[0, 1, 1, 1] {}, float[1, 1, 1] {0}",
            "RNN(float[1, 1, 1] {1}, float[1, 1, 1] {1}, float[1, 1, 1] {1}, _, int32[1] {2}) ! holds 2, not 0 to 1",
        ]);
    }

    #[test]
    fn gates_are_in_the_order_of_the_standard() {
        check(&[
            "GRU<activations = [Relu, Relu]>(float[1, 1, 1] {1}, float[1, 3, 1] {0.25, 2, 3}, float[1, 3, 1] {0, 0, 1}, _, _, float[1, 1, 1] {4}) = float[1, 1, 1, 1] {9.25}",
            "LSTM<activations = [Relu, Relu, Relu]>(float[1, 1, 1] {1}, float[1, 4, 1] {2, 3, 5, 7}, float[1, 4, 1] {0, 0, 0, 0}, _, _, _, float[1, 1, 1] {10}) = float[1, 1, 1, 1] {192}, float[1, 1, 1] {192}, float[1, 1, 1] {64}",
        ]);
    }

    #[test]
    fn shapes() {
        check(&[
            "LSTM<direction = bidirectional>(float[t, n, 3], float[2, 20, 3], float[2, 20, 5]) = float[t, 2, n, 5], float[2, n, 5], float[2, n, 5]",
            "GRU<hidden_size = 5>(float[t, n, 3], float[1, 20, 3], float[1, 15, 5]) ! `W` must have the shape [1, 15, 3], but has [1, 20, 3]",
            "GRU<activations = [Tanh]>(float[...], float[...], float[...]) ! must hold 2 names",
            "RNN<activations = [Gelu]>(float[...], float[...], float[...]) ! the choices are Relu",
            "RNN<clip = NaN>(float[...], float[...], float[...]) ! `clip` must be positive",
        ]);
    }
}
