//! The names of a graph that a script made: `add_0` from the node `Add_0`.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{StrExt, ToSmolStr, format_smolstr};

use super::Naming;
use crate::Name;
use crate::graph::{BlockId, ROOT, ValueId, WorkGraph};
use crate::ir::CheckName;

impl WorkGraph {
    /// Names everything but the root's parameters and named outputs, which have theirs. A constant
    /// keeps its hint if it can, and a node's name so far becomes a prefix.
    ///
    /// It counts per operator, so that an edit to a script renames little in its golden file.
    pub fn name_by_operator(&mut self) {
        let outputs = self[ROOT].outputs.iter().filter(|output| !output.info.name.is_empty());
        let outputs = outputs.map(|output| (output.value, output.info.name.clone()));
        let chosen = self[ROOT].parameters.iter().chain(self[ROOT].stored.iter().flatten());
        let chosen = chosen.filter_map(|&value| Some((value, self[value].hint()?.clone())));
        let wanted: Vec<_> = outputs.chain(chosen).collect();
        for value in self.values.iter_mut().filter(|value| !value.is_omitted()) {
            value.set_hint(None);
        }

        let mut names = Names::default();
        // Suffixes come last, so that none takes the name that another weight asked for.
        for (value, name) in &wanted {
            if !name.is_empty() && names.taken.insert(name.clone()) {
                self[*value].suggest(name);
            }
        }
        for (value, name) in &wanted {
            names.invent(self, *value, name);
            names.taken.insert(self[*value].name.clone());
        }
        self.blocks_within(ROOT).into_iter().for_each(|block| names.block(self, block));
        self.fresh_names = None;
    }
}

#[derive(Default)]
struct Names {
    taken: FxHashSet<Name>,
    values: FxHashMap<Name, usize>,
    nodes: FxHashMap<Name, usize>,
}

impl Names {
    fn block(&mut self, graph: &mut WorkGraph, block: BlockId) {
        graph.parameters_of(block).into_iter().for_each(|it| self.invent(graph, it, "input"));
        graph.stored(block).into_iter().for_each(|value| self.invent(graph, value, "const"));
        for node in graph.node_list(block) {
            let stem = graph[node].op_type.to_ascii_lowercase_smolstr();
            graph.results_of(node).into_iter().for_each(|it| self.invent(graph, it, &stem));
            let node = &mut graph[node];
            node.name = match node.as_check() {
                Some(it) => CheckName { number: next(&mut self.nodes, "Check"), ..it }.to_smolstr(),
                None => {
                    let number = next(&mut self.nodes, &node.op_type);
                    format_smolstr!("{}{}_{number}", node.name, node.op_type)
                }
            };
        }
    }

    fn invent(&mut self, graph: &mut WorkGraph, value: ValueId, stem: &str) {
        while graph[value].naming == Naming::Unnamed {
            let name = format_smolstr!("{stem}_{}", next(&mut self.values, stem));
            if !self.taken.contains(&name) {
                graph[value].set_hint(Some(name));
            }
        }
    }
}

fn next(counters: &mut FxHashMap<Name, usize>, key: &str) -> usize {
    let Some(last) = counters.get_mut(key) else { return *counters.entry(key.into()).or_default() };
    *last += 1;
    *last
}
