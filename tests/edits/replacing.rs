//! Replacing nodes with what a script makes.

use onnxdsl::DataType;
use onnxdsl::edit::OldNode;
use onnxdsl::prelude::*;

use crate::support::{assert_gives, assert_refused, assert_same_results, model, operators};

#[script]
fn leaky(x: &Tensor<f32>, alpha: f32) -> Tensor<f32> {
    op::where_(x < 0, x * alpha, x)
}

fn as_where(node: &OldNode<'_>) -> Option<Tensor<f32>> {
    Some(leaky(&node.input(0), node.attributes().float("alpha")?))
}

#[test]
fn nodes_are_replaced_in_subgraphs_and_for_each_call() {
    let original = model(
        11,
        "g (float[n] x, bool c) => (float[n] y) {
            a = local.f <slope = 0.5> (x)  b = local.f <slope = 0.25> (a)  d = local.f <slope = 0.5> (b)
            y = If (c) <then_branch = t () => (float[n] p) { p = LeakyRelu (d) }, else_branch = e () => (float[n] q) { q = Neg (d) }>
        }
        FUNCTION f <slope> (x) => (y) { l = LeakyRelu <alpha: float = @slope> (x)  y = Elu <alpha: float = @slope> (l) }",
    );
    let edited = original.replace_nodes("LeakyRelu", as_where).unwrap();
    assert_eq!(
        operators(&edited),
        "f f_1 f If Less Mul Where Neg Less Mul Where Elu Less Mul Where Elu"
    );
    assert_eq!((edited.opset(), edited.warnings().len()), (Some(11), 0));
    assert!(edited.to_string().contains("@slope"));
    assert_same_results(&edited, &original);
}

#[test]
fn the_new_nodes_are_written_in_an_old_opset() {
    for opset in [7, 9, 11] {
        let original = model(opset, "g (float[2,3] x) => (float[2,1] y) { y = lab.Spread (x) }");
        let spread = |node: &OldNode<'_>| {
            let x: Tensor<f32> = node.input(0);
            Some(op::gelu(x.clip(-1.0, 1.0)).sum(KeepDims(-1)))
        };
        let edited = original.replace_nodes("lab.Spread", spread);
        // Erf came with opset 9.
        if opset < 9 {
            assert_refused(edited, &["Erf", "`convert`"]);
            continue;
        }
        let edited = edited.unwrap();
        assert!(edited.opsets().eq([("", opset)]));
        let x = tensor![[1.0_f32, 0.0, 5.0], [0.0, -1.0, 0.0]];
        assert_gives(&edited, &[x.into()], &[tensor![[1.682_689_5_f32], [-0.158_655_26]].into()]);
    }
}

#[test]
fn a_node_shows_its_inputs_and_may_be_left() {
    let original = model(
        13,
        r#"g (float[n] x, double[n] z) => (float[n] y, double[n] w) <float high = {1}> { y = Clip (x, "", high)  w = Clip (z) }"#,
    );
    let edited = original.replace_nodes("Clip", |node| {
        (node.dtype(0) == Some(DataType::F32)).then_some(())?;
        assert!(node.optional_input::<Tensor<f32>>(1).is_none());
        assert_eq!(node.constant::<Tensor<f32>>(2)?.item(), 1.0);
        Some(op::min([node.input::<Tensor<f32>>(0), node.input(2)]))
    });
    let edited = edited.unwrap();
    assert_eq!(operators(&edited), "Min Clip");
    assert_same_results(&edited, &original);
}

#[test]
fn unknown_operators_in_a_row_and_with_several_outputs_are_replaced() {
    let original = model(
        13,
        "g (float[2] x) => (float[2] y) { a, b = lab.Both (x)  c = lab.Same (a)  d = lab.Same (c)  y = lab.Join (d, b) }",
    );
    let edited = original.replace_nodes("Same", |node| Some(node.input::<Tensor<f32>>(0))).unwrap();
    let edited = edited
        .replace_nodes("Join", |node| {
            Some(node.input::<Tensor<f32>>(0) - node.input::<Tensor<f32>>(1))
        })
        .unwrap();
    let edited = edited
        .replace_nodes("Both", |node| {
            Some((node.input::<Tensor<f32>>(0) * 3, node.input::<Tensor<f32>>(0)))
        })
        .unwrap();
    assert_eq!(operators(&edited), "Mul Sub");
    assert_gives(&edited, &[tensor![1.0_f32, 2.0].into()], &[tensor![2.0_f32, 4.0].into()]);
}

#[test]
fn a_replacement_may_bring_a_domain_and_a_kernel() {
    let original = model(13, "g (float[2] x) => (float[2] y) { y = Neg (x) }");
    let negate = op::Custom::new("other", 3, "Negate").kernel(|x: Tensor<f32>, _| -x);
    let edited = original.replace_nodes("Neg", |node| {
        Some(negate.call::<Tensor<f32>>(node.input::<Tensor<f32>>(0)))
    });
    let edited = edited.unwrap();
    assert!(edited.opsets().eq([("", 13), ("other", 3)]));
    assert_eq!(edited.run::<Tensor<f32>>(tensor![1.0_f32, 2.0]).unwrap(), tensor![-1.0, -2.0]);
}

#[test]
fn mistakes_are_refused_and_changed_results_are_warned_of() {
    let original = model(13, "g (float[2] x) => (float[2] y) { [act] y = Relu (x) }");
    let error =
        original.replace_nodes("Relu", |node| Some(node.input::<Tensor<i32>>(0))).unwrap_err();
    assert_eq!(error.location().unwrap().line(), line!() - 1);
    assert!(error.message().contains("node `act`") && error.message().contains("int32"), "{error}");
    let x = |node: &OldNode<'_>| node.input::<Tensor<f32>>(0);
    assert_refused(
        original.replace_nodes("Relu", |node| Some(x(node).cast::<f64>())),
        &["gives double"],
    );
    assert_refused(
        original.replace_nodes("Relu", |node| Some(x(node).sum(..))),
        &["float[2]", "gives float[]"],
    );
    assert_refused(original.replace_nodes("Relu", |node| Some((x(node), x(node)))), &["2 values"]);
    assert_refused(original.replace_nodes("Rellu", as_where), &["did you mean `Relu`"]);

    let changed = original.replace_nodes("Relu", |node| Some(x(node).abs())).unwrap();
    assert!(changed.warnings().any(|it| it.contains("change results")));
    assert_eq!(changed.graph().nodes().next().unwrap().name(), "act");
}

#[test]
fn a_change_is_noticed_in_a_tensor_of_few_elements() {
    for ty in ["float", "float[1]", "float[4]"] {
        let original = model(21, &format!("g ({ty} x) => ({ty} y) {{ y = Neg (x) }}"));
        let changed = original.replace_nodes("Neg", |it| Some(it.input::<Tensor<f32>>(0).abs()));
        assert!(changed.unwrap().warnings().any(|it| it.contains("change results")), "{ty}");
    }
}
