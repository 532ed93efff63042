//! Prints the seconds that an eager call of a transformer's feed-forward layer takes.
//!
//! `compare.py` builds this as a user's own crate, to see what its profile changes.

use std::time::Instant;

use onnxdsl::prelude::*;

#[script]
fn layer(#[shape(tokens, 384)] x: &Tensor<f32>, #[host] weight: &Tensor<f32>) -> Tensor<f32> {
    x.matmul(weight).gelu().matmul(weight.transpose(..))
}

fn waves(rows: usize, columns: usize) -> Tensor<f32> {
    Tensor::<f32>::arange(0, rows * columns, 1).sin().reshape([rows, columns])
}

fn main() {
    let (x, weight) = (waves(128, 384), waves(384, 1536));
    let seconds = |_| {
        let start = Instant::now();
        std::hint::black_box(layer(&x, &weight));
        start.elapsed().as_secs_f64()
    };
    println!("{}", (0..5).map(seconds).fold(f64::INFINITY, f64::min));
}
