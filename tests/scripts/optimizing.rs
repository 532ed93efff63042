//! What the optimiser removes and what it must leave, in loaded models and in exports.

use onnxdsl::prelude::*;

use crate::support::{assert_mentions, count, int};

fn parse(opset: i64, text: &str) -> Model {
    let header = format!(r#"<ir_version: 10, opset_import: ["": {opset}, "own": 1]>"#);
    format!("{header}\n{text}").parse().unwrap()
}

/// Also checks that the result is a fixed point.
fn optimized(opset: i64, text: &str) -> Model {
    let model = parse(opset, text).optimize().unwrap();
    assert_eq!(model.optimize().unwrap().to_string(), model.to_string());
    assert_eq!(model.opset(), Some(opset));
    model
}

#[track_caller]
fn assert_operators(model: &Model, expected: &[&str]) {
    let found: Vec<_> = model.graph().nodes().map(|node| node.op_type()).collect();
    assert_eq!(found, expected, "{model}");
}

#[test]
fn constants_are_folded_in_the_models_own_opset() {
    // Before opset 13, Softmax works on all axes from the second on.
    let model = optimized(
        11,
        "g (float[1] x) => (float[1,2,2] y) {
            zeros = Constant <value = float[2,2] {0, 0, 0, 0}> ()
            raised = Unsqueeze <axes = [0]> (zeros)
            quarters = Softmax (raised)
            y = Add (x, quarters)
        }",
    );
    assert_operators(&model, &["Add"]);
    let y: Tensor<f32> = model.run(tensor![1.0_f32]).unwrap();
    assert_eq!(y, tensor![[[1.25, 1.25], [1.25, 1.25]]]);
}

#[test]
fn what_is_random_quantised_large_unknown_or_failing_stays() {
    let model = optimized(
        21,
        "g (float[2] x) => (a, b, c, d, e, f, g)
        <int8[2] q = {1, 2}, float scale = {0.5}, int64[1] many = {1000}, int64 zero = {0}> {
            a = RandomUniform <shape = [2]> ()
            b = RandomUniform <shape = [2]> ()
            c = DequantizeLinear (q, scale)
            d = ConstantOfShape (many)
            e = own.Next (x)
            f = own.Next (x)
            g = Gather (q, many)
        }",
    );
    let expected = "RandomUniform RandomUniform DequantizeLinear ConstantOfShape Next Next Gather";
    assert_operators(&model, &expected.split(' ').collect::<Vec<_>>());
}

#[test]
fn folding_stores_no_second_copy_of_a_weight() {
    let elements = (0..400).map(|k| k.to_string()).collect::<Vec<_>>().join(",");
    let with_other = |other: &str| {
        let nodes = format!("t = Transpose (w)  a = MatMul (x, t)  y = MatMul (a, {other})");
        optimized(
            21,
            &format!("g (float[20,20] x) => (y) <float[20,20] w = {{{elements}}}> {{ {nodes} }}"),
        )
    };
    assert_operators(&with_other("x"), &["MatMul", "MatMul"]);
    assert_operators(&with_other("w"), &["Transpose", "MatMul", "MatMul"]);
}

#[test]
fn equal_weights_are_merged_but_a_default_stays_overridable() {
    let model = optimized(
        21,
        "g (int32[1] x, int32[1] default) => (int32[1] y)
        <int32[1] default = {5}, int32[1] a = {5}, int32[1] b = {5}> {
            negated = Neg (default)
            p = Add (x, a)
            q = Mul (p, b)
            y = Add (q, negated)
        }",
    );
    assert_eq!(model.graph().initializer_names().collect::<Vec<_>>(), ["default", "a"]);
    let outputs = model.run_named(&[("x", &tensor![1]), ("default", &tensor![7])]).unwrap();
    assert_eq!(outputs.get::<Tensor<i32>>("y").unwrap(), tensor![23]);
}

#[test]
fn only_nodes_with_the_same_attributes_are_merged() {
    let model = optimized(
        21,
        "g (float[n] x) => (a, b, c) {
            a = LeakyRelu <alpha = 0.0> (x)
            b = LeakyRelu <alpha = -0.0> (x)
            c = LeakyRelu <alpha = 0.0> (x)
        }",
    );
    assert_operators(&model, &["LeakyRelu", "LeakyRelu", "Identity"]);
}

