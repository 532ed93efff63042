//! The elementwise kernels once more, as edits of a tile of `f32` that a [chain](crate::chain) can
//! string together. Each gives the bits of its kernel.

use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Op};

use super::activation::{leak, ramp, rectified};
use super::normalization::channel_factors;
use crate::number::Number;
use crate::vector::bytes::ByteCodec;
use crate::vector::{self, widest};

pub(crate) type Map = Box<dyn Fn(&mut [f32]) + Sync>;

/// Takes a tile, the length of its rows, and the other operand.
pub(crate) type Combine = fn(&mut [f32], usize, Rows<'_>);

/// What an operand holds for the rows of a tile.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) buffer: &'a [f32],
    pub(crate) start: usize,
    pub(crate) row_step: isize,
    /// Whether a row has just one element, for all its positions.
    pub(crate) is_repeated: bool,
}

pub(crate) enum Stage {
    /// Leaves the numbers of the first input as they are.
    Cast,
    Map(Map),
    /// For a tile that holds the first input, and for one that holds the second.
    Binary([Combine; 2]),
    /// Combines the first input with each of these in turn.
    WithArrays(Vec<(Combine, Array)>),
}

impl Stage {
    /// What it reads beside the node's inputs.
    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Array> {
        let steps = if let Self::WithArrays(steps) = self { &steps[..] } else { &[] };
        steps.iter().map(|(_, array)| array)
    }
}

/// Replaces each element `x` by an expression.
macro_rules! map {
    ($x:ident => $result:expr) => {
        Stage::Map(Box::new(move |tile| {
            widest!(for element in tile.iter_mut() {
                let $x = *element;
                *element = $result;
            });
        }))
    };
}

const ADD: Combine = |tile, width, other| combine(tile, width, other, |a, b| a + b);
const SUBTRACT: Combine = |tile, width, other| combine(tile, width, other, |a, b| a - b);
const SUBTRACT_FROM: Combine = |tile, width, other| combine(tile, width, other, |a, b| b - a);
const MULTIPLY: Combine = |tile, width, other| combine(tile, width, other, |a, b| a * b);
const DIVIDE: Combine = |tile, width, other| combine(tile, width, other, |a, b| a / b);
const DIVIDE_INTO: Combine = |tile, width, other| combine(tile, width, other, |a, b| b / a);

fn combine(tile: &mut [f32], width: usize, other: Rows<'_>, f: impl Fn(f32, f32) -> f32) {
    let mut start = other.start;
    widest!(for row in tile.chunks_mut(width) {
        if other.is_repeated {
            let b = other.buffer[start];
            row.iter_mut().for_each(|a| *a = f(*a, b));
        } else {
            let others = &other.buffer[start..][..row.len()];
            row.iter_mut().zip(others).for_each(|(a, &b)| *a = f(*a, b));
        }
        start = start.wrapping_add_signed(other.row_step);
    });
}

/// Whether [`stage`] may know the operator.
pub(crate) fn may_be_stage(op: Op) -> bool {
    op.is_elementwise()
        || matches!(op, Op::BatchNormalization | Op::DequantizeLinear | Op::QuantizeLinear)
}

/// Takes an operation that has passed its shape rule, and the type and rank of its result. `settings`
/// has the inputs whose elements are known before the chain runs.
pub(crate) fn stage(
    operation: Operation<'_>,
    dtypes: &[Option<DataType>],
    settings: &[Option<&Array>],
    (result, rank): (DataType, usize),
) -> Option<Stage> {
    use DataType::{F16, F32, I8, I32, U8};
    let is_given = |position: usize| dtypes.get(position).is_some_and(Option::is_some);
    let setting = |position: usize| *settings.get(position)?;
    let number = |position| Some(setting(position)?.only_number()? as f32);
    let codec = |dtype| ByteCodec::of(dtype, if is_given(2) { Some(setting(2)?) } else { None });
    let has_float_scale = dtypes.get(1) == Some(&Some(F32));
    Some(match (operation.op, dtypes[0]?, result) {
        // Its kernel copies nothing.
        (Op::Cast, from, to) if from == to => return None,
        (Op::Cast, F16 | F32 | I8 | U8, F16 | F32) | (Op::Cast, I32, F32) => Stage::Cast,
        (Op::QuantizeLinear, F32, _) if has_float_scale && !operation.flag("precision") => {
            let (codec, scale) = (codec(result)?, number(1)?);
            map!(x => codec.saturate((x / scale).round_ties_even()))
        }
        (Op::DequantizeLinear, numbers, F32) if has_float_scale => {
            let (codec, scale) = (codec(numbers)?, number(1)?);
            map!(x => codec.steps(x) * scale)
        }
        (_, _, F16 | F32) if dtypes.iter().flatten().all(|&dtype| dtype == result) => {
            match operation.op {
                Op::Clip => {
                    let bound = |position, none| {
                        if is_given(position) { number(position) } else { Some(none) }
                    };
                    let (low, high) = (bound(1, f32::LOWEST)?, bound(2, f32::HIGHEST)?);
                    map!(x => x.larger(low).smaller(high))
                }
                Op::Pow if number(1)? == 2.0 => map!(x => x * x),
                Op::BatchNormalization if !operation.flag("training_mode") => {
                    normalization(operation, [1, 2, 3, 4].map(setting), rank)?
                }
                _ => without_settings(operation)?,
            }
        }
        _ => return None,
    })
}

fn without_settings(operation: Operation<'_>) -> Option<Stage> {
    let slices = |function: fn(&mut [f32])| Stage::Map(Box::new(function));
    let [alpha, beta] = ["alpha", "beta"].map(|name| move || operation.optional_float(name));
    Some(match operation.op {
        Op::Add => Stage::Binary([ADD, ADD]),
        Op::Sub => Stage::Binary([SUBTRACT, SUBTRACT_FROM]),
        Op::Mul => Stage::Binary([MULTIPLY, MULTIPLY]),
        Op::Div => Stage::Binary([DIVIDE, DIVIDE_INTO]),
        Op::Erf => slices(vector::erf),
        Op::Exp => slices(vector::exp),
        Op::Gelu if operation.optional_string("approximate")? == "tanh" => {
            slices(vector::gelu_tanh)
        }
        Op::Gelu => slices(vector::gelu),
        Op::Sigmoid => slices(vector::sigmoid),
        Op::Tanh => slices(vector::tanh),
        Op::Relu => map!(x => rectified(x)),
        Op::LeakyRelu => {
            let slope = alpha()?;
            map!(x => leak(x, slope))
        }
        Op::HardSigmoid => {
            let ramp = ramp::<f32>(alpha()?, beta()?);
            map!(x => ramp(x))
        }
        Op::HardSwish => map!(x => x * ramp::<f32>(1.0 / 6.0, 0.5)(x)),
        _ => return None,
    })
}

fn normalization(
    operation: Operation<'_>,
    settings: [Option<&Array>; 4],
    rank: usize,
) -> Option<Stage> {
    let [scale, bias, mean, variance] = settings.map(|it| it?.cast(DataType::F32).ok());
    let factors =
        channel_factors(&scale?, &variance?, operation.optional_float("epsilon")?).ok()?;
    let mut dims = vec![1; rank.checked_sub(1)?];
    *dims.first_mut()? = factors.len();
    let steps = [(SUBTRACT, mean?), (MULTIPLY, Array::vector(factors)), (ADD, bias?)];
    let by_channel =
        steps.into_iter().map(|(combine, it)| Some((combine, it.reshaped(&dims).ok()?)));
    by_channel.collect::<Option<_>>().map(Stage::WithArrays)
}
