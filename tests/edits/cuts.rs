//! Cutting a model, and adding and removing outputs.

use onnxdsl::Value;
use onnxdsl::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{assert_gives, assert_refused, inputs_for, model, operators};

fn branching() -> Model {
    model(
        13,
        "g (float[n,2] x, bool c, float k = {2}) => (float[n,2] y, float[n,2] z) <float[2] w = {1, 2}, float[9,9] a> {
            [first] a = Mul (x, w)
            b = local.twice (a)
            y = If (c) <then_branch = t () => (float[n,2] p) { p = Mul (b, k) }, else_branch = e () => (float[n,2] q) { q = Neg (a) }>
            z = lab.Mystery (x)
        }
        FUNCTION twice (x) => (y) { inner = Add (x, x)  y = Identity (inner) }",
    )
}

fn interface(model: &Model) -> String {
    let ports = model.graph().all_inputs().chain(model.graph().outputs());
    Vec::from_iter(ports.map(|it| format!("{} {}", it.type_name(), it.name()))).join(", ")
}

#[test]
fn a_cut_keeps_just_what_it_needs() {
    let front = branching().with_only_outputs(["b"]).unwrap();
    assert_eq!(interface(&front), "float[n, 2] x, float[n, 2] b");
    assert_eq!(operators(&front), "Mul twice Add Identity");
    assert!(front.opsets().eq([("", 13), ("local", 1)]));

    // The stale declaration of `a` is not believed, and the default stays.
    let back = branching().extract(["b", "a", "c"], ["y"]).unwrap();
    assert_eq!(
        interface(&back),
        "float[n, 2] b, float[n, 2] a, bool[] c, float[] k, float[n, 2] y"
    );
    assert_eq!((back.functions().len(), Vec::from_iter(back.weights().names())), (0, vec!["k"]));
    let inputs = [
        tensor![[1.0_f32, 2.0]].into(),
        tensor![[0.0_f32, 0.0]].into(),
        Tensor::scalar(true).into(),
    ];
    assert_gives(&back, &inputs, &[tensor![[2.0_f32, 4.0]].into()]);
}

#[test]
fn a_cut_without_nodes_keeps_an_import() {
    let whole: Model = r#"<ir_version: 10, opset_import: ["ai.onnx.ml": 3]>
        g (float[n,2] x) => (float[n,2] y) { y = ai.onnx.ml.Binarizer (x) }"#
        .parse()
        .unwrap();
    let x = [tensor![[1.0_f32, -2.0]].into()];
    assert_gives(&whole.extract(["x"], ["x"]).unwrap(), &x, &x);
}

#[test]
fn what_a_cut_lacks_is_named() {
    assert_refused(branching().extract(["b"], ["y"]), &["`x` and `c`"]);
    assert_refused(branching().extract(["x"], ["p"]), &["subgraph", "`y`"]);
    assert_refused(branching().with_outputs(["inner"]), &["function `twice`"]);
    assert_refused(branching().with_outputs(["first"]), &["name of a node", "`a`"]);
    assert_refused(branching().extract(["x", "x"], ["a"]), &["twice"]);
    assert_refused(branching().without_outputs(["y", "z"]), &["at least one output"]);
    assert_refused(branching().without_outputs(["a"]), &["no output `a`"]);
    let error = branching().with_outputs(["nothing"]).unwrap_err();
    assert_eq!(error.location().unwrap().line(), line!() - 1);
}

#[test]
fn weights_and_inputs_can_be_ports() {
    let cut = branching().extract(["x", "w", "c"], ["a", "w"]).unwrap();
    assert_eq!(interface(&cut), "float[n, 2] x, float[2] w, bool[] c, float[n, 2] a, float[2] w");
    assert!(cut.warnings().eq(["no output depends on the input `c`"]));
    let inputs = inputs_for(&cut, 1);
    let [x, w] = [0, 1].map(|it| inputs[it].downcast::<Tensor<f32>>().unwrap());
    assert_gives(&cut, &inputs, &[(x * &w).into(), w.into()]);
}

#[test]
fn one_result_of_a_node_becomes_an_input() {
    let original = model(13, "g (float[4] x) => (float[2] y) { a, b = Split (x)  y = Sub (a, b) }");
    let cut = original.extract(["x", "b"], ["y"]).unwrap();
    assert_gives(
        &cut,
        &[tensor![1.0_f32, 2.0, 3.0, 4.0].into(), tensor![1.0_f32, 1.0].into()],
        &[tensor![0.0_f32, 1.0].into()],
    );
}

#[test]
fn outputs_come_and_go_without_touching_the_rest() {
    let more = branching().with_outputs(["b", "y"]).unwrap();
    assert!(more.graph().outputs().map(|it| it.name()).eq(["y", "z", "b"]));
    assert_eq!(more.without_outputs(["b"]).unwrap().to_string(), branching().to_string());
    let fewer = branching().without_outputs(["y"]).unwrap();
    assert_eq!((operators(&fewer).as_str(), fewer.graph().all_inputs().len()), ("Mystery", 3));
}

