//! A change to a selection that cannot be written back does not compile.

use onnxdsl::prelude::*;

trait Double {
    fn double(&mut self) {}
}

impl Double for Tensor<i64> {}

#[script]
fn of_a_shared_tensor(a: &Tensor<i64>) {
    a[0].set_at(0, 9);
}

#[script]
fn by_an_unknown_method_in_a_closure(mut a: Tensor<i64>) {
    let edit = || {
        a[0].double();
    };
    edit();
    a += 1;
}

#[script]
fn borrowed_past_the_start_of_a_statement(mut a: Tensor<i64>) {
    <[i64]>::reverse(a[0].as_mut_slice());
    a += 1;
}

fn main() {}
