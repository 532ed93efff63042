//! The whole graph of each script in `tests/indexing.rs`, as a golden file.

use onnxdsl::Shape;
use onnxdsl::prelude::*;

use crate::support::{assert_exports_golden, assert_mentions};

macro_rules! reads {
    (|$a:ident| $($name:ident: $body:expr;)+) => {$(
        #[test]
        fn $name() {
            #[script]
            fn pick($a: &Tensor<i32>) -> Tensor<i32> {
                $body
            }
            assert_exports_golden(pick::export(), stringify!($name));
        }
    )+};
}

reads! {
    |a|
    first_row: a[0];
    last_row: a[-1];
    column: a[ix![:, 1]];
    computed_row: a[Tensor::scalar(0_i64) + 1];
    one_row_slice: a[ix![1:2]];
    open_end: a[ix![1:]];
    open_start: a[ix![:2]];
    reversed: a[ix![::-1]];
    inner_rows: a[ix![1:-1]];
    rust_range: a[1..-1];
    reversed_to_zero: a[ix![:0:-1]];
    row_then_reversed: a[ix![0, :0:-1]];
    slice_then_column: a[ix![:2, 0]];
    two_slices: a[ix![:2, :1]];
    reversed_range: a[ix![2:0:-1]];
    reversed_from_one: a[ix![1::-1]];
    last_element: a[ix![-1, -1]];
    last_axis: a[ix![..., -1]];
    everything: a[ix![:, :]];
    of_an_expression: (a + 1)[0];
    computed_range: {
        let zero = Tensor::scalar(0_i64);
        a[ix![zero + 1 : zero + 2]]
    };
}

#[test]
fn row_chosen_at_run_time() {
    #[script]
    fn row(a: &Tensor<i32>, i: &Tensor<i64>) -> Tensor<i32> {
        a[i]
    }
    assert_exports_golden(row::export(), "row_chosen_at_run_time");
}

#[test]
fn writes() {
    #[script]
    fn edit(#[shape(rows, 3)] a: &Tensor<i32>) -> Tensor<i32> {
        let mut b = a.clone();
        b[ix![1:-1, ::2]] = 0;
        b[b > 9] = -1;
        b[0] += a[-1];
        b
    }
    assert_exports_golden(edit::export(), "writes");
}

#[test]
fn index_as_a_value() {
    let export = Export::new("pick", |graph| {
        let a = graph.input::<i32>("a", shape![4, 3]);
        graph.output("output", a.at(ix![1:-1, None, ::-2]));
    });
    assert_exports_golden(export, "index_as_a_value");
}

fn op_types(shape: Shape, body: fn(Tensor<i32>) -> Tensor<i32>) -> onnxdsl::Result<String> {
    let export = Export::new("pick", |graph| {
        let a = graph.input("a", shape);
        graph.output("output", body(a));
    });
    Ok(export.build()?.graph().nodes().map(|node| node.op_type()).collect::<Vec<_>>().join(" "))
}

#[script]
#[test]
fn other_forms_become_the_documented_nodes() {
    let nodes = |body| op_types(shape![rows, 3], body).unwrap();
    assert_eq!(nodes(|a| a[ix![None]]), "Unsqueeze");
    assert_eq!(nodes(|a| a[ix![:, (tensor![true, false, true])]]), "Compress");
    assert_eq!(nodes(|a| a[a > 0]), "Greater NonZero Transpose GatherND");
    assert_eq!(nodes(|a| a[ix![[0, 1], [1, 2]]]), "GatherND");
    let scattered = nodes(|mut a| {
        a[[0, 0]] = 1;
        a
    });
    assert_mentions(scattered, &["ScatterElements"]);
}

#[script]
#[test]
fn the_documented_forms_need_a_rank() {
    let unranked = |body| op_types(shape![..], body);
    assert_eq!(unranked(|a| a[ix![None, ..., [0, 1]]]).unwrap(), "Unsqueeze Gather");
    assert_eq!(unranked(|a| a[ix![[0, 1], [1, 2]]]).unwrap(), "GatherND");
    let written = unranked(|mut a| {
        a[ix![0, 1]] = 1;
        a[..] += 1;
        a
    });
    assert_mentions(written.unwrap(), &["ScatterND"]);
    assert_mentions(unranked(|a| a[a > 0]).unwrap_err(), &["#[shape(..)]"]);
    assert_mentions(unranked(|a| a[ix![:, [0, 1], [1, 2]]]).unwrap_err(), &["#[shape(..)]"]);
}
