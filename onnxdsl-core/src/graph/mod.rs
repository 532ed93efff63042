//! The working form of a graph, on which everything builds, changes and runs models.
//!
//! Nodes, values and blocks live in arenas and go by small ids. A value knows what makes it and
//! what uses it. A subgraph is a block of the same arena, so a captured value is just a value.
//!
//! Names are only hints here: [import](WorkGraph::import) resolves them, and
//! [export](WorkGraph::export) makes them valid again. In between, the wiring changes only through
//! the primitives of `edit` and `splice`, and new nodes come from the [`Builder`].

mod builder;
mod call;
mod edit;
mod export;
mod fold;
mod head;
mod import;
mod inference;
mod names;
mod splice;
#[cfg(test)]
mod tests;
mod walk;
mod weights;

use std::ops::{Deref, DerefMut, Index, IndexMut};

pub use builder::{Builder, Conversion, Label, Operand, Operands};
pub use call::Call;
pub use edit::Place;
pub use export::WorkModel;
pub use fold::{ALLOWED_GROWTH, Budget, Evaluate, Folder, bytes, must_stay};
pub use head::{Head, Nested};
pub use inference::{Mistake, Reading};
use names::{FreshNames, Naming};
use smallvec::SmallVec;
pub use weights::{ConstantPool, Weight};

use crate::infer::Fact;
use crate::ir::{Notes, ValueInfo};
use crate::{Name, Type};

/// A main graph or the body of a function, with all the graphs inside it.
///
/// An id is never used twice, so one stays safe to hold after what it names has been erased.
#[derive(Clone, Debug)]
pub struct WorkGraph {
    nodes: Vec<WorkNode>,
    values: Vec<WorkValue>,
    blocks: Vec<Block>,
    /// Made when the first name is asked for.
    fresh_names: Option<FreshNames>,
}

macro_rules! ids {
    ($($id:ident in $arena:ident: $item:ty,)*) => {$(
        /// Rises with the time of making.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(u32);

        impl $id {
            fn next_in(graph: &WorkGraph) -> Self {
                Self(graph.$arena.len().try_into().expect("memory runs out first"))
            }
        }

        impl Index<$id> for WorkGraph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$arena[id.0 as usize]
            }
        }

        impl IndexMut<$id> for WorkGraph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$arena[id.0 as usize]
            }
        }
    )*};
}

ids! {
    NodeId in nodes: WorkNode,
    ValueId in values: WorkValue,
    BlockId in blocks: Block,
}

/// The outermost block of every graph.
pub const ROOT: BlockId = BlockId(0);

/// A node's inputs. `None` is an omitted one.
pub type Inputs = SmallVec<[Option<ValueId>; 2]>;
pub type Results = SmallVec<[ValueId; 4]>;
pub type Blocks = SmallVec<[BlockId; 4]>;

