//! Attention with a projection each for queries, keys and values.

use onnxdsl_core::ensure;

use super::attention::attention_weights;
use super::{KeyValueCache, Linear, Rotation};
use crate::{Float, Operand, Result, Tensor, Weights, op, script};

/// Multi-head attention, to a sequence itself or to another one.
///
/// If the layers for keys and values have fewer outputs than that for queries, each of their heads
/// serves a group of query heads. A `mask` is added to the scores, which have the shape
/// `[batch, heads, queries, keys]`.
///
/// ```
/// use onnxdsl::nn::{Attention, Linear};
/// use onnxdsl::prelude::*;
///
/// // Two query heads share one head of keys and values.
/// let (both, first) = (Linear::new(Tensor::eye(2), None)?, Linear::new(tensor![[1.0, 0.0]], None)?);
/// let attention = Attention::new(both.clone(), first.clone(), first, both, 2)?;
/// assert_eq!((attention.key_value_heads(), attention.head_size()), (1, 1));
///
/// let (x, memory) = (tensor![[[0.0_f32, 0.0]]], tensor![[[2.0, 9.0], [4.0, 9.0]]]);
/// assert_eq!(attention.forward(&memory, None, None).dims(), [1, 2, 2]);
/// assert_eq!(attention.forward_cross(x, &attention.memory(memory), None), tensor![[[3.0, 3.0]]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Attention<T: Float = f32> {
    query: Linear<T>,
    key: Linear<T>,
    value: Linear<T>,
    output: Linear<T>,
    heads: usize,
}

impl<T: Float> Attention<T> {
    /// `heads` counts those of the queries.
    ///
    /// # Errors
    ///
    /// If the layers do not divide into heads of one size, or those heads not into groups.
    pub fn new(
        query: Linear<T>,
        key: Linear<T>,
        value: Linear<T>,
        output: Linear<T>,
        heads: usize,
    ) -> Result<Self> {
        let (queries, keys, values) = (query.outputs(), key.outputs(), value.outputs());
        ensure!(
            queries > 0 && queries.is_multiple_of(heads),
            "{queries} outputs are not the queries of {heads} heads"
        );
        let size = queries / heads;
        ensure!(
            keys == values && keys.is_multiple_of(size) && heads.is_multiple_of(keys / size),
            "{keys} outputs for keys and {values} for values do not serve {heads} heads of the size {size}"
        );
        let inputs = output.inputs();
        ensure!(inputs == queries, "the output layer takes {inputs} inputs, but gets {queries}");
        Ok(Self { query, key, value, output, heads })
    }

    /// Reads the layers `q_proj`, `k_proj`, `v_proj`, and `o_proj` or `out_proj`.
    #[track_caller]
    pub fn load(weights: &Weights, heads: usize) -> Result<Self> {
        let output = if weights.contains("out_proj.weight") { "out_proj" } else { "o_proj" };
        Self::new(
            Linear::load(&weights.prefix("q_proj"))?,
            Linear::load(&weights.prefix("k_proj"))?,
            Linear::load(&weights.prefix("v_proj"))?,
            Linear::load(&weights.prefix(output))?,
            heads,
        )
    }

    accessors! {
        /// The layer that gives the queries.
        query: Linear<T>;
        /// The layer that gives the keys.
        key: Linear<T>;
        /// The layer that gives the values.
        value: Linear<T>;
        /// The layer that joins the heads.
        output: Linear<T>;
    }

    /// The number of heads of the queries.
    pub fn heads(&self) -> usize {
        self.heads
    }

    /// The number of heads of the keys, and of the values.
    pub fn key_value_heads(&self) -> usize {
        self.key.outputs() / self.head_size()
    }

    /// The number of elements of one head.
    pub fn head_size(&self) -> usize {
        self.query.outputs() / self.heads
    }

    /// A cache that has seen no position.
    #[track_caller]
    pub fn empty_cache(&self, batch: impl Operand<i64>) -> KeyValueCache<T> {
        KeyValueCache::empty(batch, self.key_value_heads(), self.head_size())
    }
}

