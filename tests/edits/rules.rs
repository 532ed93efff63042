//! Rewriting by example.

use onnxdsl::Result;
use onnxdsl::edit::{Report, Rule};
use onnxdsl::prelude::*;

use crate::support::{assert_refused, assert_same_results, for_each_case, model, operators};

fn rule(find: &str, replace: &str) -> Rule {
    Rule::new(model(21, find), model(21, replace)).unwrap()
}

fn unary(nodes: &str) -> String {
    format!("g (float[] x) => (float[] y) {nodes}")
}

fn rewrite(opset: i64, graph: &str, rule: &Rule) -> Result<(Model, Report)> {
    model(opset, graph).rewrite([rule])
}

#[test]
fn rules_match_by_meaning_and_explain_their_near_misses() {
    for_each_case(include_str!("rules.txt"), |fields, text| {
        let [find, replace, graph] = text.split("\n--\n").collect::<Vec<_>>()[..] else { panic!() };
        let original = model(fields[0].parse().unwrap(), graph);
        let outcome = original.rewrite([&rule(find, replace)]);
        if let Some(words) = fields[1].strip_prefix("refused: ") {
            return assert_refused(outcome, &[words]);
        }
        let (edited, report) = outcome.unwrap();
        if let Some(words) = fields[1].strip_prefix("missed: ") {
            assert_eq!(edited.to_string(), original.to_string());
            assert_eq!(report.rules[0].near_misses.len(), 1, "{report}");
            return assert!(report.to_string().contains(words), "{report}");
        }
        assert_eq!(
            (operators(&edited).as_str(), edited.opset()),
            (fields[1], original.opset()),
            "{report}"
        );
        assert_same_results(&edited, &original);
    });
}

#[test]
fn rules_take_turns_until_none_matches() {
    let rules = [
        rule(&unary("{ a = Neg (x)  y = Abs (a) }"), &unary("{ y = Abs (x) }")),
        rule(&unary("{ a = Abs (x)  y = Abs (a) }"), &unary("{ y = Abs (x) }")),
    ];
    let nodes: String =
        (0..300).map(|it| format!("v{} = {} (v{it}) ", it + 1, ["Neg", "Abs"][it % 2])).collect();
    let chain = model(13, &format!("g (float[n] v0) => (float[n] v300) {{ {nodes} }}"));
    let (edited, report) = chain.rewrite(&rules).unwrap();
    assert_eq!((operators(&edited).as_str(), report.replaced()), ("Abs", 299));
}

#[test]
fn rules_that_undo_each_other_are_an_error() {
    let (by_sum, by_product) =
        (unary("{ y = Add (x, x) }"), unary("<float two = {2}> { y = Mul (x, two) }"));
    let rules = [rule(&by_sum, &by_product), rule(&by_product, &by_sum)];
    assert_refused(model(13, &by_sum).rewrite(&rules), &["never settle"]);
}

#[test]
fn a_rule_for_an_unknown_operator_needs_a_kernel_or_leave() {
    let graph = "g (float[n] x) => (float[n] y) { y = lab.Negate <fast = 1> (x) }";
    let rule = rule(&unary("{ y = lab.Negate <fast = 1> (x) }"), &unary("{ y = Neg (x) }"));
    assert_refused(rewrite(13, graph, &rule), &["cannot be checked", "changing_results"]);
    let negate = op::Custom::new("lab", 1, "Negate").kernel(|x: Tensor<f32>, _| -x);
    assert_eq!(model(13, graph).with_kernel(&negate).rewrite([&rule]).unwrap().1.replaced(), 1);
    let (edited, _) = rewrite(13, graph, &rule.changing_results()).unwrap();
    assert!(edited.opsets().eq([("", 13)]));
}

#[test]
fn a_script_is_taken_as_it_is_written() {
    #[script]
    fn there_and_back(#[shape(m, n)] x: &Tensor<f32>) -> Tensor<f32> {
        x.transpose([1, 0]).transpose([1, 0])
    }
    #[script]
    fn same(#[shape(m, n)] x: &Tensor<f32>) -> Tensor<f32> {
        x.clone()
    }
    let rule = Rule::new(there_and_back::export(), same::export()).unwrap();
    let graph =
        "g (float[2,3] x) => (float[2,3] y) { a = Transpose (x)  b = Transpose (a)  y = Abs (b) }";
    assert_eq!(operators(&rewrite(7, graph, &rule).unwrap().0), "Abs");
}

#[test]
fn sides_that_are_no_rule_are_refused() {
    let refused = |find: &str, replace: &str, words| {
        assert_refused(Rule::new(model(21, find), model(21, replace)), words)
    };
    let (negation, two) = (unary("{ y = Neg (x) }"), "g (float[] a, float[] b) => (float[] y)");
    refused(&negation, &format!("{two} {{ y = Add (a, b) }}"), &["1 inputs", "2"]);
    refused(
        &format!("{two} {{ y = Neg (a) }}"),
        &format!("{two} {{ y = Neg (b) }}"),
        &["reads `b`"],
    );
    let sized = "g (float[2] a, float[2] b) => (float[2] y)";
    let by_size = format!("{sized} {{ s = Shape (b)  y = Expand (a, s) }}");
    refused(&by_size, &by_size, &["reads `b`"]);
    refused(&negation, "g (int32[] x) => (int32[] y) { y = Neg (x) }", &["disagree", "`x`"]);
    refused(&unary("{ y = Identity (x) }"), &negation, &["computes nothing"]);
    let apart = "g (float[] a, float[] b) => (float[] y, float[] z) { y = Neg (a)  z = Neg (b) }";
    refused(apart, apart, &["share no value"]);
    refused(&negation, &unary("{ y = Neg (missing) }"), &["the replacement", "`missing`"]);
}
