//! Multi-head self-attention, and its masks.

use onnxdsl_core::ensure;

use super::Linear;
use crate::{DataType, Float, Integer, Operand, Result, Tensor, Values, bf16, f16, ix, op, script};

/// Multi-head self-attention with its two projections.
#[derive(Clone, Debug, PartialEq)]
pub struct SelfAttention<T: Float = f32> {
    input: Linear<T>,
    output: Linear<T>,
    heads: usize,
    head_size: usize,
}

/// The keys and values of the positions that an attention layer has seen.
#[derive(Clone, Debug, PartialEq, Values)]
pub struct KeyValueCache<T: Float = f32> {
    /// `[batch, heads, positions, head size]`.
    #[shape(_, _, _, _)]
    pub keys: Tensor<T>,
    /// Of the same shape.
    #[shape(_, _, _, _)]
    pub values: Tensor<T>,
}

impl<T: Float> SelfAttention<T> {
    /// `input` gives the queries, keys and values side by side; [`Linear::concat`] joins three layers.
    ///
    /// # Errors
    ///
    /// If its outputs do not divide into three times `heads` parts.
    pub fn new(input: Linear<T>, output: Linear<T>, heads: usize) -> Result<Self> {
        let width = input.outputs();
        let parts = heads.saturating_mul(3);
        ensure!(
            heads > 0 && width.is_multiple_of(parts),
            "{width} outputs are not the queries, keys and values of {heads} heads"
        );
        Ok(Self { input, output, heads, head_size: width / parts })
    }

    /// A cache that has seen no position.
    #[track_caller]
    pub fn empty_cache(&self, batch: impl Operand<i64>) -> KeyValueCache<T> {
        KeyValueCache::empty(batch, self.heads, self.head_size)
    }

    accessors! {
        /// The layer that gives the queries, keys and values.
        input: Linear<T>;
        /// The layer that joins the heads.
        output: Linear<T>;
    }

    /// The number of heads.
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
    /// Takes and gives `[batch, positions, width]`. `mask` is added to the scores, which have the
    /// shape `[batch, heads, positions, positions]`.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>, mask: Option<&Tensor<T>>) -> Tensor<T> {
        let [queries, keys, values] = self.project(x.as_ref());
        self.attend(&queries, &keys, &values, mask)
    }

    /// Like [`forward`](Self::forward), for positions that follow those in `cache`, which they
    /// join. The last axis of the scores covers both.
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

/// The mask that hides padding, from a tokenizer's `[batch, positions]` of ones and zeros.
#[track_caller]
pub fn padding_mask<T: Float, I: Integer>(attention_mask: impl AsRef<Tensor<I>>) -> Tensor<T> {
    hiding(attention_mask.as_ref().at(ix![:, None, None, :]).equal(0))
}

/// The mask that hides later positions, for queries that are the last `queries` of `keys` positions.
///
/// It can be added to a [`padding_mask`].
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
