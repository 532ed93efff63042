//! A narrow model runs without the memory of its `f32` form. The allocator counts the whole
//! program, so this test has one to itself.

#[path = "../onnxdsl-core/benches/heap/mod.rs"]
mod heap;

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions};

const SIDE: usize = 256;
const DEPTH: usize = 12;

struct Layers(Vec<Tensor<f32>>);

#[script]
fn network(#[shape(batch, 256)] x: &Tensor<f32>, layers: &Layers) -> Tensor<f32> {
    layers.0.iter().fold(x.clone(), |x, weight| x.matmul(weight).tanh())
}

#[test]
fn loading_and_running_take_little_more_than_two_copies_of_the_file() {
    let waves = Tensor::<f32>::arange(0, SIDE * SIDE, 1).sin().reshape([SIDE, SIDE]);
    let layers = Layers((1..=DEPTH).map(|loss| &waves / loss).collect());
    let (model, folder) = (network::export(&layers).build().unwrap(), tempfile::tempdir().unwrap());
    let (path, wide) = (folder.path().join("small.onnx"), DEPTH * SIDE * SIDE * size_of::<f32>());
    for (precision, share) in [(Precision::Int8, 0.65), (Precision::Int4, 0.5)] {
        model.quantize(&QuantizeOptions::new(precision)).unwrap().0.save(&path).unwrap();
        let ((), peak) = heap::peak_of(|| {
            let small = Model::load(&path).unwrap();
            for rows in [1, 3, 1] {
                small.run::<Tensor<f32>>(Tensor::<f32>::ones([rows, SIDE])).unwrap();
            }
        });
        assert!(
            (peak as f64) < share * wide as f64,
            "{precision} took {peak} bytes, and f32 has {wide}"
        );
    }
}
