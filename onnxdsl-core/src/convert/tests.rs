//! The graphs and errors that conversion gives. The evaluator's tests check the values.

use std::panic::Location;

use rustc_hash::FxHashSet;

use super::{Goal, convert, lowest_ir_version, to_opset};
use crate::DataType::{BF16, Bool, F8E4M3FN, F32, I4, I8, I32, I64};
use crate::ir::{AttributeKind, AttributeValue, Attributes, Function, Graph, Initializer};
use crate::ir::{Model, Node, Opsets, ValueInfo};
use crate::{Array, DataType, Dim, Name, Op, Shape, Type, attributes, text};

fn vector(name: &str, dtype: DataType) -> ValueInfo {
    ValueInfo::new(name, Type::tensor(dtype, [Dim::named("n")]))
}

fn model(opset: i64, graph: Graph) -> Model {
    Model { opsets: Opsets(vec![("".into(), opset)]), graph, ..Model::default() }
}

/// One node named `node`, from the vectors `x0`, `x1`.. to `y`.
fn single(op: Op, dtypes: &[DataType], attributes: Attributes) -> Graph {
    let inputs: Vec<_> = (0..).zip(dtypes).map(|(i, &t)| vector(&format!("x{i}"), t)).collect();
    let node = Node::new(op, inputs.iter().map(|input| input.name.clone()), ["y"], attributes);
    let nodes = vec![Node { name: "node".into(), ..node }];
    Graph { inputs, nodes, outputs: vec![ValueInfo::new("y", Type::Unknown)], ..Graph::default() }
}

fn converted(mut model: Model, target: i64) -> Model {
    to_opset(&mut model, target).unwrap();
    model
}

fn refusal(mut model: Model, target: i64) -> String {
    to_opset(&mut model, target).unwrap_err().to_string()
}

fn operators(graph: &Graph) -> Vec<&str> {
    graph.nodes.iter().map(|node| node.op_type.as_str()).collect()
}

#[test]
fn a_target_out_of_range_states_the_range() {
    for target in [i64::MIN, 12, 30] {
        assert!(refusal(Model::default(), target).ends_with("choose one from 13 to 29"));
    }
}

#[test]
fn a_node_that_fits_is_untouched() {
    let graph = single(Op::Add, &[F32, F32], attributes!());
    for (source, target) in [(29, 13), (29, 21), (7, 29), (13, 18)] {
        let model = converted(model(source, graph.clone()), target);
        assert_eq!((&model.graph, model.opsets.get("")), (&graph, Some(target)));
    }
}

#[test]
fn errors_name_the_lowest_opset_that_works() {
    let scatter =
        |reduction| single(Op::ScatterND, &[F32, I64, F32], attributes!(reduction = reduction));
    let cases = [
        (single(Op::BitwiseAnd, &[I32, I32], attributes!()), 18),
        (single(Op::Cast, &[F32], attributes!(to = F8E4M3FN)), 19),
        (single(Op::Cast, &[I4], attributes!(to = F32)), 21),
        (single(Op::Equal, &[DataType::String; 2], attributes!()), 19),
        (scatter("add"), 16),
        (scatter("max"), 18),
        (scatter("mean"), 29),
    ];
    for (graph, lowest) in cases {
        let message = refusal(model(29, graph.clone()), 13);
        let start = format!("node `node`: {} cannot be converted to", graph.nodes[0].op_type);
        assert!(message.starts_with(&start), "{message}");
        assert!(message.ends_with(&format!("lowest opset that works is {lowest}")), "{message}");
        refusal(model(29, graph.clone()), lowest - 1);
        converted(model(29, graph), lowest);
    }
}

#[test]
fn errors_and_new_nodes_keep_the_origin() {
    let here = Some(Location::caller());
    let [mut refused, mut widened] = [Op::BitwiseOr, Op::Add].map(|op| {
        let mut graph = single(op, &[I8, I8], attributes!());
        graph.nodes[0].origin = here;
        model(29, graph)
    });
    assert_eq!(to_opset(&mut refused, 13).unwrap_err().location(), here);
    to_opset(&mut widened, 13).unwrap();
    assert_eq!(operators(&widened.graph), ["Cast", "Cast", "Add", "Cast"]);
    assert!(widened.graph.nodes.iter().all(|node| node.origin == here));
}

