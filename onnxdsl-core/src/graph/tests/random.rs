//! Random graphs, valid but with the oddities of files, and random changes to them.

use crate::fixtures::{node, node_with};
use crate::graph::{BlockId, Builder, Head, Output, Place, ROOT, ValueId, WorkGraph};
use crate::ir::{Attributes, Graph, Initializer, ValueInfo};
use crate::{Array, DataType, Name, Op, Shape, Type, attributes};

/// Decides from a list of numbers, so that proptest can shrink a failure. Then it gives zeros.
pub(super) struct Dice(pub(super) std::vec::IntoIter<u16>);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % count
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())].clone())
    }

    /// The names are few, so that siblings share them, and later outer values too.
    fn name_outside(&mut self, taken: &[Name]) -> Name {
        let names = (self.below(6)..).map(|number| Name::from(format!("v_c{number}")));
        names.into_iter().find(|name| !taken.contains(name)).unwrap()
    }

    /// `visible` is what the enclosing graphs have made so far.
    pub(super) fn graph(&mut self, mut visible: Vec<Name>, depth: usize) -> Graph {
        let info =
            |name: &Name| ValueInfo::new(name.clone(), Type::tensor(DataType::F32, Shape::UNKNOWN));
        let (mut graph, mut own) = (Graph { name: "g".into(), ..Graph::default() }, Vec::new());
        // These may hide outer values.
        for number in 0..=self.below(3) {
            let (name, kind) = (self.name_outside(&own), self.below(3));
            graph.inputs.extend((kind != 1).then(|| info(&name)));
            let weight = Initializer::new(name.clone(), Array::scalar((depth * 4 + number) as f32));
            graph.initializers.extend((kind != 0).then_some(weight));
            own.push(name);
        }
        visible.extend(own.iter().cloned());
        for number in 0..self.below(6) {
            let (name, [a, b]) =
                (self.name_outside(&visible), [(); 2].map(|()| self.pick(&visible).unwrap()));
            let mut body = || attributes!(body = self.graph(visible.clone(), depth + 1));
            let mut made = match if depth < 3 { number % 3 } else { 0 } {
                1 => node_with(&format!("{name} = Scan {a}"), body()),
                2 => node_with(&format!("{name} _ = my.Opaque _ {a}"), body()),
                _ => node(&format!("{name} = Sub {a} {b}")),
            };
            if self.below(2) == 1 {
                made.name = format!("node {number}").into();
                made.notes.doc = "kept".into();
                graph.value_info.insert(0, info(self.pick(&visible).as_ref().unwrap()));
                graph.value_info.push(info(&name));
            }
            graph.nodes.push(made);
            own.push(name.clone());
            visible.push(name);
        }
        graph.outputs = (0..=self.below(3)).map(|_| info(&self.pick(&own).unwrap())).collect();
        graph
    }

    /// Applies one primitive, at a place where it keeps the graph valid.
    pub(super) fn change(&mut self, graph: &mut WorkGraph, donor: &WorkGraph) {
        let block = self.pick(&graph.blocks_within(ROOT)).unwrap();
        let node = self.pick(&graph.node_list(block));
        let place = Place { block, before: node };
        let Some(earlier) = self.pick(&visible_at(graph, place)) else { return };
        let mut builder = Builder::new(graph, place);
        let result = node.map(|node| builder.graph[node].results[0]);
        match (self.below(9), node.zip(result)) {
            (0, Some((node, result))) => {
                graph.replace_uses(result, earlier);
                graph.erase(node);
            }
            (1, Some((node, _))) => {
                graph.edit_inputs(node, |inputs| inputs.insert(0, Some(earlier)))
            }
            (2, Some((node, _))) => graph.edit_inputs(node, |inputs| inputs.reverse()),
            (3, Some((node, result))) => {
                builder.remake(result, Head::new(Op::Neg, Attributes::NONE), [earlier]);
                graph.erase(node);
            }
            (4, Some((node, _))) if let Some(&inner) = builder.graph[node].blocks.first() => {
                let copy = graph.duplicate(inner);
                self.splice(graph, copy, earlier, place);
            }
            (5, _) => {
                let copy = graph.copy_in(donor);
                self.splice(graph, copy, earlier, place);
            }
            (6, _) if block != ROOT => graph.edit_outputs(block, |outputs| {
                outputs.insert(0, Output::new(earlier, Type::Unknown));
            }),
            (7, _) => graph.weights_to_nodes(block, |_| true),
            _ => {
                let new = builder.add_one(Op::Abs, [earlier], Type::Unknown);
                graph.set_output(block, self.below(graph[block].outputs.len()), new);
            }
        }
    }

    fn splice(&mut self, graph: &mut WorkGraph, copy: BlockId, argument: ValueId, place: Place) {
        let results = graph.dissolve(copy, &[Some(argument); 3], place).unwrap();
        graph.set_output(place.block, self.below(graph[place.block].outputs.len()), results[0]);
    }
}

pub(super) fn visible_at(graph: &WorkGraph, place: Place) -> Vec<ValueId> {
    let earlier = graph.nodes(place.block).take_while(|&node| Some(node) != place.before);
    let results = earlier.flat_map(|node| graph.results_of(node));
    let owner = graph[place.block].owner;
    let outer = owner.map_or(Vec::new(), |owner| visible_at(graph, graph.before(owner)));
    let own = graph[place.block].parameters.iter().copied().chain(graph.stored(place.block));
    own.chain(results).chain(outer).filter(|&value| !graph[value].is_omitted()).collect()
}
