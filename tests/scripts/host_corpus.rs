//! Ordinary snippets of Rust, each unchanged inside a script. `tests/ui/needs_host.rs` has those that
//! need `host!`, with the message that says so.

// The snippets are written as people write them, and not as clippy would.
#![allow(clippy::all)]

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::fmt::Write;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use onnxdsl::prelude::*;

use crate::oracle::same_in_a_script;

#[derive(Clone, Debug, Default, PartialEq)]
struct Counter {
    count: u32,
    log: Vec<u32>,
    last: Option<u32>,
}

impl Counter {
    fn bump(&mut self) -> u32 {
        self.add(1)
    }

    fn add(&mut self, step: u32) -> u32 {
        self.count += step;
        self.count
    }

    fn log_mut(&mut self) -> &mut Vec<u32> {
        &mut self.log
    }

    fn flip(&mut self) -> bool {
        self.log.reverse();
        self.log.is_empty()
    }
}

/// Its methods have the names of the library's, and take what cannot be cloned.
#[derive(Debug)]
struct Grid<T>(T);

#[derive(Debug, Default, PartialEq, PartialOrd)]
struct Unique(u8);

impl<T> Grid<T> {
    fn concat([first, _]: [T; 2], _: i64) -> Self {
        Self(first)
    }

    fn reshape(&mut self, (new, _): (T, usize)) -> &T {
        self.0 = new;
        &self.0
    }

    fn stack(self, parts: &[T]) -> usize {
        parts.len()
    }
}

#[derive(Debug, PartialEq)]
enum Token {
    Number(i32),
    Pair { left: i32, right: i32 },
    End,
}

