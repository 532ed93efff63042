//! What pictures show, how they are laid out, and that names stay text.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::diagram::{Diagram, Kind, of_model};
use super::family::Family;
use super::label::Label;
use super::layout::Point;
use super::scene::{Panel, arrange};
use super::{to_dot, to_svg};
use crate::fixtures::{model, node};
use crate::ir::Model;

fn parsed(text: &str) -> Model {
    let header = r#"<ir_version: 10, opset_import: ["": 21, "local": 1]>"#;
    crate::text::parse(&format!("{header}{text}")).unwrap()
}

/// Each wire as `from -label-> to`.
fn wires(diagram: &Diagram) -> Vec<String> {
    let title = |item: usize| diagram.items[item].title.xml().to_string();
    let ends = diagram.wires.iter().flat_map(|wire| wire.ends.iter().map(move |end| (wire, end)));
    ends.map(|(wire, end)| {
        format!("{} -{}-> {}", title(wire.from), wire.label.xml(), title(end.to))
    })
    .collect()
}

fn rows(diagram: &Diagram, item: usize) -> Vec<String> {
    let rows = diagram.items[item].rows.iter();
    rows.map(|row| format!("{} = {}", row.key.xml(), row.value.xml())).collect()
}

#[test]
fn weights_and_constants_are_folded_and_types_are_inferred() {
    let diagrams = of_model(&parsed(
        "g (float[n,2] x) => (y) <float[2,1] w = {1, 2}> {
            a = Gemm <alpha = 1.0, transA = 0, beta = 0.5> (x, w)
            sizes = Constant <value_ints = [-1]> ()
            b = Reshape (x, sizes)
            y = Cast <to = 7> (b)
        }",
    ));
    let main = &diagrams[0];
    assert_eq!(rows(main, 1), ["B: w = float[2, 1]", "beta = 0.5"]);
    assert_eq!(rows(main, 2), ["shape = [-1]"]);
    assert_eq!(rows(main, 3), ["to = int64"]);
    assert_eq!(main.items[1].kind, Kind::Node(Family::Layer));
    let expected = [
        "x -float[n, 2]-> Gemm",
        "x -float[n, 2]-> Reshape",
        "Reshape -float[2*n]-> Cast",
        "Cast -int64[2*n]-> y",
    ];
    assert_eq!(wires(main), expected);
}

#[test]
fn subgraphs_show_what_they_capture_and_functions_are_drawn() {
    let diagrams = of_model(&parsed(
        r#"g (float[2] x, bool c) => (y) <float w = {3}> {
            a = local.f (x)
            y = If (c) <else_branch = e () => (w) {}, then_branch = t () => (b) { b = Mul (a, w) }>
        }
        <domain: "local", opset_import: ["": 21]> f (p) => (q) { q = Neg (p) }"#,
    ));
    let (main, function) = (&diagrams[0], &diagrams[1]);
    assert_eq!(main.items[2].kind, Kind::Node(Family::Call));
    assert_eq!(wires(main)[2], "local.f -a: float[2]-> If");
    assert!(main.wires[2].ends[0].is_captured);
    let [then, otherwise] = &main.items[3].bodies[..] else { panic!("If has two bodies") };
    assert_eq!(wires(then), ["Mul -float[2]-> b", "a -float[2]-> Mul"]);
    assert_eq!(rows(then, 0), ["B: w = 3.0"]);
    assert_eq!(rows(otherwise, 0), ["w = 3.0"]);
    assert_eq!(function.title, Label::short("function local.f"));
    assert_eq!(wires(function), ["p --> Neg", "Neg --> q"]);
}

#[test]
fn a_broken_model_is_drawn_with_the_types_it_declares() {
    let broken = model([node("a = Add x b"), node("b = Odd a missing"), node("y = Neg b")]);
    let found = wires(&of_model(&broken)[0]);
    for wire in ["x -float[2]-> Add", "Odd --> Add", "missing --> Odd", "Neg -float[2]-> y"] {
        assert!(found.iter().any(|other| other == wire), "{wire} is not in {found:?}");
    }
    assert_eq!(to_svg(&broken).matches(r#"class="arrow""#).count(), found.len());
    assert!(to_svg(&Model::default()).ends_with("</svg>\n"));
}

/// A model with this text wherever one can stand.
fn named(name: &str) -> Model {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"");
    let text = r#""@" (float["@"] "@x") => ("@y") <float[1,1] "@w" = {1}> {
        ["@"] "@y" = "@"."@":"@" ("@x", "@w") <"@" = "@", "@g": graph = g () => ("@x") {}>
    }
    <domain: "@"> "@f" ("@") => ("@") {}"#;
    parsed(&text.replace('@', &name))
}