#[test]
fn the_result_of_an_unknown_operator_needs_a_type() {
    let text = "g (float[2] x) => (float[2] y) DECLARED { a = lab.First (x)  y = lab.Second (a) }";
    assert_refused(model(13, &text.replace("DECLARED", "")).with_outputs(["a"]), &["type of `a`"]);
    let back =
        model(13, &text.replace("DECLARED", "<int32[2,7] a>")).extract(["a"], ["y"]).unwrap();
    assert_eq!(interface(&back), "int32[2, 7] a, float[2] y");
}

#[test]
fn a_file_that_lists_its_weights_as_inputs_still_does() {
    let old: Model = r#"<ir_version: 3, opset_import: ["": 7]>
    g (float[1,2] x, float[2] w = {1, 2}, float[2] v = {3, 4}) => (float[1,2] y) { a = Add (x, w)  y = Mul (a, v) }"#
        .parse()
        .unwrap();
    let cut = old.extract(["a"], ["y"]).unwrap();
    assert_eq!(
        (cut.ir_version(), interface(&cut).as_str()),
        (3, "float[1, 2] a, float[2] v, float[1, 2] y")
    );
    assert_gives(&cut, &[tensor![[1.0_f32, 1.0]].into()], &[tensor![[3.0_f32, 4.0]].into()]);
}

/// Step `k` makes `v{k + 2}` from two earlier values. Gives the text and what each step reads.
fn random_graph(steps: &[(usize, usize, usize)]) -> (String, Vec<[usize; 2]>) {
    let (mut nodes, mut reads) = (String::new(), Vec::new());
    for (made, &(kind, a, b)) in (2..).zip(steps) {
        let (a, b) = (made - 1 - a % made.min(3), b % made);
        nodes += &match kind {
            0 => format!("v{made} = Sub (v{a}, v{b})"),
            1 => format!("m{made} = MatMul (v{a}, w)  v{made} = Max (m{made}, v{b})"),
            2 => format!("v{made} = local.blend (v{a}, v{b})"),
            3 => format!("l{made}, r{made} = Split <axis = 1> (v{a})  j{made} = Concat <axis = 1> (r{made}, l{made})  v{made} = Min (j{made}, v{b})"),
            4 => format!(
                "s{made} = ReduceSum <keepdims = 0> (v{a})  c{made} = Less (s{made}, zero)
                v{made} = If (c{made}) <then_branch = t () => (float[n,2] p) {{ p = Neg (v{a}) }},
                    else_branch = e () => (float[n,2] p) {{ p = Abs (v{b}) }}>"
            ),
            _ => format!(
                "v{made} = Loop (two, \"\", v{a}) <body = b (int64 i, bool go, float[n,2] s) => (bool more, float[n,2] next) {{
                    more = Identity (go)  sum = Add (s, v{b})  next = Tanh (sum) }}>"
            ),
        };
        nodes.push('\n');
        reads.push([a, b]);
    }
    let text = format!(
        "g (float[n,2] v0, float[n,2] v1) => (float[n,2] v{})
        <float[2,2] w = {{0.5, 1, -1, 0.25}}, float zero = {{0}}, int64 two = {{2}}> {{ {nodes} }}
        FUNCTION blend (a, b) => (y) {{ gate = Sigmoid (a)  y = Mul (gate, b) }}",
        steps.len() + 1
    );
    (text, reads)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_halves_in_turn_equal_the_whole(
        steps in prop::collection::vec((0..6_usize, 0..99_usize, 0..99_usize), 2..10),
        place in 0..99_usize,
        opset in prop::sample::select(vec![9_i64, 11, 13, 17]),
    ) {
        let (text, reads) = random_graph(&steps);
        let whole = model(opset, &text);
        let first_of_back = 1 + place % (steps.len() - 1);
        let mut crossing: Vec<_> = reads[first_of_back..].iter().flatten().filter(|&&it| it < first_of_back + 2).collect();
        crossing.sort();
        crossing.dedup();
        let crossing: Vec<_> = crossing.into_iter().map(|it| format!("v{it}")).collect();

        let front = whole.extract(["v0", "v1"], &crossing).unwrap();
        let back = whole.extract(&crossing, whole.graph().outputs().map(|it| it.name())).unwrap();
        prop_assert!(back.graph().inputs().all(|input| input.shape().size(1) == Some(2)));
        let inputs = inputs_for(&whole, 3);
        let (middle, expected): (Vec<Value>, Vec<Value>) = (front.run(&inputs).unwrap(), whole.run(&inputs).unwrap());
        assert_gives(&front, &inputs, &middle);
        assert_gives(&back, &middle, &expected);
        prop_assert_eq!(back.run::<Tensor<f32>>(&middle).unwrap(), whole.run::<Tensor<f32>>(&inputs).unwrap());
    }
}
