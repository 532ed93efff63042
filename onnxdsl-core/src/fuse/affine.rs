//! Folds a scale and a shift for each channel into the constant weights of the layer beside them.

use super::Fusion;
use super::convolution::has_padding;
use super::gemm::take_product;
use super::scene::Scene;
use crate::array::resolve_axes;
use crate::edit::Meaning;
use crate::graph::{ALLOWED_GROWTH, Operand, ValueId, bytes};
use crate::{Array, Op};

/// `input * scale + shift`, with one of each for every channel.
struct Affine {
    input: ValueId,
    scale: Vec<f64>,
    shift: Vec<f64>,
}

/// A Conv, ConvTranspose or Gemm whose weights and bias are constants.
struct Layer<'g> {
    node: Meaning,
    weights: &'g Array,
    /// One for each channel of the result.
    bias: Vec<f64>,
    groups: usize,
    /// Whether the first axis of the weights has the channels of the result.
    has_results_first: bool,
}

pub(super) fn find_after(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let Affine { input, scale, shift } = take_affine(scene, output)?;
    let (mut input, mut cuts) = (input, Vec::new());
    while let Some(cut) = scene.maybe(|scene| take_cut(scene, input)) {
        input = cut.value(0)?;
        cuts.push(cut);
    }
    let layer = take_layer(scene, input).filter(|layer| layer.bias.len() == scale.len())?;
    let bias = layer
        .bias
        .iter()
        .zip(&scale)
        .zip(&shift)
        .map(|((bias, scale), shift)| bias * scale + shift)
        .collect();
    let weights = layer.scaled_weights(scene, |at| scale[layer.channels_of(at).1], &scale)?;
    let Fusion { write, .. } = layer.rebuilt(scene, output, layer.node.value(0)?, weights, bias)?;
    Some(Fusion::new(output, move |builder| {
        cuts.iter().rev().try_fold(write(builder)?, |result, cut| cut.applied_to(builder, result))
    }))
}

/// A Slice or Squeeze that leaves the channels alone. TensorFlow's 1-D convolutions end in these.
fn take_cut(scene: &mut Scene<'_>, value: ValueId) -> Option<Meaning> {
    let node = scene.take(value, &[Op::Slice, Op::Squeeze])?;
    let keeps_channels = match node.op {
        Op::Slice => node.slices()?.iter().all(|it| it.axis != 1 || it.step == 1),
        _ => resolve_axes(&node.ints(1)?, node.shape(0).rank()?).ok()?.iter().all(|&it| it > 1),
    };
    let is_constant = node.inputs.iter().skip(1).flatten().all(|it| it.fact.constant().is_some());
    (keeps_channels && is_constant && node.shape(0).dim(1).is(&scene.shape(value).dim(1)))
        .then_some(node)
}

/// A shift would also reach the padding, and a ConvTranspose spreads it unevenly.
pub(super) fn find_before(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let layer = take_layer(scene, output).filter(|layer| !layer.node.operation().flag("transA"))?;
    let Affine { input, scale, shift } = take_affine(scene, layer.node.value(0)?)?;
    let mut bias = layer.bias.clone();
    let (inputs, _) = layer.channels_of(layer.weights.len() - 1);
    (inputs + 1 == scale.len()).then_some(())?;
    if shift.iter().any(|&it| it != 0.0) {
        (layer.node.op != Op::ConvTranspose && !has_padding(&layer.node)).then_some(())?;
        let alpha = f64::from(layer.node.operation().optional_float("alpha").unwrap_or(1.0));
        for (at, weight) in layer.weights.to_f64s().ok()?.into_iter().enumerate() {
            let (from, to) = layer.channels_of(at);
            bias[to] += alpha * weight * shift[from];
        }
    }
    let weights = layer.scaled_weights(scene, |at| scale[layer.channels_of(at).0], &scale)?;
    layer.rebuilt(scene, output, input, weights, bias)
}

fn take_affine(scene: &mut Scene<'_>, value: ValueId) -> Option<Affine> {
    let node = scene.take(value, &[Op::Add, Op::BatchNormalization, Op::Div, Op::Mul, Op::Sub])?;
    if node.op == Op::BatchNormalization {
        let is_alone = scene.graph[scene.graph[value].producer()?]
            .results()
            .iter()
            .skip(1)
            .all(|&it| scene.graph[it].is_omitted());
        (is_alone && !node.operation().flag("training_mode")).then_some(())?;
        let epsilon = f64::from(node.operation().optional_float("epsilon")?);
        let [gain, bias, mean, variance] = [1, 2, 3, 4].map(|it| node.constant(it)?.to_f64s().ok());
        let scale: Vec<_> = gain?
            .iter()
            .zip(variance?)
            .map(|(gain, variance)| gain / (variance + epsilon).sqrt())
            .collect();
        let shift = bias?
            .iter()
            .zip(mean?)
            .zip(&scale)
            .map(|((bias, mean), scale)| bias - mean * scale)
            .collect();
        return Some(Affine { input: node.value(0)?, scale, shift });
    }
    let [a, b] = node.pair()?;
    let is_first = scene.constant(b).is_some();
    let (input, constant) = if is_first { (a, b) } else { (b, a) };
    let shape = scene.shape(input);
    let mut by_channel = vec![1; shape.rank()?];
    *by_channel.get_mut(1)? =
        shape.dim(1).fixed()?.try_into().ok().filter(|&it| it <= MAX_CHANNELS)?;
    let numbers = scene.constant(constant)?.broadcast_to(&by_channel).ok()?.to_f64s().ok()?;
    let all = |number: f64| vec![number; numbers.len()];
    let (scale, shift) = match (node.op, is_first) {
        (Op::Add, _) => (all(1.0), numbers),
        (Op::Sub, true) => (all(1.0), numbers.iter().map(|it| -it).collect()),
        (Op::Sub, false) => (all(-1.0), numbers),
        (Op::Mul, _) => (numbers.clone(), all(0.0)),
        (_, true) => (numbers.iter().map(|it| it.recip()).collect(), all(0.0)),
        (_, false) => return None,
    };
    Some(Affine { input, scale, shift })
}

