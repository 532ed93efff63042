//! Branches and loops on host values mean in a script what they mean outside one.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Debug;
use std::hint::black_box;
use std::rc::Rc;

use onnxdsl::prelude::*;

use crate::oracle::{Log, same_in_a_script};

same_in_a_script! {
    an_iterables_temporaries_last_as_long_as_the_loop {
        let log = Log::default();
        let _ = (for i in log.temporary("list").gives([1, 2]) { log.note("trip", i); }, log.note("next", 0));
        for i in 0..log.temporary("end").gives(2) {
            log.note("trip", i);
        }
        log
    }
    an_item_that_no_pattern_binds_lasts_for_its_trip {
        let log = Log::default();
        for _ in ["a", "b"].into_iter().map(|name| log.temporary(name)) {
            log.note("trip", ());
        }
        for (n, _) in [(1, log.temporary("c")), (2, log.temporary("d"))] {
            log.note("trip", n);
        }
        log
    }
    a_conditions_temporaries_end_before_the_body {
        let (log, mut n) = (Log::default(), 0);
        while log.temporary("test").gives(n < 2) {
            n += log.note("trip", 1);
        }
        if log.temporary("first").gives(false) {
            log.note("then", ());
        } else if log.temporary("second").gives(true) {
            log.note("else", ());
        }
        log
    }
    jumps_drop_locals_from_the_inside_out {
        let log = Log::default();
        let run = |stop: i32| {
            let _outer = log.temporary("outer");
            for i in 0..3 {
                let _trip = log.temporary("trip");
                if i == stop {
                    let _arm = log.temporary("arm");
                    return log.temporary("result").gives(i);
                } else if i == 0 {
                    continue;
                }
                log.note("end of trip", ());
            }
            log.temporary("tail").gives(-1)
        };
        let results = (run(1), run(5));
        (results, log)
    }
    an_iterator_is_advanced_no_further_than_needed {
        let (log, mut numbers) = (Log::default(), 1..);
        for n in numbers.by_ref().map(|n| log.note("next", n)) {
            if n > 2 {
                break;
            }
        }
        let mut rest = Vec::new();
        for (i, [a, b]) in [[1, 2], [3, 4]].iter().enumerate().rev() {
            rest.push((i, a + b));
        }
        for letter in 'a'..='b' {
            rest.push((letter as usize, 0));
        }
        (numbers.next(), rest, log)
    }
    labels_of_blocks_and_loops {
        let mut seen = Vec::new();
        'outer: for i in 0..4 {
            let kind = 'kind: {
                if i == 0 {
                    break 'kind "zero";
                }
                if i == 1 {
                    continue 'outer;
                }
                'inner: {
                    if i == 2 {
                        break 'inner;
                    }
                    seen.push("inner");
                }
                "many"
            };
            seen.push(kind);
        }
        let found = 'search: loop {
            for i in 0.. {
                if i * i > 20 {
                    break 'search i;
                }
            }
        };
        (seen, found)
    }
    types_are_inferred_through_branches_and_loops {
        let (mut names, mut best, mut counts) = (Vec::new(), None, HashMap::new());
        for word in ["a", "bb", "a"] {
            if word.len() > 1 {
                best = Some(word);
            } else {
                names.push(word.to_owned());
                *counts.entry(word).or_insert(0) += 1;
            }
        }
        let small: u8 = if names.len() > 1 { "200".parse().unwrap() } else { Default::default() };
        let sum = if best.is_some() { 1 << 40 } else { 0 } + 1_u64;
        (names, best, counts, small, sum)
    }
    arms_are_coerced {
        let (flag, owned, array) = (black_box(true), String::from("owned"), [1, 2]);
        let shown: Box<dyn Debug> = if flag { Box::new(1) } else { Box::new("one") };
        let text = if flag { owned.as_str() } else { "borrowed" };
        let part: &[i32] = if flag { &array } else { &array[1..] };
        let pick = if flag { i32::min } else { i32::max };
        let extended = if flag { &String::from("temporary") } else { &owned };
        (shown, text.len(), part.len(), pick(1, 2), extended.len())
    }
    writes_through_references_in_containers {
        let (mut a, mut b) = (1, 2);
        let (list, flag) = ([&mut a], black_box(true));
        let pair = (&mut b, 5);
        if flag {
            *list[0] += 10;
            *pair.0 += pair.1;
            black_box(pair);
        }
        (a, b)
    }
    closures_capture_only_the_fields_they_name {
        let mut pair = (0, 0);
        let mut add = |n: i32| {
            if n < 0 {
                return;
            }
            if n > 0 {
                pair.0 += n;
            }
        };
        pair.1 = 7;
        add(2);
        add(-2);
        pair
    }
    a_named_format_argument_is_only_borrowed {
        let (name, mut text) = (String::from("x"), String::new());
        if black_box(true) {
            text = format!("{shown}{shown}", shown = name);
        }
        (name, text)
    }
    cells_change_under_host_conditions {
        let (count, list) = (Cell::new(0), Rc::new(RefCell::new(Vec::new())));
        while count.get() < 2 {
            count.set(count.get() + 1);
            list.borrow_mut().push(count.get());
        }
        (count, list)
    }
    a_shadowed_variable_may_have_moved {
        let mut lengths = Vec::new();
        for limit in 0..3 {
            let mut text = String::from("a");
            text.push('b');
            if limit > 0 {
                let text = text.into_bytes();
                if text.len() == limit {
                    break;
                }
                lengths.push(text.len());
            }
        }
        lengths
    }
    question_marks_and_let_else {
        let total = |words: &[&str]| -> Option<i32> {
            let mut sum = 0;
            for word in words {
                let Some(digits) = word.strip_prefix('+') else { continue };
                if digits.is_empty() {
                    return Some(-1);
                }
                sum += digits.parse::<i32>().ok()?;
            }
            Some(sum)
        };
        (total(&["+1", "2", "+3"]), total(&["+x"]), total(&["+"]))
    }
    a_jump_in_a_loops_condition {
        let mut n = 0;
        'count: while {
            n += 1;
            if n == 3 {
                break 'count;
            }
            n < 9
        } {}
        n
    }
}

#[test]
fn an_early_return_may_borrow_from_a_mutable_parameter() {
    struct Slots([i32; 2]);
    #[script]
    impl Slots {
        fn free(&mut self, mut on_miss: impl FnMut()) -> &mut i32 {
            if self.0[0] == 0 {
                return &mut self.0[0];
            }
            on_miss();
            &mut self.0[1]
        }
    }
    let (mut slots, mut misses) = (Slots([0, 0]), 0);
    *slots.free(|| misses += 1) = 1;
    *slots.free(|| misses += 1) = 2;
    assert_eq!((slots.0, misses), ([1, 2], 1));
}
