//! Host code means in a script what it means outside one. Plain Rust is the oracle.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::num::Wrapping;
use std::time::Duration;

use onnxdsl::prelude::*;

use crate::oracle::{Log, same_in_a_script};

#[derive(Debug, PartialEq, PartialOrd)]
struct Unique(u8);

same_in_a_script! {
    short_circuit {
        let log = Log::default();
        let mut results = Vec::new();
        for (a, b) in [(false, false), (false, true), (true, false), (true, true)] {
            results.push(log.note("a", a) && log.note("b", b));
            results.push(log.note("a", a) || log.note("b", b) && log.note("c", !b));
        }
        (results, log)
    }
    a_guard_protects_an_index {
        let (v, i) = ([1, 2], std::hint::black_box(2));
        (i < v.len() && v[i] > 0, i >= v.len() || v[i] > 0)
    }
    drop_order_in_conditions {
        let log = Log::default();
        let both = log.temporary("a").gives(true) && log.temporary("b").gives(true);
        if log.temporary("c").gives(1) < log.temporary("d").gives(2) {
            log.note("then", ());
        }
        let _ = (log.temporary("e").gives(false) || log.temporary("f").gives(true), log.note("g", 0));
        (both, log)
    }
    drop_order_in_arithmetic {
        let log = Log::default();
        let sums = (1 + log.temporary("a").gives(2), log.temporary("b").gives(2_i64) * (1 << 40), log.note("c", 0));
        (sums, log)
    }
    evaluation_order_of_writes {
        let (log, mut v) = (Log::default(), [1, 2]);
        v[log.note("index", 0)] = log.note("value", 5);
        v[log.note("index", 1)] += log.note("value", 5);
        (v, log)
    }
    a_condition_releases_its_borrow {
        let cell = RefCell::new(vec![1]);
        let popped = cell.borrow().len() == 1 && cell.borrow_mut().pop().is_some();
        cell.borrow_mut().push(2);
        (popped, cell)
    }
    let_chains {
        let (mut stack, mut seen) = (vec![Some(0), Some(2), Some(3)], Vec::new());
        while let Some(top) = stack.pop() && let Some(n) = top && n > 1 && seen.len() < 5 {
            seen.push(n);
        }
        let Some(&first) = seen.first() else { unreachable!() };
        if first > 2 && let [_, second] = seen[..] { first * second } else { 0 }
    }
    closures_and_iterators {
        let (weights, mut calls) = ([3, 1, 2], 0);
        let mut count = |by: i32| calls += by;
        count(2);
        let mut order: Vec<_> = (0..3).collect();
        order.sort_by_key(|&i| weights[i]);
        let sum: i32 = weights.iter().zip(1..).filter(|(w, _)| **w != 1).map(|(w, i)| w * i).sum();
        (order, sum, calls, weights.iter().any(|w| *w > 2 && w % 2 == 1))
    }
    strings {
        let (text, mut owned) = ("tensor", String::from("onnx"));
        owned += &text[..3];
        let same = owned == "onnxten" && text[1..=2] == *"en" && "a" < text;
        (same, owned[4..].to_uppercase(), owned + "!")
    }
    slices {
        let mut v = vec![1, 2, 3, 4];
        let n = v.len();
        let tail = &v[n - 2..];
        let read = (tail[0], v[1..n].len(), v[..2] == [1, 2], v[..].to_vec());
        <[i32]>::reverse(&mut v[..2]);
        let last = &mut v[n - 1];
        *last *= 2;
        v.push(0);
        (read, v)
    }
    nested_indexing {
        let (mut table, order) = (vec![vec![1, 2], vec![3, 4]], [1, 0]);
        table[order[0]][order[1]] = table[0][1] * 10;
        table[0][0] += table[1][0];
        let mut pairs = [(0, [1, 2])];
        pairs[0].1[1] -= pairs[0].1[0];
        pairs[0].0 = 7;
        host!(table[0].push(5));
        (table, pairs)
    }
    an_array_indexed_by_itself {
        let mut next = [1, 2, 0];
        next[next[0]] = 0;
        next[next.len() - 1] += 1;
        next
    }
    other_containers {
        let map = HashMap::from([("a".to_owned(), Unique(1))]);
        let (mut queue, mut boxed): (_, Box<[u8]>) = (VecDeque::from([1, 2]), Box::new([3]));
        queue[1] <<= map["a"].0;
        boxed[0] ^= queue[1];
        (queue, boxed, map["a"] == Unique(1))
    }
    swaps_and_destructuring {
        let (mut v, mut a, mut b) = ([1, 2, 3], 1, 2);
        (v[0], v[2]) = (v[2], v[0]);
        (a, b) = (b, a + b);
        [v[1], _, ..] = [a * b, 0, 0];
        (v, a, b)
    }
    const_contexts {
        const SIZES: [usize; 2] = [1, 2];
        static LARGE: bool = SIZES[1] > SIZES[0] && SIZES[0] == 1;
        const fn second(pair: [u8; 2]) -> u8 {
            pair[1] + 1
        }
        let zeros: [u8; SIZES[1] + 1] = [0; SIZES[0] * 3];
        let counted = std::array::from_fn::<_, { SIZES[1] * 2 }, _>(|i| i + 1);
        (zeros, counted, LARGE, const { second([1, 2]) < 4 })
    }
    promoted_constants {
        let (sum, negative): (&'static i32, &'static f64) = (&(1 + 2), &-1.5);
        (sum, negative)
    }
    macro_arguments {
        let (v, width) = (vec![1 + 1; 2 * 2], 3);
        assert!(v[0] == 2 && v.len() > 3);
        assert_eq!(v[1..], [2, 2, 2], "{}", v[9]);
        (format!("{:width$} {sum}", v[0] < 3, sum = v[0] + v[1]), matches!(v[0], 1..=2))
    }
    moves_into_an_element {
        let (mut v, value, pair) = ([Unique(0), Unique(0)], Unique(1), (Unique(2), 0));
        v[0] = value;
        v[1] = pair.0;
        (v[0] < v[1], v, pair.1)
    }
    coercions_into_an_element {
        let (mut names, owned) = (["a"], String::from("b"));
        names[0] = &owned;
        let mut shown: [Box<dyn std::fmt::Debug>; 1] = [Box::new(0)];
        shown[0] = Box::new(names[0].len());
        shown
    }
    literals_take_their_type_from_the_context {
        let (large, small, mut total): (u64, u8, i64) = (1 << 40, 200, 0);
        total += 5_000_000_000;
        let mut wide = [0_u64, 1];
        wide[0] = 1 << 40;
        wide[1] += 5_000_000_000;
        total += (wide[0] + wide[1]) as i64;
        let half: f32 = 1.0 / 3.0;
        (large > 1 << 39, 255 - small, total * (1 << 20), (1.0 - half).sqrt(), -128_i8, !0 ^ large)
    }
    literals_through_a_macro {
        macro_rules! twice {
            ($value:expr) => { $value * 2 };
        }
        (twice!(1 + 2), 3 - twice!(2 - 1), twice!(1_u64 << 40))
    }
    overloaded_operators {
        let (second, byte) = (Duration::from_secs(1), Wrapping(200_u8));
        (2 * second + second / 4, byte + byte, -byte, second > Duration::ZERO)
    }
    casts_and_precedence {
        let (a, v) = (7_i32, [2_i32, -3]);
        (-v[1].pow(2), (a as usize) < v.len(), v[0] as f32 / 4.0, a - (v[0] - v[1]), a % v[1])
    }
    #[expect(clippy::diverging_sub_expression)]
    jumps_within_operators {
        let first_even = |v: &[u8]| Some(1 + v.iter().position(|n| n % 2 == 0)?);
        let mut n = 0;
        let found = loop {
            n += 1;
            let _ = n < 3 || break n * 2;
        };
        (first_even(&[1]), first_even(&[1, 2]), found)
    }
}

#[test]
fn a_macros_expression_keeps_its_grouping_beside_a_tensor() {
    macro_rules! scaled {
        ($factor:expr, $offset:literal) => {{
            #[script]
            fn scaled(x: &Tensor<i64>) -> Tensor<i64> {
                $offset - $factor * x
            }
            scaled::verify(&tensor![2])
        }};
    }
    assert_eq!(scaled!(1 + 2, -1), tensor![-7]);
    assert_eq!(scaled!(1 << 40, 5_000_000_000), tensor![5_000_000_000 - (1 << 41)]);
}

#[test]
fn a_failed_assertion_quotes_the_users_condition() {
    #[script]
    fn positive(v: &[i32]) {
        assert!(v[0] > 0);
    }
    assert_eq!(crate::support::panic_of(|| positive(&[0])).message, "assertion failed: v[0] > 0");
}