#[script]
impl<T: Float> Attention<T> {
    /// Attends from `[batch, positions, width]` to the same positions. `rotation` turns the queries
    /// and the keys.
    #[track_caller]
    pub fn forward(
        &self,
        x: impl AsRef<Tensor<T>>,
        mask: Option<&Tensor<T>>,
        rotation: Option<&Rotation<T>>,
    ) -> Tensor<T> {
        let keys = self.project(&self.key, x.as_ref(), rotation);
        let values = self.project(&self.value, x.as_ref(), None);
        self.attend(&self.project(&self.query, x.as_ref(), rotation), &keys, &values, mask)
    }

    /// Like [`forward`](Self::forward), for positions that follow those in `cache`, which they join.
    #[track_caller]
    pub fn forward_cached(
        &self,
        x: impl AsRef<Tensor<T>>,
        mask: Option<&Tensor<T>>,
        rotation: Option<&Rotation<T>>,
        cache: &mut KeyValueCache<T>,
    ) -> Tensor<T> {
        let x = x.as_ref();
        cache.keys = op::concat([cache.keys, self.project(&self.key, x, rotation)], axis = 2);
        cache.values = op::concat([cache.values, self.project(&self.value, x, None)], axis = 2);
        self.attend(&self.project(&self.query, x, rotation), &cache.keys, &cache.values, mask)
    }

    /// The keys and values of another sequence, such as an encoder's output. A decoder needs to
    /// compute them only once.
    #[track_caller]
    pub fn memory(&self, source: impl AsRef<Tensor<T>>) -> KeyValueCache<T> {
        let keys = self.project(&self.key, source.as_ref(), None);
        KeyValueCache { keys, values: self.project(&self.value, source.as_ref(), None) }
    }

    /// Attends from `x` to the positions of a [`memory`](Self::memory).
    #[track_caller]
    pub fn forward_cross(
        &self,
        x: impl AsRef<Tensor<T>>,
        memory: &KeyValueCache<T>,
        mask: Option<&Tensor<T>>,
    ) -> Tensor<T> {
        self.attend(
            &self.project(&self.query, x.as_ref(), None),
            &memory.keys,
            &memory.values,
            mask,
        )
    }

    // In `op::reshape` a zero copies the input's size, which spares the nodes that would look it up.
    #[track_caller]
    fn project(
        &self,
        layer: &Linear<T>,
        x: &Tensor<T>,
        rotation: Option<&Rotation<T>>,
    ) -> Tensor<T> {
        let size = self.head_size();
        let heads =
            op::reshape(layer.forward(x), [0, 0, layer.outputs() / size, size]).swap_axes(1, 2);
        match rotation {
            Some(rotation) => rotation.forward(heads),
            None => heads,
        }
    }

    #[track_caller]
    fn attend(
        &self,
        queries: &Tensor<T>,
        keys: &Tensor<T>,
        values: &Tensor<T>,
        mask: Option<&Tensor<T>>,
    ) -> Tensor<T> {
        let scores = self.product(queries, &keys.swap_axes(2, 3));
        let mixed = self.product(&attention_weights(scores, self.head_size(), mask), values);
        self.output.forward(op::reshape(mixed.swap_axes(1, 2), [0, 0, self.query.outputs()]))
    }

    /// Multiplies each head by its group's matrix, which is broadcast and so never copied.
    #[track_caller]
    fn product(&self, heads: &Tensor<T>, shared: &Tensor<T>) -> Tensor<T> {
        let groups = self.key_value_heads();
        if groups == self.heads {
            return heads.matmul(shared);
        }
        let (batch, rows) = (heads.dim(0), heads.dim(2));
        let grouped = heads.reshape((batch, groups, self.heads / groups, rows, heads.dim(3)));
        grouped.matmul(shared.unsqueeze(2)).reshape((batch, self.heads, rows, shared.dim(3)))
    }
}
