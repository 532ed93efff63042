//! Filter banks that take a spectrum to the mel scale.

use onnxdsl_core::{Array, ensure};

use crate::trace::at_caller;
use crate::{Float, Tensor};

/// The formula with which [`MelFilters`] converts frequencies in hertz to mels, a measure of
/// perceived pitch.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::MelScale;
///
/// assert_eq!(MelScale::default(), MelScale::Slaney);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MelScale {
    /// Slaney's scale is linear below 1 kHz and logarithmic above. It is the default of librosa,
    /// and Whisper uses it.
    #[default]
    Slaney,
    /// The HTK scale is `2595 * log10(1 + hertz / 700)`. It is the default of torchaudio.
    Htk,
}

/// Slaney's scale turns logarithmic at this frequency and this many mels.
const KNEE: (f64, f64) = (1000.0, 15.0);

impl MelScale {
    /// Above Slaney's knee, 27 mels make a factor of 6.4.
    fn log_step() -> f64 {
        6.4_f64.ln() / 27.0
    }

    fn mels(self, hertz: f64) -> f64 {
        match self {
            Self::Htk => 2595.0 * (1.0 + hertz / 700.0).log10(),
            Self::Slaney if hertz < KNEE.0 => hertz / KNEE.0 * KNEE.1,
            Self::Slaney => KNEE.1 + (hertz / KNEE.0).ln() / Self::log_step(),
        }
    }

    fn hertz(self, mels: f64) -> f64 {
        match self {
            Self::Htk => 700.0 * (10_f64.powf(mels / 2595.0) - 1.0),
            Self::Slaney if mels < KNEE.1 => mels / KNEE.1 * KNEE.0,
            Self::Slaney => KNEE.0 * ((mels - KNEE.1) * Self::log_step()).exp(),
        }
    }
}

/// A builder for the matrix that turns an audio spectrum into a mel spectrum.
///
/// Each row of the matrix is a triangular filter, and the peaks of the filters are evenly spaced on
/// the mel scale. The defaults are those of `librosa.filters.mel`. For the defaults of torchaudio,
/// choose [`MelScale::Htk`] and `normalized(false)`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::MelFilters;
///
/// #[script]
/// fn log_mel(#[shape(n)] audio: &Tensor<f32>, #[host] filters: &Tensor<f32>) -> Tensor<f32> {
///     let frames = audio.sliding_windows_by(400, 160, 0) * op::hann_window::<f32>(400);
///     let power = frames.rfft(-1).square().sum(-1);
///     power.matmul(filters.transpose(..)).maximum(1e-10).log10()
/// }
///
/// let filters = MelFilters::new(16_000, 400, 80).to_tensor();
/// assert_eq!(log_mel(&Tensor::zeros([1600]), &filters).dims(), [8, 80]);
/// ```
#[doc(alias("melscale_fbanks", "MelWeightMatrix"))]
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct MelFilters {
    sample_rate: f64,
    fft_size: usize,
    bands: usize,
    scale: MelScale,
    range: [f64; 2],
    is_normalized: bool,
}

impl MelFilters {
    /// Describes `bands` filters for the [`rfft`](Tensor::rfft) of `fft_size` samples, which are
    /// taken at `sample_rate` hertz.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let filters = onnxdsl::MelFilters::new(16_000, 400, 80);
    /// assert_eq!(filters.to_tensor::<f32>().dims(), [80, 201]);
    /// ```
    pub fn new(sample_rate: impl Into<f64>, fft_size: usize, bands: usize) -> Self {
        let (sample_rate, scale) = (sample_rate.into(), MelScale::default());
        let range = [0.0, sample_rate / 2.0];
        Self { sample_rate, fft_size, bands, scale, range, is_normalized: true }
    }

