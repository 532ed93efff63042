//! Names for the nodes and values that a conversion adds.

use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use crate::Name;
use crate::ir::Model;

const MARK: &str = "_c";

/// Makes names that end in `_c` and a number that no other name in the model ends in. That keeps
/// them unique without a set of all the names.
#[derive(Default)]
pub(crate) struct FreshNames {
    taken: FxHashSet<u64>,
    last: u64,
}

impl FreshNames {
    pub(crate) fn avoiding(model: &Model) -> Self {
        let mut taken = FxHashSet::default();
        let bodies = model.functions.iter().map(|function| &function.body);
        for root in bodies.chain([&model.graph]) {
            root.walk(&mut |graph| {
                let nodes = graph.nodes.iter().map(|node| &node.name);
                let declared = graph.value_info.iter().map(|info| &info.name);
                taken.extend(graph.defined_names().chain(nodes).chain(declared).filter_map(number));
            });
        }
        Self { taken, last: 0 }
    }

    pub(crate) fn derive(&mut self, base: &str) -> Name {
        self.last += 1;
        while self.taken.contains(&self.last) {
            self.last += 1;
        }
        format_smolstr!("{base}{MARK}{}", self.last)
    }
}

fn number(name: &Name) -> Option<u64> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.ends_with(MARK).then(|| name[stem.len()..].parse().ok())?
}
