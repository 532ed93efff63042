//! Host state cannot depend on a tensor condition: the types that say so.

use std::cell::{Cell, RefCell};

use onnxdsl::prelude::*;

#[script]
fn assigned(x: &Tensor<i64>) -> Tensor<i64> {
    let mut count = 0_i64;
    if x > 0 {
        count += 1;
    }
    x * count
}

#[script]
fn through_a_reference(n: &Tensor<i64>, trips: &mut usize) {
    for _ in 0..n {
        *trips += 1;
    }
}

#[script]
fn as_the_value_of_a_branch(x: &Tensor<i64>) -> bool {
    if x > 0 { true } else { false }
}

#[script]
fn returned_early(x: &Tensor<i64>) -> Option<Tensor<i64>> {
    if x > 0 {
        return None;
    }
    Some(-x)
}

#[script]
fn in_a_cell(x: &Tensor<i64>, seen: &RefCell<Vec<i64>>) {
    let count = Cell::new(0_u8);
    if x > 0 {
        count.set(1);
        seen.borrow_mut().push(1);
    }
}

fn main() {}
