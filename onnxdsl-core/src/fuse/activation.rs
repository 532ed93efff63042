//! Gelu, Swish and HardSwish: each is a value times a gate of that value.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::Fusion;
use super::scene::{Cubic, Line, Scene};
use crate::graph::ValueId;
use crate::{Op, emit};

const GELU_TANH: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
const GELU_CUBE: f64 = 0.044715;
const HARD_SWISH: Cubic = [0.5, 1.0 / 6.0, 0.0, 0.0];

pub(super) fn find(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let product = scene.product(output);
    let [(a, 1.0), (b, 1.0)] = product.factors[..] else { return None };
    scene.either([a, b], |scene, x, gate| {
        let Line { value, times, plus } = scene.line(gate);
        let gate =
            Line { value, times: times * product.coefficient, plus: plus * product.coefficient };
        scene.maybe(|scene| smooth(scene, output, x, gate)).or_else(|| hard(scene, output, x, gate))
    })
}

fn smooth(scene: &mut Scene<'_>, output: ValueId, x: ValueId, gate: Line) -> Option<Fusion> {
    let core = scene.take(gate.value, &[Op::Erf, Op::Sigmoid, Op::Tanh])?;
    let (argument, x) = (scene.cubic(core.value(0)?, x)?, scene.operand(x));
    let is_gelu =
        scene.has(Op::Gelu) && scene.is_near(gate.times, 0.5) && scene.is_near(gate.plus, 0.5);
    let is_swish = scene.has(Op::Swish) && scene.is_near(gate.times, 1.0) && gate.plus == 0.0;
    Some(match (core.op, argument) {
        (Op::Erf, _) if is_gelu && scene.are_near(argument, [0.0, FRAC_1_SQRT_2, 0.0, 0.0]) => {
            Fusion::new(output, move |builder| emit!(builder, Gelu(x)))
        }
        (Op::Tanh, _)
            if is_gelu
                && scene.are_near(argument, [0.0, GELU_TANH, 0.0, GELU_TANH * GELU_CUBE]) =>
        {
            Fusion::new(output, move |builder| emit!(builder, Gelu(x, approximate = "tanh")))
        }
        (Op::Sigmoid, [0.0, alpha, 0.0, 0.0]) if is_swish => {
            Fusion::new(output, move |builder| emit!(builder, Swish(x, alpha = alpha as f32)))
        }
        _ => return None,
    })
}

/// Before HardSwish there was HardSigmoid, which does most of it.
fn hard(scene: &mut Scene<'_>, output: ValueId, x: ValueId, gate: Line) -> Option<Fusion> {
    let (argument, [low, high], is_whole) = bounded(scene, gate.value, x)?;
    let mut argument = argument.map(|it| it * gate.times);
    argument[0] += gate.plus;
    let has_bounds =
        low * gate.times + gate.plus == 0.0 && scene.is_near(high * gate.times + gate.plus, 1.0);
    (has_bounds && scene.are_near(argument, HARD_SWISH)).then_some(())?;
    let x = scene.operand(x);
    match scene.has(Op::HardSwish) {
        true => Some(Fusion::new(output, move |builder| emit!(builder, HardSwish(x)))),
        false if is_whole => None,
        false => Some(Fusion::new(output, move |builder| {
            emit!(builder, Mul(x, HardSigmoid(x, alpha = 1.0_f32 / 6.0)))
        })),
    }
}

/// A polynomial in `x` between two bounds, and whether it is a HardSigmoid already.
fn bounded(scene: &mut Scene<'_>, value: ValueId, x: ValueId) -> Option<(Cubic, [f64; 2], bool)> {
    let node = scene.take(value, &[Op::Clip, Op::HardSigmoid, Op::Min])?;
    match node.op {
        Op::Clip => {
            let bounds = [node.constant(1)?.only_number()?, node.constant(2)?.only_number()?];
            Some((scene.cubic(node.value(0)?, x)?, bounds, false))
        }
        Op::HardSigmoid => {
            let [alpha, beta] =
                ["alpha", "beta"].map(|name| node.operation().optional_float(name).map(f64::from));
            let mut argument =
                scene.cubic(node.value(0)?, x)?.map(|it| it * alpha.unwrap_or_default());
            argument[0] += beta?;
            Some((argument, [0.0, 1.0], true))
        }
        _ => scene.either(node.pair()?, |scene, rectified, high| {
            let inner = scene.take(rectified, &[Op::Relu])?.value(0)?;
            Some((scene.cubic(inner, x)?, [0.0, scene.number(high, x)?], false))
        }),
    }
}