#[test]
fn attributes_that_say_nothing_are_dropped() {
    let cast = attributes!(to = BF16, saturate = false, round_mode = "down");
    let cases = [
        (single(Op::Cast, &[F32], cast), attributes!(to = BF16)),
        (single(Op::Shape, &[F32], attributes!(start = 0_i64)), attributes!()),
        (single(Op::ScatterND, &[F32, I64, F32], attributes!(reduction = "none")), attributes!()),
    ];
    for (graph, kept) in cases {
        let nodes = converted(model(29, graph), 13).graph.nodes;
        assert_eq!((nodes.len(), &nodes[0].attributes), (1, &kept));
    }
}

#[test]
fn allowzero_is_dropped_where_it_changes_nothing() {
    for sizes in [[2_i64, -1], [1, 4]] {
        let mut graph = single(Op::Reshape, &[F32, I64], attributes!(allowzero = true));
        graph.inputs.pop();
        graph.initializers.push(Initializer::new("x1", Array::vector(sizes)));
        let nodes = converted(model(29, graph), 13).graph.nodes;
        assert_eq!((nodes.len(), nodes[0].attributes.len()), (1, 0));
    }
}

#[test]
fn a_constant_that_only_gave_its_type_is_dropped() {
    let mut graph = single(Op::CastLike, &[F32, I32], attributes!());
    graph.initializers.push(Initializer::new("x1", Array::vector([1_i32])));
    assert_eq!(converted(model(29, graph.clone()), 14).graph.initializers.len(), 1, "a default");
    graph.inputs.pop();
    let graph = converted(model(29, graph), 14).graph;
    assert_eq!((operators(&graph), graph.initializers.len()), (vec!["Cast"], 0));
    assert_eq!(graph.nodes[0].attributes, attributes!(to = I32));
}

#[test]
fn subgraphs_see_outer_types_and_new_names_are_unique() {
    let branch = |name: &str| Graph {
        nodes: vec![Node::new(Op::Add, ["sum", "y_c1"], [name], attributes!())],
        outputs: vec![ValueInfo::new(name, Type::Unknown)],
        ..Graph::default()
    };
    let branches = attributes!(then_branch = branch("y"), else_branch = branch("y_c2"));
    let graph = Graph {
        inputs: vec![vector("flag", Bool), vector("y_c1", I8)],
        nodes: vec![
            Node::new(Op::Abs, ["y_c1"], ["sum"], attributes!()),
            Node::new(Op::If, ["flag"], ["result"], branches),
        ],
        ..Graph::default()
    };
    let graph = converted(model(29, graph), 13).graph;
    for branch in graph.nodes[1].subgraphs() {
        assert_eq!(operators(branch), ["Cast", "Cast", "Add", "Cast"]);
        assert_eq!(branch.nodes[3].outputs[0], branch.outputs[0].name);
    }
    let mut names = FxHashSet::<&Name>::default();
    graph.walk(&mut |graph| assert!(graph.defined_names().all(|name| names.insert(name))));
}

#[test]
fn functions_are_converted_from_their_own_opset() {
    let with_function = |axes: AttributeValue| {
        let body = single(Op::Unsqueeze, &[F32], attributes!(axes = axes));
        let body = Graph { name: "f".into(), ..body };
        let opsets = Opsets(vec![("".into(), 11)]);
        let functions = vec![Function { opsets, body, ..Function::default() }];
        Model { functions, ..model(13, Graph::default()) }
    };
    let model = converted(with_function(vec![0_i64].into()), 13);
    assert_eq!(operators(&model.functions[0].body), ["Constant", "Unsqueeze"]);
    assert_eq!((model.functions[0].opsets.get(""), model.ir_version), (Some(13), 8));

    let reference = AttributeValue::Reference("axes".into(), AttributeKind::Ints);
    let message = refusal(with_function(reference), 13);
    assert!(message.starts_with("function `f`: node `node`: Unsqueeze"), "{message}");
}

#[test]
fn a_changed_meaning_is_never_relabelled() {
    let softmax = single(Op::Softmax, &[F32], attributes!());
    assert!(refusal(model(11, softmax), 13).contains("axis 1 is out of range for rank 1"));
    let add = single(Op::Add, &[F32, F32], attributes!());
    assert!(refusal(model(6, add.clone()), 13).contains("before opset 7"));
    assert!(refusal(model(30, add.clone()), 13).contains("the model has opset 30"));
    assert!(refusal(Model { graph: add, ..Model::default() }, 13).contains("imports no opset"));
}

