//! Whether a node of a pattern and a node of a model mean the same.
//!
//! Each comparison gives the difference, if there is one.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::array::resolve_axes;
use crate::compare::Tolerance;
use crate::edit::{Argument, Meaning, declarable_type};
use crate::graph::{NodeId, ValueId, WorkGraph};
use crate::ir::{AttributeValue, Attributes};
use crate::schema::{Arity, Schema};
use crate::{Arrange, Array, DataType, Dim, Name, Op, Shape, Type};

/// A node in the form in which it is compared.
pub(super) struct Form {
    schema: Option<&'static Schema>,
    /// With the defaults.
    attributes: Attributes,
    pub(super) inputs: Vec<Option<Argument>>,
    result: Shape,
    result_count: usize,
}

impl Form {
    /// The newest forms if both have one, and else the nodes as they are written. `None` if those
    /// are of different operators.
    pub(super) fn of_both(
        own: (&WorkGraph, NodeId),
        theirs: (&WorkGraph, NodeId),
    ) -> Option<[Self; 2]> {
        let both = [own, theirs];
        if let [Some(a), Some(b)] =
            both.map(|(graph, node)| Meaning::of(graph, node).map(facing_less))
        {
            let form = |meaning: Meaning, site| {
                Self::new(
                    site,
                    Some(meaning.op.newest()),
                    meaning.attributes,
                    meaning.inputs.into_vec(),
                )
            };
            return (a.op == b.op).then(|| [form(a, own), form(b, theirs)]);
        }
        let [a, b] = both.map(|(graph, node)| &graph[node]);
        (a.callee() == b.callee() && b.blocks().is_empty()).then(|| {
            both.map(|(graph, node)| {
                let inputs = graph[node]
                    .inputs()
                    .iter()
                    .map(|it| it.map(|value| Argument::of(graph, value)));
                Self::new(
                    (graph, node),
                    graph[node].schema(),
                    graph[node].attributes.clone(),
                    inputs.collect(),
                )
            })
        })
    }

    fn new(
        (graph, node): (&WorkGraph, NodeId),
        schema: Option<&'static Schema>,
        mut attributes: Attributes,
        inputs: Vec<Option<Argument>>,
    ) -> Self {
        attributes.0.retain(|attribute| !attribute.is_private());
        schema.into_iter().for_each(|schema| attributes.add_defaults(schema));
        let results = graph[node].results();
        let result = results.first().map(|&it| graph[it].fact.shape().clone()).unwrap_or_default();
        Self { schema, attributes, inputs, result, result_count: results.len() }
    }

    fn op(&self) -> Option<Op> {
        Some(self.schema?.op)
    }

    pub(super) fn is_commutative(&self) -> bool {
        self.op().is_some_and(Op::is_commutative)
    }

    pub(super) fn input(&self, position: usize) -> Option<&Argument> {
        self.inputs.get(position)?.as_ref()
    }

    /// The input, unless it is a constant or is omitted.
    pub(super) fn variable(&self, position: usize) -> Option<ValueId> {
        self.input(position).filter(|input| input.fact.constant().is_none())?.value
    }

    fn shape(&self, position: usize) -> &Shape {
        self.input(position).map_or(&Shape::UNKNOWN, |input| input.fact.shape())
    }

    /// An attribute that the pattern leaves out must have its default in the model too.
    pub(super) fn compare_attributes(&self, theirs: &Self) -> Option<String> {
        if self.schema.map(|it| it.since) != theirs.schema.map(|it| it.since) {
            return Some(
                "its operator means something else in the model's opset than in the pattern's"
                    .into(),
            );
        }
        let is_variadic = self.schema.is_none_or(|it| {
            it.outputs.iter().any(|it| matches!(it.arity, Arity::Variadic { .. }))
        });
        if is_variadic && self.result_count != theirs.result_count {
            return Some(format!(
                "it has {} outputs, but the pattern's has {}",
                theirs.result_count, self.result_count
            ));
        }
        self.attributes.iter().chain(theirs.attributes.iter()).find_map(|attribute| {
            let name = &attribute.name;
            let [own, found] = [self, theirs].map(|form| {
                form.attributes
                    .get(name)
                    .cloned()
                    .or_else(|| theirs.implied_attribute(name, &attribute.value))
            });
            let is_same = match (&own, &found) {
                (Some(own), Some(found)) => match (own.to_constant(), found.to_constant()) {
                    (Ok(own), Ok(found)) => theirs.are_alike(name, &own, &found),
                    _ => own == found,
                },
                _ => false,
            };
            let show = |value: Option<AttributeValue>| {
                value.map_or("not set".into(), |it| {
                    it.to_constant().map_or("set".into(), |it| shown(&it).to_string())
                })
            };
            (!is_same).then(|| {
                format!("its `{name}` is {}, but the pattern's is {}", show(found), show(own))
            })
        })
    }

