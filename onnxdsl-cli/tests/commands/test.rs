//! `onnxdsl test`, on cases that the library writes.

use std::fs;

use onnxdsl::prelude::*;
use onnxdsl::testing::write_case;
use onnxdsl_core::{Array, file};

use crate::support::Folder;

#[script(outputs(scaled, next))]
fn step(#[shape()] x: &Tensor<f32>, #[shape()] n: &Tensor<i64>) -> (Tensor<f32>, Tensor<i64>) {
    (x * 2, n + 1)
}

/// Has the cases `a` and `b`, whose outputs are 3 and 100001.
fn suite() -> Folder {
    let (folder, model) = (Folder::with(&[]), step::export().build().unwrap());
    for case in ["a", "b"] {
        let inputs = (Tensor::scalar(1.5_f32), Tensor::scalar(100_000_i64));
        write_case(folder.path(case), &model, inputs).unwrap();
    }
    folder
}

fn put(folder: &Folder, name: &str, array: Array) {
    file::save_value(&array.into(), "", &folder.path(&format!("b/test_data_set_0/{name}")))
        .unwrap();
}

#[test]
fn one_case_or_a_folder_of_them_runs() {
    let folder = suite();
    put(&folder, "output_0.pb", Array::scalar(3.0_f32));
    put(&folder, "output_1.pb", Array::scalar(100_001_i64));
    assert_eq!(folder.run("test .").out, "2 passed, 0 failed\n");
    folder.run("test a --json").expect(0, &[r#""cases":[{"case":"a","failure":null}]"#]);
    folder.run("test a/test_data_set_0").expect(2, &["has no model.onnx"]);
}

#[test]
fn tolerances_apply_to_floats_only() {
    let folder = suite();
    put(&folder, "output_0.pb", Array::scalar(3.1_f32));
    let words = ["b: test_data_set_0: output `scaled`", "expected 3.1", "1 passed, 1 failed"];
    folder.run("test .").expect(1, &words);
    fs::write(folder.path("b/data.json"), r#"{"rtol": 0.05}"#).unwrap();
    folder.run("test b").expect(0, &[]);
    folder.run("test b --rtol 0 --atol 0.01").expect(1, &["`scaled`"]);
    put(&folder, "output_1.pb", Array::scalar(100_002_i64));
    folder.run("test b").expect(1, &["`next`"]);
}

#[test]
fn a_case_with_too_few_or_too_many_files_fails() {
    let folder = suite();
    put(&folder, "output_2.pb", Array::scalar(0));
    folder.run("test b").expect(1, &["there is an output_2.pb, but the model has 2"]);
    fs::remove_file(folder.path("a/test_data_set_0/output_1.pb")).unwrap();
    folder.run("test a").expect(1, &["cannot load", "output_1.pb"]);
    fs::remove_dir_all(folder.path("a/test_data_set_0")).unwrap();
    folder.run("test a").expect(1, &["has no test_data_set_0"]);
}

#[test]
fn writing_replaces_an_old_case_and_leaves_nothing_after_a_failure() {
    let (folder, model) = (suite(), step::export().build().unwrap());
    put(&folder, "output_2.pb", Array::scalar(0));
    write_case(folder.path("b"), &model, (Tensor::scalar(0_f32), Tensor::scalar(0_i64))).unwrap();
    folder.run("test b").expect(0, &[]);
    assert!(write_case(folder.path("c"), &model, tensor![1]).is_err());
    assert!(!folder.path("c").exists());
}
