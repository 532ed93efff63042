//! Commands and saves leave alone the files that they were not told of.

use std::fs;

use onnxdsl::prelude::*;
use onnxdsl::testing::{run_case, write_case};
use onnxdsl::{SaveOptions, TensorProto};

use crate::support::Folder;

const PAIR: &str = "g (float x) => (float a, float b) { a = Neg (x)  b = Abs (x) }";
const SINGLE: &str = "g (float x) => (float y) { y = Relu (x) }";
/// The scalar 2 in `float_data`, where onnxdsl would use `raw_data`.
const FOREIGN_TWO: &[u8] = &[0x10, 1, 0x22, 4, 0, 0, 0, 0x40];
/// The data file of the released `dense.onnx`.
const DENSE_DATA: &str = "dense.onnx.f15d9034954d8b0a.data";

/// Has `pair.onnxtxt`, `single.onnxtxt`, the other models, `two.npy` and `three.npy`.
fn folder_with(others: &[(&str, i64, &str)]) -> Folder {
    let folder = Folder::with(&[&[("pair", 21, PAIR), ("single", 21, SINGLE)], others].concat());
    Tensor::scalar(2.0_f32).save_npy(folder.path("two.npy")).unwrap();
    Tensor::scalar(3.0_f32).save_npy(folder.path("three.npy")).unwrap();
    folder
}

fn write_case_of(folder: &Folder, model: &str) -> onnxdsl::Result<()> {
    write_case(folder.path("case"), &Model::load(folder.path(model))?, Tensor::scalar(3.0_f32))
}

#[track_caller]
fn assert_keeps(folder: &Folder, name: &str, save: impl FnOnce() -> onnxdsl::Result<()>) {
    let before = folder.contents();
    let error = save().unwrap_err();
    assert!(error.message().contains(&format!("{name}` would be lost")), "{error}");
    assert!(folder.contents() == before, "the folder changed");
}

#[test]
fn convert_optimize_and_draw_write_only_their_out() {
    for (command, out) in
        [("convert --opset 18", "pair.onnx"), ("optimize", "pair.onnx"), ("draw", "pair.svg")]
    {
        let folder = folder_with(&[]);
        for neighbour in ["pair.onnx.data", "pair.onnx.0123456789abcdef.data", "pair.dot"] {
            fs::write(folder.path(neighbour), "mine").unwrap();
        }
        let before = folder.contents();
        for _ in 0..2 {
            folder.run(&format!("{command} pair.onnxtxt --out {out}")).expect(0, &[]);
        }
        fs::remove_file(folder.path(out)).unwrap();
        assert_eq!(folder.contents(), before);
    }
}

#[test]
fn run_replaces_its_earlier_outputs_of_any_kind() {
    let graphs = [
        ("items", "(seq(float) y) { y = SequenceConstruct (x, x) }"),
        ("empty", "(seq(int64) y) { y = SequenceEmpty <dtype = 7> () }"),
        ("some", "(optional(float) y) { y = Optional (x) }"),
        ("none", "(optional(seq(float)) y) { y = Optional <type = seq(float)> () }"),
        ("text", "(string y) { y = Cast <to = 8> (x) }"),
        ("nibble", "(int4 y) { y = Cast <to = 22> (x) }"),
    ]
    .map(|(name, rest)| (name, format!("g (float x) => {rest}")));
    let folder = folder_with(&graphs.each_ref().map(|(name, graph)| (*name, 21, graph.as_str())));
    for model in graphs.iter().map(|(name, _)| *name).chain(["pair", "single"]) {
        for x in ["two", "three"] {
            folder.run(&format!("run {model}.onnxtxt x={x}.npy --outputs out")).expect(0, &[]);
        }
    }
    let last = TensorProto::load(folder.path("out/output_0.pb")).unwrap();
    assert_eq!(last, Tensor::scalar(3.0_f32).to_proto("y"));
}

#[test]
fn run_replaces_a_foreign_output_only_with_an_equal_one() {
    let folder = folder_with(&[]);
    for foreign in [b"notes", FOREIGN_TWO] {
        fs::write(folder.path("output_1.pb"), foreign).unwrap();
        let words = ["output_1.pb` would be lost", "move it away"];
        folder.refuses("run pair.onnxtxt x=three.npy --outputs .", &words);
    }
    folder.run("run pair.onnxtxt x=two.npy --outputs .").expect(0, &[]);
}

#[test]
fn a_case_replaces_a_lone_model_only_with_an_equal_one() {
    let folder = folder_with(&[]);
    fs::create_dir(folder.path("case")).unwrap();
    folder.run("convert pair.onnxtxt --opset 21 --out case/model.onnx").expect(0, &[]);
    assert_keeps(&folder, "model.onnx", || write_case_of(&folder, "single.onnxtxt"));
    write_case_of(&folder, "case/model.onnx").unwrap();
    run_case(folder.path("case"), None).unwrap();
}

#[test]
fn a_case_neither_replaces_nor_removes_a_foreign_value() {
    for name in ["input_0.pb", "output_0.pb", "output_1.pb"] {
        let folder = folder_with(&[]);
        write_case_of(&folder, "pair.onnxtxt").unwrap();
        fs::write(folder.path("case/test_data_set_0").join(name), FOREIGN_TWO).unwrap();
        assert_keeps(&folder, name, || write_case_of(&folder, "single.onnxtxt"));
    }
}

#[test]
fn a_case_replaces_one_that_0_1_0_wrote() {
    let folder = folder_with(&[]);
    fs::create_dir_all(folder.path("case/test_data_set_0")).unwrap();
    folder.copy_released("case/model.onnx", "case/model.onnx");
    for stem in ["input_0", "input_1", "input_2", "output_0", "output_1", "output_2"] {
        let name = format!("case/test_data_set_0/{stem}.pb");
        folder.copy_released(&name, &name);
    }
    write_case_of(&folder, "single.onnxtxt").unwrap();
    run_case(folder.path("case"), None).unwrap();
    assert_eq!(fs::read_dir(folder.path("case/test_data_set_0")).unwrap().count(), 2);
}

#[test]
fn a_save_replaces_changed_data_only_with_the_model_that_names_it() {
    let folder = Folder::with(&[]);
    folder.copy_released("dense.onnx", "tuned.onnx");
    folder.copy_released(DENSE_DATA, DENSE_DATA);
    let model = Model::load(folder.path("tuned.onnx")).unwrap();
    let save =
        || model.save_with(folder.path("dense.onnx"), SaveOptions::new().external_data(true));
    save().unwrap();
    let saved = folder.contents();

    fs::write(folder.path(DENSE_DATA), [1; 1024]).unwrap();
    save().unwrap();
    assert!(folder.contents() == saved);

    fs::write(folder.path(DENSE_DATA), [1; 1024]).unwrap();
    fs::remove_file(folder.path("dense.onnx")).unwrap();
    assert_keeps(&folder, DENSE_DATA, save);
}
