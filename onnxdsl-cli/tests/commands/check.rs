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

#[test]
fn opsets_and_forms_that_onnxruntime_refuses_are_warnings() {
    let swish = "g (float[2] x) => (float[2] y) { y = Swish (x) }";
    let resize = |scales: &str| {
        format!(
            r#"g (float[1,4,4,4] x) => (float[?,?,?,?] y) <float[4] scales = {{{scales}}}> {{
                y = Resize <mode = "cubic"> (x, "", scales)
            }}"#
        )
    };
    let attention = |rows: usize| {
        format!(
            "g (float[1,1,2,2] x, bool[{rows},2] m) => (float[1,1,2,2] y) {{ y = Attention (x, x, x, m) }}"
        )
    };
    let cases = [
        ((24, swish.into()), (25, swish.into()), "no CPU kernel for Swish at opset 25"),
        ((19, resize("1, 1, 2, 2")), (19, resize("1, 2, 2, 1")), "a cubic Resize"),
        ((23, attention(2)), (23, attention(1)), "a row for each query"),
    ];
    for (good, bad, warning) in cases {
        let folder = Folder::with(&[("good", good.0, &good.1), ("bad", bad.0, &bad.1)]);
        folder.run("check good.onnxtxt --strict").expect(0, &[]);
        folder.run("check bad.onnxtxt").expect(0, &["warning", warning]);
    }
}
