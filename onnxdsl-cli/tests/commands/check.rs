//! `onnxdsl check`.

use crate::support::Folder;

const TANGENT: &str = "g (double[2] x) => (double[2] y) { [tan] y = Tan (x) }";

#[test]
fn every_problem_is_reported_once_with_its_node() {
    let graph = "g (float[2] x, float[3] z, int32[2] i, bool c) => (float[2] y) {
        [types] a = Add (x, i)
        [sizes] b = Add (x, z)
        [branch] y = If (c) <
            then_branch = yes () => (float[2] t) { [inner] t = MatMul (x, z) },
            else_branch = no () => (float[2] e) { [fine] e = Neg (x) }
        >
    }";
    let done = Folder::with(&[("m", 21, graph)]).run("check m.onnxtxt");
    let inner = "node `branch` (If) > graph `yes` > node `inner` (MatMul): ";
    done.expect(1, &["m.onnxtxt: error: node `types` (Add): ", "node `sizes` (Add): ", inner]);
    assert_eq!(done.out.lines().count(), 3, "{done:?}");
}

#[test]
fn sizes_need_not_fit_in_a_branch_that_is_never_taken() {
    let graph = "g (float[2] x, float[3] z) => (float[2] y) <bool c = {0}> {
        y = If (c) <
            then_branch = yes () => (float[2] t) { t = Add (x, z) },
            else_branch = no () => (float[2] e) { e = Neg (x) }
        >
    }";
    let folder = Folder::with(&[("dead", 21, graph), ("live", 21, &graph.replace("{0}", "{1}"))]);
    folder.run("check dead.onnxtxt").expect(0, &["warning: ", "it never runs"]);
    folder.run("check live.onnxtxt").expect(1, &["error: "]);
}

#[test]
fn what_onnxruntime_refuses_is_a_warning() {
    let folder = Folder::with(&[("m", 29, TANGENT)]);
    let warnings = [
        "warning: onnxruntime refuses opset 29",
        "warning: node `tan` (Tan): onnxruntime has no CPU kernel for Tan on double",
    ];
    folder.run("check m.onnxtxt").expect(0, &warnings);
    folder.run("check m.onnxtxt --strict").expect(1, &warnings);
    let json = r#"{"severity":"warning","node":"node `tan` (Tan)","message":"onnxruntime has"#;
    folder.run("check m.onnxtxt --json").expect(0, &[r#"[{"file":"m.onnxtxt","valid":true"#, json]);
}

#[test]
fn an_unreadable_file_does_not_stop_the_others() {
    let folder = Folder::with(&[("m", 21, &TANGENT.replace("double", "float"))]);
    let words = ["absent.onnx: error: cannot load", "m.onnxtxt: ok"];
    folder.run("check absent.onnx m.onnxtxt").expect(1, &words);
}
