//! Multi-head self-attention, and its masks.

use onnxdsl_core::ensure;

use super::Linear;
use crate::{DataType, Float, Integer, Operand, Result, Tensor, Values, bf16, f16, ix, op, script};

/// A multi-head self-attention layer in which one [`Linear`] layer computes the queries, keys and
/// values together, as in GPT-2.
///
/// [`Attention`](super::Attention) has a separate layer for each of the three. It also supports
/// grouped heads, rotary embeddings and cross-attention.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::{Linear, SelfAttention};
///
/// // The queries and keys are zero, so each position gets the mean of the values.
/// let input = Linear::new(tensor![[0.0_f32], [0.0], [1.0]], None)?;
/// let attention = SelfAttention::new(input, Linear::new(tensor![[1.0]], None)?, 1)?;
/// assert_eq!(attention.forward(tensor![[[2.0], [4.0]]], None), tensor![[[3.0], [3.0]]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias = "MultiheadAttention")]
#[derive(Clone, Debug, PartialEq)]
pub struct SelfAttention<T: Float = f32> {
    input: Linear<T>,
    output: Linear<T>,
    heads: usize,
    head_size: usize,
}

/// The keys and values of the positions that an attention layer has already seen.
///
/// With a cache, a decoder computes only the new positions at each step. Start with
/// [`SelfAttention::empty_cache`] or [`Attention::empty_cache`](super::Attention::empty_cache). A
/// cache can be an input and an output of a script, since it implements [`Values`](trait@Values).
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::{Linear, SelfAttention};
///
/// let input = Linear::new(tensor![[1.0_f32], [2.0], [3.0]], None)?;
/// let attention = SelfAttention::new(input, Linear::new(tensor![[1.0]], None)?, 1)?;
/// let mut cache = attention.empty_cache(1);
/// attention.forward_cached(tensor![[[10.0]]], None, &mut cache);
/// assert_eq!((cache.keys, cache.values), (tensor![[[[20.0]]]], tensor![[[[30.0]]]]));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("past_key_values", "kv_cache"))]
#[derive(Clone, Debug, PartialEq, Values)]
pub struct KeyValueCache<T: Float = f32> {
    /// The keys, which have the shape `[batch, heads, positions, head size]`.
    #[shape(_, _, _, _)]
    pub keys: Tensor<T>,
    /// The values, which have the same shape as the keys.
    #[shape(_, _, _, _)]
    pub values: Tensor<T>,
}

impl<T: Float> SelfAttention<T> {
    /// Creates a self-attention layer with `heads` heads from its input layer and its output layer.
    ///
    /// `input` computes the queries, the keys and the values side by side, in that order.
    /// [`Linear::concat`] can join three separate layers into such a layer. `output` is applied to
    /// the joined results of the heads.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Linear, SelfAttention};
    ///
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let input = Linear::concat(&[times(1.0)?, times(1.0)?, times(2.0)?])?;
    /// let attention = SelfAttention::new(input, times(3.0)?, 1)?;
    /// assert_eq!(attention.forward(tensor![[[1.0]]], None), tensor![[[6.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `heads` is 0, or if the number of outputs of `input` is not a multiple of
    /// `3 * heads`.
    pub fn new(input: Linear<T>, output: Linear<T>, heads: usize) -> Result<Self> {
        let width = input.outputs();
        let parts = heads.saturating_mul(3);
        ensure!(
            heads > 0 && width.is_multiple_of(parts),
            "{width} outputs are not the queries, keys and values of {heads} heads"
        );
        Ok(Self { input, output, heads, head_size: width / parts })
    }

    /// Creates a cache with no positions yet, for `batch` sequences.
    /// [`forward_cached`](Self::forward_cached) fills it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # use onnxdsl::nn::{Linear, SelfAttention};
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// let attention = SelfAttention::new(layer(24)?, layer(8)?, 2)?;
    /// assert_eq!(attention.empty_cache(1).keys.dims(), [1, 2, 0, 4]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `batch` is negative.
    #[track_caller]
    pub fn empty_cache(&self, batch: impl Operand<i64>) -> KeyValueCache<T> {
        KeyValueCache::empty(batch, self.heads, self.head_size)
    }

