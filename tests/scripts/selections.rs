//! A method that changes a selection changes what it was selected from. The values are NumPy's.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::{AddAssign, Index};
use std::rc::Rc;

use onnxdsl::prelude::*;

use crate::oracle::{Log, same_in_a_script};
use crate::support::{count, everywhere, grid, int};

trait Extended {
    fn double(&mut self);
    fn look(&self) {}
    fn use_up(self);
}

impl Extended for Tensor<i32> {
    fn double(&mut self) {
        *self *= 2;
    }

    fn use_up(self) {}
}

#[test]
fn set_at_writes_through_any_number_of_indices() {
    #[script]
    fn edit(#[shape(n, 3)] mut a: Tensor<i32>, #[shape()] i: &Tensor<i64>) -> Tensor<i32> {
        a[0].set_at(0, 9);
        a[1..][ix![::-1]][i].set_at(.., a[0] * 10);
        if i > 0 {
            a[ix![:, -1]].add_assign(100);
        }
        a
    }
    assert_eq!(
        edit::verify(grid(), &int(0)),
        tensor![[9, 1, 2], [3, 4, 5], [6, 7, 8], [90, 10, 20]]
    );
    let expected = tensor![[9, 1, 102], [3, 4, 105], [90, 10, 120], [9, 10, 111]];
    assert_eq!(edit::verify(grid(), &int(1)), expected);
}

#[test]
fn the_tensor_may_lie_in_fields_lists_and_sequences() {
    struct Layer {
        grid: Tensor<i32>,
    }
    #[script]
    fn edit(#[shape(2)] x: &Tensor<i32>) -> (Tensor<i32>, Tensor<i32>) {
        let mut layers = vec![Layer { grid: x.clone() }];
        layers[0].grid[1..].set_at(0, 7);
        let mut items = Sequence::of([x, x, x]);
        items[-1].set_at(0, 8);
        items[0][1..].set_at(0, 9);
        (layers.remove(0).grid, items.stack(0))
    }
    assert_eq!(edit::verify(&tensor![1, 2]), (tensor![1, 7], tensor![[1, 9], [1, 2], [8, 2]]));
}

#[test]
fn a_position_outside_a_sequence_fails() {
    #[script]
    fn edit(#[shape()] i: &Tensor<i64>) -> Tensor<i64> {
        let mut items = Sequence::of([i]);
        items[i].clone_from(&int(7));
        items.stack(0)
    }
    let model = edit::export().build().unwrap();
    for (position, expected) in [(-2, None), (-1, Some(7)), (0, Some(7)), (1, None)] {
        for result in everywhere::<Tensor<i64>>(&model, int(position)) {
            assert_eq!(result.ok(), expected.map(|item| tensor![item]));
        }
    }
}

#[test]
fn the_methods_that_need_data_write_through_too() {
    #[script]
    fn edit(#[shape()] x: &Tensor<i32>) -> Tensor<i32> {
        let mut a = grid();
        a[0].fill(1);
        a[1].set([0], 2);
        a[ix![:, 1]].set_flat(1, 0);
        a[2].as_mut_slice().reverse();
        a[3].as_mut_slice()[0] = -1;
        a + x
    }
    let expected = tensor![[1, 1, 1], [2, 0, 5], [8, 7, 6], [-1, 10, 11]];
    assert_eq!(edit::verify(&Tensor::scalar(0)), expected);
}

#[test]
fn a_users_own_method_is_written_back_if_it_borrows_mutably() {
    #[script]
    fn edit(#[shape(n)] a: Tensor<i32>, #[shape()] i: &Tensor<i64>) -> Tensor<i32> {
        let mut pairs = vec![(a,)];
        pairs[0].0[1].double();
        let mut pair = pairs.remove(0);
        if i > 0 {
            pair.0[0].double();
        }
        pair.0
    }
    assert_eq!(edit::verify(tensor![1, 2], &int(0)), tensor![1, 4]);
    assert_eq!(edit::verify(tensor![1, 2], &int(1)), tensor![2, 4]);
}

#[test]
fn any_other_method_neither_writes_nor_needs_to() {
    #[script]
    fn look(#[shape(n)] mut a: Tensor<i32>, #[shape(n)] b: &Tensor<i32>) -> Tensor<i32> {
        a += 1;
        let (held, mut shared) = (&a, b);
        a[0].look();
        a[0].use_up();
        shared[0].look();
        shared = held;
        shared + b
    }
    assert_eq!(look::verify(tensor![1, 2], &tensor![10, 20]), tensor![12, 23]);
    assert_eq!(count(&look::export().build().unwrap(), "ScatterND"), 0);
}

/// It cannot be cloned.
struct Key {}

struct Single(Cell<i32>);

impl Index<Key> for Single {
    type Output = Cell<i32>;

    fn index(&self, _: Key) -> &Cell<i32> {
        &self.0
    }
}

same_in_a_script! {
    host_elements_need_no_mutable_container {
        let (cells, shared) = ([Cell::new(0), Cell::new(0)], Rc::new(vec![vec![Cell::new(0)]]));
        let map = HashMap::from([("a", Cell::new(0))]);
        let bump = |at: usize| cells[at].set(cells[at].get() + 1);
        (0..2).for_each(bump);
        bump(1);
        shared[0][0].set(5);
        map["a"].set(shared[0][0].replace(6));
        (cells, shared, map)
    }
    a_path_may_pass_a_shared_pointer_or_use_up_its_index {
        let mut table = vec![(Rc::new([Cell::new(0)]), Single(Cell::new(0)))];
        table[0].0[0].set(1);
        table[0].1[Key {}].update(|count| count + 2);
        let (shared, single) = table.remove(0);
        (shared, single.0)
    }
    each_index_of_a_statement_is_evaluated_once {
        let (log, mut table) = (Log::default(), vec![[Cell::new(0)]]);
        table[log.note("row", 0)][log.note("column", 0)].set(log.note("value", 1));
        let first = &table[0];
        table[log.note("again", 0)][0].update(|count| count + 1);
        table[0].clone_into(&mut [Cell::new(0)]);
        let seen = first[0].get();
        table.clear();
        (seen, log)
    }
}
