//! Edits, rules, fusions, quantisation and comparisons. With the feature `ort`, onnxruntime runs each result too.

mod comparing;
mod cuts;
mod fusions;
mod interface;
mod quantizing;
mod replacing;
mod rules;
mod sizes;
mod support;
mod weights;
