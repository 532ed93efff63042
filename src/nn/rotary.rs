//! Rotary position embeddings.

use onnxdsl_core::ensure;

use crate::{Float, Integer, Result, Tensor, ix, op, script};

/// A rotary position embedding (RoPE), which tells an attention layer the position of each token.
///
/// The embedding treats the elements of each attention head as pairs, and rotates each pair by an
/// angle that grows with the position. [`at`](Self::at) computes the angles for some positions, and
/// the resulting [`Rotation`] applies them.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::Rotary;
///
/// let rotation = Rotary::new(2, 10_000.0)?.at(tensor![[0_i64, 1]]);
/// let rotated = rotation.forward(tensor![[[[1.0_f32, 0.0], [1.0, 0.0]]]]);
/// let expected = tensor![[[[1.0, 0.0], [1_f32.cos(), 1_f32.sin()]]]];
/// onnxdsl::testing::assert_close(&rotated, &expected);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("RotaryEmbedding", "rope"))]
#[derive(Clone, Debug, PartialEq)]
pub struct Rotary {
    frequencies: Tensor<f32>,
    is_interleaved: bool,
}

/// The angles of a [`Rotary`] embedding at particular positions, ready to be applied to queries and
/// keys.
///
/// [`Rotary::at`] creates a rotation. Create it once, and pass it to every attention layer of the
/// model.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::{Rotary, Rotation};
///
/// // Nothing is rotated at position 0.
/// let rotation: Rotation = Rotary::new(2, 10_000.0)?.at(tensor![[0]]);
/// assert_eq!(rotation.forward(tensor![[[[3.0, 4.0]]]]), tensor![[[[3.0, 4.0]]]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Rotation<T: Float = f32> {
    /// `[batch, 1, positions, size]`. The sines are negated for the first of each pair.
    cosines: Tensor<T>,
    sines: Tensor<T>,
    size: usize,
    is_interleaved: bool,
}

impl Rotary {
    /// Creates a rotary embedding for heads of `size` elements.
    ///
    /// Pair `k` rotates by `base.powf(-2 * k / size)` radians for each position. A Hugging Face
    /// configuration calls the base `rope_theta`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let rotary = onnxdsl::nn::Rotary::new(4, 16.0)?;
    /// assert_eq!(rotary.frequencies(), &tensor![1.0, 0.25]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `size` is odd or zero, or if `base` is not positive.
    pub fn new(size: usize, base: f64) -> Result<Self> {
        ensure!(size.is_multiple_of(2), "a rotary embedding turns pairs, but the size is {size}");
        ensure!(base > 0.0, "the base of a rotary embedding must be positive, not {base}");
        let frequency = |pair| base.powf(-2.0 * pair as f64 / size as f64) as f32;
        Self::with_frequencies((0..size / 2).map(frequency).collect())
    }

    /// Creates a rotary embedding in which pair `k` rotates by `frequencies[k]` radians for each
    /// position.
    ///
    /// Use this for models that scale their frequencies. A head has twice as many elements as there
    /// are frequencies.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::Rotary;
    ///
    /// let slower = Rotary::with_frequencies(Rotary::new(4, 16.0)?.frequencies() / 2)?;
    /// assert_eq!(slower.frequencies(), &tensor![0.5, 0.125]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `frequencies` is not a vector, is empty, or is a [graph
    /// value](Tensor#data-and-graph-values).
    pub fn with_frequencies(frequencies: Tensor<f32>) -> Result<Self> {
        let dims = frequencies.array()?.dims();
        ensure!(
            dims.len() == 1 && dims[0] > 0,
            "rotary frequencies are a vector, not of the shape {dims:?}"
        );
        Ok(Self { frequencies, is_interleaved: false })
    }

    /// Sets whether each pair consists of two neighbouring elements, as in GPT-J.
    ///
    /// By default, a pair has one element from each half of the head, as in Llama.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let quarter_turns = Tensor::full([2], std::f32::consts::FRAC_PI_2);
    /// let rotary = onnxdsl::nn::Rotary::with_frequencies(quarter_turns)?.interleaved(true);
    /// let rotated = rotary.at(tensor![[1]]).forward(tensor![[[[1.0_f32, 2.0, 3.0, 4.0]]]]);
    /// onnxdsl::testing::assert_close(&rotated, &tensor![[[[-2.0, 1.0, -4.0, 3.0]]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[must_use]
    pub fn interleaved(self, is_interleaved: bool) -> Self {
        Self { is_interleaved, ..self }
    }

    /// Returns the angle, in radians, by which each pair rotates from one position to the next.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(onnxdsl::nn::Rotary::new(4, 4.0)?.frequencies(), &tensor![1.0, 0.5]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "inv_freq")]
    pub fn frequencies(&self) -> &Tensor<f32> {
        &self.frequencies
    }
}

#[script]
impl Rotary {
    /// Computes the rotation for the given token positions, which have the shape
    /// `[batch, positions]`.
    ///
    /// The angles are computed in `f32`, whatever `T` is.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let rotation = onnxdsl::nn::Rotary::new(2, 10_000.0)?.at(tensor![[3]]);
    /// let rotated = rotation.forward(tensor![[[[1.0_f32, 0.0]]]]);
    /// onnxdsl::testing::assert_close(&rotated, &tensor![[[[3_f32.cos(), 3_f32.sin()]]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `positions` has fewer than two axes.
    #[track_caller]
    pub fn at<T: Float, I: Integer>(&self, positions: impl AsRef<Tensor<I>>) -> Rotation<T> {
        let (each, is_interleaved) = (&self.frequencies, self.is_interleaved);
        // The cosine ignores the sign, and the sine passes it on.
        let signed = Tensor::stack([&-each, each], i64::from(is_interleaved)).flatten();
        let angles = positions.as_ref().cast::<f32>()[ix![:, None, :, None]] * signed;
        let (cosines, sines) = (angles.cos().cast(), angles.sin().cast());
        Rotation { cosines, sines, size: 2 * each.len(), is_interleaved }
    }
}

#[script]
impl<T: Float> Rotation<T> {
    /// Rotates queries or keys of the shape `[batch, heads, positions, size]`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let quarter_turn = tensor![std::f32::consts::FRAC_PI_2];
    /// let rotation = onnxdsl::nn::Rotary::with_frequencies(quarter_turn)?.at(tensor![[1]]);
    /// let rotated = rotation.forward(tensor![[[[1.0_f32, 2.0]]]]);
    /// onnxdsl::testing::assert_close(&rotated, &tensor![[[[-2.0, 1.0]]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shape of `x` does not fit the head size, the batch size or the number of
    /// positions that the rotation was made for.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let x = x.as_ref();
        let partners = match self.is_interleaved {
            true => x.take(Vec::from_iter((0..self.size).map(|at| at ^ 1)), -1),
            false => {
                let [first, second] = x.split(-1);
                op::concat([second, first], axis = -1)
            }
        };
        x * self.cosines + partners * self.sines
    }
}
