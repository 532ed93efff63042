//! Runs a script eagerly, prints its graph, and saves it as `quickstart.onnx`.

use onnxdsl::prelude::*;

/// How much each reading rose since the one before. Falls count as zero.
#[script(outputs(rise = [sensors, _]))]
fn rises(#[shape(sensors, time)] readings: &Tensor<f32>) -> Tensor<f32> {
    let mut change = readings[ix![:, 1:]] - readings[ix![:, :-1]];
    change[change < 0] = 0;
    change
}

fn main() -> onnxdsl::Result<()> {
    println!("{}", rises(&tensor![[1.0, 4.0, 2.0], [0.0, 0.5, 2.0]]));

    let model = rises::export().build()?;
    println!("{model}");
    model.save("quickstart.onnx")
}
