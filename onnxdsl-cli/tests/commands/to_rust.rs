//! Which file of weights `onnxdsl to-rust` replaces.

use std::fs;

use onnxdsl::prelude::*;

use crate::support::Folder;

/// Has `ones.onnxtxt` and `twos.onnxtxt`, each with a weight `w`, and `bare.onnxtxt` with none.
fn models() -> Folder {
    let scaling = |factor| {
        let elements = [factor; 17].join(", ");
        format!("g (int32 x) => (int32[17] y) <int32[17] w = {{{elements}}}> {{ y = Mul (x, w) }}")
    };
    let bare = "g (int32 x) => (int32 y) { y = Neg (x) }";
    Folder::with(&[("ones", 21, &scaling("1")), ("twos", 21, &scaling("2")), ("bare", 21, bare)])
}

fn translated() -> Folder {
    let folder = models();
    folder.run("to-rust ones.onnxtxt --out model.rs").expect(0, &[]);
    folder
}

fn translated_by_0_1_0() -> Folder {
    let folder = models();
    folder.copy_released("to_rust/model.rs", "model.rs");
    folder.copy_released("to_rust/model.safetensors", "model.safetensors");
    folder
}

fn put_checkpoint(folder: &Folder, file: &str, names: &[&str]) {
    let mut weights = Weights::new();
    names.iter().for_each(|name| weights.insert(name, &tensor![7]).unwrap());
    weights.save(folder.path(file)).unwrap();
}

fn edit_source(folder: &Folder, edit: impl FnOnce(&str) -> String) {
    let path = folder.path("model.rs");
    fs::write(&path, edit(&fs::read_to_string(&path).unwrap())).unwrap();
}

#[track_caller]
fn assert_replaces(folder: &Folder) {
    folder.run("to-rust twos.onnxtxt --out model.rs").expect(0, &["wrote model.safetensors"]);
    let weights = Weights::load(folder.path("model.safetensors")).unwrap();
    assert_eq!(weights.get::<i32>("w").unwrap().to_vec(), [2; 17]);
}

#[track_caller]
fn assert_refuses(folder: &Folder) {
    let message = "error: cannot write `model.rs`: `model.safetensors` would be lost, and it is not \
        from an earlier `to-rust` to that path; move it away, or write to another place\n";
    folder.refuses("to-rust twos.onnxtxt --out model.rs", &[message]);
}

#[test]
fn the_source_names_its_weights() {
    let source = fs::read_to_string(translated().path("model.rs")).unwrap();
    let opening = r#"// Written by `onnxdsl to-rust`. To make the model again:
// g::export(&Weights::load(path)?).save("model.onnx")?
// Its weights are in `model.safetensors`.

use "#;
    assert!(source.starts_with(opening), "{source}");
}

#[test]
fn earlier_output_is_replaced_even_after_editors_and_formatters() {
    let edits: [fn(&str) -> String; 4] = [
        str::to_owned,
        |source| format!("\u{feff}{}", source.replace('\n', "\r\n")),
        |source| format!("// Copyright the authors.\n\n{source}"),
        |source| source.replace(".get::<f32>(\"ramp\")", "\n\t.get::<f32>(\n\t\t\"ramp\",\n\t)"),
    ];
    for edit in edits {
        for folder in [translated(), translated_by_0_1_0()] {
            edit_source(&folder, edit);
            assert_replaces(&folder);
        }
    }
}

#[test]
fn a_checkpoint_stays_without_a_source_that_was_generated() {
    let folder = models();
    put_checkpoint(&folder, "model.safetensors", &["w"]);
    assert_refuses(&folder);
    for source in [
        "// Its weights are in `model.safetensors`.\n",
        r#"fn w() { let weights = load("model.safetensors"); weights.get::<i32>("w"); }"#,
        "const A: &str = \"\n// Written by `onnxdsl to-rust`.\n// Its weights are in `model.safetensors`.\n\";",
    ] {
        fs::write(folder.path("model.rs"), source).unwrap();
        assert_refuses(&folder);
    }
}

#[test]
fn a_checkpoint_stays_beside_a_source_that_names_another_file() {
    let folder = models();
    folder.run("to-rust ones.onnxtxt --out other.rs").expect(0, &[]);
    fs::rename(folder.path("other.rs"), folder.path("model.rs")).unwrap();
    put_checkpoint(&folder, "model.safetensors", &["w"]);
    assert_refuses(&folder);
}

#[test]
fn a_checkpoint_stays_beside_a_source_of_0_1_0_that_reads_other_tensors() {
    for names in [&["w"][..], &["ram"], &["ramp", "bias"], &[]] {
        let folder = translated_by_0_1_0();
        put_checkpoint(&folder, "model.safetensors", names);
        assert_refuses(&folder);
    }
}

#[test]
fn a_model_with_no_weights_neither_touches_nor_claims_a_checkpoint() {
    let folder = models();
    put_checkpoint(&folder, "model.safetensors", &["w"]);
    let checkpoint = fs::read(folder.path("model.safetensors")).unwrap();
    assert_eq!(folder.run("to-rust bare.onnxtxt --out model.rs").out, "wrote model.rs\n");
    assert_eq!(fs::read(folder.path("model.safetensors")).unwrap(), checkpoint);
    assert_refuses(&folder);
}

#[test]
fn equal_weights_need_no_source() {
    let folder = translated();
    let complete = folder.contents();
    fs::remove_file(folder.path("model.rs")).unwrap();
    assert_refuses(&folder);
    folder.run("to-rust ones.onnxtxt --out model.rs").expect(0, &[]);
    assert_eq!(folder.contents(), complete);
}

#[test]
fn a_folder_in_either_place_stops_both_writes() {
    let folder = translated();
    fs::remove_file(folder.path("model.safetensors")).unwrap();
    fs::create_dir(folder.path("model.safetensors")).unwrap();
    assert_refuses(&folder);
    fs::create_dir(folder.path("other.rs")).unwrap();
    folder.refuses("to-rust ones.onnxtxt --out other.rs", &["not a regular file"]);
}

#[test]
fn no_source_is_left_if_its_weights_cannot_be_written() {
    // A name can have 255 bytes, so only the longer extension fails.
    let stem = "m".repeat(250);
    let failure = format!("cannot write `{stem}.safetensors`");
    models().refuses(&format!("to-rust ones.onnxtxt --out {stem}.rs"), &[&failure]);
}

#[test]
fn the_source_cannot_take_the_name_of_the_weights() {
    let folder = translated();
    folder.refuses("to-rust twos.onnxtxt --out model.safetensors", &["must end in .rs"]);
    let script = Model::load(folder.path("twos.onnxtxt")).unwrap().to_rust().unwrap();
    let error = script.save(folder.path("model.SafeTensors")).unwrap_err();
    assert!(error.message().contains("that name is for the weights"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_link_is_not_earlier_output() {
    let linking = |name: &str| {
        let folder = translated();
        fs::rename(folder.path(name), folder.path("target")).unwrap();
        std::os::unix::fs::symlink("target", folder.path(name)).unwrap();
        folder
    };
    assert_refuses(&linking("model.rs"));

    let folder = linking("model.safetensors");
    assert_refuses(&folder);
    folder.run("to-rust ones.onnxtxt --out model.rs").expect(0, &[]);
    assert!(folder.path("model.safetensors").is_symlink());
    fs::remove_file(folder.path("target")).unwrap();
    assert_refuses(&folder);
}
