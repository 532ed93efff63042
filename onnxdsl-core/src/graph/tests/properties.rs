//! What holds of every graph, and after every change.

use std::hash::BuildHasher;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::imported;
use super::random::{Dice, visible_at};
use crate::graph::{BlockId, Maker, Place, ROOT, Use, ValueId, WorkGraph};
use crate::ir::Graph;
use crate::{Name, Op};

fn dice() -> impl Strategy<Value = Vec<u16>> {
    vec(any::<u16>(), 0..600)
}

/// Works out every maker and use again from the nodes and blocks.
fn assert_consistent(graph: &WorkGraph) {
    let mut uses = FxHashMap::<ValueId, FxHashSet<Use>>::default();
    let mut makers = FxHashMap::default();
    for block in graph.blocks_within(ROOT) {
        let mut note = |value, site, before| {
            assert!(visible_at(graph, Place { block, before }).contains(&value));
            uses.entry(value).or_default().insert(site);
        };
        makers.extend(graph.stored(block).into_iter().map(|value| (value, Maker::Stored(block))));
        makers
            .extend(graph[block].parameters.iter().map(|&value| (value, Maker::Parameter(block))));
        let mut previous = None;
        for node in graph.nodes(block) {
            assert_eq!((graph[node].parent, graph[node].previous), (Some(block), previous));
            assert!(graph[node].blocks.iter().all(|&inner| graph[inner].owner == Some(node)));
            for (input, at) in graph[node].inputs.iter().zip(0..) {
                input.iter().for_each(|&value| note(value, Use::Input(node, at), Some(node)));
            }
            makers.extend(
                graph[node].results.iter().zip(0..).map(|(&it, at)| (it, Maker::Node(node, at))),
            );
            previous = Some(node);
        }
        assert_eq!(graph[block].last, previous);
        graph[block]
            .output_values()
            .zip(0..)
            .for_each(|(it, at)| note(it, Use::Output(block, at), None));
    }
    for (value, id) in graph.values.iter().zip((0..).map(ValueId)) {
        let expected = uses.remove(&id).unwrap_or_default();
        assert_eq!(value.uses.len(), expected.len());
        assert_eq!(FxHashSet::from_iter(value.uses.iter().copied()), expected);
        assert_eq!(value.maker, makers.remove(&id).unwrap_or_default());
    }
}

/// A digest of how the outputs of `block` are computed. Names and copies do not count.
fn meaning(graph: &WorkGraph, block: BlockId, known: &mut FxHashMap<ValueId, u64>) -> u64 {
    for value in graph.stored(block) {
        known.insert(value, FxBuildHasher.hash_one(graph[value].weight().unwrap().as_dense()));
    }
    for (position, &value) in graph[block].parameters.iter().enumerate() {
        let depth = graph.outwards(block).count();
        known.insert(value, FxBuildHasher.hash_one((depth, position, known.get(&value))));
    }
    for node in graph.nodes(block).map(|node| &graph[node]) {
        let inner: Vec<_> = node.blocks.iter().map(|&inner| meaning(graph, inner, known)).collect();
        let inputs: Vec<_> = node.inputs.iter().map(|input| input.map(|it| known[&it])).collect();
        let digest = match inputs[..] {
            [Some(copied)] if node.is(Op::Identity) => copied,
            _ => FxBuildHasher.hash_one((&node.op_type, inputs, inner)),
        };
        known.insert(node.results[0], digest);
    }
    FxBuildHasher.hash_one(Vec::from_iter(graph[block].output_values().map(|it| known[&it])))
}

/// The format's rules for names, beyond those that import checks.
fn assert_writable<'a>(graph: &'a Graph, outer: &[&'a Name]) {
    let mut visible = outer.to_vec();
    visible.extend(graph.inputs.iter().map(|input| &input.name).chain(graph.initializer_names()));
    for node in &graph.nodes {
        for inner in node.subgraphs().filter(|_| node.op().is_some()) {
            assert_writable(inner, &visible);
        }
        assert!(node.outputs.iter().all(|name| !visible.contains(&name)), "{node:?}");
        visible.extend(node.outputs.iter().filter(|name| !name.is_empty()));
    }
    assert!(graph.outputs.iter().all(|output| visible[outer.len()..].contains(&&output.name)));
}

proptest! {
    #![proptest_config(Config {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn import_then_export_gives_the_same_graph(dice in dice()) {
        let file = Dice(dice.into_iter()).graph(Vec::new(), 0);
        let mut graph = imported(&file);
        assert_consistent(&graph);
        prop_assert_eq!(graph.export(), file);
    }

    #[test]
    fn changes_keep_the_use_lists_true_and_export_keeps_the_meaning(
        [own, donated, changes] in [dice(), dice(), dice()],
        count in 1..12,
    ) {
        let (file, mut dice) = (Dice(own.into_iter()).graph(Vec::new(), 1), Dice(changes.into_iter()));
        let (mut graph, donor) = (imported(&file), imported(&Dice(donated.into_iter()).graph(Vec::new(), 2)));
        for _ in 0..count {
            dice.change(&mut graph, &donor);
            assert_consistent(&graph);
        }
        let meant = meaning(&graph, ROOT, &mut FxHashMap::default());
        let written = graph.export();
        assert_consistent(&graph);
        assert_writable(&written, &[]);
        prop_assert_eq!(meaning(&imported(&written), ROOT, &mut FxHashMap::default()), meant);
        let names = |graph: &Graph| {
            Vec::from_iter(graph.inputs.iter().chain(&graph.outputs).map(|info| info.name.clone()))
        };
        let (before, after) = (names(&file), names(&written));
        // An output that shares its name with an input or another output cannot change alone.
        let is_shared = |name: &Name| before.iter().filter(|other| *other == name).count() > 1;
        prop_assert!(before.iter().zip(&after).all(|(old, new)| old == new || is_shared(old)));
    }
}