    /// Sets the formula that converts hertz to mels. The default is [`MelScale::Slaney`].
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{MelFilters, MelScale};
    ///
    /// // On this scale, the middle between 0 and 2,100 Hz is 700 Hz.
    /// let filters = MelFilters::new(4200, 6, 1).scale(MelScale::Htk).normalized(false);
    /// onnxdsl::testing::assert_close(&filters.to_tensor(), &tensor![[0.0_f32, 1.0, 0.5, 0.0]]);
    /// ```
    #[doc(alias("htk", "mel_scale"))]
    pub fn scale(self, scale: MelScale) -> Self {
        Self { scale, ..self }
    }

    /// Sets the frequencies, in hertz, at which the first filter starts and the last filter ends.
    ///
    /// By default, the filters reach from 0 to half of the sample rate.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// // The spectrum has the frequencies 0, 1, 2, 3 and 4 Hz.
    /// let filters = onnxdsl::MelFilters::new(8, 8, 1).frequencies(0, 2).to_tensor();
    /// onnxdsl::testing::assert_close(&filters, &tensor![[0.0_f32, 1.0, 0.0, 0.0, 0.0]]);
    /// ```
    #[doc(alias("fmin", "fmax"))]
    pub fn frequencies(self, lowest: impl Into<f64>, highest: impl Into<f64>) -> Self {
        Self { range: [lowest.into(), highest.into()], ..self }
    }

    /// Sets whether each triangle has an area of 1, which is the default. Otherwise its peak is 1.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let filters = onnxdsl::MelFilters::new(8, 8, 1).normalized(false).to_tensor();
    /// onnxdsl::testing::assert_close(&filters, &tensor![[0.0_f32, 0.5, 1.0, 0.5, 0.0]]);
    /// ```
    pub fn normalized(self, is_normalized: bool) -> Self {
        Self { is_normalized, ..self }
    }

    /// Computes the filters as a matrix of the shape `[bands, fft_size / 2 + 1]`.
    ///
    /// The matrix is computed at once, also during an export, so the model stores it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let filters = onnxdsl::MelFilters::new(8, 8, 1).to_tensor();
    /// onnxdsl::testing::assert_close(&filters, &tensor![[0.0_f32, 0.25, 0.5, 0.25, 0.0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the sample rate is not positive and finite, or if `fft_size` is 0. It also panics
    /// unless the [frequencies](Self::frequencies) are finite, with `0 <= lowest < highest`.
    #[track_caller]
    pub fn to_tensor<T: Float>(&self) -> Tensor<T> {
        Tensor::wrap(at_caller(|| self.weights()?.cast(T::TYPE)))
    }

    fn weights(&self) -> crate::Result<Array> {
        let Self { sample_rate, fft_size, bands, scale, range: [lowest, highest], .. } = *self;
        ensure!(
            sample_rate > 0.0 && sample_rate.is_finite() && fft_size > 0,
            "mel filters need a positive sample rate and FFT size, not {sample_rate} and {fft_size}"
        );
        ensure!(
            0.0 <= lowest && lowest < highest && highest.is_finite(),
            "mel filters cannot reach from {lowest} Hz up to {highest} Hz"
        );
        let (first, last, bins) = (scale.mels(lowest), scale.mels(highest), fft_size / 2 + 1);
        let corner =
            |at: usize| scale.hertz(first + (last - first) * at as f64 / (bands + 1) as f64);
        let mut weights = Array::zeros(crate::DataType::F64, &[bands, bins])?;
        for (band, row) in weights.values_mut::<f64>()?.chunks_mut(bins).enumerate() {
            let [start, peak, end] = [band, band + 1, band + 2].map(corner);
            let height = if self.is_normalized { 2.0 / (end - start) } else { 1.0 };
            for (bin, weight) in row.iter_mut().enumerate() {
                let hertz = bin as f64 * sample_rate / fft_size as f64;
                let slope = ((hertz - start) / (peak - start)).min((end - hertz) / (end - peak));
                *weight = slope.max(0.0) * height;
            }
        }
        Ok(weights)
    }
}
