//! Computes Whisper's log-mel spectrogram, and saves `log_mel.onnx`.

use onnxdsl::prelude::*;
use onnxdsl::{MelFilters, Padding};

const SAMPLE_RATE: u32 = 16_000;
const WINDOW: usize = 400;
const HOP: usize = 160;
const BANDS: usize = 80;

/// The features that Whisper's encoder takes, for clips of mono audio between -1 and 1.
#[script(outputs(features = [batch, {BANDS}, frames]))]
fn log_mel(#[shape(batch, samples)] audio: &Tensor<f32>) -> Tensor<f32> {
    let padded = audio.pad_with([(0, 0), (WINDOW / 2, WINDOW / 2)], Padding::Reflect);
    // Whisper drops the last frame, which leaves one for each whole hop.
    let frames = padded.sliding_windows_by(WINDOW, HOP, 1)[ix![:, :-1]];
    let windowed = frames * op::hann_window::<f32>(WINDOW);
    // In `f32`, onnxruntime is imprecise for a length that is not a power of two.
    let spectrum = windowed.cast::<f64>().rfft(-1);
    // The last axis holds the real and the imaginary part.
    let power = spectrum.square().sum(-1).cast::<f32>();

    let filters = MelFilters::new(SAMPLE_RATE, WINDOW, BANDS).to_tensor::<f32>();
    let levels = filters.matmul(power.swap_axes(1, 2)).maximum(1e-10).log10();
    let floor = levels.max(KeepDims([1, 2])) - 8;
    (levels.maximum(floor) + 4) / 4
}

fn main() -> onnxdsl::Result<()> {
    // A tenth of a second of a low tone, and of a high one.
    let seconds = Tensor::<f32>::arange(0, SAMPLE_RATE / 10, 1) / SAMPLE_RATE;
    let tones = (tensor![440.0, 3000.0].outer(seconds) * std::f32::consts::TAU).sin();
    let features = log_mel::verify(&tones);
    println!("shape: {:?}\nloudest bands: {}", features.dims(), features.mean(2).argmax(1));

    log_mel::export().save("log_mel.onnx")
}
