//! Random elementwise graphs give the same bits in chains as node by node, where an observer sees
//! every value.

use fastrand::Rng;
use onnxdsl_core::DataType::{self, F16, F32, I8, I32, U8};
use onnxdsl_core::ir::{Attributes, Initializer, Node};
use onnxdsl_core::{Array, Name, Op, Value, attributes};

use super::build::{model, node, node_with};
use crate::cases::noise;
use crate::{Plan, RunOptions};

/// A graph whose values all broadcast to `dims`.
struct Draft {
    random: Rng,
    dims: [usize; 3],
    inputs: Vec<(Name, Value)>,
    constants: Vec<Initializer>,
    nodes: Vec<Node>,
    results: Vec<(String, DataType)>,
}

impl Draft {
    fn constant(&mut self, array: Array) -> String {
        let name = format!("c{}", self.constants.len());
        self.constants.push(Initializer::new(&*name, array));
        name
    }

    /// Dense, transposed, reversed or broadcast, with some special numbers.
    fn input(&mut self, dtype: DataType, is_whole: bool) -> String {
        let random = &mut self.random;
        let [a, b, c] = self.dims.map(|size| if is_whole || random.bool() { size } else { 1 });
        let mut numbers = noise(random, dtype, &[a * b * c]).to_f64s().unwrap();
        for special in [-0.0, f64::INFINITY, f64::NAN, 7e4, 1e-7]
            .into_iter()
            .filter(|_| dtype.is_float() && c > 1)
        {
            numbers[random.usize(..a * b * c)] = special;
        }
        let dense = |dims: &[usize]| Array::from_f64s(dtype, dims, &numbers).unwrap();
        let array = match random.u8(..6) {
            0 => dense(&[b, a, c]).permuted(&[1, 0, 2]),
            1 => dense(&[a, b, c]).sliced(2, c - 1, c, -1),
            _ => Ok(dense(&[a, b, c])),
        };
        let name = format!("x{}", self.inputs.len());
        self.inputs.push((name.as_str().into(), array.unwrap().into()));
        name
    }

    fn other(&mut self, dtype: DataType) -> String {
        let earlier = Vec::from_iter(self.results.iter().filter(|it| it.1 == dtype));
        match self.random.choice(earlier).filter(|_| self.random.bool()) {
            Some((name, _)) => name.clone(),
            None => self.input(dtype, false),
        }
    }

    fn number(&mut self, dtype: DataType, number: f64) -> String {
        self.constant(Array::from_f64s(dtype, &[], &[number]).unwrap())
    }

    fn add_node(&mut self) {
        use Op::*;
        let back = self.random.choice([1, 1, 1, 2, 3]).unwrap();
        let (x, dtype) = self.results[self.results.len().saturating_sub(back)].clone();
        let to = self.random.choice([F16, F32]).unwrap();
        let (mut attributes, mut result) = (Attributes::NONE, dtype);
        let (op, inputs) = match (dtype, self.random.u8(..12)) {
            (U8 | I8, 1..) => {
                result = F32;
                (DequantizeLinear, vec![x, self.number(F32, 0.03), self.number(dtype, 7.0)])
            }
            (U8 | I8 | I32, _) | (_, 0) => {
                (attributes, result) = (attributes!(to = to), to);
                (Cast, vec![x])
            }
            (F32, 1) => {
                result = self.random.choice([U8, I8]).unwrap();
                (QuantizeLinear, vec![x, self.number(F32, 0.01), self.number(result, 7.0)])
            }
            (_, 2) if self.random.bool() => (Pow, vec![x, self.number(dtype, 2.0)]),
            (_, 2) => (Clip, vec![x, self.number(dtype, -0.3), self.number(dtype, 1.1)]),
            (_, 3) => {
                let list = |_| {
                    let list = noise(&mut self.random, dtype, &self.dims[1..2]);
                    self.constant(list)
                };
                (BatchNormalization, std::iter::once(x).chain((0..4).map(list)).collect())
            }
            (_, 4..7) => {
                let unary =
                    [Erf, Exp, Gelu, HardSigmoid, HardSwish, LeakyRelu, Neg, Relu, Sigmoid, Tanh];
                (self.random.choice(unary).unwrap(), vec![x])
            }
            _ => {
                let mut inputs = vec![x, self.other(dtype)];
                self.random.shuffle(&mut inputs);
                (self.random.choice([Add, Sub, Mul, Div]).unwrap(), inputs)
            }
        };
        let name = format!("v{}", self.nodes.len());
        self.nodes.push(node_with(op, &format!("{} -> {name}", inputs.join(" ")), attributes));
        self.results.push((name, result));
    }
}

