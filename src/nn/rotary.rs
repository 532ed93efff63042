//! Rotary position embeddings.

use onnxdsl_core::ensure;

use crate::{Float, Integer, Result, Tensor, ix, op, script};

/// Turns pairs of a head's elements by angles that grow with the position.
///
/// ```
/// use onnxdsl::nn::Rotary;
/// use onnxdsl::prelude::*;
///
/// let rotation = Rotary::new(2, 10_000.0)?.at(tensor![[0_i64, 1]]);
/// let turned = rotation.forward(tensor![[[[1.0_f32, 0.0], [1.0, 0.0]]]]);
/// onnxdsl::testing::assert_close(&turned, &tensor![[[[1.0, 0.0], [1_f32.cos(), 1_f32.sin()]]]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Rotary {
    frequencies: Tensor<f32>,
    is_interleaved: bool,
}

/// The angles of a [`Rotary`] at some positions. All the layers of a model share one.
#[derive(Clone, Debug, PartialEq)]
pub struct Rotation<T: Float = f32> {
    /// `[batch, 1, positions, size]`. The sines are negated for the first of each pair.
    cosines: Tensor<T>,
    sines: Tensor<T>,
    size: usize,
    is_interleaved: bool,
}

impl Rotary {
    /// For heads of `size` elements. Pair `k` turns by `base.powf(-2 * k / size)` radians for each
    /// position. A Hugging Face configuration calls the base `rope_theta`.
    ///
    /// # Errors
    ///
    /// If the size is odd or zero, or the base is not positive.
    pub fn new(size: usize, base: f64) -> Result<Self> {
        ensure!(size.is_multiple_of(2), "a rotary embedding turns pairs, but the size is {size}");
        ensure!(base > 0.0, "the base of a rotary embedding must be positive, not {base}");
        let frequency = |pair| base.powf(-2.0 * pair as f64 / size as f64) as f32;
        Self::with_frequencies((0..size / 2).map(frequency).collect())
    }

    /// With these radians for each pair and position, as models with scaled positions have.
    ///
    /// # Errors
    ///
    /// Unless they are a vector with data and at least one element.
    pub fn with_frequencies(frequencies: Tensor<f32>) -> Result<Self> {
        let dims = frequencies.array()?.dims();
        ensure!(
            dims.len() == 1 && dims[0] > 0,
            "rotary frequencies are a vector, not of the shape {dims:?}"
        );
        Ok(Self { frequencies, is_interleaved: false })
    }

    /// Whether a pair is two neighbours, as in GPT-J. By default it is an element from each half of
    /// the head, as in Llama.
    #[must_use]
    pub fn interleaved(self, is_interleaved: bool) -> Self {
        Self { is_interleaved, ..self }
    }

    /// The radians for each pair and position.
    pub fn frequencies(&self) -> &Tensor<f32> {
        &self.frequencies
    }
}

#[script]
impl Rotary {
    /// The angles at `[batch, positions]`. They are computed in `f32` for every `T`.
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
    /// Turns queries or keys of the shape `[batch, heads, positions, size]`.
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