#[test]
fn back_to_back_nodes_become_one_or_none() {
    let model = optimized(
        21,
        "g (int32[2,3,n] x) => (y) <int64[1] flat = {-1}, int64[2] pairs = {-1, 2}> {
            wide = Cast <to = 7> (x)
            narrow = Cast <to = 6> (wide)
            a = Transpose <perm = [1, 0, 2]> (narrow)
            b = Transpose <perm = [0, 2, 1]> (a)
            c = Reshape (b, flat)
            d = Reshape (c, pairs)
            y = Identity (d)
        }",
    );
    assert_operators(&model, &["Transpose", "Reshape"]);
    let y: Tensor<i32> = model.run(tensor![[[0], [1], [2]], [[3], [4], [5]]]).unwrap();
    assert_eq!(y, tensor![[0, 3], [1, 4], [2, 5]]);
}

#[test]
fn a_lossy_cast_a_reversal_and_a_copied_size_stay() {
    let model = optimized(
        21,
        "g (float[2,3] x) => (y)
        <int64[2] turned = {3, 2}, int64[3] copied = {0, 1, 2}, int64[1] last = {-1}, int64[1] far = {-9}> {
            half = Cast <to = 10> (x)
            a = Cast <to = 1> (half)
            b = Slice (a, last, far, last, last)
            c = Reshape (b, turned)
            y = Reshape (c, copied)
        }",
    );
    assert_operators(&model, &["Cast", "Cast", "Slice", "Reshape", "Reshape"]);
}

/// Reshapes `x` to a list of `rows`, `columns`, `other_rows` and the constants `one` and `two`.
fn reshaping(shape: &str, sizes: &str) -> Model {
    let text = format!(
        "g (float[{shape}] x, float[{shape}] other) => (y) <int64[1] one = {{1}}, int64[1] two = {{2}}> {{
            rows = Shape <end = 1> (x)
            columns = Shape <start = 1, end = 2> (x)
            other_rows = Shape <end = 1> (other)
            sizes = Concat <axis = 0> ({sizes})
            y = Reshape <allowzero = 1> (x, sizes)
        }}"
    );
    optimized(21, &text)
}

#[test]
fn a_computed_shape_becomes_a_constant_if_that_holds_at_every_size() {
    for (shape, sizes, constant) in [
        ("2,2", "rows, one, columns", "{2, 1, 2}"),
        ("n,m,4", "rows, columns, two, two", "{0, 0, 2, 2}"),
        ("n,2", "two, rows", "{2, -1}"),
    ] {
        let model = reshaping(shape, sizes);
        assert_operators(&model, &["Reshape"]);
        assert_mentions(&model, &[constant]);
    }
    let empty = Tensor::<f32>::from_vec([0, 2], vec![]).unwrap();
    let y: Tensor<f32> = reshaping("n,2", "two, rows").run((&empty, &empty)).unwrap();
    assert_eq!(y, Tensor::from_vec([2, 0], vec![]).unwrap());

    // With no rows, -1 would be ambiguous in the first. The others trust a name.
    for (shape, sizes) in
        [("n,m", "rows, one, columns"), ("n,2", "other_rows, two"), ("n,n", "columns, rows")]
    {
        assert_eq!(count(&reshaping(shape, sizes), "Concat"), 1, "{sizes}");
    }
}

#[test]
fn a_declared_shape_is_not_believed() {
    let model = optimized(
        21,
        "g (float[n] x) => (int64[1] y) <float[1] stale> { stale = Relu (x)  y = Shape (stale) }",
    );
    assert_operators(&model, &["Relu", "Shape"]);
}

#[test]
fn a_known_condition_chooses_its_branch_although_names_clash() {
    let model = optimized(
        21,
        "g (int32[2] x) => (int32[2] y) <int64 two = {2}> {
            size = Size (x)
            yes = Equal (size, two)
            a = If (yes) <
                then_branch = p () => (t) <int32 k = {3}> { t = Mul (x, k) },
                else_branch = q () => (t) { t = Neg (x) }
            >
            y = If (yes) <
                then_branch = r () => (t) <int32 k = {4}> { t = Add (a, k) },
                else_branch = s () => (t) { t = Abs (x) }
            >
        }",
    );
    assert_operators(&model, &["Mul", "Add"]);
    assert_eq!(model.run::<Tensor<i32>>(tensor![1, 2]).unwrap(), tensor![7, 10]);
}

