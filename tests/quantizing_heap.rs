//! Without samples, quantising needs little more heap than its result. The allocator counts the
//! whole program, so this test has one to itself.

#[path = "../onnxdsl-core/benches/heap/mod.rs"]
mod heap;

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions};

const SIDE: usize = 256;

struct Layers(Vec<Tensor<f32>>);

#[script]
fn network(#[shape(batch, 256)] x: &Tensor<f32>, layers: &Layers) -> Tensor<f32> {
    layers.0.iter().fold(x.clone(), |x, weight| x.matmul(weight))
}

#[test]
fn the_heap_stays_under_the_output_and_four_weights() {
    let waves = Tensor::<f32>::arange(0, SIDE * SIDE, 1).sin().reshape([SIDE, SIDE]);
    let layers = Layers((1..=40).map(|gain| &waves * gain).collect());
    let (model, folder) = (network::export(&layers).build().unwrap(), tempfile::tempdir().unwrap());
    for precision in [Precision::F16, Precision::Int8, Precision::Int4] {
        let (size, peak) = heap::peak_of(|| {
            let (small, report) = model.quantize(&QuantizeOptions::new(precision)).unwrap();
            small.save(folder.path().join("small.onnx")).unwrap();
            report.bytes_after()
        });
        let limit = size + 4 * SIDE * SIDE * size_of::<f32>();
        assert!(peak < limit, "{precision} took {peak} bytes, and may take {limit}");
    }
}