#[test]
fn the_ir_version_follows_opsets_types_and_features() {
    let by_opset = [(13, 7), (14, 7), (15, 8), (18, 8), (19, 9), (21, 10), (22, 10), (23, 11)];
    for (opset, version) in by_opset.into_iter().chain([(24, 12), (27, 13), (28, 14), (29, 14)]) {
        assert_eq!(converted(Model::default(), opset).ir_version, version, "opset {opset}");
    }
    let with_input = |ty| {
        let inputs = vec![ValueInfo::new("x", ty)];
        lowest_ir_version(&model(13, Graph { inputs, ..Graph::default() }))
    };
    assert_eq!(with_input(Type::tensor(I4, Shape::UNKNOWN)), 10);
    assert_eq!(with_input(Type::Optional(Type::tensor(F32, Shape::UNKNOWN).into())), 8);

    let mut annotated = model(13, single(Op::Abs, &[F32], attributes!()));
    annotated.graph.nodes[0].notes.metadata.push(("line".into(), "3".into()));
    assert_eq!(lowest_ir_version(&annotated), 10);
}

fn parsed(opset: i64, graph: &str) -> Model {
    text::parse(&format!(r#"<ir_version: 10, opset_import: ["": {opset}, "f": 1]> {graph}"#))
        .unwrap()
}

#[test]
fn only_the_steps_between_the_two_opsets_are_taken() {
    let source = parsed(
        13,
        "g (float[n,m,k] x) => (float[] a, float[] b, float[] c, float[] d) {
            a, b = Split <axis = 1> (x)
            c = ReduceMax <axes = [0]> (x)
            d = MeanVarianceNormalization <axes = [0]> (x)
        }",
    );
    assert_eq!(converted(source.clone(), 17).graph, source.graph);
}

#[test]
fn a_function_is_copied_only_for_calls_that_need_other_nodes() {
    let with_calls_on = |dtype: &str| {
        let graph = format!(
            r#"g (float[2] x, {dtype}[3,3] z) => (float[2] p, {dtype}[3,3] q) {{ p = f.twice (x) q = f.twice (z) }}
            <domain: "f", opset_import: ["": 14]> twice (v) => (r) {{ r = Add (v, v) }}"#
        );
        converted(parsed(14, &graph), 13)
    };
    assert_eq!(with_calls_on("double").functions.len(), 1);
    let model = with_calls_on("uint8");
    assert_eq!(operators(&model.graph), ["twice", "twice_1"]);
    assert_eq!(operators(&model.functions[1].body), ["Cast", "Cast", "Add", "Cast"]);
}

#[test]
fn a_refusal_inside_a_function_names_the_files_own_node() {
    let graph = r#"g (int32[2] x) => (int32[2] y) { y = f.outer (x) }
        <domain: "f", opset_import: ["": 18, "f": 1]> outer (v) => (r) { r = f.inner (v) }
        <domain: "f", opset_import: ["": 18]> inner (v) => (r) { [mask] r = BitwiseAnd (v, v) }"#;
    let message = refusal(parsed(18, graph), 13);
    assert!(message.starts_with("function `outer`: function `inner`: node `mask`: "), "{message}");
}

#[test]
fn calls_that_stand_for_too_many_nodes_are_refused() {
    let level = |k: usize| {
        let (head, next) = (r#"<domain: "f", opset_import: ["": 14, "f": 1]>"#, k + 1);
        format!("{head} g{k} (v) => (r) {{ t = f.g{next} (v) r = f.g{next} (t) }}")
    };
    let functions: String = (0..40).map(level).collect();
    let model = parsed(14, &format!("g (float x) => (float y) {{ y = f.g0 (x) }} {functions}"));
    assert!(refusal(model, 13).contains("following the calls takes more than"));
}

#[test]
fn new_nodes_can_be_written_in_opset_7() {
    let graph = "g (float[n,3] x) => (float[] y) <int64[1] last = {-1}, float top = {6}> {
        sums = ReduceSum (x, last)
        y = Clip (sums, \"\", top)
    }";
    let mut model = parsed(21, graph);
    convert(&mut model, Goal::at(7), None).unwrap();
    let [sum, clip] = &model.graph.nodes[..] else { panic!("{:?}", model.graph) };
    assert_eq!(sum.attributes, attributes!(axes = vec![1_i64]));
    assert_eq!(clip.attributes, attributes!(min = f32::NEG_INFINITY, max = 6_f32));
}
