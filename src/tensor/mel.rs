//! Filter banks that take a spectrum to the mel scale.

use onnxdsl_core::{Array, ensure};

use crate::trace::at_caller;
use crate::{Float, Tensor};

/// How frequencies in hertz are turned into mels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MelScale {
    /// Linear below 1 kHz and logarithmic above. It is the default of librosa, and Whisper uses it.
    #[default]
    Slaney,
    /// `2595 * log10(1 + hertz / 700)`. It is the default of torchaudio.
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

/// A bank of triangular filters whose peaks are evenly spaced on the mel scale.
///
/// The defaults are those of `librosa.filters.mel`. For those of torchaudio, choose
/// [`MelScale::Htk`] and `normalized(false)`.
///
/// ```
/// use onnxdsl::MelFilters;
/// use onnxdsl::prelude::*;
///
/// #[script]
/// fn log_mel(#[shape(samples)] audio: &Tensor<f32>, #[host] filters: &Tensor<f32>) -> Tensor<f32> {
///     let frames = audio.sliding_windows_by(400, 160, 0) * op::hann_window::<f32>(400);
///     let power = frames.rfft(-1).square().sum(-1);
///     power.matmul(filters.transpose(..)).maximum(1e-10).log10()
/// }
///
/// let filters = MelFilters::new(16_000, 400, 80).to_tensor();
/// assert_eq!(log_mel(&Tensor::zeros([1600]), &filters).dims(), [8, 80]);
/// ```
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
    /// `bands` filters for the [`rfft`](Tensor::rfft) of `fft_size` samples.
    pub fn new(sample_rate: impl Into<f64>, fft_size: usize, bands: usize) -> Self {
        let (sample_rate, scale) = (sample_rate.into(), MelScale::default());
        let range = [0.0, sample_rate / 2.0];
        Self { sample_rate, fft_size, bands, scale, range, is_normalized: true }
    }

    /// The default is Slaney's.
    pub fn scale(self, scale: MelScale) -> Self {
        Self { scale, ..self }
    }

    /// Where the first filter starts and the last one ends, in hertz. The default is from 0 to half
    /// of the sample rate.
    pub fn frequencies(self, lowest: impl Into<f64>, highest: impl Into<f64>) -> Self {
        Self { range: [lowest.into(), highest.into()], ..self }
    }

    /// Whether each triangle has an area of 1, which is the default, or else a peak of 1.
    pub fn normalized(self, is_normalized: bool) -> Self {
        Self { is_normalized, ..self }
    }

    /// The weights, of the shape `[bands, fft_size / 2 + 1]`. They are data, also during an export.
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
