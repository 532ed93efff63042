//! The parameters and results that a script may have.

use onnxdsl::prelude::*;

use crate::support::assert_mentions;

#[test]
fn generic_element_types() {
    #[script]
    fn affine<T: Number>(x: &Tensor<T>, slope: T) -> Tensor<T> {
        1 + x * slope
    }
    assert_eq!(affine::verify(&tensor![1_u8, 2], 3), tensor![4, 7]);
    assert_eq!(affine::verify(&tensor![1.0_f64], 0.5), tensor![1.5]);
}

#[test]
fn const_generics_and_computed_sizes() {
    #[script]
    fn head<const N: usize>(
        #[shape({ 2 * N }, { width })] x: &Tensor<i32>,
        width: u8,
    ) -> Tensor<i32> {
        x[..N]
    }
    assert_eq!(head::verify::<1>(&tensor![[1], [2]], 1), tensor![[1]]);
    let model = head::export::<3>(5).build().unwrap();
    assert_eq!(model.graph().outputs().next().unwrap().shape().to_string(), "[3, 5]");
}

#[test]
fn lifetimes_and_where_clauses() {
    #[script]
    fn offset<'a, T>(x: &'a Tensor<T>, names: &'a [&'a str], unit: &str) -> Tensor<T>
    where
        T: Float,
    {
        x + names[0].len() + unit.len()
    }
    assert_eq!(offset::verify(&tensor![0.5_f32], &["ab"], "m"), tensor![3.5]);
}

#[test]
fn impl_trait_parameters() {
    #[script]
    fn through(
        x: &Tensor<i32>,
        layer: impl Fn(&Tensor<i32>) -> Tensor<i32>,
        terms: impl IntoIterator<Item = i32>,
        last: &dyn Fn(Tensor<i32>) -> Tensor<i32>,
    ) -> Tensor<i32> {
        last(terms.into_iter().fold(layer(x), |sum, term| sum + term))
    }
    assert_eq!(through::verify(&tensor![1], |x| x * 10, [1, 2], &|x| -x), tensor![-13]);
}

#[test]
fn mutable_references() {
    #[script]
    fn logged(x: &mut Tensor<i32>, log: &mut Vec<&'static str>) -> Tensor<i32> {
        log.push("ran");
        *x += 1;
        *x * 2
    }
    let (mut x, mut log) = (tensor![1], Vec::new());
    assert_eq!(logged::verify(&mut x, &mut log), tensor![4]);
    assert_eq!((x, log), (tensor![2], vec!["ran", "ran"]));
}

#[test]
fn host_parameters_need_not_be_clone() {
    struct Weights(Tensor<i32>);
    #[script]
    fn weigh(x: &Tensor<i32>, owned: Weights, borrowed: &Weights) -> Tensor<i32> {
        x * owned.0 + borrowed.0
    }
    let bias = Weights(tensor![1]);
    let model = weigh::export(Weights(tensor![3]), &bias).build().unwrap();
    assert_eq!(model.run::<Tensor<i32>>(tensor![2]).unwrap(), tensor![7]);
}

#[test]
fn patterns_and_raw_names() {
    #[script]
    fn window(r#in: &Tensor<i32>, (from, to): (i64, i64), &step: &i64, _: bool) -> Tensor<i32> {
        r#in[ix![from:to:step]]
    }
    assert_eq!(window::verify(&tensor![0, 1, 2, 3, 4], (1, 5), &2, true), tensor![1, 3]);
    let model = window::export((0, 1), &1, true).build().unwrap();
    assert_eq!(model.graph().inputs().map(|input| input.name()).collect::<Vec<_>>(), ["in"]);
}

#[test]
fn names_do_not_clash_with_the_expansions() {
    #[script(outputs(y = [1]))]
    fn clash(graph: &Tensor<i32>, inputs: &Tensor<i32>, outputs: i32, call: i32) -> Tensor<i32> {
        let result = graph + inputs;
        result * outputs + call
    }
    assert_eq!(clash::verify(&tensor![1], &tensor![2], 3, 4), tensor![13]);
}

#[test]
fn a_script_may_return_a_result() {
    #[script(outputs(y = [n]))]
    fn scaled(
        #[shape(n)] x: &Tensor<i32>,
        factor: &str,
    ) -> Result<Tensor<i32>, std::num::ParseIntError> {
        Ok(x * factor.parse::<i32>()?)
    }
    assert_eq!(scaled::verify(&tensor![2], "3"), Ok(tensor![6]));
    assert!(scaled(&tensor![2], "three").is_err());
    assert_mentions(scaled::export("three").build().unwrap_err(), &["invalid digit"]);
}

#[test]
fn helpers_may_return_host_values() {
    #[script]
    fn last_axis(x: &Tensor<i32>) -> usize {
        x.rank() - 1
    }
    #[script]
    fn rows(x: &Tensor<i32>) -> impl Iterator<Item = Tensor<i32>> {
        (0..x.dims()[0]).map(|row| x[row])
    }
    #[script]
    fn split(#[shape(2, 1)] x: &Tensor<i32>) -> Vec<Tensor<i32>> {
        rows(x).map(|row| row + last_axis(x)).collect()
    }
    assert_eq!(split::verify(&tensor![[1], [2]]), [tensor![2], tensor![3]]);
}

#[test]
fn methods_are_rewritten() {
    struct Gate {
        least: Tensor<i32>,
    }
    #[script]
    impl Gate {
        fn keep(&self, #[shape(n)] x: &Tensor<i32>) -> Tensor<i32> {
            x[x >= self.least]
        }
    }
    #[script]
    fn gated(#[shape(n)] x: &Tensor<i32>, gate: &Gate) -> Tensor<i32> {
        gate.keep(x)
    }
    assert_eq!(gated::verify(&tensor![3, 1, 2], &Gate { least: Tensor::scalar(2) }), tensor![3, 2]);
}

#[test]
fn lifetimes_may_be_left_out() {
    use std::borrow::Cow;
    use std::slice::Iter;

    #[derive(Clone)]
    struct Labels<'a>(&'a [&'a str]);

    #[script]
    fn sized(
        x: &Tensor<i64>,
        note: Cow<str>,
        (labels, items): (Labels, Option<Iter<u8>>),
        seen: &mut Vec<&str>,
        behind: &Labels,
    ) -> Tensor<i64> {
        seen.push("sized");
        x + note.len() + labels.0.len() + items.map_or(0, Iterator::count) + behind.0.len()
    }
    #[script]
    #[allow(mismatched_lifetime_syntaxes)]
    fn first_word(text: &str) -> Cow<str> {
        text.split(' ').next().unwrap().into()
    }
    let (text, mut seen) = (String::from("ab c"), Vec::new());
    let parts = (Labels(&["a"]), Some([1, 2, 3].iter()));
    let total = sized::verify(&tensor![0], first_word(&text), parts, &mut seen, &Labels(&[]));
    assert_eq!((total, seen[0]), (tensor![6], "sized"));
}

#[test]
fn a_host_tensor_is_stored_and_is_no_input() {
    #[script]
    fn shift(#[shape(2)] x: &Tensor<f32>, #[host] bias: Tensor<f32>) -> Tensor<f32> {
        x + bias
    }
    assert_eq!(shift::verify(&tensor![1.0, 2.0], tensor![3.0, 5.0]), tensor![4.0, 7.0]);
    let model = shift::export(tensor![3.0, 5.0].named("bias")).build().unwrap();
    assert_eq!(model.graph().inputs().count(), 1);
    assert!(model.to_string().contains("Add (x, bias)"), "{model}");
}