/// Dereferences to its head.
#[derive(Clone, Debug)]
pub struct WorkNode {
    /// Apart from the wiring, so that a walk along the nodes touches less memory.
    head: Box<Head>,
    inputs: Inputs,
    /// Where each input's use stands in its value's list, so that it can leave without a search.
    use_slots: SmallVec<[u32; 4]>,
    results: Results,
    /// One for each [`Nested`] among the attributes, in their order.
    blocks: Blocks,
    /// `None` once it is erased.
    parent: Option<BlockId>,
    previous: Option<NodeId>,
    next: Option<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub struct WorkValue {
    /// What the latest inference found, with the constant if there is one.
    pub fact: Fact,
    /// What the file or the script says of it. Inference starts from this.
    pub declared: Type,
    /// Those of a parameter.
    notes: Notes,
    name: Name,
    naming: Naming,
    maker: Maker,
    uses: SmallVec<[Use; 1]>,
    /// Its tensor, and where it stands in its block's list. A parameter's is only a default.
    weight: Option<Box<(Weight, usize)>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Maker {
    Parameter(BlockId),
    Stored(BlockId),
    /// With its position among the node's results.
    Node(NodeId, u32),
    /// It is erased, has yet to get its place, or comes from outside this graph.
    #[default]
    Nothing,
}

/// With the position among the node's inputs or the block's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    Input(NodeId, u32),
    Output(BlockId, u32),
}

/// One graph of a file: its nodes are in an order in which they can run.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: Name,
    pub notes: Notes,
    parameters: Vec<ValueId>,
    /// The values that have a weight. `None` where one has left.
    stored: Vec<Option<ValueId>>,
    outputs: Vec<Output>,
    /// The file's `value_info`, each with its value unless this block has none of that name.
    declarations: Vec<(Option<ValueId>, ValueInfo)>,
    first: Option<NodeId>,
    last: Option<NodeId>,
    /// `None` for the root, and for a block that is still being built.
    owner: Option<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Output {
    /// The declared type. The root's outputs keep their names whichever values they get.
    pub info: ValueInfo,
    value: ValueId,
    use_slot: u32,
    /// Whether a file listed this very value here.
    is_as_read: bool,
}

impl Default for WorkGraph {
    fn default() -> Self {
        let blocks = vec![Block::default()];
        Self { nodes: Vec::new(), values: Vec::new(), blocks, fresh_names: None }
    }
}

impl WorkNode {
    pub fn inputs(&self) -> &[Option<ValueId>] {
        &self.inputs
    }

    pub fn input(&self, position: usize) -> Option<ValueId> {
        *self.inputs.get(position)?
    }

    /// An [omitted](WorkValue::is_omitted) output is a value too.
    pub fn results(&self) -> &[ValueId] {
        &self.results
    }

    pub fn blocks(&self) -> &[BlockId] {
        &self.blocks
    }

    /// The block that it lies in.
    ///
    /// # Panics
    ///
    /// If it has been erased.
    pub fn parent(&self) -> BlockId {
        self.parent.expect("the node has been erased")
    }

    pub fn is_erased(&self) -> bool {
        self.parent.is_none()
    }

    pub fn previous(&self) -> Option<NodeId> {
        self.previous
    }

    pub fn next(&self) -> Option<NodeId> {
        self.next
    }
}

impl Deref for WorkNode {
    type Target = Head;

    fn deref(&self) -> &Head {
        &self.head
    }
}

impl DerefMut for WorkNode {
    fn deref_mut(&mut self) -> &mut Head {
        &mut self.head
    }
}

impl WorkValue {
    pub fn maker(&self) -> Maker {
        self.maker
    }

    pub fn producer(&self) -> Option<NodeId> {
        if let Maker::Node(node, _) = self.maker { Some(node) } else { None }
    }

    /// In no particular order.
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    pub fn is_output_of(&self, block: BlockId) -> bool {
        self.uses.iter().any(|it| matches!(*it, Use::Output(user, _) if user == block))
    }
}

impl Block {
    /// The inputs, those with a default too.
    pub fn parameters(&self) -> &[ValueId] {
        &self.parameters
    }

    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    pub fn output_values(&self) -> impl ExactSizeIterator<Item = ValueId> {
        self.outputs.iter().map(Output::value)
    }

    pub fn output_infos(&mut self) -> impl Iterator<Item = &mut ValueInfo> {
        self.outputs.iter_mut().map(|output| &mut output.info)
    }

    pub fn first(&self) -> Option<NodeId> {
        self.first
    }

    pub fn last(&self) -> Option<NodeId> {
        self.last
    }

    pub fn owner(&self) -> Option<NodeId> {
        self.owner
    }
}

impl Output {
    pub fn new(value: ValueId, ty: Type) -> Self {
        Self { info: ValueInfo::new("", ty), value, use_slot: 0, is_as_read: false }
    }

    /// An output that has the name of its value, and needs no node of its own.
    pub fn as_it_is(value: ValueId, info: ValueInfo) -> Self {
        Self { info, value, use_slot: 0, is_as_read: true }
    }

    pub fn value(&self) -> ValueId {
        self.value
    }
}