/// A file can declare any size.
const MAX_CHANNELS: usize = 1 << 22;

fn take_layer<'g>(scene: &mut Scene<'g>, value: ValueId) -> Option<Layer<'g>> {
    let node = scene
        .maybe(|it| it.take(value, &[Op::Conv, Op::ConvTranspose]))
        .or_else(|| take_product(scene, value))?;
    let weights = scene.constant(node.value(1)?).filter(|it| it.rank() >= 2 && !it.is_empty())?;
    let groups = usize::try_from(node.operation().optional_int("group").unwrap_or(1)).ok()?;
    (groups > 0 && weights.dims()[0] % groups == 0).then_some(())?;
    let has_results_first = node.op == Op::Conv || node.operation().flag("transB");
    let mut layer = Layer { node, weights, bias: Vec::new(), groups, has_results_first };
    let count = layer.channels_of(weights.len() - 1).1 + 1;
    let beta = f64::from(layer.node.operation().optional_float("beta").unwrap_or(1.0));
    layer.bias = match layer.node.input(2) {
        Some(bias) => bias
            .fact
            .constant()?
            .broadcast_to(&[1, count])
            .ok()?
            .to_f64s()
            .ok()?
            .iter()
            .map(|it| it * beta)
            .collect(),
        None => vec![0.0; count],
    };
    Some(layer)
}

impl Layer<'_> {
    /// The channels of the input and of the result that the weight at a flat position joins.
    fn channels_of(&self, at: usize) -> (usize, usize) {
        let (rows, columns) = (self.weights.dims()[0], self.weights.dims()[1]);
        let pair = at / self.weights.dims()[2..].iter().product::<usize>();
        let (row, column) = (pair / columns, pair % columns);
        let column = row / (rows / self.groups) * columns + column;
        if self.has_results_first { (column, row) } else { (row, column) }
    }

    /// `Some(None)` if they stay as they are. Weights that other nodes share are not copied.
    fn scaled_weights(
        &self,
        scene: &Scene<'_>,
        factor: impl Fn(usize) -> f64,
        factors: &[f64],
    ) -> Option<Option<Array>> {
        if factors.iter().all(|&it| it == 1.0) {
            return Some(None);
        }
        let is_own = scene.graph[self.node.value(1)?].uses().len() == 1;
        (is_own || bytes(&self.weights.ty()) <= ALLOWED_GROWTH).then_some(())?;
        let mut numbers = self.weights.to_f64s().ok()?;
        numbers.iter_mut().enumerate().for_each(|(at, weight)| *weight *= factor(at));
        self.finite(self.weights.dims(), &numbers).map(Some)
    }

    fn finite(&self, dims: &[usize], numbers: &[f64]) -> Option<Array> {
        let largest = numbers.iter().map(|it| it.abs()).max_by(f64::total_cmp)?;
        let stored = Array::scalar(largest).cast(self.weights.dtype()).ok()?.only_number()?;
        Array::from_f64s(self.weights.dtype(), dims, numbers).ok().filter(|_| stored.is_finite())
    }

    fn rebuilt(
        &self,
        scene: &Scene<'_>,
        output: ValueId,
        input: ValueId,
        weights: Option<Array>,
        bias: Vec<f64>,
    ) -> Option<Fusion> {
        let has_bias = self.node.input(2).is_some() || bias.iter().any(|&it| it != 0.0);
        let bias = if has_bias { Some(self.finite(&[bias.len()], &bias)?) } else { None };
        let op = if self.node.op == Op::MatMul && has_bias { Op::Gemm } else { self.node.op };
        let (x, old_weights, mut attributes) = (
            scene.operand(input),
            scene.operand(self.node.value(1)?),
            self.node.attributes.clone(),
        );
        attributes.remove("beta");
        Some(Fusion::new(output, move |builder| {
            let weights = weights.map_or(Ok(old_weights), |array| builder.constant(array))?;
            let bias: Option<Operand> = bias.map(|array| builder.constant(array)).transpose()?;
            builder.apply_with(
                op,
                &Vec::from_iter([&x, &weights].into_iter().chain(&bias)),
                &attributes,
            )
        }))
    }
}
