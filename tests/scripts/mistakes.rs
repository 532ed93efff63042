//! Mistakes are reported at the user's own line, which these tests mark with `// here`.

use onnxdsl::attempt;
use onnxdsl::prelude::*;

use crate::support::{assert_marked, assert_mentions, assert_reported, grid, panic_of};

/// The mistake panics, and `attempt` returns the same message.
#[track_caller]
fn assert_fails_eagerly<R>(call: impl Fn() -> R, words: &str) {
    let (panic, error) = (panic_of(&call), attempt(&call).err().unwrap());
    assert_marked(&panic.file, panic.line);
    assert_eq!(panic.message, error.to_string());
    assert_reported(error, words);
}

/// Each body is a script over `a` of the shape [4, 3] and `b` of the shape [2].
macro_rules! mistakes {
    (|$a:ident, $b:ident| $($name:ident, $words:literal => $body:block)+) => {$(
        #[test]
        #[allow(unused_mut, unused_variables, unused_must_use, unused_assignments)]
        fn $name() {
            #[script]
            fn wrong(#[shape(4, 3)] mut $a: Tensor<i32>, #[shape(2)] $b: &Tensor<i32>) {
                $body;
            }
            assert_fails_eagerly(|| wrong(grid(), &tensor![1, 2]), $words);
            assert_reported(wrong::export().build().unwrap_err(), $words);
        }
    )+};
}

mistakes! {
    |a, b|
    arithmetic, "do not broadcast" => {
        a + b // here
    }
    arithmetic_on_results, "do not broadcast" => {
        (2 * a) % -b[ix![:]] // here
    }
    selection_on_the_left, "do not broadcast" => {
        a[0] + b // here
    }
    selection_on_the_right, "do not broadcast" => {
        b + a[0] // here
    }
    assigned_selection, "do not broadcast" => {
        a += b[..] // here
    }
    written_selection, "do not broadcast" => {
        a[0] += b[..] // here
    }
    compared_selections, "do not broadcast" => {
        a[0] < b[..] // here
    }
    compared_sum, "do not broadcast" => {
        a[0] + b > 0 // here
    }
    selection_beside_a_literal, "does not fit" => {
        4_000_000_000 * a[0] // here
    }
    cast_host_element, "does not fit" => {
        let limits = [u32::MAX];
        limits[0] as i64 * a // here
    }
    assigning_operator, "do not broadcast" => {
        a *= b // here
    }
    method, "MatMul" => {
        a.matmul(b) // here
    }
    literal_on_the_right, "4000000000 does not fit" => {
        a + 4_000_000_000 // here
    }
    literal_on_the_left, "4000000000 does not fit" => {
        4_000_000_000 - a // here
    }
    computed_literal, "1099511627776 does not fit" => {
        a & (1 << 40) // here
    }
    assigned_literal, "4000000000 does not fit" => {
        a += 4_000_000_000 // here
    }
    comparison, "do not broadcast" => {
        a < b // here
    }
    inequality, "do not broadcast" => {
        a != b // here
    }
    compared_literal_on_the_right, "does not fit" => {
        a == 4_000_000_000 // here
    }
    compared_literal_on_the_left, "does not fit" => {
        4_000_000_000 >= a // here
    }
    and, "do not broadcast" => {
        a > 0 && b > 0 // here
    }
    or, "do not broadcast" => {
        a > 0 || b > 0 // here
    }
    too_many_indices, "too many indices" => {
        a[ix![0, 0, 0]] // here
    }
    index_out_of_range, "index 4 is out of range" => {
        a[4] // here
    }
    chained_index, "index -4 is out of range" => {
        a[1..3][0][-4] // here
    }
    listed_index_out_of_range, "out of range" => {
        a[ix![[0, 4]]] // here
    }
    zero_step, "step cannot be zero" => {
        let step = 0;
        a[ix![::step]] // here
    }
    within_an_index, "do not broadcast" => {
        a[ix![
            0,
            a + b // here
        ]]
    }
    write_out_of_range, "index 4 is out of range" => {
        a[4] = 0 // here
    }
    write_of_another_shape, "cannot be written" => {
        a[0] = b // here
    }
    written_literal, "4000000000 does not fit" => {
        a[0] = 4_000_000_000 // here
    }
    destructuring_write, "index 4 is out of range" => {
        (a[0], a[4]) = (1, 2) // here
    }
    compound_write_out_of_range, "index 4 is out of range" => {
        a[4] += 1 // here
    }
    compound_write_of_another_shape, "do not broadcast" => {
        a[0] -= b // here
    }
    compound_written_literal, "4000000000 does not fit" => {
        a[0] += 4_000_000_000 // here
    }
    in_a_macros_argument, "do not broadcast" => {
        format!(
            "{}",
            a + b // here
        )
    }
    later_line_of_an_expression, "do not broadcast" => {
        a * 2
            + a * b // here
            + 1
    }
    later_line_of_a_chain, "MatMul" => {
        a.pow(2)
            .matmul(b) // here
            .pow(2)
    }
    later_line_of_a_condition, "do not broadcast" => {
        a > 0
            && a < b // here
    }
}

