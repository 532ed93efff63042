//! Host code that a script does not take as it is. Each message names `host!`.

use onnxdsl::prelude::*;

struct Unique(i32);

impl std::ops::Add for Unique {
    type Output = i32;

    fn add(self, other: Self) -> i32 {
        self.0 + other.0
    }
}

#[script]
fn an_operand_that_does_not_clone(a: Unique, b: Unique) -> i32 {
    a + b
}

#[script]
fn a_comparison_is_inferred_from_the_call() {
    let is_small = |n| n < 3;
    is_small(1_u8);
}

#[script]
fn a_bound_is_inferred_from_the_call() {
    let count = |n| {
        for _ in 0..n {}
    };
    count(2_usize);
}

fn main() {}