    /// For an input of the pattern's node that is a constant or is omitted.
    pub(super) fn compare_constants(
        &self,
        position: usize,
        theirs: &Self,
        their_position: usize,
    ) -> Option<String> {
        let name =
            self.schema.and_then(|schema| schema.input(position)).map_or("", |input| input.name);
        let constant = |form: &Self, position| match form.input(position) {
            Some(input) => input.fact.constant().cloned(),
            None => theirs.implied_input(name),
        };
        let (own, found) = (constant(self, position), constant(theirs, their_position));
        let is_same = match (&own, &found) {
            (Some(own), Some(found)) => {
                theirs.are_alike(name, own, found)
                    || theirs.broadcast_alike(their_position, own, found)
            }
            _ => self.input(position).is_none() && theirs.input(their_position).is_none(),
        };
        let show = |array: Option<Array>, is_given: bool| match array {
            Some(array) => shown(&array).to_string(),
            None => if is_given { "no constant" } else { "omitted" }.into(),
        };
        let input = if name.len() > 1 && !self.is_commutative() {
            format!("`{name}`")
        } else {
            format!("input {their_position}")
        };
        let found = show(found, theirs.input(their_position).is_some());
        (!is_same)
            .then(|| format!("its {input} is {found}, but the pattern's is {}", show(own, false)))
    }

    /// What an attribute with no default stands for on this node. `given` is the other side's.
    fn implied_attribute(&self, name: &str, given: &AttributeValue) -> Option<AttributeValue> {
        let filled = |with: i64| {
            if let AttributeValue::Ints(list) = given { Some(vec![with; list.len()]) } else { None }
        };
        let list = match (self.op()?, name) {
            (_, "dilations" | "strides") => filled(1),
            (_, "output_padding" | "pads") => filled(0),
            (Op::Conv | Op::ConvTranspose, "kernel_shape") => {
                self.shape(1).dims()?.iter().skip(2).map(Dim::fixed).collect()
            }
            (Op::Transpose, "perm") => Some((0..self.shape(0).rank()? as i64).rev().collect()),
            (Op::Shape, "end") => return Some((self.shape(0).rank()? as i64).into()),
            _ => None,
        };
        list.map(Into::into)
    }

    /// What an omitted input stands for on this node.
    fn implied_input(&self, name: &str) -> Option<Array> {
        let first = |count: usize| Array::vector(Vec::from_iter(0..count as i64));
        let slice_count = || self.input(1)?.fact.sizes().map(|starts| starts.len());
        let keeps_all = self.attributes.get("noop_with_empty_axes") == Some(&true.into());
        match (self.op()?, name) {
            (Op::Slice, "axes") => Some(first(slice_count()?)),
            (Op::Slice, "steps") => Some(Array::vector(vec![1_i64; slice_count()?])),
            (Op::Pad, "constant_value") => Array::zeros(self.input(0)?.fact.dtype()?, &[]).ok(),
            (op, "axes") if op.is_reduction() && !keeps_all => Some(first(self.shape(0).rank()?)),
            _ => None,
        }
    }

    /// For the attribute or input `name` of this node.
    fn are_alike(&self, name: &str, a: &Array, b: &Array) -> bool {
        let integers = |array: &Array| {
            array
                .to_i64s()
                .ok()
                .filter(|_| array.dtype().is_integer() && array.dtype() != DataType::U64)
        };
        match (integers(a).zip(integers(b)), a.dtype().is_float() && b.dtype().is_float()) {
            _ if a.dims() != b.dims() => false,
            (Some((a, b)), _) => self.canonical(name, a) == self.canonical(name, b),
            (None, true) => agree_up_to_rounding(a, b),
            (None, false) => a == b,
        }
    }