#[test]
fn a_helpers_mistake_is_reported_in_the_helper() {
    #[script]
    fn third(x: &Tensor<i32>) -> Tensor<i32> {
        x[2] // here
    }
    #[script]
    fn outer(#[shape(2)] x: &Tensor<i32>) -> Tensor<i32> {
        third(x) + 1
    }
    assert_fails_eagerly(|| outer(&tensor![1, 2]), "index 2 is out of range");
    assert_reported(outer::export().build().unwrap_err(), "index 2 is out of range");
}

#[test]
fn declared_input_shapes_are_checked() {
    #[script]
    fn add(
        #[shape(n, 3)] a: &Tensor<i32>,
        #[shape(n)] b: &Tensor<i32>, // here
    ) -> Tensor<i32> {
        a + b[ix![:, None]]
    }
    #[script]
    fn caller(#[shape(4, 3)] a: &Tensor<i32>) -> Tensor<i32> {
        add(a, &a[0])
    }
    assert_fails_eagerly(|| add(&grid(), &tensor![1]), "input `b` of `add`");
    assert_fails_eagerly(|| add(&grid(), &grid()), "input `b` of `add`");
    assert_reported(caller::export().build().unwrap_err(), "input `b` of `add`");
}

#[test]
fn declared_output_shapes_are_checked() {
    #[script(outputs(y = [4, 3]))]
    #[rustfmt::skip]
    fn cut(#[shape(4, 3)] a: &Tensor<i32>) -> Tensor<i32> { a[1..] } // here

    assert_fails_eagerly(|| cut(&grid()), "output `y` of `cut`");
    assert_reported(cut::export().build().unwrap_err(), "output `y` of `cut`");
}

#[test]
fn what_depends_on_data_fails_when_the_model_runs() {
    #[script]
    fn pick(
        a: &Tensor<i32>,
        #[shape()] row: &Tensor<i64>,
        #[shape()] step: &Tensor<i64>,
    ) -> Tensor<i32> {
        a[row][ix![::step]] // here
    }
    let model = pick::export().build().unwrap();
    for (row, step, words) in [(4, 1, "out of range"), (0, 0, "zero")] {
        let (row, step) = (Tensor::scalar(row), Tensor::scalar(step));
        assert_fails_eagerly(|| pick(&grid(), &row, &step), words);
        assert_mentions(model.run::<Tensor<i32>>((grid(), row, step)).unwrap_err(), &[words]);
    }
}

#[test]
fn a_graph_value_has_no_data() {
    let reads: [fn(&Tensor<i32>) -> bool; 3] = [
        |x| x.item() > 0,          // here
        |x| x.to_vec().is_empty(), // here
        |x| *x == tensor![1],      // here
    ];
    for read in reads {
        let export = Export::new("peek", |graph| _ = read(&graph.input("x", shape![1])));
        assert_reported(export.build().unwrap_err(), "no data to read");
    }
}

#[test]
fn a_graph_value_stays_in_its_export() {
    let mut kept = None;
    let export = Export::new("leak", |graph| {
        let x = graph.input::<i32>("x", shape![1]);
        graph.output("y", -&x);
        kept = Some(x);
    });
    export.build().unwrap();
    let kept = kept.unwrap();
    let negate = || -&kept; // here
    assert_fails_eagerly(negate, "graph value");
    let other = Export::new("other", |graph| graph.output("y", negate()));
    assert_reported(other.build().unwrap_err(), "graph value");
}

#[test]
fn an_index_that_needs_the_rank_asks_for_a_shape() {
    #[script]
    fn clear(mut a: Tensor<i32>) -> Tensor<i32> {
        a[ix![..., 0]] = 0; // here
        a
    }
    assert_reported(clear::export().build().unwrap_err(), "#[shape(..)]");
}

#[test]
fn an_opset_out_of_range_is_refused() {
    #[script]
    fn first(a: &Tensor<i32>) -> Tensor<i32> {
        a[0]
    }
    for opset in [12, 30] {
        let export = first::export(); // here
        assert_reported(export.opset(opset).build().unwrap_err(), "choose one from 13 to 29");
    }
}

#[test]
fn other_panics_pass_through_an_attempt() {
    assert_eq!(panic_of(|| attempt(|| panic!("the user's own"))).message, "the user's own");
}

#[script]
#[test]
fn host_panics_keep_their_line() {
    let (mut numbers, zero) = (Vec::from([1_u8]), std::hint::black_box(0));
    let panics = [
        panic_of(|| numbers[1]),                      // here
        panic_of(|| numbers[1] = 0),                  // here
        panic_of(|| numbers[1] += 1),                 // here
        panic_of(|| numbers[0] /= zero),              // here
        panic_of(|| 1 / numbers[zero as usize..][1]), // here
    ];
    panics.iter().for_each(|panic| assert_marked(&panic.file, panic.line));
}
