//! Host state cannot depend on a tensor condition: the borrows that say so.

use onnxdsl::prelude::*;

#[script]
fn by_a_method(x: &Tensor<i64>, mut names: Vec<&str>) {
    if x > 0 {
        names.push("positive");
    }
}

#[script]
fn by_a_function(x: &Tensor<i64>, mut count: i64) {
    while x > 0 {
        std::mem::take(&mut count);
    }
}

#[script]
fn through_a_closure(x: &Tensor<i64>, mut total: Tensor<i64>) -> Tensor<i64> {
    let mut bump = || total += 1;
    if x > 0 {
        bump();
    }
    total
}

#[script]
fn initialised_late(x: &Tensor<i64>) -> Tensor<i64> {
    let factor: i64;
    if x > 0 {
        factor = 1;
    } else {
        factor = 2;
    }
    x * factor
}

#[script]
fn the_callers_after_a_return(x: &Tensor<i64>, count: &mut i64, mut notify: impl FnMut()) {
    if x > 0 {
        return;
    }
    *count += 1;
    notify();
}

#[script]
fn captured_after_a_return(x: &Tensor<i64>, mut total: Tensor<i64>) -> Tensor<i64> {
    let mut bump = || {
        if x > 0 {
            return;
        }
        total += 1;
    };
    bump();
    total
}

fn main() {}
