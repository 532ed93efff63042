//! QuantizeLinear and DequantizeLinear pairs, whose scales come from the samples.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::integers::Stored;
use super::layout::{Choice, Layout, Reasons};
use super::range::Range;
use super::weight::{Storage, Weight};
use super::{Reason, builder_for, constant, float_type, place_after, products};
use crate::graph::{BlockId, Builder, NodeId, Operand, Place, ROOT, Use, ValueId, WorkGraph};
use crate::{Array, DataType, Op, Result, emit, error};

const BIAS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It takes bytes, and gives floats.
    Product,
    /// It takes bytes, and runtimes have no kernel for it unless it gives bytes too.
    Convolution,
    /// It works on bytes if its inputs are bytes already.
    Follower,
    /// A follower whose result has the scale of its input.
    Mover,
}

fn role(op: Op) -> Option<Role> {
    Some(match op {
        Op::MatMul | Op::Gemm => Role::Product,
        Op::Conv | Op::ConvTranspose => Role::Convolution,
        Op::Add | Op::AveragePool | Op::Concat | Op::GlobalAveragePool => Role::Follower,
        Op::Flatten | Op::MaxPool | Op::Reshape | Op::Transpose => Role::Mover,
        _ => return None,
    })
}

/// The inputs that get a pair, unless they are weights.
fn operands(graph: &WorkGraph, node: NodeId, role: Role) -> Vec<(usize, ValueId)> {
    let count = match role {
        Role::Product | Role::Convolution => BIAS,
        Role::Follower => usize::MAX,
        Role::Mover => 1,
    };
    graph[node].inputs().iter().flatten().copied().take(count).enumerate().collect()
}

/// The result of a node, or of the activation that is its only reader. A runtime drops an
/// activation whose bounds the pair after it enforces.
fn activated(graph: &WorkGraph, node: NodeId) -> ValueId {
    let result = graph[node].results()[0];
    let is_activation = |&reader: &NodeId| {
        matches!(graph[reader].op, Some(Op::Relu | Op::Clip))
            && graph[reader].input(0) == Some(result)
            && graph[reader].parent() == graph[node].parent()
    };
    graph.only_reader(result).filter(is_activation).map_or(result, |it| graph[it].results()[0])
}

/// The 256 numbers that a value is rounded to.
#[derive(Clone, Copy)]
struct Grid {
    scale: f32,
    zero: u8,
}

impl Grid {
    fn covering(range: &Range) -> Self {
        let scale = if range.low < range.high { (range.high - range.low) / 255.0 } else { 1.0 };
        Self { scale: scale as f32, zero: (-range.low / scale).round_ties_even() as u8 }
    }

    fn of(layout: &Layout, value: ValueId) -> Result<Self, Reason> {
        let range = layout.ranges.as_ref().and_then(|it| it.of(value)).ok_or(Reason::Unreached)?;
        range.obstacle_to_scaling().map_or(Ok(Self::covering(range)), Err)
    }
}

/// The nodes that can get pairs.
pub(super) fn candidates(layout: &Layout, reasons: &mut Reasons) -> Result<Vec<NodeId>> {
    let graph = layout.graph();
    let mut weights = FxHashMap::default();
    for weight in &layout.weights {
        let is_served = |node: NodeId, channels| {
            let is_product = graph[node].op.and_then(role) == Some(Role::Product);
            let is_plain = weight.array.rank() == 2 && graph[node].parent() == weight.home;
            channels == Some(weight.channels) && (is_plain || !is_product)
        };
        let uses =
            weight.uses.iter().filter(|at| at.position == 1 && is_served(at.node, at.channels));
        weights.extend(uses.map(|at| (at.node, weight)));
    }
    let tensors = layout.source.tensors.iter().flat_map(|tensor| &tensor.uses);
    let with_constants = FxHashSet::from_iter(tensors.map(|at| at.node));

    let (mut found, mut bytes) = (Vec::new(), FxHashSet::default());
    for node in graph.nodes_within(ROOT) {
        let Some(role) = graph[node].op.and_then(role) else { continue };
        let (mut inputs, weight) = (operands(graph, node, role), weights.get(&node));
        inputs.truncate(if weight.is_some() { 1 } else { inputs.len() });
        let is_fresh = |value: ValueId| {
            let maker = graph[value].producer().and_then(|maker| graph[maker].op);
            float_type(graph, value).is_some()
                && graph[value].fact.constant().is_none()
                && !maker.is_some_and(Op::is_quantized)
        };
        let is_served = |&(_, input): &(usize, ValueId)| match role {
            Role::Product | Role::Convolution => is_fresh(input),
            Role::Follower | Role::Mover => bytes.contains(&input),
        };
        if graph.is_opaque(graph[node].parent())
            || graph[node].results().len() != 1
            || weight.is_none() && with_constants.contains(&node)
            || !inputs.iter().all(is_served)
        {
            continue;
        }
        let result = (role != Role::Product).then(|| activated(graph, node));
        let values = inputs.iter().map(|&(_, input)| input).chain(result);
        let grids = values.map(|value| Grid::of(layout, value)).collect::<Result<Vec<_>, _>>();
        let obstacle = match (grids, weight) {
            (Ok(grids), Some(weight)) => integer_bias(layout, node, weight, grids[0])?.err(),
            (grids, _) => grids.err(),
        };
        match obstacle {
            Some(reason) => _ = reasons.insert(node, reason),
            None => {
                found.push(node);
                bytes.extend(result);
            }
        }
    }
    Ok(found)
}

