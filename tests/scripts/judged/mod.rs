//! Tests whose models onnx.checker and onnxruntime see too: `judge_scripts.py` runs them with
//! `ONNXDSL_TEST_CASES` set to a folder, which gets each model with its inputs and expected outputs.

mod bodies;
mod calls;
mod carried;
mod containers;
mod custom;
mod functions;
mod structure;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use onnxdsl::prelude::*;
use onnxdsl::testing::assert_close;

/// `check!(f(inputs; host parameters) == expected)`, eagerly and as a model, which it gives.
macro_rules! check {
    ($script:ident($($input:expr),* $(; $($host:expr),*)?) == $expected:expr) => {
        check!(@bind $script [] [$($input),*] [$($($host),*)?] $expected)
    };
    (@bind $script:ident [$($bound:ident)*] [$next:expr $(, $rest:expr)*] $hosts:tt $expected:expr) => {{
        let input = $next;
        check!(@bind $script [$($bound)* input] [$($rest),*] $hosts $expected)
    }};
    (@bind $script:ident [$($input:ident)*] [] [$($host:expr),*] $expected:expr) => {{
        let (eager, expected) = ($script($(Clone::clone(&$input),)* $($host),*), $expected);
        onnxdsl::testing::assert_close(&eager, &expected);
        let model = $script::export($($host),*).build().unwrap();
        super::assert_gives(&model, ($($input,)*), expected);
        model
    }};
}

use check;

#[track_caller]
fn assert_gives<O: onnxdsl::FromValues>(model: &Model, inputs: impl Values, expected: O) {
    assert_close(&model.run::<O>(&inputs).unwrap(), &expected);
    leave_for_judge(model, &inputs, &expected);
}

fn leave_for_judge(model: &Model, inputs: &dyn Values, expected: &dyn Values) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let Some(cases) = std::env::var_os("ONNXDSL_TEST_CASES") else { return };
    let test = std::thread::current().name().unwrap().replace("::", ".");
    let folder =
        Path::new(&cases).join(format!("{test}.{}", COUNT.fetch_add(1, Ordering::Relaxed)));
    std::fs::create_dir_all(&folder).unwrap();
    model.save(folder.join("model.onnx")).unwrap();
    for (name, values) in [("inputs", inputs), ("outputs", expected)] {
        let constants = Export::new(name, |graph| graph.output(name, values));
        constants.save(folder.join(format!("{name}.onnx"))).unwrap();
    }
}

fn empty(dims: &[usize]) -> Tensor<i64> {
    Tensor::from_vec(dims, Vec::new()).unwrap()
}
