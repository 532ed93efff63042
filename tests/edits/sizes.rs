//! Fixing and freeing sizes.

use onnxdsl::prelude::*;
use onnxdsl::{Result, Shape, Value};

use crate::support::{assert_gives, assert_refused, for_each_case, inputs_for, model, operators};

/// Writes a graph for one size. `$N` is that size, and `$3N` three times it. `$[1, 2]` has one
/// copy of the list for each, and `$RANGE` counts them.
fn written_for(graph: &str, opset: &str, size: usize) -> Model {
    let mut parts = graph.split('$');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text +=
            &if let Some((list, rest)) = part.strip_prefix('[').and_then(|it| it.split_once(']')) {
                vec![list; size].join(", ") + rest
            } else if let Some(rest) = part.strip_prefix("RANGE") {
                Vec::from_iter((0..size).map(|it| it.to_string())).join(", ") + rest
            } else {
                let (times, rest) = part.split_once('N').unwrap();
                format!("{}{rest}", size * times.parse().unwrap_or(1))
            };
    }
    model(opset.parse().unwrap(), &text)
}

/// Gives each input the shape that it has in `like`, with `n` for the size 5.
fn freed(model: &Model, like: &Model) -> Result<Model> {
    let shape = |input: onnxdsl::ValueInfo<'_>| {
        input.shape().to_string().replace('5', "n").parse::<Shape>().unwrap()
    };
    model.with_input_shapes(like.graph().inputs().map(|input| (input.name(), shape(input))))
}

/// The oracle is the same graph, written for the new size.
#[test]
fn constants_follow_a_freed_size_or_the_edit_is_refused() {
    for_each_case(include_str!("sizes.txt"), |fields, graph| {
        let expected = written_for(graph, fields[0], 5);
        for old in fields[1].split(' ') {
            let original = written_for(graph, fields[0], old.parse().unwrap());
            let edited = freed(&original, &expected);
            if let Some(words) = fields.get(2).and_then(|it| it.strip_prefix("refused: ")) {
                assert_refused(edited, &["cannot follow", words]);
                continue;
            }
            let (edited, inputs) = (edited.unwrap(), inputs_for(&expected, 5));
            let results: Vec<Value> = expected.run(&inputs).unwrap();
            assert_gives(&edited, &inputs, &results);
            let warnings = Vec::from_iter(edited.warnings()).join("\n");
            assert!(
                fields.get(2).map_or(warnings.is_empty(), |it| warnings.contains(it)),
                "{warnings}"
            );

            let shapes = expected.graph().inputs().map(|input| (input.name(), input.shape()));
            assert_gives(&original.with_input_shapes(shapes).unwrap(), &inputs, &results);
        }
    });
}

#[test]
fn an_image_is_freed_through_its_tokens() {
    let graph = |height: usize, width: usize| {
        let text = format!(
            "g (float[1,2,{height},{width}] x) => (float[1,2,{height},{width}] y)
            <int64[3] tokens = {{1,2,{}}}, int64[4] image = {{1,2,{height},{width}}}> {{
                t = Reshape (x, tokens)  s = Softmax <axis = 2> (t)  y = Reshape (s, image)
            }}",
            height * width
        );
        model(13, &text)
    };
    let free = graph(4, 4).with_input_shape("x", shape![batch, 2, height, width]).unwrap();
    let inputs = inputs_for(&graph(3, 7), 1);
    assert_gives(&free, &inputs, &graph(3, 7).run::<Vec<Value>>(&inputs).unwrap());
}

#[test]
fn a_length_at_the_end_of_its_table_is_freed() {
    let original = model(
        15,
        "g (float[4] x) => (float[4] y) <float[4] table = {1, 2, 3, 4}, int64[1] zero = {0}> {
            length = Shape (x)  used = Slice (table, zero, length)  y = Add (x, used)
        }",
    );
    let free = original.with_input_shape("x", shape![n]).unwrap();
    assert_gives(&free, &[tensor![10.0_f32, 20.0].into()], &[tensor![11.0_f32, 22.0].into()]);
}

#[test]
fn a_size_is_freed_beside_an_unknown_operator() {
    let text = "g (float[1,4] x) => (float[1,2,2] y) <int64[3] to = {1,2,2} DECLARED> { a = lab.Twice (x)  y = Reshape (a, to) }";
    let declared = model(13, &text.replace("DECLARED", ", float[1,4] a"));
    let free = declared.with_input_shape("x", shape![n, 4]).unwrap();
    assert_eq!(free.value("a").unwrap().type_name(), "float[?, 4]");
    let twice = op::Custom::new("lab", 1, "Twice").kernel(|x: Tensor<f32>, _| x * 2);
    let y: Tensor<f32> = free.with_kernel(&twice).run(Tensor::<f32>::ones([3, 4])).unwrap();
    assert_eq!(y, Tensor::<f32>::ones([3, 2, 2]) * 2);

    let undeclared = model(13, &text.replace("DECLARED", ""));
    assert_refused(undeclared.with_input_shape("x", shape![n, 4]), &["`y`", "not known"]);
}

#[test]
fn functions_stay_unless_their_constants_hold_the_size() {
    let original = model(
        13,
        "g (float[1,2,2] x) => (float[1,4] y) <int64[2] to = {1,4}> { a = local.f (x)  y = Reshape (a, to) }
        FUNCTION f (x) => (y) { y = Neg (x) }",
    );
    assert_eq!(
        operators(&original.with_input_shape("x", shape![n, 2, 2]).unwrap()),
        "f Reshape Neg"
    );
}

#[test]
fn a_named_size_is_fixed_everywhere() {
    let original = model(
        13,
        "g (float[batch,n] x, float[batch,2] z) => (float[rows,columns] y) <float[batch,n] a> {
            a = Abs (x)  y = Concat <axis = 1> (a, z)
        }",
    );
    let fixed = original.with_size("batch", 4).unwrap();
    assert!(!fixed.to_string().contains("batch"), "{fixed}");
    assert_eq!(
        fixed.with_size("n", 3).unwrap().graph().outputs().next().unwrap().type_name(),
        "float[4, 5]"
    );
    assert_refused(original.with_size("bach", 4), &["did you mean `batch`"]);

    let product =
        model(13, "g (float[n] x) => (float y) <float[2] w = {1, 2}> { y = MatMul (x, w) }");
    assert_refused(product.with_size("n", 3), &["MatMul"]);
}

#[test]
fn shapes_are_read_from_text() {
    for (text, shape) in [
        ("[n, 3]", shape![n, 3]),
        ("-1,_, ?", shape![_, _, _]),
        ("", shape![]),
        ("[...]", shape![..]),
    ] {
        assert_eq!(text.parse::<Shape>().unwrap(), shape);
    }
    for text in ["1x3x224", "1,,2", "-2", "1 3", "99999999999999999999"] {
        assert_refused(text.parse::<Shape>(), &["is no size"]);
    }
}
