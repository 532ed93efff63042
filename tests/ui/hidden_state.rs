//! Host state cannot depend on a tensor condition, however it is declared.

#![allow(non_snake_case)]

use onnxdsl::prelude::*;

macro_rules! counter {
    ($name:ident) => {
        let mut $name = 0..;
    };
}

#[script]
fn declared_by_a_macro(x: &Tensor<i64>) {
    counter!(numbers);
    if x > 0 {
        numbers.next();
    }
}

#[script]
fn with_a_capital(x: &Tensor<i64>, Names: &mut Vec<u8>) {
    if x > 0 {
        Names.push(1);
    }
}

#[script(allow(everything))]
fn unknown_warning() {}

fn main() {}
