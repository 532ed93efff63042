//! Attention with a projection each for queries, keys and values.

use onnxdsl_core::ensure;

use super::attention::attention_weights;
use super::{KeyValueCache, Linear, Rotation};
use crate::{Float, Operand, Result, Tensor, Weights, op, script};

/// A multi-head attention layer with separate [`Linear`] layers for the queries, keys and values,
/// as in Llama and Whisper.
///
/// A sequence can attend to itself, with [`forward`](Self::forward), or to another sequence, with
/// [`forward_cross`](Self::forward_cross). If the key and value layers have fewer outputs than the
/// query layer, each of their heads serves a group of query heads. This is known as grouped-query
/// attention.
///
/// A `mask` is added to the attention scores, which have the shape `[batch, heads, queries, keys]`.
/// [`causal_mask`](super::causal_mask) and [`padding_mask`](super::padding_mask) create such masks.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::{Attention, Linear};
///
/// // Two query heads share one head of keys and values.
/// let both = Linear::new(Tensor::eye(2), None)?;
/// let first = Linear::new(tensor![[1.0, 0.0]], None)?;
/// let attention = Attention::new(both.clone(), first.clone(), first, both, 2)?;
/// assert_eq!((attention.key_value_heads(), attention.head_size()), (1, 1));
///
/// let memory = attention.memory(tensor![[[2.0, 9.0], [4.0, 9.0]]]);
/// let y = attention.forward_cross(tensor![[[0.0_f32, 0.0]]], &memory, None);
/// assert_eq!(y, tensor![[[3.0, 3.0]]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("MultiheadAttention", "GroupQueryAttention", "scaled_dot_product_attention"))]
#[derive(Clone, Debug, PartialEq)]
pub struct Attention<T: Float = f32> {
    query: Linear<T>,
    key: Linear<T>,
    value: Linear<T>,
    output: Linear<T>,
    heads: usize,
}

impl<T: Float> Attention<T> {
    /// Creates an attention layer from its four [`Linear`] layers and the number of query heads.
    ///
    /// The head size and the number of key and value heads follow from the sizes of the layers.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Attention, Linear};
    ///
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// let attention = Attention::new(layer(8)?, layer(2)?, layer(2)?, layer(8)?, 4)?;
    /// assert_eq!((attention.head_size(), attention.key_value_heads()), (2, 1));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the outputs of `query` do not divide into `heads` heads, or if `output` does not
    /// take that many inputs. It also fails unless `key` and `value` have the same whole number of
    /// heads, and that number divides `heads`.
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

    /// Creates an attention layer with `heads` query heads from the layers `q_proj`, `k_proj`,
    /// `v_proj` and `o_proj` in `weights`.
    ///
    /// The output layer may also be named `out_proj`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// for layer in ["q_proj", "k_proj", "v_proj", "o_proj"] {
    ///     weights.insert(format!("attention.{layer}.weight"), &Tensor::<f32>::eye(8))?;
    /// }
    /// let attention = onnxdsl::nn::Attention::<f32>::load(&weights.prefix("attention"), 2)?;
    /// assert_eq!(attention.head_size(), 4);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if [`Linear::load`] fails for one of the layers, or if their sizes do not fit together
    /// as [`new`](Self::new) requires.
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
        /// Returns the layer that computes the queries.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{Attention, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let attention = Attention::new(times(1.0)?, times(2.0)?, times(3.0)?, times(4.0)?, 1)?;
        /// assert_eq!(attention.query().weight(), tensor![[1.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        query: Linear<T>;
        /// Returns the layer that computes the keys.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{Attention, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let attention = Attention::new(times(1.0)?, times(2.0)?, times(3.0)?, times(4.0)?, 1)?;
        /// assert_eq!(attention.key().weight(), tensor![[2.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        key: Linear<T>;
        /// Returns the layer that computes the values.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{Attention, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let attention = Attention::new(times(1.0)?, times(2.0)?, times(3.0)?, times(4.0)?, 1)?;
        /// assert_eq!(attention.value().weight(), tensor![[3.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        value: Linear<T>;
        /// Returns the layer that is applied to the joined results of the heads.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{Attention, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let attention = Attention::new(times(1.0)?, times(2.0)?, times(3.0)?, times(4.0)?, 1)?;
        /// assert_eq!(attention.output().weight(), tensor![[4.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        output: Linear<T>;
    }

    /// Returns the number of query heads.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # use onnxdsl::nn::{Attention, Linear};
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// let attention = Attention::new(layer(8)?, layer(2)?, layer(2)?, layer(8)?, 4)?;
    /// assert_eq!(attention.heads(), 4);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("num_heads", "num_attention_heads"))]
    pub fn heads(&self) -> usize {
        self.heads
    }

    /// Returns the number of key heads, which is also the number of value heads.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # use onnxdsl::nn::{Attention, Linear};
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// let attention = Attention::new(layer(8)?, layer(2)?, layer(2)?, layer(8)?, 4)?;
    /// assert_eq!(attention.key_value_heads(), 1);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("num_key_value_heads", "kv_num_heads"))]
    pub fn key_value_heads(&self) -> usize {
        self.key.outputs() / self.head_size()
    }

    /// Returns the number of elements in one head.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # use onnxdsl::nn::{Attention, Linear};
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// let attention = Attention::new(layer(8)?, layer(2)?, layer(2)?, layer(8)?, 4)?;
    /// assert_eq!(attention.head_size(), 2);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "head_dim")]
    pub fn head_size(&self) -> usize {
        self.query.outputs() / self.heads
    }

    /// Creates a cache with no positions yet, for `batch` sequences.
    /// [`forward_cached`](Self::forward_cached) fills it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # use onnxdsl::nn::{Attention, Linear};
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// let attention = Attention::new(layer(8)?, layer(2)?, layer(2)?, layer(8)?, 4)?;
    /// assert_eq!(attention.empty_cache(3).keys.dims(), [3, 1, 0, 2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `batch` is negative.
    #[track_caller]
    pub fn empty_cache(&self, batch: impl Operand<i64>) -> KeyValueCache<T> {
        KeyValueCache::empty(batch, self.key_value_heads(), self.head_size())
    }
}

