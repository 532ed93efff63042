//! What a plan keeps for its weights from one run to the next.
//!
//! A kernel asks by the memory that an operand shows, not by its node. So a packed copy is found
//! through any view, in subgraphs and in expansions, and nodes that share a weight share its copy.

mod defer;
mod narrow;
mod table;

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use defer::{widened, widening};
pub(crate) use narrow::{Quantized, Stored, Widening, narrow_rows};
use onnxdsl_core::{Array, Result, Scoped};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub(crate) use table::Table;

use crate::context::context;

/// A weight with so few elements is widened outright.
pub(crate) const SMALL: usize = 8192;

/// The constants of a plan, by the address of their storage.
pub(crate) struct Weights(FxHashMap<usize, Weight>);

struct Weight {
    /// While it is held, nothing can write to its storage or take over its address.
    _array: Array,
    copies: Mutex<Copies>,
}

struct Copies {
    /// `None` for a view that has been asked for only once.
    by_view: FxHashMap<(TypeId, View), Option<Arc<dyn Any + Send + Sync>>>,
    /// The elements that further copies may hold. A loop could slice a weight in endless ways.
    room: usize,
}

type View = SmallVec<[usize; 32]>;

impl Weights {
    pub(crate) fn new(arrays: impl IntoIterator<Item = Array>) -> Self {
        /// A weight may be multiplied in both directions, and a byte may hold four numbers.
        const ROOM: usize = 4;
        let weight = |array: Array| {
            let copies = Copies { by_view: FxHashMap::default(), room: ROOM * array.storage_len() };
            (array.storage_address(), Weight { _array: array, copies: Mutex::new(copies) })
        };
        Self(arrays.into_iter().map(weight).collect())
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = usize> {
        self.0.keys().copied()
    }

    /// While the result lives, [`kept`] on this thread serves these weights.
    pub(crate) fn offer(self: &Arc<Self>) -> Scoped<Option<Arc<Self>>> {
        Scoped::set(Some(self.clone()), |weights| context(|it| it.weights.replace(weights)))
    }
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} weights", self.0.len())
    }
}

/// Whether `array` is a view of a constant of the plan that is running.
fn is_weight(array: &Array) -> bool {
    let holds = |weights: &Arc<Weights>| weights.0.contains_key(&array.storage_address());
    context(|it| it.weights.borrow().as_ref().is_some_and(holds))
}

/// All that the elements of an operand depend on.
pub(crate) struct Key {
    /// The addresses of the storage that they come from, the largest first.
    sources: SmallVec<[usize; 3]>,
    view: View,
    len: usize,
}

impl Key {
    pub(crate) fn of(array: &Array) -> Self {
        let mut key = Self { sources: SmallVec::new(), view: View::new(), len: array.len() };
        match array.recipe::<Widening>() {
            Some(widening) => widening.describe(&mut key),
            None => key.add_source(array),
        }
        key.view.push(array.offset());
        key.add_lists(array.dims(), array.strides());
        key
    }

    /// For a copy that depends on more than the elements.
    pub(crate) fn with(mut self, settings: impl IntoIterator<Item = usize>) -> Self {
        self.view.extend(settings);
        self
    }

    fn add_source(&mut self, array: &Array) {
        self.sources.push(array.storage_address());
        self.view.extend([array.storage_address(), array.dtype().code() as usize]);
    }

    fn add_lists(&mut self, sizes: &[usize], strides: &[isize]) {
        self.view.extend([sizes.len(), strides.len()]);
        self.view.extend_from_slice(sizes);
        self.view.extend(strides.iter().map(|&stride| stride as usize));
    }
}

/// How long to wait before a copy is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    None,
    UntilReused,
}

/// What `make` gives, made once for the running plan. `None` unless the key is of its weights.
pub(crate) fn kept<T: Any + Send + Sync>(
    key: Key,
    patience: Patience,
    make: &dyn Fn() -> Result<T>,
) -> Result<Option<Arc<T>>> {
    let kept = kept_as_any(key, TypeId::of::<T>(), patience, &|| Ok(Arc::new(make()?)))?;
    Ok(kept.map(|copy| copy.downcast().expect("the type is part of the key")))
}

fn kept_as_any(
    Key { sources, view, len }: Key,
    kind: TypeId,
    patience: Patience,
    make: &dyn Fn() -> Result<Arc<dyn Any + Send + Sync>>,
) -> Result<Option<Arc<dyn Any + Send + Sync>>> {
    let weights = context(|it| it.weights.borrow().clone());
    let Some(weights) = weights.filter(|it| sources.iter().all(|source| it.0.contains_key(source)))
    else {
        return Ok(None);
    };
    let mut copies = weights.0[&sources[0]].copies.lock().unwrap_or_else(PoisonError::into_inner);
    let (Copies { by_view, room }, key) = (&mut *copies, (kind, view));
    match by_view.get(&key) {
        Some(Some(copy)) => return Ok(Some(copy.clone())),
        Some(None) => {}
        None if len > *room => return Ok(None),
        None => {
            *room -= len;
            if patience == Patience::UntilReused {
                by_view.insert(key, None);
                return Ok(None);
            }
        }
    }
    let copy = make()?;
    by_view.insert(key, Some(copy.clone()));
    Ok(Some(copy))
}