    accessors! {
        /// Returns the layer that computes the queries, keys and values.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{Linear, SelfAttention};
        /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
        /// assert_eq!(SelfAttention::new(layer(24)?, layer(8)?, 2)?.input().outputs(), 24);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        input: Linear<T>;
        /// Returns the layer that is applied to the joined results of the heads.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{Linear, SelfAttention};
        /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
        /// assert_eq!(SelfAttention::new(layer(24)?, layer(8)?, 2)?.output().outputs(), 8);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        output: Linear<T>;
    }

    /// Returns the number of attention heads.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # use onnxdsl::nn::{Linear, SelfAttention};
    /// let layer = |outputs: usize| Linear::new(Tensor::<f32>::zeros([outputs, 8]), None);
    /// assert_eq!(SelfAttention::new(layer(24)?, layer(8)?, 2)?.heads(), 2);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "num_heads")]
    pub fn heads(&self) -> usize {
        self.heads
    }
}

impl<T: Float> KeyValueCache<T> {
    #[track_caller]
    pub(super) fn empty(batch: impl Operand<i64>, heads: usize, head_size: usize) -> Self {
        let empty = Tensor::zeros((Tensor::scalar(0_i64) + batch, heads, 0, head_size));
        Self { keys: empty.clone(), values: empty }
    }
}

#[script]
impl<T: Float> SelfAttention<T> {
    /// Lets each position of `x` attend to all positions of `x`. The input and the result have the
    /// shape `[batch, positions, width]`.
    ///
    /// `mask` is added to the attention scores, which have the shape
    /// `[batch, heads, positions, positions]`. [`causal_mask`] and [`padding_mask`] create such
    /// masks.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Linear, SelfAttention, causal_mask};
    ///
    /// // The queries and keys are zero, so each position gets the mean of the values that it sees.
    /// let input = Linear::new(tensor![[0.0_f32], [0.0], [1.0]], None)?;
    /// let attention = SelfAttention::new(input, Linear::new(tensor![[1.0]], None)?, 1)?;
    /// let y = attention.forward(tensor![[[2.0], [4.0]]], Some(&causal_mask(2, 2)));
    /// assert_eq!(y, tensor![[[2.0], [3.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` does not have that shape with the width that the input layer takes, if the
    /// mask does not broadcast with the scores, or if the output layer does not take the width of
    /// the joined heads.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>, mask: Option<&Tensor<T>>) -> Tensor<T> {
        let [queries, keys, values] = self.project(x.as_ref());
        self.attend(&queries, &keys, &values, mask)
    }

    /// Appends the keys and values of `x` to `cache`, and lets each position of `x` attend to all
    /// positions in the cache.
    ///
    /// `x` has the shape `[batch, positions, width]`, and holds only the new positions. `mask` is
    /// added to the scores, whose last axis covers both the earlier and the new positions.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Linear, SelfAttention};
    ///
    /// // The queries and keys are zero, so each step gives the mean of the values so far.
    /// let input = Linear::new(tensor![[0.0_f32], [0.0], [1.0]], None)?;
    /// let attention = SelfAttention::new(input, Linear::new(tensor![[1.0]], None)?, 1)?;
    /// let mut cache = attention.empty_cache(1);
    /// assert_eq!(attention.forward_cached(tensor![[[2.0]]], None, &mut cache).item(), 2.0);
    /// assert_eq!(attention.forward_cached(tensor![[[4.0]]], None, &mut cache).item(), 3.0);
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
        cache: &mut KeyValueCache<T>,
    ) -> Tensor<T> {
        let [queries, keys, values] = self.project(x.as_ref());
        cache.keys = op::concat([cache.keys, keys], axis = 2);
        cache.values = op::concat([cache.values, values], axis = 2);
        self.attend(&queries, &cache.keys, &cache.values, mask)
    }

    // In `op::reshape` a zero copies the input's size, which spares the nodes that would look it up.
    #[track_caller]
    fn project(&self, x: &Tensor<T>) -> [Tensor<T>; 3] {
        let heads = op::reshape(self.input.forward(x), [0, 0, 3 * self.heads, self.head_size]);
        heads.swap_axes(1, 2).split(1)
    }

    #[track_caller]
    fn attend(
        &self,
        queries: &Tensor<T>,
        keys: &Tensor<T>,
        values: &Tensor<T>,
        mask: Option<&Tensor<T>>,
    ) -> Tensor<T> {
        let weights = attention_weights(queries.matmul(keys.swap_axes(2, 3)), self.head_size, mask);
        let mixed = weights.matmul(values).swap_axes(1, 2);
        self.output.forward(op::reshape(mixed, [0, 0, self.heads * self.head_size]))
    }
}

