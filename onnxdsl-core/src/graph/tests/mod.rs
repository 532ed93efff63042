//! What import, export and the primitives promise.

mod properties;
mod random;

use super::{Builder, Head, Place, ROOT, ValueId, WorkGraph};
use crate::fixtures::{branch, graph, node, node_with};
use crate::ir::{Attributes, Graph, Opsets};
use crate::{Op, Type, attributes};

fn imported(graph: &Graph) -> WorkGraph {
    WorkGraph::import(graph, &Opsets(vec![("".into(), 21)])).unwrap()
}

/// The first value of that name, in the order of the file.
fn named(graph: &WorkGraph, name: &str) -> ValueId {
    let mut values = graph.blocks_within(ROOT).into_iter().flat_map(|it| graph.values_of(it));
    values.find(|&value| graph[value].name == name).unwrap()
}

#[test]
fn import_sorts_by_what_subgraphs_capture_too() {
    let arm = || graph("", "t", [node("t = Neg a")]);
    let sorted = graph("x c", "y", [node("a = Abs x"), branch(arm(), arm())]);
    let unsorted = Graph { nodes: sorted.nodes.iter().rev().cloned().collect(), ..sorted.clone() };
    let mut work = imported(&unsorted);
    assert_eq!(work[named(&work, "a")].uses().len(), 2);
    assert_eq!(work.export(), sorted);
}

#[test]
fn import_names_the_fault() {
    let cases = [
        (vec![node("y = Neg z")], "the node that makes `y`: `z` is not defined"),
        (vec![], "the graph's outputs: `y` is not defined"),
        (
            vec![node("y = Neg x"), node("y = Abs x")],
            "the node that makes `y`: `y` is defined twice",
        ),
        (vec![node("y = Neg y")], "the node that makes `y`: `y` depends on itself through a cycle"),
    ];
    for (nodes, message) in cases {
        let (work, fault) =
            WorkGraph::import_anyway(&graph("x", "y", nodes.clone()), &Opsets::default());
        assert_eq!((fault.unwrap().message(), work.nodes(ROOT).count()), (message, nodes.len()));
    }
}

#[test]
fn an_output_keeps_its_name_whichever_value_it_gets() {
    let nodes = [node("a = Abs x"), node("y = Neg a"), node("z = Neg a"), node("w = Neg a")];
    let mut work = imported(&graph("x", "y z w", nodes));
    for (old, new) in [("y", "a"), ("z", "a"), ("w", "x")] {
        let (old, new) = (named(&work, old), named(&work, new));
        work.replace_uses(old, new);
        work.erase(work[old].producer().unwrap());
    }
    let nodes = [node("y = Abs x"), node("z = Identity y"), node("w = Identity x")];
    assert_eq!(work.export(), graph("x", "y z w", nodes));
}

#[test]
fn a_subgraph_gets_a_node_for_an_output_that_has_become_an_outer_value() {
    let arm = |line| graph("", "t", [node(line)]);
    let mut work = imported(&graph("x c", "y", [branch(arm("t = Neg x"), arm("t = Abs x"))]));
    let t = named(&work, "t");
    work.replace_uses(t, named(&work, "x"));
    work.erase(work[t].producer().unwrap());
    let copy = graph("", "value_c1", [node("value_c1 = Identity x")]);
    assert_eq!(work.export(), graph("x c", "y", [branch(copy, arm("t = Abs x"))]));
}

#[test]
fn an_input_that_hides_a_value_gives_way_once_its_body_reads_that() {
    let repeat = |body| node_with("y = Loop _ c x", attributes!(body = body));
    let body = graph("i c x", "c t", [node("t = Add x a")]);
    let model = graph("x c", "y", [node("a = Identity x"), repeat(body)]);
    let mut work = imported(&model);
    assert_eq!(work.export(), model);

    work.replace_uses(named(&work, "a"), named(&work, "x"));
    let body = graph("i c x_c1", "c t", [node("t = Add x_c1 x")]);
    assert_eq!(work.export().nodes[1], repeat(body));
}

#[test]
fn a_spliced_graph_yields_its_names_to_the_file() {
    let part = imported(&graph("x", "y", [node("a = Neg x"), node("y = Abs a")]));
    let mut work = imported(&graph("x", "y", [node("a = Exp x"), node("y = Log a")]));
    let (a, log) = (named(&work, "a"), work[ROOT].last().unwrap());
    let copy = work.copy_in(&part);
    let results = work.dissolve(copy, &[Some(a)], work.before(log)).unwrap();
    work.set_input(log, 0, results[0]);
    let lines = ["a = Exp x", "a_c1 = Neg a", "y_c2 = Abs a_c1", "y = Log y_c2"];
    assert_eq!(work.export(), graph("x", "y", lines.map(node)));
}

#[test]
fn a_replaced_node_leaves_its_results_their_ids_and_names() {
    let mut work = imported(&graph("x", "y z", [node("y z _ = my.Three x")]));
    let (original, y) = (work[ROOT].first().unwrap(), named(&work, "y"));
    let (x, place) = (work.operand(named(&work, "x")), work.before(original));
    let mut builder = Builder::new(&mut work, place);
    let negated = builder.apply(Op::Neg, &[&x]).unwrap();
    builder.replace(original, &[negated.clone(), negated, x]).unwrap();
    assert!(work[work[y].producer().unwrap()].is(Op::Neg));
    assert_eq!(work.export(), graph("x", "y z", [node("y = Neg x"), node("z = Identity y")]));
}

#[test]
fn the_builder_writes_any_domain() {
    let mut work = imported(&graph("x", "", []));
    let (x, head) = (named(&work, "x"), Head::of("my".into(), "Twice".into(), Attributes::NONE));
    let mut builder = Builder::new(&mut work, Place::end_of(ROOT));
    builder.add(head, [None, Some(x)], &[], [Type::Unknown.into()]);
    assert_eq!(work.export().nodes, [node("value_c1 = my.Twice _ x")]);
}
