//! Host code in a script runs in Rust's order, and a mistake has the user's line.

use std::cell::Cell;
use std::hint::black_box;
use std::num::Wrapping;
use std::ops::{Add, AddAssign};
use std::time::Duration;

use onnxdsl::prelude::*;

use crate::oracle::{Log, same_in_a_script};
use crate::support::assert_reported;

same_in_a_script! {
    an_overloaded_update_takes_its_index_first {
        let log = Log::default();
        let (mut words, mut bytes) = (vec![vec![String::new()]], [Wrapping(1_u8)]);
        let (mut times, mut numbers) = ([Duration::from_secs(1)], [1.5]);
        words[log.note("row", 0)][log.note("column", 0)] += &log.note("word", "a").to_uppercase();
        bytes[log.note("byte", 0)] -= log.note("two", 2);
        times[log.note("time", 0)] *= log.note("three", 3);
        numbers[log.note("by reference", 0)] += log.note("reference", &1.0);
        numbers[log.note("primitive", 0)] += log.note("number", 1.0);
        (words, bytes, times, numbers, log)
    }
    a_value_may_change_the_index {
        let (mut at, mut words, mut numbers) = (0, [String::new(), String::new()], [0, 0, 0]);
        words[at] += { at += 1; "a" };
        numbers[at] += { at += 1; 1 };
        (words, numbers)
    }
    assertions_infer_move_and_borrow_as_ever {
        let (name, cell) = (String::from("a"), std::cell::RefCell::new(vec![1, 2]));
        assert!(cell.borrow_mut().pop().is_some(), "{:?}", cell.borrow());
        assert_eq!(name.len(), [1_usize].iter().sum(), "{}", name.into_bytes().len());
        assert_eq!(1_u8, [1_u8].iter().sum());
        assert_ne!(name[..], *"b");
        debug_assert_eq!(None, cell.borrow().get(1));
        (name, cell)
    }
}

#[test]
fn a_generic_update_takes_its_index_first_whatever_the_type() {
    #[script]
    fn add<T: AddAssign>(mut items: [T; 1], value: T, log: &Log) {
        items[log.note("index", 0)] += log.note("value", value);
    }
    let log = Log::default();
    add([1], 2, &log);
    assert!(format!("{log:?}").contains(r#"["index", "value"]"#));
}

#[test]
fn a_function_that_rusts_library_calls_fails_at_the_line_that_passed_it() {
    #[script]
    fn total(#[shape(2)] x: &Tensor<i32>) -> Tensor<i32> {
        let parts = [x * 2, tensor![1, 2, 3]];
        parts.into_iter().reduce(Add::add).unwrap() // here
    }
    assert_reported(onnxdsl::attempt(|| total(&tensor![1, 2])).unwrap_err(), "do not broadcast");
    assert_reported(total::export().build().unwrap_err(), "do not broadcast");

    let plain = || [tensor![1, 2], tensor![1, 2, 3]].into_iter().reduce(Add::add); // here
    assert_reported(onnxdsl::attempt(plain).unwrap_err(), "do not broadcast");
}

#[test]
fn an_operator_beside_rewritten_code_keeps_its_line() {
    type Script = fn(Tensor<u8>, &Cell<i32>);
    #[script]
    #[rustfmt::skip]
    fn scripts() -> [Script; 6] {
        [
            |x, _| _ = (x & 15) + if black_box(true) { 256 } else { 0 }, // here
            |x, _| _ = if black_box(true) { 256_i32 } else { 0 } * x, // here
            |mut x, _| x += if black_box(true) { 256 } else { 0 }, // here
            |mut x, _| x[0] += if black_box(true) { 256 } else { 0 }, // here
            |x, cell| _ = x * cell.replace(0), // here
            |x, cell| _ = cell.replace(0) - x, // here
        ]
    }
    for script in scripts() {
        let mistake = onnxdsl::attempt(|| script(tensor![1], &Cell::new(256))).unwrap_err();
        assert_reported(mistake, "256 does not fit");
    }
}
