//! Our side of `cargo xtask bench`. Each workload prints its best time, in seconds.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use onnxdsl::prelude::*;
use onnxdsl::{Result, RunOptions, TensorProto, Value};

/// The best of several rounds, since all noise adds time.
fn best_seconds<R>(calls_per_round: u32, mut work: impl FnMut() -> R) -> f64 {
    const ENOUGH: Duration = Duration::from_secs(1);
    let (start, mut best, mut rounds) = (Instant::now(), Duration::MAX, 0);
    while rounds < 3 || start.elapsed() < ENOUGH {
        let round = Instant::now();
        (0..calls_per_round).for_each(|_| drop(black_box(work())));
        (best, rounds) = (best.min(round.elapsed()), rounds + 1);
    }
    best.as_secs_f64() / f64::from(calls_per_round)
}

#[script]
fn add(rows: usize) -> f64 {
    let (a, b) = (Tensor::<f32>::ones([rows, 3]), Tensor::<f32>::ones([rows, 3]));
    best_seconds(10_000, || black_box(&a) + black_box(&b))
}

#[script]
fn slice(rows: usize) -> f64 {
    let a = Tensor::<f32>::ones([rows, 3]);
    best_seconds(10_000, || black_box(&a)[ix![1:-1]])
}

#[script]
fn chain(
    #[shape(batch, 3)] mut x: Tensor<f32>,
    #[shape(batch, 3)] y: &Tensor<f32>,
    nodes: usize,
) -> Tensor<f32> {
    for _ in 0..nodes / 2 {
        x = (x + y).relu();
    }
    x
}

#[script]
fn write_rows(#[shape(n, 256)] x: &Tensor<f32>) -> Tensor<f32> {
    let mut out = x.zeros_like();
    for i in 0..x.dim(0) {
        out[i] = x[i] * 2;
    }
    out
}

fn rows(trips: usize) -> Result<f64> {
    let (model, x) = (write_rows::export().build()?, Tensor::<f32>::ones([trips, 256]));
    model.run::<Tensor<f32>>(&x)?;
    Ok(best_seconds(1, || model.run::<Tensor<f32>>(&x)))
}

/// The inputs are in `folder`, as `input_K.pb`.
fn run(model: &Path, folder: &Path, threads: usize) -> Result<f64> {
    let model = Model::load(model)?;
    let load =
        |(k, _)| Value::from_proto(&TensorProto::load(folder.join(format!("input_{k}.pb")))?);
    let inputs: Vec<Value> = model.graph().inputs().enumerate().map(load).collect::<Result<_>>()?;
    let options = RunOptions::new().threads(threads);
    model.run_with::<Vec<Value>>(&inputs, &options)?;
    Ok(best_seconds(1, || model.run_with::<Vec<Value>>(&inputs, &options)))
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let seconds = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["add", size] => add(size.parse()?),
        ["slice", size] => slice(size.parse()?),
        ["rows", trips] => rows(trips.parse()?)?,
        ["run", model, folder, threads] => run(model.as_ref(), folder.as_ref(), threads.parse()?)?,
        ["export", nodes, path] => {
            let nodes = nodes.parse()?;
            chain::export(nodes).save(path)?;
            best_seconds(1, || chain::export(nodes).save(path))
        }
        _ => return Err("run this through `cargo xtask bench`".into()),
    };
    println!("{seconds}");
    Ok(())
}