/// The node and the position that take a node's bias.
fn bias_input(layout: &Layout, node: NodeId) -> (NodeId, usize) {
    let sum =
        products::joined_sum(layout.graph(), node).filter(|_| layout.graph()[node].is(Op::MatMul));
    sum.filter(|(sum, _)| !layout.source.requested.contains(sum)).unwrap_or((node, BIAS))
}

/// The steps and scales of a bias, if the node has one that is a constant vector.
fn integer_bias(
    layout: &Layout,
    node: NodeId,
    weight: &Weight,
    input: Grid,
) -> Result<Result<Option<[Array; 2]>, Reason>> {
    /// The rest of the 32 bits is for the sum of the products.
    const MOST_STEPS: f64 = (1 << 30) as f64;
    let (graph, (reader, position)) = (layout.graph(), bias_input(layout, node));
    let bias = graph[reader].input(position).and_then(|bias| constant(graph, bias));
    let scales = weight.rounded(Storage::Int8)?.scales.as_ref();
    let Some((bias, scales)) = bias.zip(scales).filter(|(bias, it)| bias.dims() == it.dims())
    else {
        return Ok(Ok(None));
    };
    let scales = Vec::from_iter(scales.values::<f32>()?.iter().map(|scale| scale * input.scale));
    let steps = bias.to_f64s()?.into_iter().zip(&scales).map(|(it, &scale)| it / f64::from(scale));
    let steps = steps.map(|it| (it.abs() < MOST_STEPS).then_some(it.round_ties_even() as i32));
    let both = |steps: Vec<i32>| Some([Array::vector(steps), Array::vector(&scales[..])]);
    Ok(steps.collect::<Option<_>>().map(both).ok_or(Reason::Overflow))
}

