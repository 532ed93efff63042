//! Control flow that no graph can express fails the export, at the line marked `// here`.

use std::cell::RefCell;

use onnxdsl::prelude::*;

use crate::support::{assert_reported, int};

/// Each body is a script over the scalar `x` and the vector `v`.
macro_rules! refused {
    (|$x:ident, $v:ident| $($name:ident, $words:literal => $body:block)+) => {$(
        #[test]
        #[allow(unused_variables)]
        fn $name() {
            #[script]
            fn wrong(#[shape()] $x: &Tensor<i64>, #[shape(2)] $v: &Tensor<i64>) -> Result<Tensor<i64>, String> {
                let result = $body;
                Ok(result)
            }
            assert_reported(wrong::export().build().unwrap_err(), $words);
        }
    )+};
}

fn failure() -> Result<(), String> {
    Err("no".into())
}

thread_local!(static LEAKED: RefCell<Option<Tensor<i64>>> = const { RefCell::new(None) });

refused! {
    |x, v|
    a_tensor_break_in_a_host_for, "leaves a loop that runs on the host" => {
        for i in 0..2 {
            if v[i] > 0 {
                break; // here
            }
        }
        -x
    }
    a_tensor_continue_in_a_host_while, "this `continue` depends on a tensor" => {
        let mut i = 0;
        while i < 2 {
            i += 1;
            if x > i {
                continue; // here
            }
        }
        -x
    }
    a_tensor_return_in_a_plain_loop, "`while Tensor::scalar(true)`" => {
        let mut n = x.clone();
        loop {
            n += 1;
            if n > 9 {
                return Ok(n); // here
            }
            if std::hint::black_box(false) {
                break n;
            }
        }
    }
    a_host_break_out_of_a_traced_loop_and_a_host_one, "leaves a loop that runs on the host" => {
        'outer: for k in 0..2 {
            for _ in 0..x {
                if k == 1 {
                    break 'outer; // here
                }
            }
        }
        -x
    }
    a_tensor_jump_out_of_a_loops_condition, "the condition of a `while`" => {
        'count: while {
            if x > 5 {
                break 'count; // here
            }
            x > 0
        } {}
        -x
    }
    a_question_mark_in_a_traced_arm, "`?`" => {
        if x > 0 { // here
            failure()?;
        }
        -x
    }
    a_question_mark_in_a_traced_loop, "`?`" => {
        for _ in 0..x { // here
            failure()?;
        }
        -x
    }
    an_error_returned_under_a_tensor_condition, "the script failed: negative" => {
        if x < 0 {
            return Err("negative".into()); // here
        }
        -x
    }
    a_tensor_break_out_of_a_labelled_block, "labelled block" => {
        'block: {
            if x > 0 { // here
                break 'block int(1);
            }
            int(2)
        }
    }
    a_return_hidden_in_a_macro, "a jump in a macro" => {
        if x > 0 { // here
            host!(return Ok(int(1)));
        }
        -x
    }
    a_value_leaked_from_its_branch, "outside the branch, loop, export or thread" => {
        if x > 0 {
            LEAKED.set(Some(x + 1));
        }
        LEAKED.take().unwrap() * 2 // here
    }
    a_value_leaked_from_its_loop, "outside the branch, loop, export or thread" => {
        for i in 0..x {
            LEAKED.set(Some(i));
        }
        LEAKED.take().unwrap() * 2 // here
    }
    the_data_of_a_counter, "no data to read" => {
        let mut total = int(0);
        for i in 0..x {
            total += [1, 2][i.item() as usize]; // here
        }
        total
    }
    the_data_of_a_constant_that_a_loop_carries, "no data to read" => {
        let mut total = int(1);
        while total < x {
            total += total.item(); // here
        }
        total
    }
    a_vec_that_grows_in_a_branch, "use a `Sequence`" => {
        let mut list = vec![x.clone()];
        if x > 0 { // here
            list.push(int(1));
        }
        list.remove(0)
    }
    a_vec_that_grows_in_a_loop, "use a `Sequence`" => {
        let mut list = Vec::<Tensor<i64>>::new();
        for i in 0..x { // here
            list.push(i);
        }
        list.remove(0)
    }
    a_condition_with_two_elements, "this has the shape [2]" => {
        if v > 0 { int(1) } else { int(2) } // here
    }
    a_range_that_ends_at_a_vector, "a range's ends are scalars" => {
        for _ in 0..v {} // here
        -x
    }
    the_rows_of_a_scalar, "a scalar has no rows" => {
        for _ in x {} // here
        -x
    }
    a_division_by_zero_in_an_arm_that_may_never_run, "by zero" => {
        if x > 9 { x / 0 } else { -x } // here
    }
    a_scan_whose_state_grows, "Scan's state keeps its shape" => {
        let grow = |all: Tensor<i64>, one: Tensor<i64>| (op::concat([all, [one]], axis = 0), ());
        op::scan(v, v, grow).0 // here
    }
}