#[script]
impl<T: Float> Attention<T> {
    /// Lets each position of `x` attend to all positions of `x`. The input and the result have the
    /// shape `[batch, positions, width]`.
    ///
    /// `mask` is added to the attention scores. `rotation` is applied to the queries and the keys.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Attention, Linear, causal_mask};
    ///
    /// // The queries and keys are zero, so each position gets the mean of the values that it sees.
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let attention = Attention::new(times(0.0)?, times(0.0)?, times(1.0)?, times(1.0)?, 1)?;
    /// let y = attention.forward(tensor![[[2.0], [4.0]]], Some(&causal_mask(2, 2)), None);
    /// assert_eq!(y, tensor![[[2.0], [3.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` does not have that shape with the width that the layers take, if the mask does
    /// not broadcast with the scores, or if the rotation does not fit the positions or the head
    /// size.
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

    /// Appends the keys and values of `x` to `cache`, and lets each position of `x` attend to all
    /// positions in the cache.
    ///
    /// `x` has the shape `[batch, positions, width]`, and holds only the new positions. `rotation`
    /// is for those new positions. `mask` is added to the scores, whose last axis covers both the
    /// earlier and the new positions.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Attention, Linear};
    ///
    /// // The queries and keys are zero, so each step gives the mean of the values so far.
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let attention = Attention::new(times(0.0)?, times(0.0)?, times(1.0)?, times(1.0)?, 1)?;
    /// let mut cache = attention.empty_cache(1);
    /// let mut step = |x: f32| attention.forward_cached(tensor![[[x]]], None, None, &mut cache);
    /// assert_eq!((step(2.0).item(), step(4.0).item()), (2.0, 3.0));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics in the cases that [`forward`](Self::forward) names, or if the cache has another batch
    /// size, number of heads or head size.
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

    /// Computes the keys and values of another sequence, such as an encoder's output, for
    /// [`forward_cross`](Self::forward_cross).
    ///
    /// `source` has the shape `[batch, positions, width]`. A decoder computes this memory once, and
    /// uses it at every step.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Attention, Linear};
    ///
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let attention = Attention::new(times(1.0)?, times(2.0)?, times(3.0)?, times(1.0)?, 1)?;
    /// let memory = attention.memory(tensor![[[10.0]]]);
    /// assert_eq!((memory.keys, memory.values), (tensor![[[[20.0]]]], tensor![[[[30.0]]]]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `source` does not have that shape with the width that the key and value layers
    /// take.
    #[track_caller]
    pub fn memory(&self, source: impl AsRef<Tensor<T>>) -> KeyValueCache<T> {
        let keys = self.project(&self.key, source.as_ref(), None);
        KeyValueCache { keys, values: self.project(&self.value, source.as_ref(), None) }
    }

    /// Lets each position of `x` attend to the positions of another sequence, whose keys and values
    /// come from [`memory`](Self::memory).
    ///
    /// `x` and the result have the shape `[batch, positions, width]`. `mask` is added to the
    /// attention scores.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Attention, Linear};
    ///
    /// // The queries and keys are zero, so the result is the mean of the values in the memory.
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let attention = Attention::new(times(0.0)?, times(0.0)?, times(1.0)?, times(1.0)?, 1)?;
    /// let memory = attention.memory(tensor![[[2.0], [4.0]]]);
    /// assert_eq!(attention.forward_cross(tensor![[[9.0]]], &memory, None), tensor![[[3.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` does not have that shape with the width that the query layer takes, if the
    /// memory does not fit the batch size or the heads, or if the mask does not broadcast with the
    /// scores.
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
