//! Takes each model in `odd_files/` through everything that reads a model. Its README has the format.

use std::fs;
use std::path::Path;

use onnxdsl::prelude::*;
use onnxdsl::testing::{Tolerance, assert_close_within};
use onnxdsl::{DataType, GraphBuilder, Result, Value};

const OPSETS: [i64; 5] = [13, 18, 21, 23, 29];

struct Case {
    text: String,
    model: Model,
}

impl Case {
    /// What follows `key` in each comment that starts with it.
    fn lines(&self, key: &str) -> impl Iterator<Item = &str> {
        let comments = self.text.lines().filter_map(|line| line.strip_prefix("# "));
        comments.filter_map(move |line| line.strip_prefix(key))
    }

    fn has(&self, key: &str) -> bool {
        self.lines(key).next().is_some()
    }

    fn lists(&self, key: &str, opset: i64) -> bool {
        self.lines(key).flat_map(str::split_whitespace).any(|word| word == opset.to_string())
    }

    /// The inputs and outputs of each run.
    fn runs(&self) -> Result<Vec<(Vec<Value>, Vec<Value>)>> {
        let runs = self.lines("give:").zip(self.lines("want:")).filter(|_| !self.has("not run"));
        runs.map(|(inputs, outputs)| Ok((tensors(inputs)?, tensors(outputs)?))).collect()
    }

    fn assert_results(&self, model: &Model) -> Result<()> {
        for (inputs, expected) in self.runs()? {
            assert_near(&model.run(inputs)?, &expected);
        }
        Ok(())
    }

    fn assert_rewrite(&self, rewritten: &Model) -> Result<()> {
        assert!(is_valid(rewritten) || self.has("invalid"), "{:?}", rewritten.check());
        let can_be_overridden =
            rewritten.graph().all_inputs().len() > rewritten.graph().inputs().count();
        assert!(!can_be_overridden, "a weight has become an input");
        self.assert_results(rewritten)
    }
}

fn tensors(list: &str) -> Result<Vec<Value>> {
    let tensor = |text: &str| {
        let graph = format!("g () => (y) {{ y = Constant <value = {text}> () }}");
        format!(r#"<ir_version: 10, opset_import: ["": 21]> {graph}"#).parse::<Model>()?.run(())
    };
    list.split(';').filter(|text| !text.trim().is_empty()).map(tensor).collect()
}

/// The files give six digits.
fn assert_near(results: &Vec<Value>, expected: &Vec<Value>) {
    assert_close_within(results, expected, Tolerance { rtol: 2e-5, atol: 2e-5 });
}

/// An input of which only the element type is known.
fn input_like(graph: &mut GraphBuilder, name: &str, example: &Value) -> Value {
    match example.dtype() {
        Some(DataType::Bool) => graph.input::<bool>(name, shape![..]).into(),
        Some(DataType::I8) => graph.input::<i8>(name, shape![..]).into(),
        Some(DataType::I64) => graph.input::<i64>(name, shape![..]).into(),
        Some(DataType::F64) => graph.input::<f64>(name, shape![..]).into(),
        _ => graph.input::<f32>(name, shape![..]).into(),
    }
}

fn is_valid(model: &Model) -> bool {
    model.check().iter().all(|problem| !problem.is_error())
}

/// Reports every case that fails.
fn for_each_case(test: fn(&Case) -> Result<()>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/odd_files");
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "onnxtxt"));
    assert!(!paths.is_empty());
    paths.retain(|path| {
        let text = fs::read_to_string(path).unwrap();
        std::panic::catch_unwind(|| test(&Case { model: text.parse().unwrap(), text }).unwrap())
            .is_err()
    });
    assert!(paths.is_empty(), "these fail: {paths:#?}");
}

#[test]
fn check_rejects_only_what_onnx_rejects() {
    for_each_case(|case| {
        assert_eq!(is_valid(&case.model), !case.has("invalid"), "{:?}", case.model.check());
        Ok(())
    });
}

#[test]
fn each_runs() {
    for_each_case(|case| case.assert_results(&case.model));
}

#[test]
fn optimising_keeps_results_and_disputed_nodes() {
    for_each_case(|case| {
        let smaller = case.model.optimize()?;
        for op in case.lines("disputed:").flat_map(str::split_whitespace) {
            assert!(smaller.to_string().contains(&format!("= {op} ")), "{op} is gone: {smaller}");
        }
        case.assert_rewrite(&smaller)
    });
}

#[test]
fn converting_keeps_results() {
    for_each_case(|case| {
        for opset in OPSETS {
            if case.lists("refused at:", opset) {
                assert!(
                    case.model.to_opset(opset).unwrap_err().message().contains("the lowest opset")
                );
                continue;
            }
            let converted = case.model.to_opset(opset)?;
            let nodes =
                |model: &Model| model.to_string().split_once("=>").map(|it| it.1.to_owned());
            assert!(!case.lists("unchanged at:", opset) || nodes(&converted) == nodes(&case.model));
            case.assert_rewrite(&converted)?;
        }
        Ok(())
    });
}

#[test]
fn a_script_can_call_each() {
    for_each_case(|case| {
        for (inputs, expected) in case.runs()? {
            let export = Export::new("outer", |graph| {
                let declare = |(position, input): (usize, &Value)| {
                    input_like(graph, &format!("x{position}"), input)
                };
                let arguments = Vec::from_iter(inputs.iter().enumerate().map(declare));
                graph.output("y", case.model.call::<Vec<Value>>(arguments));
            });
            assert_near(&export.opset(29).build()?.run(inputs.clone())?, &expected);
        }
        Ok(())
    });
}

#[test]
fn each_that_runs_is_translated_to_rust() {
    for_each_case(|case| {
        // A script must know the result type of an operator that has no shape rule.
        assert_eq!(case.model.to_rust().is_ok(), !case.has("not run"));
        Ok(())
    });
}

#[test]
fn a_translation_has_no_stale_sizes_and_no_placeholders() -> Result<()> {
    let translated =
        |text: &str| -> Result<_> { Ok(text.parse::<Model>()?.to_rust()?.source().to_owned()) };
    let source = translated(include_str!("odd_files/stale_output_size.onnxtxt"))?;
    assert!(source.contains("outputs(y = [n, 2])"), "{source}");
    let source = translated(include_str!("odd_files/placeholder_sizes.onnxtxt"))?;
    assert!(source.contains("#[shape(_, _, _, _, _, _)] c"), "{source}");
    Ok(())
}