/// All NaNs count as one.
fn bits(outputs: Vec<Value>) -> Vec<Vec<Option<u64>>> {
    let bits = |it: f64| (!it.is_nan()).then(|| it.to_bits());
    let all =
        |it: Value| it.as_tensor().unwrap().to_f64s().unwrap().into_iter().map(bits).collect();
    outputs.into_iter().map(all).collect()
}

#[test]
fn a_chain_changes_no_bit() {
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let large = (seed % 40 == 0).then_some([3, 67, 911]);
        let dims = large
            .or(random.choice([[2, 45, 47], [1, 2, 2100], [17, 16, 16], [300, 5, 3]]))
            .unwrap();
        let dtype = random.choice([F32, F32, F16, U8, I8, I32]).unwrap();
        let (inputs, constants, nodes, results) = Default::default();
        let mut draft = Draft { random, dims, inputs, constants, nodes, results };
        let first = draft.input(dtype, true);
        draft.results.push((first, dtype));
        (0..8).for_each(|_| draft.add_node());

        let Draft { mut random, inputs, constants, nodes, results, .. } = draft;
        let kept =
            results.iter().rev().enumerate().filter(|(back, _)| *back == 0 || random.u8(..5) == 0);
        let outputs = Vec::from_iter(kept.map(|(_, (name, _))| name.as_str())).join(" ");
        let names = Vec::from_iter(inputs.iter().map(|(name, _)| name.as_str())).join(" ");
        let mut model = model(21, &format!("{names} -> {outputs}"), nodes);
        model.graph.initializers = constants;
        let (plan, mut seen) = (Plan::new(&model).unwrap(), 0);
        let observer = &mut |_: &Node, _: &str, _: &Value| seen += 1;
        let options = RunOptions { observer: Some(observer), ..RunOptions::default() };
        let expected = bits(plan.run_with(inputs.clone(), options).unwrap());
        assert_eq!(seen, 8);
        // The second run holds the only copy of each input, and so may write over it.
        for (threads, inputs) in [(1, inputs.clone()), (2, inputs)] {
            let found = plan.run_with(inputs, RunOptions { threads, ..RunOptions::default() });
            assert!(bits(found.unwrap()) == expected, "seed {seed}, {threads} threads");
        }
    }
}

#[test]
fn the_values_inside_a_chain_take_no_memory() {
    let nodes = [node(Op::Relu, "x -> a"), node(Op::Mul, "x x -> b"), node(Op::Add, "a b -> y")];
    let gated = [node(Op::Relu, "x -> a"), node(Op::Mul, "a x -> b"), node(Op::Add, "a b -> y")];
    let run = |nodes: [Node; 3]| {
        let (x, options) = (
            Array::vector([3_f32; 5000]),
            RunOptions { memory_limit: Some(20_000), ..RunOptions::default() },
        );
        Plan::new(&model(21, "x -> y", nodes))?.run_with(vec![("x".into(), x.into())], options)
    };
    assert_eq!(run(gated).unwrap(), [Array::vector([12_f32; 5000]).into()]);
    assert!(run(nodes).unwrap_err().message().contains("needs 40000 bytes"));
}

#[test]
fn a_mistake_after_a_chain_names_its_own_node() {
    let model = model(21, "x w -> y", [node(Op::Relu, "x -> a"), node(Op::Add, "a w -> y")]);
    let inputs = [("x", Array::vector([1_f32; 5000])), ("w", Array::vector([1_f32; 3]))];
    assert_eq!(
        super::run(&model, inputs).unwrap_err().message(),
        "the node that makes `y`: Add(float[5000], float[3]): the shapes [5000] and [3] do not broadcast"
    );
}