#[test]
fn a_graph_value_stays_on_its_thread() {
    let export = Export::new("threads", |graph| {
        let x = graph.input::<i64>("x", shape![]);
        let double = || onnxdsl::attempt(|| &x * 2); // here
        let outcome = std::thread::scope(|scope| scope.spawn(double).join().unwrap());
        assert_reported(outcome.unwrap_err(), "outside the branch, loop, export or thread");
        graph.output("y", x);
    });
    export.build().unwrap();
}

#[test]
fn a_function_sees_only_its_own_inputs() {
    struct Hidden(Tensor<i64>);
    #[script(function, domain = "test")]
    fn inner(x: &Tensor<i64>, hidden: &Hidden) -> Tensor<i64> {
        x + hidden.0 // here
    }
    #[script]
    fn outer(x: &Tensor<i64>) -> Tensor<i64> {
        inner(x, &Hidden(-x))
    }
    assert_reported(outer::export().build().unwrap_err(), "is used outside");
}

#[script]
fn cut_short(x: &Tensor<i64>) -> Result<Tensor<i64>, String> {
    let is_positive = x > 0;
    let result = if is_positive { failure().map(|()| -x)? } else { x.clone() }; // here
    Ok(result)
}

#[test]
fn an_arm_that_is_cut_short_fails_the_export_whatever_follows() {
    type Sequel = fn(&Tensor<i64>, Result<Tensor<i64>, String>);
    let sequels: [Sequel; 5] = [
        |_, _| {},
        |_, result| drop(result.unwrap()),
        |x, _| _ = x.item(),
        |x, _| drop(onnxdsl::attempt(|| -x)),
        |x, _| while cut_short(x).is_err() {},
    ];
    for sequel in sequels {
        let export = Export::new("careless", |graph| {
            let x = graph.input::<i64>("x", shape![]);
            graph.output("y", &x);
            sequel(&x, cut_short(&x));
        });
        assert_reported(export.build().unwrap_err(), "`?`");
    }
}

#[test]
fn an_arm_that_is_cut_short_in_a_function_fails_the_export() {
    #[script(function, domain = "test")]
    fn inner(x: &Tensor<i64>) -> Tensor<i64> {
        cut_short(x).unwrap_or(int(0))
    }
    #[script]
    fn outer(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        onnxdsl::attempt(|| inner(x)).unwrap_or(int(1))
    }
    assert_reported(outer::export().build().unwrap_err(), "`?`");
}

#[test]
fn an_arm_that_is_cut_short_fails_an_export_that_runs_during_a_panic() {
    struct ExportsOnDrop<'a>(&'a mut Option<onnxdsl::Error>);
    impl Drop for ExportsOnDrop<'_> {
        fn drop(&mut self) {
            *self.0 = cut_short::export().build().err();
        }
    }
    let mut error = None;
    let _ = onnxdsl::attempt(|| (ExportsOnDrop(&mut error), tensor![1, 2] + tensor![1, 2, 3]));
    assert_reported(error.unwrap(), "`?`");
}
