//! Gemm: a product of matrices with its bias and its Transposes.

use super::Fusion;
use super::scene::Scene;
use crate::edit::Meaning;
use crate::graph::ValueId;
use crate::{Dim, Op};

/// A Gemm, or a MatMul of two matrices.
pub(super) fn take_product(scene: &mut Scene<'_>, value: ValueId) -> Option<Meaning> {
    let node = scene.take(value, &[Op::Gemm, Op::MatMul])?;
    (node.op == Op::Gemm || [0, 1].iter().all(|&it| node.shape(it).rank() == Some(2)))
        .then_some(node)
}

pub(super) fn find_product(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let terms = scene.take(output, &[Op::Add])?.pair()?;
    scene.either(terms, |scene, scaled, bias| {
        let (product, times) = scene.scaled(scaled);
        let node = take_product(scene, product).filter(|node| node.input(2).is_none())?;
        // Unlike Add, Gemm does not let the bias add rows or columns.
        let (own, sizes) = (scene.shape(bias).dims()?, scene.shape(product).dims()?);
        let fits = |(own, size): (&Dim, &Dim)| *own == Dim::Fixed(1) || own.is(size);
        (own.len() <= 2 && own.iter().rev().zip(sizes.iter().rev()).all(fits)).then_some(())?;
        let mut attributes = node.attributes.clone();
        attributes.remove("beta");
        if times != 1.0 {
            attributes.set(
                "alpha",
                node.operation().optional_float("alpha").unwrap_or(1.0) * times as f32,
            );
        }
        let inputs = [node.value(0)?, node.value(1)?, bias].map(|it| scene.operand(it));
        Some(Fusion::of_one_node(output, Op::Gemm, inputs.into(), attributes))
    })
}

pub(super) fn find_transposed_operand(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let node = take_product(scene, output)?;
    let (mut inputs, mut attributes) = (node.values()?, node.attributes.clone());
    for (input, flag) in inputs.iter_mut().zip(["transA", "transB"]) {
        let source = scene.maybe(|scene| {
            scene
                .pass(*input, &[Op::Transpose])
                .filter(|it| it.order().is_some_and(|it| it[..] == [1, 0]))?
                .value(0)
        });
        if let Some(source) = source {
            *input = source;
            attributes.set(flag, !node.operation().flag(flag));
        }
    }
    (attributes != node.attributes).then(|| {
        Fusion::of_one_node(
            output,
            Op::Gemm,
            inputs.into_iter().map(|it| scene.operand(it)).collect(),
            attributes,
        )
    })
}