same_in_a_script! {
    // Elements of containers.
    push_to_an_element { let mut v = vec![vec![], vec![1]]; for i in 0..2 { v[i].push(i); } v }
    push_two_levels_down { let mut v = vec![vec![vec![0]; 2]; 2]; v[1][0].push(5); v }
    push_in_a_closure { let mut v = vec![vec![]; 2]; (0..4).for_each(|i| v[i % 2].push(i)); v }
    push_in_an_arm { let mut v = [vec![1], vec![]]; match v[0].len() { 1 => v[1].push(2), _ => v[0].clear() } v }
    push_as_a_tail { let mut v = vec![vec![1]]; if v[0].len() == 1 { v[0].push(2) } v }
    push_str_of_a_temporary { let mut v = vec![String::new()]; v[0].push_str(&1.to_string()); v }
    push_a_length { let mut v = vec![vec![9], vec![]]; let n = v[0].len(); v[1].push(n); v }
    pop_in_a_let { let mut v = vec![vec![1, 2]]; let last = v[0].pop(); (last, v) }
    pop_in_a_while_let { let (mut v, mut sum) = (vec![vec![1, 2]], 0); while let Some(n) = v[0].pop() { sum += n; } sum }
    pop_in_a_chain { let mut v = vec![vec![1, 2]]; v[0].pop().unwrap() * 10 + v[0].pop().unwrap_or(0) }
    take_an_option { let mut v = vec![Some(1), None]; v[1] = v[0].take(); v }
    take_a_field { let mut v = vec![Counter { last: Some(3), ..Counter::default() }]; (v[0].last.take(), v) }
    replace_an_option { let mut v = [Some(1)]; (v[0].replace(2), v) }
    get_or_insert { let mut v = [None, Some(vec![1])]; v[0].get_or_insert_with(Vec::new).push(2); v }
    as_mut_of_an_element { let mut v = [Some(1)]; if let Some(n) = v[0].as_mut() { *n += 1; } v }
    sort_a_part { let mut v = vec![3, 2, 1]; v[1..].sort(); v }
    sort_a_row_by_a_closure { let mut v = vec![vec![1.0_f32, 2.0]]; v[0].sort_by(|a, b| b.total_cmp(a)); v }
    reverse_a_part { let (mut v, n) = ([1, 2, 3], 2); v[..n].reverse(); v }
    fill_a_part { let mut v = [0; 4]; v[1..3].fill(7); v }
    copy_into_a_part { let (mut v, w) = ([0; 4], [1, 2, 3]); v[..2].copy_from_slice(&w[1..]); v }
    swap_in_a_row { let mut v = vec![[1, 2]]; v[0].swap(0, 1); v }
    iter_mut_of_a_row { let mut v = vec![vec![1, 2]]; for n in v[0].iter_mut() { *n *= 2; } v }
    iter_mut_in_a_chain { let mut v = [1, 2, 3]; v[1..].iter_mut().zip(5..).for_each(|(n, m)| *n += m); v }
    retain_in_a_row { let mut v = vec![vec![1, 2, 3]]; v[0].retain(|n| n % 2 == 1); v }
    drain_a_row { let mut v = vec![vec![1, 2, 3]]; let taken: Vec<_> = v[0].drain(1..).collect(); (taken, v) }
    extend_a_row { let mut v = vec![vec![1]]; v[0].extend((2..4).map(|n| n * n)); v }
    insert_into_a_set { let mut v = vec![BTreeSet::new()]; (v[0].insert(1), !v[0].insert(1), v) }
    entry_of_an_element { let mut v = vec![BTreeMap::new()]; *v[0].entry("a").or_insert(0) += 1; v }
    next_of_an_iterator { let mut v = [0..2, 5..7]; (v[0].next(), v[1].next(), v[0].next()) }
    last_mut_outlives_the_statement { let mut v = vec![vec![1]]; let last = v[0].last_mut().unwrap(); *last = 4; v }
    split_a_row_mutably { let mut v = vec![[1, 2]]; let (a, b) = v[0].split_at_mut(1); std::mem::swap(&mut a[0], &mut b[0]); v }
    own_method_as_a_statement { let mut v = vec![Counter::default()]; v[0].bump(); v }
    own_method_as_an_operand { let mut v = vec![Counter::default()]; let mut sum = 0; sum += v[0].bump() + v[0].add(5); sum }
    own_method_in_an_assertion { let mut v = vec![Counter::default()]; assert_eq!(v[0].bump(), 1); v }
    own_method_in_a_condition { let mut v = vec![Counter::default()]; if v[0].bump() > 0 && v[0].flip() { v[0].count } else { 9 } }
    own_method_that_lends { let mut v = vec![Counter::default()]; v[0].log_mut().push(1); v }
    own_method_with_a_chain_as_argument { let mut v = vec![Counter::default()]; let n = v[0].add((1..4).rev().next().unwrap()); n }
    field_of_an_element { let mut v = vec![Counter::default()]; v[0].log.push(1); v[0].count += 2; v[0].log[0] += 1; v }
    element_of_a_field { let mut grid = Grid(vec![vec![1]]); grid.0[0].push(2); grid }
    element_behind_a_reference { let mut v = vec![vec![vec![1]]]; for plane in &mut v { plane[0].push(2); } v }
    element_of_a_cell { let cell = RefCell::new(vec![vec![1]]); cell.borrow_mut()[0].push(2); cell }
    element_of_a_cell_in_a_chain { let cell = RefCell::new(vec![vec![1]]); let n = cell.borrow_mut()[0].pop().unwrap() + 1; n }
    element_of_a_lock { let lock = Mutex::new([vec![1]]); lock.lock().unwrap()[0].push(2); lock.into_inner().unwrap() }
    element_of_a_deque { let mut v = VecDeque::from([vec![1]]); v[0].push(2); v }
    cell_as_an_element { let v = [Cell::new(1), Cell::new(2)]; v[0].set(v[1].take()); v }
    ref_cell_as_an_element { let v = vec![RefCell::new(vec![1])]; v[0].borrow_mut().push(2); v }
    index_with_an_effect { let (mut v, mut next) = (vec![vec![], vec![]], 0..); v[next.next().unwrap()].push(1); (v, next) }
    write_to_an_element { let mut v = vec![String::new()]; write!(v[0], "{}", 1 + 1).unwrap(); writeln!(&mut v[0]).unwrap(); v }
    call_an_element { let mut n = 0; let mut v: Vec<Box<dyn FnMut(i32)>> = vec![Box::new(|step| n += step)]; v[0](2); drop(v); n }
    ref_mut_in_a_match { let mut v = vec![Token::Number(1)]; match v[0] { Token::Number(ref mut n) => *n += 1, _ => {} } v }
    ref_mut_in_an_if_let { let mut v = [Some(1)]; if let Some(ref mut n) = v[0] { *n += 1; } v }
    ref_mut_in_a_let { let mut v = [(1, 2)]; let (ref mut a, _) = v[0]; *a += 1; v }
    borrow_an_element_mutably { let mut v = vec![vec![1]]; let row = &mut v[0]; row.push(2); std::mem::take(&mut v[0]) }
    append_to_a_string_element { let mut v = vec![String::from("a")]; v[0] += "b"; v }
    assign_in_a_matrix { let mut m = [[0; 2]; 2]; for i in 0..2 { for j in 0..2 { m[i][j] = m[j][i] + i + j; } } m }
    swap_by_assignment { let mut v = [1, 2]; (v[0], v[1]) = (v[1], v[0]); v }
    borrow_outlives_the_statement { let v = vec![String::from(" a b")]; let word = v[0].trim(); let all: Vec<_> = v[0].split(' ').collect(); format!("{word}{all:?}") }
    result_borrows_an_argument { let v = vec![String::from("a-b")]; v[0].split('-'.to_string().as_str()).count() }
    result_holds_a_closure { let v = vec![vec![1, 1, 2]]; let runs = v[0].chunk_by(|a, b| a == b); runs.count() }
    result_is_inferred_later { let v = vec!["7"]; let n: u8 = v[0].parse().unwrap(); let m: String = v[0].into(); (n, m) }
    key_of_a_map { let map = HashMap::from([("a", vec![1])]); map["a"].len() + map["a"][0] }
    slice_of_a_string { let text = "hello"; (text[1..3].to_uppercase(), &text[..1] == "h") }
    nested_indices { let (v, order) = ([10, 20], [1, 0]); v[order[0]].max(v[order[1]]) }
    compare_elements_that_do_not_clone { let v = [Unique(1), Unique(2)]; (v[0] < v[1], v[0] == Unique(1)) }

    // Methods with the library's names.
    a_tuple_is_moved { let (mut grid, new) = (Grid(Unique(0)), Unique(1)); grid.reshape((new, 2)); grid }
    an_array_is_moved { let (a, b) = (Unique(1), Unique(2)); Grid::concat([a, b], 0) }
    a_move_is_no_clone { let (mut v, shared) = (Vec::new(), Rc::new(1)); v.push((shared, 0)); Rc::strong_count(&v[0].0) }
    an_item_is_inferred_from_the_method { let (mut grid, new) = (Grid(Unique(3)), Default::default()); grid.reshape((new, 2)); grid }
    an_item_is_inferred_later { let (mut v, item) = (Vec::new(), Default::default()); v.push((item, 1)); let v: Vec<(Unique, u8)> = v; v }
    an_item_is_a_parameter_of_a_closure { let mut v = Vec::new(); let mut add = |a, b| v.push((a, b)); add(Unique(1), 2); v }
    a_result_borrows_a_temporary_receiver { let (new, size) = (Unique(1), 2); Grid(Unique(0)).reshape((new, size)).0 + 1 }
    a_receiver_is_moved { let (grid, a, b) = (Grid(Unique(0)), Unique(1), Unique(2)); grid.stack(&[a, b]) }
    an_item_is_coerced { let (mut v, text): (Vec<(&str, u8)>, _) = (Vec::new(), &String::from("a")); v.push((text, 1)); v.len() }
    an_item_is_reborrowed { let (mut n, mut v): (_, Vec<(&mut i32, u8)>) = (1, Vec::new()); let r = &mut n; v.push((r, 1)); *v[0].0 += 1; n }
    an_array_is_coerced { let text = String::from("a"); Grid::<&str>::concat([&text, "b"], 0).0.len() }
    an_array_of_trait_objects { Grid::<Box<dyn std::fmt::Debug>>::concat([Box::new(1), Box::new("a")], 0) }
    an_array_of_functions { Grid::<fn(f64) -> f64>::concat([f64::sqrt, f64::abs], 0).0(4.0) + Grid::<fn(f64) -> f64>::concat([|x| x.abs(), f64::abs], 0).0(1.0) }
    an_array_of_variants { let text = String::from("a"); Grid::<Option<&str>>::concat([Some(&text), None], 0).0.is_some() }
    a_variant_is_an_item { let (mut v, n) = (vec![(Some(1), 0)], 1); v.push((None, n)); v }
    slices_are_joined { let (a, b) = (vec![1], vec![2]); [a, b].concat().repeat(2) }

    // Ranges and iterators.
    a_reversed_range { let n = 3; (0..n).rev().collect::<Vec<usize>>() }
    a_range_with_a_step { let (a, b) = (1_u8, 9); (a..=b).step_by(3).enumerate().skip(1).collect::<Vec<_>>() }
    a_range_whose_end_is_inferred_later { let count = |n| (0..n).rev().count(); count(3_u64) }
    a_range_of_letters { let last = 'd'; ('a'..last).zip(0..last as u32).take(2).collect::<Vec<_>>() }
    a_range_of_wide_integers { let n = 2_u128; (0..n).rev().sum::<u128>() }
    a_range_contains { let (low, x) = (0.5, 0.7); (low..1.0).contains(&x) }
    filter_map_fold { (1..10).filter(|n| n % 2 == 0).map(|n| n * n).fold(0, |sum, n| sum + n) }
    closures_compare_references { let v = [1, 5, 9]; (v.iter().filter(|&&n| n > 2).count(), v.iter().any(|n| *n == 5), v.iter().position(|n| n >= &9)) }
    windows_and_chunks { let v = [1, 2, 4]; (v.windows(2).all(|w| w[0] < w[1]), v.chunks(2).map(|c| c[0]).sum::<i32>()) }
    scan_with_state { (1..4).scan(0, |sum, n| { *sum += n; Some(*sum) }).collect::<Vec<_>>() }
    zip_and_dot { let (a, b) = ([1.0, 2.0], [3.0, 4.0]); a.iter().zip(&b).map(|(x, y)| x * y).sum::<f64>() }
    max_by_a_float { [0.5_f32, 2.0].into_iter().enumerate().max_by(|a, b| a.1.partial_cmp(&b.1).unwrap()) }
    a_peekable { let mut it = "12a".chars().peekable(); let mut n = 0; while let Some(c) = it.next_if(|c| c.is_ascii_digit()) { n = n * 10 + (c as u8 - b'0'); } n }
    flat_map_with_move { (0..2).flat_map(|i| (0..2).map(move |j| i * 2 + j)).collect::<Vec<_>>() }
    partition_and_unzip { let (even, odd): (Vec<_>, Vec<_>) = (0..4).partition(|n| n & 1 == 0); even.into_iter().zip(odd).unzip::<_, _, Vec<_>, Vec<_>>() }
    collect_results { ["1", "x"].iter().map(|text| text.parse::<i32>()).collect::<Result<Vec<_>, _>>().is_err() }
    an_array_from_a_function { std::array::from_fn::<_, 3, _>(|i| i as f32 * 0.5) }
    successors { std::iter::successors(Some(1_u32), |&n| (n < 50).then(|| n * 3)).last() }

    // Collections and text.
    count_words { let mut counts = BTreeMap::new(); for word in "a b a".split(' ') { *counts.entry(word).or_insert(0) += 1; } counts }
    group_by_a_key { let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new(); for n in 0..4 { groups.entry(n % 2).or_default().push((n, n)); } groups }
    a_heap { let mut heap = BinaryHeap::from([Reverse(2), Reverse(1)]); heap.push(Reverse(0)); heap.pop() }
    a_queue { let mut queue = VecDeque::from([0]); let mut seen = vec![]; while let Some(n) = queue.pop_front() { if n < 3 { queue.push_back(n + 1); } seen.push(n); } seen }
    join_strings { let (a, b) = (String::from("a"), String::from("b")); let c = a + &b + "c"; (c == "abc", "abd" > c.as_str(), c) }
    a_cow { let text: Cow<str> = "a".into(); (text == "a", text.len() + 1) }
    format_arguments { let (width, x) = (6, 1.5); format!("{x:width$.2} {} {y}", x > 1.0, y = -x) }
    set_operators { let (a, b) = (BTreeSet::from([1, 2]), BTreeSet::from([2])); (&a - &b, &a & &b) }
    sort_by_key_and_dedup { let mut v = vec![3_i32, -1, 1]; v.sort_by_key(|n| n.abs()); v.dedup_by_key(|n| n.abs()); v }

    // Numbers and operators.
    casts_and_shifts { let n = 300_i32; (n as u8, (1_u64 << 40) >> n % 7, -n / 7, !n & 0xff) }
    float_methods { let x = 2.0_f64; (x.powi(2) - 1.0 / x.sqrt(), 2.0 * std::f64::consts::PI, (x * 0.5).max(0.1)) }
    a_literal_on_the_left { let (n, x) = (3_usize, 0.5_f32); (2 * n + 1, (1.0 - x).abs(), 10 - n < n) }
    checked_arithmetic { let n = 250_u8; (n.checked_add(10), n.wrapping_mul(2), usize::from(n > 3) + 1) }
    durations { let step = Duration::from_millis(5); (step * 2 + step, step > Duration::ZERO) }
    operands_behind_references { let (a, b) = (&2, &mut 3); *b += a; (a + *b, *b * 2 > *a) }
    compare_tuples_and_options { let (a, b) = ((1, "b"), Some(2)); (a < (1, "c"), b == Some(2), b > None, a.0.cmp(&2) == Ordering::Less) }
    a_sum_is_inferred_later { let mut total = 0; for n in [1_u64, 2] { total += n; } total * 2 }
    an_operand_is_inferred_later { let n = "4".parse().unwrap(); let m: i64 = n; (m + n, n < 5) }
    a_closure_is_inferred_from_its_call { let add = |a, b| a + b; add(1, 2) }
    a_condition_is_inferred_from_the_call { let pick = |a, b| if a && b { 1 } else if a { 2 } else { 3 }; pick(true, false) }
    an_element_is_inferred_later { let mut v = Vec::new(); for n in 0..3 { if v.last() != Some(&n) { v.push(n); } } v }

    // Control flow and patterns.
    a_match_with_guards { [Token::Number(2), Token::Pair { left: 1, right: 1 }, Token::End].map(|token| match token { Token::Number(n @ 0..5) if n > 1 => n, Token::Pair { left, right } if left == right => 0, _ => -1 }) }
    slice_patterns { match &[1, 2, 3][..] { [first, .., last] if first < last => last - first, _ => 0 } }
    let_else_and_matches { let Some(n) = Some(3) else { panic!() }; matches!(n + 1, 4 | 5) }
    a_loop_with_a_value { let mut n = 1; loop { n *= 2; if n > 9 { break n; } } }
    labelled_loops { let mut found = None; 'rows: for i in 1..4 { for j in 1..4 { if j > i { continue 'rows; } if i * j == 4 { found = Some((i, j)); break 'rows; } } } found }
    a_labelled_block { let n = 3; 'sign: { if n < 0 { break 'sign -1; } 1 } }
    question_marks { let sum = |a: &str| -> Option<i32> { Some(a.parse::<i32>().ok()? + 1) }; (sum("1"), sum("x")) }
    late_initialisation { let (n, text); n = 2; if n > 1 { text = "many"; } else { text = "one"; } text }
    an_if_gives_a_reference { let (a, b) = (vec![1], vec![2]); let longer = if a.len() > b.len() { &a } else { &b }; longer[0] }
    an_if_gives_a_trait_object { let n = 1; let shown: Box<dyn std::fmt::Debug> = if n > 0 { Box::new(n) } else { Box::new("none") }; shown }
    a_binary_search { let (v, mut low, mut high) = ([1, 3, 5], 0, 3); while low < high { let middle = (low + high) / 2; if v[middle] < 4 { low = middle + 1 } else { high = middle } } low }

    // Items and pointers.
    nested_items { const N: usize = 2; fn twice(n: usize) -> usize { n * N } struct Wrap([u8; N + 1]); twice(Wrap([0; N + 1]).0.len()) }
    a_local_macro { macro_rules! square { ($n:expr) => { $n * $n }; } let n = 3; square!(n + 1) }
    shared_pointers { let shared = Rc::new(RefCell::new(1)); let other = shared.clone(); *other.borrow_mut() += 1; let n = *shared.borrow() * 2; n }
    threads { let total = Arc::new(Mutex::new(0)); std::thread::scope(|scope| for n in 1..3 { let total = &total; scope.spawn(move || *total.lock().unwrap() += n); }); let n = *total.lock().unwrap(); n }
    boxes_and_struct_updates { let boxed = Box::new(Counter { count: 2, ..Default::default() }); Counter { count: boxed.count + 1, ..*boxed } }
    function_pointers { let table: [fn(f64) -> f64; 2] = [f64::sqrt, |x| x * 2.0]; table[0](4.0) + table[1](1.0) }
}
