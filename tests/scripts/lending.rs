//! Lists and tuples in the arguments of the library's own methods only borrow their items.

use std::sync::Arc;

use onnxdsl::prelude::*;

use crate::support::int;

#[test]
fn sizes_are_borrowed_in_each_kind_of_list() {
    struct Sizes {
        rows: Tensor<i64>,
    }
    #[script]
    #[allow(non_snake_case)]
    fn every_form(#[shape(n, m)] x: &Tensor<i64>) -> Tensor<i64> {
        let (sizes, M, all) = (Sizes { rows: x.dim(0) }, x.dim(1), vec![x.dim(0), x.dim(1)]);
        let columns = &M;
        let y = x.reshape([M, sizes.rows]).reshape(vec![sizes.rows, M]).expand(&[all[0], *columns]);
        let y = y.reshape((1, all[0], M))[0].reshape((all[0], M)) + Tensor::ones((sizes.rows, M));
        y.pad(((0, M), (0, 0)), 0).tile((1, M)).sum(..) + sizes.rows + M + all[0]
    }
    assert_eq!(every_form::verify(&tensor![[1, 2, 3], [4, 5, 6]]).item(), 27 * 3 + 2 + 3 + 2);
}

#[test]
fn operands_and_values_are_borrowed() {
    type Numbers = Tensor<i64>;
    #[script]
    fn add(#[shape()] a: &Tensor<i64>, #[shape()] b: &Tensor<i64>) -> Tensor<i64> {
        a + b
    }
    #[script]
    fn joined(#[shape()] x: &Tensor<i64>, model: Arc<Model>) -> Tensor<i64> {
        let (a, b) = (x + 1, x + 2);
        let mut items = Sequence::of([a, b]);
        items.push(model.call::<Numbers>((a, b)));
        let mut pair = Numbers::stack([a, b], 0);
        pair.set_at(.., [b, a]);
        let [grid, _] = Tensor::meshgrid([pair, pair]);
        Tensor::concat((items.stack(0), pair, grid[0].maximum([a, b]), [a, b]), 0)
    }
    let model = Arc::new(add::export().build().unwrap());
    assert_eq!(joined::verify(&int(0), model), tensor![1, 2, 3, 2, 1, 2, 2, 1, 2]);
}

#[test]
fn an_array_may_mix_tensors_references_and_numbers() {
    #[script]
    fn mixed(#[shape(n, 2)] x: &Tensor<i64>, columns: usize) -> Tensor<i64> {
        let (n, y) = (x.dim(0), x * 10);
        let both = Tensor::concat([y, x], 0).reshape([-1, n, columns]) + Tensor::stack([x, -y], 0);
        both.reshape(&[n * 2, -1]) + Tensor::ones([1, x.dim(1)]) + y.sum(..) * n
    }
    assert_eq!(mixed::verify(&tensor![[1, 2]], 2), tensor![[42, 53], [22, 13]]);
}

#[test]
fn an_array_still_coerces_and_infers_its_items() {
    #[script]
    fn joined(#[shape(1)] x: &Tensor<i64>, model: &Model) -> Tensor<i64> {
        let (boxed, own, called) = (Box::new(x + 1), x + 2, model.call(x));
        let pair = |a, b| Tensor::concat([a, b], 0);
        let parts = [pair(x, &own), Tensor::concat([x, &boxed], 0)];
        Tensor::concat([own, called, parts.iter().sum(), Tensor::zeros([1])], 0)
    }
    #[script]
    fn negated(#[shape(1)] x: &Tensor<i64>) -> Tensor<i64> {
        -x
    }
    let model = negated::export().build().unwrap();
    assert_eq!(joined::verify(&tensor![1], &model), tensor![3, -1, 2, 5, 0]);
}

#[test]
fn an_item_stays_usable_after_a_branch_or_a_loop_has_borrowed_it() {
    #[script]
    fn repeated(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        let (n, mut y) = (x.dim(0), x.clone());
        if n > 1 {
            y = y.reshape((n, 1)).flatten();
        }
        for _ in 0..n {
            y += Tensor::ones([n]);
        }
        y * n
    }
    assert_eq!(repeated::verify(&tensor![1, 2]), tensor![6, 8]);
    repeated::export().deny_warnings(true).build().unwrap();
}

#[test]
fn items_that_are_inferred_later_or_cannot_be_cloned_still_compile() {
    #[script]
    fn odd(#[shape(4)] mut x: Tensor<i64>) -> Tensor<i64> {
        let (rows, columns) = ("2".parse().unwrap(), 2_usize);
        let mut y = x.reshape([rows, columns]);
        let fold = |size| y.reshape((size, -1));
        y = fold(4).flatten();
        let (a, b) = (&mut x, &mut y);
        Tensor::concat([a, b], 0)
    }
    assert_eq!(odd::verify(tensor![1, 2, 3, 4]), tensor![1, 2, 3, 4, 1, 2, 3, 4]);
}

#[test]
fn a_tensor_in_a_host_container_can_be_changed() {
    trait Halves {
        fn halve(&mut self) -> usize;
        fn reverse(self) -> Self;
    }
    impl Halves for Tensor<i64> {
        fn halve(&mut self) -> usize {
            *self /= 2;
            2
        }

        fn reverse(self) -> Self {
            self.flip(..)
        }
    }
    #[script]
    fn edited(#[shape(2, 2)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut all = vec![x.clone(), x * 10];
        all[0].set_at(0, 0);
        all[1][0].halve();
        all[0][1].put_along_axis([0], 7, 0);
        let factor = all[1].halve();
        all[0] * factor + all[1][0].reverse()
    }
    assert_eq!(edited::verify(&tensor![[2, 4], [6, 8]]), tensor![[10, 5], [24, 21]]);
}