#[test]
fn each_output_of_a_subgraph_keeps_a_node_of_its_own() {
    let model = optimized(
        21,
        "g (bool c, int32[n] x) => (outer, p, q) {
            outer = Neg (x)
            p, q = If (c) <
                then_branch = a () => (s, t) { s = Abs (x)  t = Abs (x) },
                else_branch = b () => (u, v) { u = Neg (x)  v = Cast <to = 6> (x) }
            >
        }",
    );
    assert_mentions(&model, &["t = Identity (s)", "u = Identity (outer)", "v = Identity (x)"]);
}

#[test]
fn the_subgraph_of_an_unknown_operator_is_left_alone() {
    let model = optimized(
        21,
        "g (float[n] x) => (y) {
            same = Identity (x)
            y = own.Search (x) <body = b (x) => (z) { copy = Identity (x)  z = Add (copy, same) }>
        }",
    );
    assert_mentions(&model, &["same = Identity (x)", "copy = Identity (x)", "Add (copy, same)"]);
}

#[test]
fn functions_are_optimised_and_uncalled_ones_dropped() {
    let model = optimized(
        21,
        r#"g (float[1] x) => (float[1] y) { y = own.Scale <by = 2.0> (x) }
        <domain: "own", opset_import: ["": 21]>
        Scale <by> (x) => (y) {
            factor = Constant <value_float: float = @by> ()
            three = Constant <value_float = 3.0> ()
            nine = Mul (three, three)
            same = Identity (x)
            scaled = Mul (same, factor)
            y = Add (scaled, nine)
        }
        <domain: "own", opset_import: ["": 21]>
        Spare (x) => (y) { y = Neg (x) }"#,
    );
    let bodies: Vec<_> = model.functions().map(|function| function.body().nodes().len()).collect();
    assert_eq!(bodies, [4]);
    assert_eq!(model.run::<Tensor<f32>>(tensor![1.0_f32]).unwrap(), tensor![11.0]);
}

#[test]
fn a_malformed_graph_is_an_error() {
    for (nodes, message) in [
        ("y = Neg (z)", "`z` is not defined"),
        ("y = Neg (x)  y = Abs (x)", "`y` is defined twice"),
    ] {
        let model = parse(21, &format!("g (float[1] x) => (y) {{ {nodes} }}"));
        assert_mentions(model.optimize().unwrap_err(), &[message]);
    }
}

#[script]
fn with_spare_state(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
    let (mut total, mut step, mut spare) = (int(0), int(1), int(2));
    for i in 0..n {
        if i > 0 {
            total = total + step;
            spare = spare * total;
        }
        step = step + 1;
    }
    drop(spare);
    total
}

#[test]
fn state_that_no_result_depends_on_is_dropped() {
    let plain = with_spare_state::export().optimize(false).build().unwrap();
    assert_eq!(count(&plain, "Mul"), 1);
    for model in [with_spare_state::export().build().unwrap(), plain.optimize().unwrap()] {
        assert_eq!(count(&model, "Mul"), 0);
        assert_eq!(model.graph().nodes().last().unwrap().outputs().len(), 2);
        assert_eq!(model.run::<Tensor<i64>>(int(4)).unwrap(), int(2 + 3 + 4));
    }
}

#[script]
fn wasteful(#[shape(n, m)] x: &Tensor<f32>) -> Tensor<f32> {
    let same = op::reshape(op::transpose(op::transpose(op::identity(x))), op::shape(x));
    op::relu(same) + op::relu(x)
}

#[test]
fn an_export_is_optimised_unless_that_is_turned_off() {
    assert_operators(&wasteful::export().build().unwrap(), &["Relu", "Add"]);
    let asked_for =
        ["Identity", "Transpose", "Transpose", "Shape", "Reshape", "Relu", "Relu", "Add"];
    assert_operators(&wasteful::export().optimize(false).build().unwrap(), &asked_for);
}
