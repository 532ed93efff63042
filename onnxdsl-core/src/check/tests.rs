//! Each rule, with a model that breaks it.

use super::{Severity, check};
use crate::fixtures::{branch, calling, graph, model, node, node_with};
use crate::ir::{AttributeKind, AttributeValue, Graph, Initializer, Model};
use crate::{Array, DataType, Shape, Type, attributes};

fn of(lines: &[&str]) -> Model {
    model(lines.iter().copied().map(node).collect::<Vec<_>>())
}

fn edited(mut model: Model, edit: fn(&mut Model)) -> Model {
    edit(&mut model);
    model
}

fn plain() -> Model {
    of(&["a = Neg x", "y = Abs a"])
}

fn negating() -> Graph {
    graph("", "t", [node("t = Neg x")])
}

fn function() -> Model {
    calling(graph("a", "b", [node("b = Neg a")]))
}

fn looping(body: Graph) -> Model {
    model([node_with("y = Loop _ c x", attributes!(body = body))])
}

fn assert_all_reported(severity: Severity, cases: &[(Model, &str)]) {
    let misses = cases.iter().filter_map(|(model, part)| {
        let problems = check(model);
        let is_found = problems.iter().any(|p| p.severity == severity && p.message.contains(part));
        let is_worst = problems.iter().all(|problem| problem.severity <= severity);
        (!(is_found && is_worst)).then(|| format!("`{part}`: {problems:?}"))
    });
    assert_eq!(misses.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn valid_models_have_no_problems() {
    let siblings = model([branch(negating(), negating())]);
    let hiding = looping(graph("i c x", "c z", [node("z = Neg x")]));
    for model in [plain(), function(), siblings, hiding, of(&["y = Clip x _ x"])] {
        assert_eq!(check(&model), []);
    }
}

#[test]
fn broken_structure_is_an_error() {
    let nested = (0..32).fold(negating(), |inner, _| graph("", "y", [branch(inner, negating())]));
    let cases = [
        (of(&["y = Neg z"]), "`z` is not defined"),
        (of(&[]), "output `y` is not defined"),
        (of(&["y = Neg a", "a = Neg x"]), "`a` is read before it is made"),
        (of(&["a = Neg y", "y = Neg a"]), "cycle"),
        (of(&["y = Neg x", "y = Abs x"]), "`y` already has a value"),
        (model([node("t = Abs x"), branch(negating(), negating())]), "`t` already has a value"),
        (model([branch(negating(), graph("", "x", []))]), "belongs to an enclosing graph"),
        (model([branch(negating(), graph("", "u", [node("u = Neg y")]))]), "cycle"),
        (model(nested.nodes), "nest more than 31"),
        (edited(plain(), |m| m.graph.nodes.iter_mut().for_each(|n| n.name = "n".into())), "named"),
        (edited(plain(), |m| m.graph.name = "".into()), "no name"),
        (edited(plain(), |m| m.graph.inputs[1].name = "x".into()), "two inputs"),
        (edited(plain(), |m| m.graph.outputs[0].ty = Type::Unknown), "output `y` has no type"),
        (edited(plain(), |m| m.ir_version = 0), "no IR version"),
        (edited(plain(), |m| m.ir_version = 99), "IR version 99"),
        (edited(plain(), |m| m.opsets.0.clear()), "imports no opset"),
        (edited(plain(), |m| m.opsets.set("", 99)), "opset 99"),
        (of(&["y = other.Neg x"]), "`other` is not imported"),
    ];
    assert_all_reported(Severity::Error, &cases);
}

#[test]
fn a_node_must_fit_its_schema() {
    let cast = node_with("y = Cast x", attributes!(to = DataType::I64));
    let default =
        |m: &mut Model| m.graph.initializers.push(Initializer::new("x", Array::scalar(1)));
    let cases = [
        (of(&["y = Negate x"]), "no operator `Negate`"),
        (of(&["y = Add x"]), "too few"),
        (of(&["y = Cast x"]), "attribute `to` is missing"),
        (of(&["y = Constant"]), "exactly one attribute"),
        (of(&["y = Upsample x x"]), "removed in opset 10"),
        (of(&["a = Shape x", "b = Neg a", "y = Add x b"]), "must have one type"),
        (of(&["y _ = TopK x _"]), "input `K` is missing"),
        (of(&["y = Less x x"]), "`y` is bool[...], but is declared float[2]"),
        (model([cast]), "`y` is int64"),
        (edited(plain(), default), "`x` is int32"),
        (model([node_with("y = Neg x", attributes!(axis = 0_i64))]), "no attribute `axis`"),
        (edited(of(&["y = Gelu x"]), |m| m.opsets.set("", 19)), "needs opset 20"),
        (model([branch(negating(), graph("", "u", [node("u = Not c")]))]), "the branches give"),
        (looping(graph("i go", "go", [])), "has 2 inputs, but must have 3"),
    ];
    assert_all_reported(Severity::Error, &cases);
}

#[test]
fn broken_functions_are_errors() {
    let slope = AttributeValue::Reference("slope".into(), AttributeKind::Float);
    let referring = node_with("b = Elu a", attributes!(alpha = slope));
    let cases = [
        (calling(graph("a", "b", [node("b = local.f a")])), "recursive"),
        (calling(graph("a", "b", [node("b = Neg x")])), "`x` is not defined"),
        (calling(graph("a", "b b", [node("b = Neg a")])), "an output twice"),
        (calling(graph("a", "b", [referring])), "`@slope`"),
        (edited(function(), |m| m.functions.push(m.functions[0].clone())), "defined twice"),
        (edited(function(), |m| m.functions[0].opsets.0.clear()), "`ai.onnx` is not imported"),
        (edited(function(), |m| m.functions[0].opsets.set("", 12)), "Neg differs"),
        (edited(function(), |m| m.graph.nodes[0].inputs.push("x".into())), "too many"),
    ];
    assert_all_reported(Severity::Error, &cases);
}

#[test]
fn what_only_some_tools_refuse_is_a_warning() {
    let unranked =
        |m: &mut Model| m.graph.inputs[0].ty = Type::tensor(DataType::F32, Shape::UNKNOWN);
    let twice = graph("", "t t", [node("t = Neg x")]);
    let twice =
        node_with("y z = If c", attributes!(then_branch = twice.clone(), else_branch = twice));
    let cases = [
        (edited(plain(), unranked), "unknown rank"),
        (edited(plain(), |m| m.opsets.set("ai.onnx", 13)), "two versions"),
        (edited(plain(), |m| m.ir_version = 8), "needs IR version 10"),
        (edited(function(), |m| m.functions.clear()), "neither a standard operator"),
        (calling(graph("a", "a", [])), "is an input"),
        (model([twice]), "an output twice"),
        (model([branch(negating(), negating()), node("t = Abs x")]), "made again"),
        (looping(graph("i go a", "go i", [])), "counter"),
    ];
    assert_all_reported(Severity::Warning, &cases);
}

#[test]
fn a_problem_says_where_it_is() {
    let broken = graph("", "u", [node("u = Neg \x1b")]);
    let problems = check(&model([branch(negating(), broken)]));
    assert_eq!(
        problems.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["error: the node that makes `y` (If) > graph `g` > the node that makes `u` (Neg): \
          `\\u{1b}` is not defined"]
    );
}

#[test]
fn an_unknown_opset_of_the_ml_domain_is_an_error() {
    let model = edited(plain(), |model| model.opsets.set("ai.onnx.ml", 6));
    assert_all_reported(Severity::Error, &[(model, "opset 6 of `ai.onnx.ml` is unknown")]);
}
