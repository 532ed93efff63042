//! Names are hints until a graph is exported. This is all that makes or changes one.

mod by_operator;
mod settle;

use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use super::{BlockId, Maker, WorkGraph, WorkValue};
use crate::Name;
use crate::ir::Function;

/// What a value's name counts for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Naming {
    #[default]
    Unnamed,
    /// It gives way to any other.
    Hint,
    /// A file has it here, so it stays wherever the format allows that.
    AsRead,
    /// An output that its node is not asked for. It has no name and no uses.
    Omitted,
}

impl WorkValue {
    /// Empty if it has none yet. Other values may have the same.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Like [`name`](Self::name), but tells an empty name from none.
    pub fn hint(&self) -> Option<&Name> {
        matches!(self.naming, Naming::Hint | Naming::AsRead).then_some(&self.name)
    }

    pub fn set_hint(&mut self, name: Option<Name>) {
        self.naming = if name.is_some() { Naming::Hint } else { Naming::Unnamed };
        self.name = name.unwrap_or_default();
    }

    /// Gives it another name that counts for as much as its old one.
    pub fn rename(&mut self, name: Name) {
        self.name = name;
    }

    /// Sets the hint, unless there is one.
    pub fn suggest(&mut self, name: &Name) {
        if self.naming == Naming::Unnamed {
            self.set_hint(Some(name.clone()));
        }
    }

    pub fn is_omitted(&self) -> bool {
        self.naming == Naming::Omitted
    }

    /// For a value that leaves the block in which it was read.
    pub(super) fn loosen_name(&mut self) {
        if self.naming == Naming::AsRead {
            self.naming = Naming::Hint;
        }
    }
}

const MARK: &str = "_c";

/// Makes names that end in `_c` and a number that no other name ends in. That keeps them unique
/// without a set of all the names.
#[derive(Clone, Debug, Default)]
pub(super) struct FreshNames {
    taken: FxHashSet<u64>,
    last: u64,
}

impl FreshNames {
    fn avoid<'a>(&mut self, names: impl Iterator<Item = &'a Name>) {
        self.taken.extend(names.filter_map(|name| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            stem.ends_with(MARK).then(|| name[stem.len()..].parse::<u64>().ok())?
        }));
    }
}

impl WorkGraph {
    /// A name for something that is derived from `base`.
    pub fn fresh_name(&mut self, base: &str) -> Name {
        let names = self.fresh_names();
        names.last += 1;
        while names.taken.contains(&names.last) {
            names.last += 1;
        }
        format_smolstr!("{base}{MARK}{}", names.last)
    }

    /// Puts `prefix` before the name of each value and node in `block`, at any depth.
    pub fn prefix_names(&mut self, block: BlockId, prefix: &str) {
        let prefixed = |name: &Name| (!name.is_empty()).then(|| format_smolstr!("{prefix}{name}"));
        for block in self.blocks_within(block) {
            self.drop_stray_declarations(block);
            for value in self.values_of(block) {
                let name = prefixed(&self[value].name);
                self[value].set_hint(name);
            }
            for node in self.node_list(block) {
                self[node].name = prefixed(&self[node].name).unwrap_or_default();
            }
        }
    }

    /// Keeps [fresh names](Self::fresh_name) apart from those in the functions of the model too.
    pub fn avoid_names_in(&mut self, functions: &[Function]) {
        for function in functions {
            function.body.walk(&mut |graph| {
                let nodes = graph.nodes.iter().map(|node| &node.name);
                self.fresh_names().avoid(graph.defined_names().chain(nodes));
            });
        }
    }

    fn fresh_names(&mut self) -> &mut FreshNames {
        self.fresh_names.get_or_insert_with(|| {
            let values = self.values.iter().filter(|value| value.maker != Maker::Nothing);
            let declared = self.blocks.iter().flat_map(|block| &block.declarations);
            let mut names = FreshNames::default();
            names.avoid(values.map(|value| &value.name));
            names.avoid(declared.map(|(_, info)| &info.name));
            names.avoid(self.nodes.iter().map(|node| &node.name));
            names
        })
    }
}
