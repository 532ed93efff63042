//! The allocator counts the whole program, so this test has one to itself.

#[path = "../onnxdsl-core/benches/heap/mod.rs"]
mod heap;

use onnxdsl::prelude::*;

#[test]
fn a_long_string_is_not_copied_for_each_element_that_it_meets() {
    const LENGTH: usize = 1 << 20;
    let (long, words) = (Tensor::scalar("a".repeat(LENGTH)), tensor!["a", "b"].tile([1000]));
    let (are_equal, peak) = heap::peak_of(|| op::equal(&words, &long));
    assert!(!are_equal.any(..).item());
    assert!(peak < 2 * LENGTH, "the comparison took {peak} bytes");
}
