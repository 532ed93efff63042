//! `while` and `for`.

use std::marker::PhantomData;

use super::iteration::{Counted, Items};
use super::kind::{Condition, ConditionKind, Decision, Jumps, Never, Traced, Witness};
use super::loop_node::LoopNode;
use super::probe::VariableProbe;
use super::state::{Slot, truth};
use crate::Sequence;
use crate::trace::{Handle, at_caller};

/// One loop. On the host or eagerly it runs its trips; in an export, a trip is a pass that traces
/// the body, and there is another if the shapes that the pass assumed did not hold.
pub struct Looping<K, I = ()> {
    items: I,
    node: Option<Box<LoopNode>>,
    kind: PhantomData<K>,
}

#[doc(hidden)]
impl<K: ConditionKind> Looping<K> {
    /// The condition decides the kind.
    pub fn for_while(id: u32) -> Self {
        Self::over((), id, None)
    }

    /// Whether the body runs, which it always does in a trace.
    #[track_caller]
    pub fn test(&mut self, condition: &impl Condition<Kind = K>) -> bool {
        match (condition.decision(), &mut self.node) {
            (Decision::Known(holds), None) => return holds,
            (Decision::Known(holds), Some(node)) => node.set_condition(truth(holds)),
            (Decision::AtRunTime(condition), node) => {
                node.as_mut().expect("graph values exist in an export").set_condition(condition);
            }
        }
        true
    }
}

#[doc(hidden)]
impl<K: ConditionKind, I> Looping<K, I> {
    pub(super) fn over(items: I, id: u32, trips: Option<Handle>) -> Self {
        Self { items, node: K::proof().and_then(|_| LoopNode::new(id, trips)), kind: PhantomData }
    }

    pub fn is_traced(&self) -> bool {
        self.node.is_some()
    }

    pub fn traced(&self) -> Option<Witness<K::Proof>> {
        Witness::when::<K>(self.is_traced())
    }

    pub fn probe<'a, X: ?Sized>(&self, place: &'a X) -> VariableProbe<'a, K, X> {
        VariableProbe::new(place)
    }

    fn node(&mut self) -> &mut LoopNode {
        self.node.as_mut().expect("the loop is traced")
    }

    /// Starts a pass, or else makes the Loop and gives the jumps that leave it.
    #[track_caller]
    pub fn advance(&mut self, slots: &mut [Slot<'_>]) -> Option<Jumps> {
        self.node().open();
        at_caller(|| self.node().advance(slots)).map(Jumps)
    }

    #[track_caller]
    pub fn end_body(&mut self, slots: &mut [Slot<'_>]) {
        at_caller(|| self.node().end_body(slots));
    }

    #[track_caller]
    pub fn next_item(&mut self) -> Option<I::Item>
    where
        I: Items,
    {
        self.items.next_item(self.node.as_ref().map(|node| node.counter()))
    }
}

impl Traced {
    /// For a sequence that the loop's own item is pushed to, perhaps on no trip. `path` leads to
    /// the part of the item that is.
    pub fn collects<I: 'static, T>(
        self,
        looping: &Looping<Self, Counted<I>>,
        path: &str,
        sequence: &mut Sequence<T>,
    ) {
        if let Some(sizes) = looping.items.0.item_sizes(path) {
            sequence.expected_sizes = Some(sizes.clone());
        }
    }
}

impl Never {
    pub fn collects<L, S: ?Sized>(self, _: &L, _: &str, _: &mut S) {}
}