    fn canonical(&self, name: &str, mut numbers: Vec<i64>) -> Vec<i64> {
        use Op::*;
        let Some(op) = self.op() else { return numbers };
        let adds_axes = matches!(op, ConcatFromSequence | OneHot | Unsqueeze);
        let rank = if adds_axes { self.result.rank() } else { self.shape(0).rank() };
        match (op, name, rank) {
            (_, "axis" | "axes", Some(rank)) | (Shape, "start" | "end", Some(rank)) => {
                if let Ok(axes) = resolve_axes(&numbers, rank) {
                    numbers = axes.into_iter().map(|axis| axis as i64).collect();
                }
            }
            // Tools spell "to the end" with either of these.
            (Slice, "ends", _) => numbers
                .iter_mut()
                .for_each(|end| *end = (*end).clamp(-i64::from(i32::MAX), i32::MAX.into())),
            _ => {}
        }
        if name == "axes" && (op.is_reduction() || matches!(op, Squeeze | Unsqueeze)) {
            numbers.arrange();
        }
        numbers
    }

    /// Leading axes of size 1 make no difference to an operand while another has as many axes.
    fn broadcast_alike(&self, position: usize, a: &Array, b: &Array) -> bool {
        let others = (0..self.inputs.len()).filter(|&other| other != position);
        let rank = others.filter_map(|other| self.shape(other).rank()).max().unwrap_or_default();
        let padded = |array: &Array| {
            let ones = vec![1; rank.checked_sub(array.rank())?];
            array.reshaped(&[&ones, array.dims()].concat()).ok()
        };
        self.op().is_some_and(Op::is_elementwise)
            && padded(a).zip(padded(b)).is_some_and(|(a, b)| self.are_alike("", &a, &b))
    }
}

/// `a > b` is `b < a`.
fn facing_less(mut meaning: Meaning) -> Meaning {
    meaning.op = match meaning.op {
        Op::Greater => Op::Less,
        Op::GreaterOrEqual => Op::LessOrEqual,
        _ => return meaning,
    };
    meaning.inputs.reverse();
    meaning
}

/// There is no room in absolute terms, since an epsilon of 1e-12 is not one of 1e-6.
fn agree_up_to_rounding(a: &Array, b: &Array) -> bool {
    let rtol = Tolerance::for_type(a.dtype()).rtol.max(Tolerance::for_type(b.dtype()).rtol);
    let agree = |(a, b): (f64, f64)| {
        a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= rtol * a.abs().min(b.abs())
    };
    a.to_f64s().ok().zip(b.to_f64s().ok()).is_some_and(|(a, b)| a.into_iter().zip(b).all(agree))
}

fn shown(array: &Array) -> impl fmt::Display {
    const MAX_SHOWN: usize = 8;
    fmt::from_fn(move |f| {
        let texts = match array.dtype() {
            _ if array.len() > MAX_SHOWN => None,
            DataType::String => array
                .values::<String>()
                .ok()
                .map(|all| all.iter().map(|it| format!("{it:?}")).collect()),
            DataType::F32 => array
                .values::<f32>()
                .ok()
                .map(|all| all.iter().map(|it| format!("{it:?}")).collect()),
            _ => array.to_f64s().ok().map(|all| all.iter().map(f64::to_string).collect::<Vec<_>>()),
        };
        match texts {
            Some(texts) => write!(
                f,
                "{}{}{}",
                "[".repeat(array.rank()),
                texts.join(", "),
                "]".repeat(array.rank())
            ),
            None => write!(f, "a {}", array.ty()),
        }
    })
}

/// What a pattern declares of an input must be proven, except that sizes of one name need only be
/// free to be equal. The error goes on from the value's name.
pub(super) fn check_type(
    declared: &Type,
    found: &Type,
    sizes: &mut FxHashMap<Name, Option<i64>>,
) -> Result<(), String> {
    let declared = declared.without_placeholders();
    let mut fits = |(own, theirs): (&Dim, &Dim)| match (own.fixed(), own.name()) {
        (Some(_), _) => own == theirs,
        (None, Some(name)) => {
            *sizes.entry(name.clone()).or_insert(theirs.fixed()) == theirs.fixed()
        }
        (None, None) => true,
    };
    let has_shape = declared.shape().dims().is_none_or(|own| {
        found.shape().dims().is_some_and(|theirs| {
            own.len() == theirs.len() && own.iter().zip(theirs).all(&mut fits)
        })
    });
    match found {
        _ if declared == Type::Unknown => Ok(()),
        Type::Unknown => {
            Err(format!("has a type that is not known, but the rule is for {declared}"))
        }
        _ if has_shape && declared.without_shapes().unify(found).is_ok() => Ok(()),
        _ => Err(format!("is {}, but the rule is for {declared}", declarable_type(found))),
    }
}
