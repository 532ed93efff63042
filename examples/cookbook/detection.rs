//! Wraps a YOLO detector in letterboxing and non-maximum suppression, and saves `detection.onnx`.
//!
//! An optional argument names the detector's `.onnx` file.

use onnxdsl::prelude::*;

/// The height and the width of the detector's input.
const SIDE: i64 = 640;
const GREY: f32 = 114.0;
const MIN_SCORE: f32 = 0.25;
const MAX_OVERLAP: f32 = 0.45;
const MAX_BOXES_PER_CLASS: i64 = 100;

/// Finds the objects in an RGB image, best first. A box is left, top, right and bottom, in pixels.
#[script(outputs(boxes = [found, 4], scores = [found], classes = [found]))]
fn detect(
    #[shape(height, width, 3)] image: &Tensor<u8>,
    detector: &Model,
) -> (Tensor<f32>, Tensor<f32>, Tensor<i64>) {
    // Sizes and points are pairs of x and y.
    let size = image.shape()[[1, 0]].cast::<f32>();
    let fitted = (size * SIDE / size.max(..)).round().maximum(1).cast::<i64>();
    let margin = (SIDE - fitted) / 2;

    let predictions: Tensor<f32> = detector.call(letterbox(image, &fitted, &margin));
    let (boxes, scores, classes) = suppress(&predictions);

    let (centres, extents) = (boxes[ix![:, :2]], boxes[ix![:, 2:]]);
    let corners = [centres - extents / 2, centres + extents / 2]
        .map(|corner| ((corner - margin.cast::<f32>()) / fitted.cast::<f32>()).clip(0, 1) * size);
    (Tensor::concat(corners, 1), scores, classes)
}

/// Resizes the image to `fitted`, and lays it on a grey square with `margin` before it.
#[script]
fn letterbox(image: &Tensor<u8>, fitted: &Tensor<i64>, margin: &Tensor<i64>) -> Tensor<f32> {
    let [width, height] = fitted.unstack(0);
    let [left, top] = margin.unstack(0);
    let [right, bottom] = (SIDE - fitted - margin).unstack(0);

    let planes = image.transpose([2, 0, 1]).cast::<f32>();
    let resized = op::resize(planes, sizes = (3, height, width), mode = "linear");
    resized.pad(((0, 0), (top, bottom), (left, right)), GREY).unsqueeze(0) / 255
}

/// Keeps each box that scores well and overlaps no better box of its class, best first.
#[script]
fn suppress(predictions: &Tensor<f32>) -> (Tensor<f32>, Tensor<f32>, Tensor<i64>) {
    let boxes = predictions[ix![:, :4]].swap_axes(1, 2);
    let scores = predictions[ix![:, 4:]];
    let kept = op::non_max_suppression(
        &boxes,
        &scores,
        max_output_boxes_per_class = MAX_BOXES_PER_CLASS,
        iou_threshold = MAX_OVERLAP,
        score_threshold = MIN_SCORE,
        center_point_box = true,
    );
    let [_, classes, anchors] = kept.unstack(1);
    let scores = scores[ix![0, classes, anchors]];
    let order = scores.argsort_descending(0);
    (boxes[ix![0, anchors[order]]], scores[order], classes[order])
}

/// Stands in for a trained detector. Each cell of a grid proposes a box around itself, and scores
/// the classes red, green and blue by how far that colour exceeds the cell's weakest one.
#[script]
fn colour_detector(#[shape(1, 3, {SIDE}, {SIDE})] images: &Tensor<f32>) -> Tensor<f32> {
    const CELL: i64 = 32;
    let colours = images.reshape([3, SIDE / CELL, CELL, SIDE / CELL, CELL]).mean([2, 4]);
    let scores = colours - colours.min(0);
    let steps = Tensor::<f32>::arange(CELL / 2, SIDE, CELL);
    let centres = Tensor::stack(Tensor::meshgrid([&steps, &steps]), 0);
    let extents = centres.full_like(3.0 * CELL as f32);
    Tensor::concat([centres, extents, scores], 0).reshape([1, 4 + 3, -1])
}

fn main() -> onnxdsl::Result<()> {
    let detector = match std::env::args_os().nth(1) {
        Some(path) => Model::load(path)?,
        None => colour_detector::export().build()?,
    };

    // A red patch and a blue one on black.
    let mut image = Tensor::<u8>::zeros([160, 320, 3]);
    image.set_at(ix![32:48, 48:64, 0], 255);
    image.set_at(ix![96:112, 240:256, 2], 204);
    let (boxes, scores, classes) = detect::verify(&image, &detector);
    println!("boxes: {boxes:#.1}\nscores: {scores:#.2}\nclasses: {classes}");

    detect::export(&detector).save("detection.onnx")
}
