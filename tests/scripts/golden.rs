//! `assert_golden`, from writing a file to showing a diff.

use std::fs;
use std::path::Path;

use onnxdsl::prelude::*;
use onnxdsl::testing::assert_golden;

use crate::support::{assert_mentions, child_path, panic_of, rerun_in_child};

#[script]
fn scaled(#[shape(n)] x: &Tensor<f32>, weights: Weights) -> Tensor<f32> {
    -x * weights.0
}

#[derive(Clone)]
struct Weights(Tensor<f32>);

fn model(weights: &[f32]) -> Model {
    let weights = Tensor::from_vec([weights.len()], weights.to_vec()).unwrap();
    scaled::export(Weights(weights)).build().unwrap()
}

/// Runs `test` on a file in a fresh folder, in a process that never updates golden files.
fn without_updates(name: &str, test: impl FnOnce(&Path)) {
    match child_path() {
        Some(path) => test(&path),
        None => rerun_in_child(&tempfile::tempdir().unwrap().path().join(name), &[]),
    }
}

#[test]
fn a_missing_file_fails_at_the_assertion_and_is_not_written() {
    without_updates("a.onnxtxt", |path| {
        let (panic, line) = (panic_of(|| assert_golden(&model(&[2.0]), path)), line!());
        assert_mentions(&panic.message, &["a.onnxtxt does not exist", "ONNXDSL_UPDATE=1"]);
        assert_eq!((&*panic.file, panic.line), (file!(), line));
        assert!(!path.exists());
    });
}

#[test]
fn a_mismatch_shows_a_diff_and_leaves_the_file() {
    without_updates("a.onnxtxt", |path| {
        let golden = model(&[2.0]).to_string().replace("Neg", "Abs");
        fs::write(path, &golden).unwrap();
        let message = panic_of(|| assert_golden(&model(&[2.0]), path)).message;
        let changed =
            |sign| -> Vec<&str> { message.lines().filter(|line| line.starts_with(sign)).collect() };
        assert!(matches!(changed("- ")[..], [old] if old.contains("Abs (x)")), "{message}");
        assert!(matches!(changed("+ ")[..], [new] if new.contains("Neg (x)")), "{message}");
        assert_eq!(fs::read_to_string(path).unwrap(), golden);
    });
}

#[test]
fn line_ends_a_byte_order_mark_and_the_version_make_no_difference() {
    without_updates("a.onnxtxt", |path| {
        let text = model(&[2.0]).to_string();
        let older = text.replace(env!("CARGO_PKG_VERSION"), "0.0.0");
        assert_ne!(older, text);
        fs::write(path, format!("\u{feff}{}", older.replace('\n', "\r\n"))).unwrap();
        assert_golden(&model(&[2.0]), path);
    });
}

#[test]
fn a_binary_file_is_compared_by_structure_and_values() {
    without_updates("a.onnx", |path| {
        let by_hand = Export::new("another_name", |graph| {
            let x = graph.input::<f32>("x", shape![n]);
            graph.output("output", -x * tensor![2.0]);
        });
        by_hand.save(path).unwrap();
        assert_golden(&model(&[2.0]), path);
        let panic = panic_of(|| assert_golden(&model(&[2.5]), path));
        assert_mentions(panic.message, &["differs from the golden file", "2.5"]);
    });
}

#[test]
fn other_extensions_are_refused() {
    let panic = panic_of(|| assert_golden(&model(&[2.0]), "a.txt"));
    assert_mentions(panic.message, &["must end in .onnxtxt or .onnx"]);
}

#[test]
fn an_update_writes_and_rewrites_the_file_with_digests_for_weights() {
    let weights: Vec<f32> = (0..4096_u16).map(f32::from).collect();
    if let Some(path) = child_path() {
        assert_golden(&model(&[2.0]), &path);
        return assert_golden(&model(&weights), &path);
    }
    let folder = tempfile::tempdir().unwrap();
    let (text, binary) = (folder.path().join("new/a.onnxtxt"), folder.path().join("new/a.onnx"));
    for path in [&text, &binary] {
        rerun_in_child(path, &[("ONNXDSL_UPDATE", "1")]);
    }
    assert_eq!(fs::read(binary).unwrap(), model(&weights).to_bytes().unwrap());
    let written = fs::read_to_string(&text).unwrap();
    assert!(written.contains("float[4096]") && written.len() < 1000, "{written}");
    assert_golden(&model(&weights), text);
}

/// A chain of products, each by a constant of its own.
fn chain(factors: &[f32]) -> Model {
    let export = Export::new("chain", |graph| {
        let x = graph.input::<f32>("x", shape![n]);
        graph.output("y", factors.iter().fold(x, |x, factor| (x * factor).tanh()));
    });
    export.build().unwrap()
}

#[test]
fn a_diff_shows_what_changed_and_not_what_was_renumbered() {
    without_updates("a", |stem| {
        let old = Vec::from_iter((2..40_u8).map(f32::from));
        let inserted = [&old[..3], &[0.5], &old[3..]].concat();
        let (changed, removed) = ([&old[..9], &[0.5], &old[10..]].concat(), old[1..].to_vec());
        // A binary file is shown with each constant in its node.
        for (extension, step) in [("onnxtxt", 4), ("onnx", 3)] {
            let path = stem.with_extension(extension);
            chain(&old).save(&path).unwrap();
            // A new step is a constant and two nodes, and the node after it reads another value.
            for (new, marks) in [(&inserted, (1, step)), (&changed, (1, 1)), (&removed, (step, 1))]
            {
                let message = panic_of(|| assert_golden(&chain(new), &path)).message;
                let count = |sign| message.lines().filter(|line| line.starts_with(sign)).count();
                assert_eq!((count("- "), count("+ ")), marks, "{message}");
            }
        }
    });
}

#[test]
fn numbers_that_alone_differ_still_fail_and_are_shown() {
    without_updates("a.onnxtxt", |path| {
        fs::write(path, chain(&[2.0]).to_string().replace("const_0", "const_7")).unwrap();
        assert_mentions(panic_of(|| assert_golden(&chain(&[2.0]), path)).message, &["const_7"]);
    });
}