#[test]
fn names_stay_text() {
    let count = |text: &str, marks: &str| marks.chars().map(|c| text.matches(c).count()).collect();
    let structure = |model: &Model| -> [Vec<usize>; 2] {
        [count(&to_svg(model), "<>\"\n"), count(&to_dot(model), "\"\n")]
    };
    let long = "é<".repeat(10_000);
    for name in
        ["</text><script>", "\"]; a -> b", "&lt;]]>", "\\", "\0\x1b\n\u{202e}\u{ffff}", &long]
    {
        let model = named(name);
        assert_eq!(structure(&model), structure(&named("plain")), "{name:.20}");
        for picture in [to_svg(&model), to_dot(&model)] {
            assert!(picture.len() < 20_000);
            assert!(!picture.contains(['\0', '\x1b', '\u{202e}', '\u{ffff}']));
            let is_entity =
                |rest: &str| ["lt;", "gt;", "amp;", "quot;"].iter().any(|e| rest.starts_with(e));
            assert!(picture.split('&').skip(1).all(is_entity));
            assert!(!picture.replace("\\\\", "").contains("\\\""));
        }
    }
    assert!(to_svg(&named("a<\"&\x1b")).contains(r">a&lt;&quot;&amp;\u{1b}x</text>"));
    assert!(to_dot(&named("\\N&")).contains(r#"label="\\N&amp;x""#));
}

/// Every straight or bent stretch of every wire, with the wire's position.
fn stretches(panel: &Panel<'_>) -> Vec<(usize, Point, Point)> {
    let mut all = Vec::new();
    for (wire, route) in panel.layout.routes.iter().enumerate() {
        for line in route.branches.iter().map(|branch| &branch[..]).chain([&route.trunk[..]]) {
            all.extend(line.array_windows().map(|&[from, to]| (wire, from, to)));
        }
    }
    all
}

#[test]
fn residual_blocks_have_no_crossings() {
    let mut nodes = String::new();
    for block in 0..8 {
        let (x, next) = (format!("x{block}"), format!("x{}", block + 1));
        let sum = if block % 2 == 0 { format!("b{x}, {x}") } else { format!("{x}, b{x}") };
        write!(nodes, "a{x} = Exp ({x}) b{x} = Neg (a{x}) {next} = Sub ({sum})").unwrap();
    }
    let diagrams = of_model(&parsed(&format!("g (float[2] x0) => (x8) {{ {nodes} }}")));
    let all = stretches(&arrange(&diagrams).1[0]);
    for (_, a, b) in &all {
        for (_, c, d) in all.iter().filter(|(_, c, d)| (c.y, d.y) == (a.y, b.y)) {
            assert!((a.x - c.x) * (b.x - d.x) >= 0.0, "{a:?}-{b:?} crosses {c:?}-{d:?}");
        }
    }
}

#[test]
fn operands_enter_in_their_order() {
    let model = parsed("g (a, b) => (y) { y = Sub (b, a) }");
    let diagrams = of_model(&model);
    let (_, panels) = arrange(&diagrams);
    let tip = |wire: usize| panels[0].layout.routes[wire].branches[0][2].x;
    assert!(tip(1) < tip(0));
    assert!(to_dot(&model).contains("g0_0 -> g0_2 [headlabel=1,"));
}

#[test]
fn a_long_chain_with_long_wires_needs_no_stack_and_bounded_memory() {
    const LENGTH: usize = 3000;
    let chain = (0..LENGTH).map(|at| node(&format!("v{} = Neg v{at}", at + 1)));
    let all: String = (0..=LENGTH).map(|at| format!(" v{at}")).collect();
    let model = model(chain.chain([node(&format!("y = Sum{all}"))]).collect::<Vec<_>>());
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let svg = small_stack.spawn(move || to_svg(&model)).unwrap().join().unwrap();
    assert_eq!(svg.matches(r#"class="arrow""#).count(), 2 * LENGTH + 2);
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn wires_run_down_and_nothing_overlaps(reads in vec(vec(any::<Index>(), 0..4), 1..30)) {
        let line = |(at, reads): (usize, &Vec<Index>)| {
            let inputs: String = reads.iter().map(|read| format!(" v{}", read.index(at + 1))).collect();
            node(&format!("v{} = {}{inputs}", at + 1, "F".repeat(1 + at % 20)))
        };
        let diagrams = of_model(&model(reads.iter().enumerate().map(line).collect::<Vec<_>>()));
        let panel = &arrange(&diagrams).1[0];
        let boxes: Vec<_> = (panel.layout.corners.iter().zip(&panel.boxes))
            .map(|(at, item)| (*at, Point { x: at.x + item.size.width, y: at.y + item.size.height }))
            .collect();
        let overlap = |(a, b): (Point, Point), (c, d): (Point, Point)| {
            a.x.min(b.x) < d.x && c.x < a.x.max(b.x) && a.y < d.y && c.y < b.y
        };
        for (position, &(start, end)) in boxes.iter().enumerate() {
            prop_assert!(start.x >= -1e-9 && end.x <= panel.layout.size.width + 1e-9);
            prop_assert!(!boxes[..position].iter().any(|&other| overlap((start, end), other)));
        }
        for (wire, from, to) in stretches(panel) {
            prop_assert!(from.y <= to.y, "wire {} runs up", wire);
            prop_assert!(!boxes.iter().any(|&item| overlap((from, to), item)), "wire {}", wire);
        }
    }
}
