//! Small models, and runs of them.

use onnxdsl::prelude::*;
use onnxdsl::testing::{Tolerance, assert_close_within};
use onnxdsl::{Graph, Result, Value};

/// Imports the domains `lab` and `local` too, if the text uses them.
pub(crate) fn model(opset: i64, text: &str) -> Model {
    let domains =
        ["lab", "local"].into_iter().filter(|domain| text.contains(&format!("{domain}.")));
    let imports: String = domains.map(|domain| format!(r#", "{domain}": 1"#)).collect();
    let text = text.replace(
        "FUNCTION",
        &format!(r#"<domain: "local", opset_import: ["": {opset}{imports}]>"#),
    );
    format!(r#"<ir_version: 12, opset_import: ["": {opset}{imports}]> {text}"#).parse().unwrap()
}

pub(crate) fn noise(dims: &[usize], seed: usize) -> Tensor<f32> {
    let steps =
        Tensor::<f64>::arange(7 * seed + 1, 7 * seed + 1 + dims.iter().product::<usize>(), 1);
    ((steps.pow(2) * 0.37).sin() * 2).cast::<f32>().reshape(dims)
}

/// Sizes that are not fixed get the value `open`.
pub(crate) fn inputs_for(model: &Model, open: usize) -> Vec<Value> {
    let input = |(seed, input): (usize, onnxdsl::ValueInfo<'_>)| {
        let shape = input.shape();
        let dims: Vec<_> =
            (0..shape.rank().unwrap() as i64).map(|it| shape.size(it).unwrap_or(open)).collect();
        let data = noise(&dims, seed);
        match input.dtype().unwrap() {
            dtype if dtype.is_float() => Value::from(data).cast(dtype).unwrap(),
            dtype => Value::from(data.cast::<i64>().abs()).cast(dtype).unwrap(),
        }
    };
    model.graph().inputs().enumerate().map(input).collect()
}

/// The edited model must be valid, survive a file, and give `expected` in every runtime.
#[track_caller]
pub(crate) fn assert_gives(edited: &Model, inputs: &[Value], expected: &[Value]) {
    let errors: Vec<_> = edited.check().into_iter().filter(|it| it.is_error()).collect();
    assert!(errors.is_empty(), "{errors:?} in {edited}");
    let loaded = Model::from_bytes(&edited.to_bytes().unwrap()).unwrap();
    let results: Vec<Result<Vec<Value>>> = vec![
        #[cfg(feature = "ort")]
        loaded.run_in_onnxruntime(inputs),
        loaded.run(inputs),
    ];
    for result in results {
        let found = result.unwrap_or_else(|error| panic!("{error} in {edited}"));
        assert_close_within(&found, &expected.to_vec(), Tolerance { rtol: 1e-4, atol: 2e-5 });
    }
}

#[track_caller]
pub(crate) fn assert_same_results(edited: &Model, original: &Model) {
    let inputs = inputs_for(original, 3);
    assert_gives(edited, &inputs, &original.run::<Vec<Value>>(&inputs).unwrap());
}

/// Those of the main graph, its subgraphs and the functions, without Constant.
pub(crate) fn operators(model: &Model) -> String {
    fn collect<'a>(graph: Graph<'a>, found: &mut Vec<&'a str>) {
        for node in graph.nodes().filter(|node| node.op_type() != "Constant") {
            found.push(node.op_type());
            node.subgraphs().for_each(|inner| collect(inner, found));
        }
    }
    let mut found = Vec::new();
    collect(model.graph(), &mut found);
    model.functions().for_each(|function| collect(function.body(), &mut found));
    found.join(" ")
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &[&str]) {
    let error = result.unwrap_err();
    for word in words {
        assert!(error.message().contains(word), "{word:?} is missing from: {error}");
    }
}

/// Calls `check` on the title, the `|`-separated fields and the graph of each case in a file, and
/// reports all that fail. `W[2,3] name` is a weight of that shape, and `P[3] name` a positive one.
pub(crate) fn for_each_case(file: &str, check: fn(&[&str], &str)) {
    let mut failed = Vec::new();
    for case in file.split("\n# ").skip(1) {
        let (heading, graph) = case.split_once('\n').unwrap();
        let fields: Vec<_> = heading.split('|').map(str::trim).collect();
        if std::panic::catch_unwind(|| check(&fields[1..], &with_weights(graph))).is_err() {
            failed.push(fields[0]);
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

pub(crate) fn with_weights(text: &str) -> String {
    let Some(start) = ["W[", "P["].iter().filter_map(|mark| text.find(mark)).min() else {
        return text.into();
    };
    let (sizes, rest) = text[start + 2..].split_once("] ").unwrap();
    let (name, rest) = rest.split_at(rest.find([',', '>']).unwrap());
    let dims: Vec<usize> = sizes.split(',').map(|size| size.parse().unwrap()).collect();
    let data = noise(&dims, rest.len()) / 2;
    let data = if text[start..].starts_with('P') { data.abs() + 0.5 } else { data };
    let numbers: Vec<_> = data.to_vec().iter().map(|it| format!("{it:.4}")).collect();
    format!(
        "{}float[{sizes}] {name} = {{{}}}{}",
        &text[..start],
        numbers.join(", "),
        with_weights(rest)
    )
}