/// How much each query takes of each value, from the products of queries and keys.
#[track_caller]
pub(super) fn attention_weights<T: Float>(
    products: Tensor<T>,
    head_size: usize,
    mask: Option<&Tensor<T>>,
) -> Tensor<T> {
    let scores = products / (head_size as f64).sqrt();
    match mask {
        // In `f16` a hidden score can overflow, and runtimes differ in how they round it.
        Some(mask) if T::TYPE == DataType::F16 => {
            (scores.cast::<f32>() + mask.cast::<f32>()).softmax(-1).cast()
        }
        Some(mask) => (scores + mask).softmax(-1),
        None => scores.softmax(-1),
    }
}

/// Creates the attention mask that hides padding tokens, from a tokenizer's mask of ones and zeros.
///
/// `attention_mask` has the shape `[batch, positions]`, with a zero for each padding token. The
/// result has the shape `[batch, 1, 1, positions]`, and is meant to be added to attention scores.
/// It holds 0 for each real token, and a very negative finite number for each padding token.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let mask: Tensor<f32> = onnxdsl::nn::padding_mask(tensor![[1, 1, 0]]);
/// assert_eq!(mask, tensor![[[[0.0, 0.0, f32::MIN]]]]);
/// ```
///
/// # Panics
///
/// Panics if `attention_mask` has fewer than two axes.
#[doc(alias("attention_mask", "key_padding_mask"))]
#[track_caller]
pub fn padding_mask<T: Float, I: Integer>(attention_mask: impl AsRef<Tensor<I>>) -> Tensor<T> {
    hiding(attention_mask.as_ref().at(ix![:, None, None, :]).equal(0))
}

/// Creates the attention mask that keeps each position from seeing later positions.
///
/// The result has the shape `[queries, keys]`, and is meant to be added to attention scores. It
/// holds 0 where a key is visible, and a very negative finite number elsewhere. The queries are
/// taken to be the last `queries` of the `keys` positions, as they are with a [`KeyValueCache`]. To
/// hide padding too, add a [`padding_mask`].
///
/// ```
/// # use onnxdsl::prelude::*;
/// let mask = onnxdsl::nn::causal_mask::<f32>(2, 3);
/// assert_eq!(mask, tensor![[0.0, 0.0, f32::MIN], [0.0, 0.0, 0.0]]);
/// ```
#[doc(alias("is_causal", "generate_square_subsequent_mask"))]
#[track_caller]
pub fn causal_mask<T: Float>(queries: impl Operand<i64>, keys: impl Operand<i64>) -> Tensor<T> {
    let first = op::sub(&keys, queries);
    let (queries, keys) = (Tensor::arange(first, &keys, 1), Tensor::arange(0, &keys, 1));
    hiding(keys.greater(queries.unsqueeze(1)))
}

/// Not infinity, so that a row with everything hidden gives no NaN.
#[track_caller]
fn hiding<T: Float>(hidden: Tensor<bool>) -> Tensor<T> {
    let lowest = match T::TYPE {
        // Half leaves room for a second mask, or for a low score, which the other types round away.
        DataType::F16 => f16::MIN.to_f64() / 2.0,
        DataType::BF16 => bf16::MIN.to_f64(),
        DataType::F32 => f32::MIN.into(),
        _ => f64::MIN,
    };
    op::where_(hidden, lowest, 0)
}
