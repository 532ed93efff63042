//! Each spelling in `fusions.txt` becomes the operators that it names, and keeps its results.

use crate::support::{assert_same_results, for_each_case, model, operators};

#[test]
fn each_spelling_is_fused_or_left() {
    for_each_case(include_str!("fusions.txt"), |fields, graph| {
        let original = model(fields[0].parse().unwrap(), graph);
        let fused = original.fuse().unwrap();
        let expected = if fields[1] == "left" {
            operators(&original.optimize().unwrap())
        } else {
            fields[1].into()
        };
        assert_eq!(operators(&fused), expected, "{fused}");
        assert_eq!(fused.opset(), original.opset());
        assert_same_results(&fused, &original);
    });
}

#[test]
fn what_leads_to_a_phase_keeps_its_rounding() {
    let vocoder = model(
        24,
        "g (float[n] x) => (float[n] y) <int64 axis = {0}, float turn = {6.28}> {
            gate = Sigmoid (x)  pitch = Mul (x, gate)  sum = CumSum (pitch, axis)  phase = Mul (sum, turn)
            wave = Sin (phase)  later = Sigmoid (wave)  y = Mul (wave, later)
        }",
    );
    let fused = vocoder.fuse().unwrap();
    assert_eq!(operators(&fused), "Sigmoid Mul CumSum Mul Sin Swish");
    assert!(fused.warnings().any(|warning| warning.contains("sine of a running sum")));
}

#[test]
fn a_row_that_the_mask_hides_keeps_its_average() {
    let original = model(
        23,
        "g (float[1,1,2,4] q, float[1,1,2,4] v) => (float[1,1,2,4] y)
        <float[2,2] mask = {0, -3.4028235e38, -3.4028235e38, -3.4028235e38}> {
            k = Transpose <perm = [0,1,3,2]> (v)  s = MatMul (q, k)  m = Add (s, mask)
            p = Softmax (m)  y = MatMul (p, v)
        }",
    );
    let fused = original.fuse().unwrap();
    assert_eq!(operators(&fused), "Attention");
    assert_same_results(&fused, &original);
}