pub(super) struct Pairs<'a> {
    layout: &'a Layout,
    choice: &'a Choice,
    /// What the pair of a value gives, in each block that has one.
    rounded: FxHashMap<(ValueId, BlockId), ValueId>,
    /// For what pairs give.
    grids: FxHashMap<ValueId, Grid>,
    /// Those of them that stand for the result of a node which works on bytes.
    bytes: FxHashSet<ValueId>,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(layout: &'a Layout, choice: &'a Choice) -> Self {
        let (rounded, grids, bytes) = Default::default();
        Self { layout, choice, rounded, grids, bytes }
    }

    /// Takes the [`candidates`] in order. `weight` comes with whether the node gets it transposed.
    pub(super) fn surround(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        weight: Option<(&Stored<'_>, bool)>,
    ) -> Result<()> {
        let role = graph[node].op.and_then(role).ok_or_else(|| error!("it cannot have pairs"))?;
        let inputs = operands(graph, node, role);
        let follows = matches!(role, Role::Follower | Role::Mover);
        if follows && !inputs.iter().all(|(_, input)| self.bytes.contains(input)) {
            return Ok(());
        }
        for &(position, input) in inputs.iter().take(if weight.is_some() { 1 } else { usize::MAX })
        {
            let rounded = self.pair(graph, graph.before(node), input, None)?;
            graph.set_input(node, position, rounded);
        }
        let grid = graph[node].input(0).and_then(|input| self.grids.get(&input)).copied();
        if let (Some((stored, is_transposed)), Some(grid)) = (weight, grid) {
            self.dequantize_weight(graph, node, stored, is_transposed)?;
            if let Ok(Some(bias)) = integer_bias(self.layout, node, stored.weight, grid)? {
                self.dequantize_bias(graph, node, bias)?;
            }
        }
        if role != Role::Product {
            self.round_result(graph, node, grid.filter(|_| role == Role::Mover))?;
        }
        Ok(())
    }

    fn round_result(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        grid: Option<Grid>,
    ) -> Result<()> {
        // onnxruntime would quantise the weight of a wide node that it finds between two pairs.
        let takes_bytes = |reader: NodeId| {
            self.choice.narrow.contains(&reader)
                || !matches!(graph[reader].op, Some(Op::Conv | Op::ConvTranspose | Op::Gemm))
        };
        let result = activated(graph, node);
        let readers = graph[result].uses().iter().filter_map(|&site| match site {
            Use::Input(reader, position) => takes_bytes(reader).then_some((reader, position)),
            Use::Output(..) => None,
        });
        let readers = Vec::from_iter(readers);
        if !readers.is_empty() {
            let rounded = self.pair(graph, place_after(graph, result), result, grid)?;
            readers
                .into_iter()
                .for_each(|(reader, at)| graph.set_input(reader, at as usize, rounded));
            self.bytes.insert(rounded);
        }
        Ok(())
    }

    fn pair(
        &mut self,
        graph: &mut WorkGraph,
        place: Place,
        value: ValueId,
        grid: Option<Grid>,
    ) -> Result<ValueId> {
        let known = self.rounded.get(&(value, place.block)).copied();
        if let Some(rounded) = known.or(self.grids.contains_key(&value).then_some(value)) {
            return Ok(rounded);
        }
        let grid = grid.or(Grid::of(self.layout, value).ok());
        let grid = grid.ok_or_else(|| error!("`{}` has no range", graph[value].name()))?;
        let (x, target) = (graph.operand(value), self.layout.source.target());
        let scale = parameter(graph, value, "scale", Array::scalar(grid.scale));
        let zero = parameter(graph, value, "zero_point", Array::scalar(grid.zero));
        let mut builder = builder_for(graph, place, value, None).converting(&target);
        let wide = builder.cast(&x, DataType::F32)?;
        let rounded =
            emit!(builder, DequantizeLinear(QuantizeLinear(wide, scale, zero), scale, zero))?;
        let rounded = value_of(&builder.cast_like(&rounded, &x)?)?;
        self.rounded.insert((value, place.block), rounded);
        self.grids.insert(rounded, grid);
        Ok(rounded)
    }

    fn dequantize_weight(
        &self,
        graph: &mut WorkGraph,
        node: NodeId,
        Stored { weight, parts, .. }: &Stored<'_>,
        is_transposed: bool,
    ) -> Result<()> {
        let zeros = Array::zeros(DataType::I8, &[weight.array.dims()[weight.channels]])?;
        let zeros = parameter(graph, weight.value, "zero_point", zeros);
        graph.move_weight(value_of(&zeros)?, weight.home);
        self.replace_input(graph, (node, 1), |builder| {
            let (steps, axis) = match is_transposed {
                true => (emit!(builder, Transpose(parts.steps))?, 1 - weight.channels),
                false => (parts.steps.clone(), weight.channels),
            };
            emit!(builder, DequantizeLinear(steps, parts.scales, zeros, axis = axis as i64))
        })
    }

    fn dequantize_bias(
        &self,
        graph: &mut WorkGraph,
        node: NodeId,
        [steps, scales]: [Array; 2],
    ) -> Result<()> {
        let result = graph[node].results()[0];
        let steps = parameter(graph, result, "bias", steps);
        let scales = parameter(graph, result, "bias_scale", scales);
        self.replace_input(graph, bias_input(self.layout, node), |builder| {
            emit!(builder, DequantizeLinear(steps, scales, axis = 0))
        })
    }

    fn replace_input(
        &self,
        graph: &mut WorkGraph,
        (node, position): (NodeId, usize),
        write: impl FnOnce(&mut Builder<'_>) -> Result<Operand>,
    ) -> Result<()> {
        let old =
            graph[node].input(position).ok_or_else(|| error!("input {position} is missing"))?;
        let (like, place, target) =
            (graph.operand(old), graph.before(node), self.layout.source.target());
        let mut builder = builder_for(graph, place, old, None).converting(&target);
        let new = write(&mut builder)?;
        let new = value_of(&builder.cast_like(&new, &like)?)?;
        graph.set_input(node, position, new);
        graph.release(vec![old]);
        Ok(())
    }
}

/// An initializer that is named after `value`. Accelerators look for scales among those.
fn parameter(graph: &mut WorkGraph, value: ValueId, role: &str, array: Array) -> Operand {
    let name = format_smolstr!("{}_{role}", graph[value].name());
    let parameter = graph.add_constant(array, Some(name));
    graph.operand(parameter)
}

fn value_of(operand: &Operand) -> Result<ValueId> {
    operand.value.ok_or_else(|| error!("a builder that writes gives values"))
}
