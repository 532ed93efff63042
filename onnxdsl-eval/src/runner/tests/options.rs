//! Seeds, limits, observers and custom kernels.

use std::sync::Arc;

use onnxdsl_core::ir::{Attributes, Initializer, Model, Node};
use onnxdsl_core::{Array, Op, Result, Value, attributes, bail};

use super::Plan;
use super::build::{graph, int, ints, model, node, node_with, repeat};
use super::functions::call;
use crate::random::next_seed;
use crate::{CustomKernel, RunOptions};

fn run_with(
    model: &Model,
    inputs: Vec<(&str, Array)>,
    options: RunOptions<'_>,
) -> Result<Vec<Value>> {
    let inputs = inputs.into_iter().map(|(name, array)| (name.into(), array.into())).collect();
    Plan::new(model)?.run_with(inputs, options)
}

fn within(bytes: usize) -> RunOptions<'static> {
    RunOptions { memory_limit: Some(bytes), ..RunOptions::default() }
}

#[test]
fn nested_loops_share_one_limit_on_trips() {
    let inner = repeat("n _ -> row", graph("j d -> d j", []));
    let model = model(21, "n -> y", [repeat("n _ -> y", graph("i c -> c row", [inner]))]);
    let with = |trips| {
        run_with(
            &model,
            vec![("n", int(2))],
            RunOptions { trip_limit: Some(trips), ..RunOptions::default() },
        )
    };
    assert_eq!(with(6).unwrap(), [ints(&[2, 2], &[0, 1, 0, 1]).into()]);
    assert!(with(5).unwrap_err().message().ends_with("its limit of 5 trips"));
}

#[test]
fn the_memory_limit_counts_what_is_alive_but_no_weights() {
    let kilobyte = || Array::vector([1_u8; 1024]);
    let with = |outputs: &str, limit| {
        let nodes =
            [node(Op::Add, "x w -> a"), node(Op::Add, "a w -> b"), node(Op::Add, "b w -> c")];
        let mut model = model(21, &format!("x -> {outputs}"), nodes);
        model.graph.initializers.push(Initializer::new("w", kilobyte()));
        run_with(&model, vec![("x", kilobyte())], within(limit))
    };
    assert_eq!(with("c", 1024).unwrap(), [Array::vector([4_u8; 1024]).into()]);
    assert!(with("a b c", 3072).is_ok());
    let error = with("a b c", 3071).unwrap_err();
    assert!(error.message().ends_with("needs 3072 bytes, but its memory limit is 3071"), "{error}");
}

#[test]
fn a_tensor_over_the_limit_is_never_made() {
    let model = model(21, "s -> y", [node(Op::ConstantOfShape, "s -> y")]);
    let error = run_with(&model, vec![("s", ints(&[1], &[1000]))], within(3999)).unwrap_err();
    assert!(error.message().contains("there is no memory for float[1000]"), "{error}");
    assert!(run_with(&model, vec![("s", ints(&[1], &[1000]))], RunOptions::default()).is_ok());
}

#[test]
fn what_an_endless_loop_gathers_reaches_the_memory_limit() {
    let push = graph("i c s -> c t", [node(Op::SequenceInsert, "s i -> t")]);
    let empty = node_with(Op::SequenceEmpty, "-> e", attributes!(dtype = 7_i64));
    for nodes in
        [vec![repeat("_ _ -> y", graph("i c -> c i", []))], vec![empty, repeat("_ _ e -> y", push)]]
    {
        let error = run_with(&model(21, "-> y", nodes), vec![], within(4096)).unwrap_err();
        assert!(error.message().ends_with("its memory limit is 4096"), "{error}");
    }
}

#[test]
fn the_observer_sees_every_value_of_every_trip() {
    let body = graph("i c s -> c t", [node(Op::Add, "s s -> t"), node(Op::Neg, "t -> unread")]);
    let model = model(21, "n -> y", [repeat("n _ n -> y", body)]);
    let mut seen = Vec::new();
    let mut observer = |node: &Node, name: &str, value: &Value| {
        seen.push(format!(
            "{} {name} {}",
            node.op_type,
            value.as_tensor().unwrap().item::<i64>().unwrap()
        ));
    };
    let options = RunOptions { observer: Some(&mut observer), ..RunOptions::default() };
    run_with(&model, vec![("n", int(2))], options).unwrap();
    assert_eq!(seen, ["Add t 4", "Neg unread -4", "Add t 8", "Neg unread -8", "Loop y 8"]);
}

type Kernel = fn(&[Option<Value>], &Attributes) -> Result<Vec<Value>>;

fn with_kernel(run: Kernel) -> Plan {
    let body = graph("i c -> c t", [call("custom", "_ i -> t", attributes!(k = 10_i64))]);
    let kernel = CustomKernel { domain: "my".into(), op_type: "custom".into(), run: Arc::new(run) };
    Plan::with_kernels(&model(21, "n -> y", [repeat("n _ -> y", body)]), &[kernel]).unwrap()
}

fn two_trips(plan: &Plan, seed: Option<u64>) -> Result<Vec<Value>> {
    plan.run_with(vec![("n".into(), int(2).into())], RunOptions { seed, ..RunOptions::default() })
}

#[test]
fn a_custom_kernel_gets_its_inputs_and_attributes() {
    let echo = with_kernel(|inputs, attributes| {
        assert_eq!((&inputs[0], attributes), (&None, &attributes!(k = 10_i64)));
        Ok(inputs.iter().flatten().cloned().collect())
    });
    assert_eq!(two_trips(&echo, None).unwrap(), [ints(&[2], &[0, 1]).into()]);
    let message = |run| two_trips(&with_kernel(run), None).unwrap_err().message().to_owned();
    assert!(message(|_, _| bail!("no")).ends_with("trip 0: the node that makes `t`: no"));
    assert!(message(|_, _| Ok(Vec::new())).ends_with("custom gave 0 of 1 outputs"));
}

#[test]
fn the_seed_decides_the_draws() {
    let plan = with_kernel(|_, _| Ok(vec![Array::scalar(next_seed()).into()]));
    let draws = |seed| two_trips(&plan, seed).unwrap();
    assert_eq!(draws(Some(1)), draws(Some(1)));
    assert_ne!(draws(Some(1)), draws(Some(2)));
    assert_ne!(draws(None), draws(None));
}
