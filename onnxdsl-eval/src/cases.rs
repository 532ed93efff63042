//! Case tables for kernels and shape rules, a line per case.
//!
//! ```text
//! Mod<fmod = 1>(int8[2] {-7, 7}, int8[] {2}) = int8[2] {-1, 1}    runs the kernel
//! Exp(float[] {1}) ~ float[] {2.718282}                           allows for rounding
//! Shape(float[n, 3, ?]) = int64[3] {n, 3, ?}                      runs only the rule
//! Div(int8[] {1}, int8[] {0}) ! division by zero                  a part of the error
//! ```
//!
//! The kernel runs if every input is given in full. `_` omits an input, `[...]` is an unknown rank,
//! and `MIN` and `MAX` are the limits of `i64`. After `=`, results must match exactly, in the sign
//! of zero too. After `~`, each has the [tolerance](onnxdsl_core::compare::Tolerance::for_type) of
//! its type.

use onnxdsl_core::compare::compare_values;
use onnxdsl_core::infer::{Fact, infer};
use onnxdsl_core::ir::{AttributeKind, AttributeValue, Attributes, Operation};
use onnxdsl_core::schema::Arity;
use onnxdsl_core::{Array, DataType, Dim, Op, Result, Shape, Type, Value};

use crate::execute;

/// Runs every case, and reports all that fail.
#[track_caller]
pub(crate) fn check(cases: &[impl AsRef<str>]) {
    let failure = |case: &str| mismatch(case).map(|found| format!("\n{case}\n    gave {found}"));
    let failures: String = cases.iter().filter_map(|case| failure(case.as_ref())).collect();
    assert!(failures.is_empty(), "{failures}");
}

/// What the case gave, if that is not what it expects.
fn mismatch(case: &str) -> Option<String> {
    let (call, outcome) = case.split_once(')').expect("a case starts with a call");
    let (kind, expected) = outcome.trim().split_at(1);
    let outputs = if kind == "!" { vec![""] } else { items(expected) };
    match run(call, outputs.len()) {
        Ok(found) if kind == "~" && found.iter().zip(&outputs).all(is_close) => None,
        Ok(found) => {
            let found: Vec<String> = found.iter().map(show).collect();
            // A constant is compared as parsed, so that any spelling of its numbers will do.
            let canonical =
                |text: &&str| constant(text).map_or(text.to_string(), |array| show(&array.into()));
            let agrees = kind == "=" && outputs.iter().map(canonical).eq(found.iter().cloned());
            (!agrees).then(|| found.join(", "))
        }
        Err(error) => {
            (kind != "!" || !error.message().contains(expected.trim())).then(|| error.to_string())
        }
    }
}

fn is_close((found, expected): (&Fact, &&str)) -> bool {
    let pair = found.constant().cloned().zip(constant(expected));
    pair.is_some_and(|(a, b)| compare_values(&a.into(), &b.into(), None).is_none())
}

fn run(call: &str, output_count: usize) -> Result<Vec<Fact>> {
    let (head, inputs) = call.split_once('(').expect("a call has inputs");
    let (name, settings) = head.trim_end_matches('>').split_once('<').unwrap_or((head, ""));
    let op = Op::all().find(|op| format!("{op:?}") == name).expect("the operator exists");
    let mut attributes = Attributes::NONE;
    for setting in items(settings) {
        let (name, text) = setting.split_once(" = ").expect("an attribute has a value");
        let kind = op.newest().attribute(name).expect("the attribute exists").kind;
        attributes.set(name, attribute(kind, text));
    }
    let required = op.newest().outputs.iter().filter(|output| output.arity == Arity::Single);
    let output_count = output_count.max(required.count());
    let operation = Operation { op, attributes: &attributes, output_count };
    let facts: Vec<_> =
        items(inputs).into_iter().map(|text| (text != "_").then(|| fact(text))).collect();
    if facts.iter().flatten().any(|fact| fact.constant().is_none()) {
        return Ok(
            infer(operation, &facts.iter().map(Option::as_ref).collect::<Vec<_>>())?.into_vec()
        );
    }
    let mut values: Vec<_> =
        facts.into_iter().map(|fact| fact?.constant().cloned().map(Value::from)).collect();
    Ok(execute(operation, &mut values)?.iter().map(Fact::from).collect())
}

/// Splits at the commas that are outside brackets.
fn items(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from("[{".contains(c)) - i32::from("]}".contains(c));
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

fn attribute(kind: AttributeKind, text: &str) -> AttributeValue {
    let list = items(text.trim_matches(['[', ']']));
    let float = |text: &&str| text.parse::<f32>().expect("a float");
    let int = |text: &&str| integer(text).expect("an integer");
    match kind {
        AttributeKind::Int => int(&text).into(),
        AttributeKind::Ints => list.iter().map(int).collect::<Vec<_>>().into(),
        AttributeKind::Float => float(&text).into(),
        AttributeKind::Floats => list.iter().map(float).collect::<Vec<_>>().into(),
        AttributeKind::String => text.into(),
        AttributeKind::Strings => list[..].into(),
        AttributeKind::Tensor => constant(text).expect("a constant").into(),
        _ => panic!("a case cannot hold an attribute of the kind {kind:?}"),
    }
}

fn integer(text: &str) -> Option<i64> {
    match text {
        "MIN" => Some(i64::MIN),
        "MAX" => Some(i64::MAX),
        _ => text.parse().ok(),
    }
}

/// A number, `?`, a name, or a product of those.
fn size(text: &str) -> Dim {
    let factor = |text| match text {
        "?" => Dim::Unknown,
        _ => integer(text).map_or_else(|| Dim::named(text), Dim::Fixed),
    };
    text.split('*').map(factor).collect::<Vec<_>>().iter().product()
}

/// The element type, the shape, and the elements if they are given.
fn tensor(text: &str) -> (DataType, Shape, Option<Vec<&str>>) {
    let (name, rest) = text.split_once('[').expect("a tensor has a shape");
    let (sizes, elements) = rest.split_once(']').expect("a shape ends");
    let shape =
        if sizes == "..." { Shape::UNKNOWN } else { items(sizes).into_iter().map(size).collect() };
    let elements = elements.trim().strip_prefix('{').map(|rest| items(rest.trim_end_matches('}')));
    (DataType::from_name(name).expect("the element type exists"), shape, elements)
}

fn constant(text: &str) -> Option<Array> {
    let (dtype, shape, elements) = tensor(text);
    let (dims, elements) = (shape.to_fixed()?, elements?.into_iter());
    let array = if dtype == DataType::String {
        Array::from_vec(&dims, elements.map(String::from).collect())
    } else if dtype.is_float() {
        Array::from_vec::<f64>(&dims, elements.map(|text| text.parse().expect("a float")).collect())
    } else {
        Array::from_vec(&dims, elements.map(integer).collect::<Option<_>>()?)
    };
    Some(array.and_then(|array| array.cast(dtype)).expect("the elements suit the type"))
}

fn fact(text: &str) -> Fact {
    match (constant(text), tensor(text)) {
        (Some(array), _) => array.into(),
        (_, (dtype, shape, Some(elements))) => {
            let sizes: Vec<Dim> = elements.into_iter().map(size).collect();
            Fact::of_sizes(dtype, &shape.to_fixed().expect("a fixed shape"), &sizes)
        }
        (_, (dtype, shape, None)) => Type::tensor(dtype, shape).into(),
    }
}

fn show(fact: &Fact) -> String {
    fn texts<T: ToString>(elements: &[T]) -> Vec<String> {
        elements.iter().map(T::to_string).collect()
    }

    let elements = match fact.constant() {
        Some(array) => (array.to_i64s().map(|values| texts(&values)))
            .or_else(|_| array.to_f64s().map(|values| texts(&values)))
            .or_else(|_| array.clone().into_vec())
            .expect("the elements are real or text"),
        None => match fact.sizes().filter(|sizes| sizes.iter().any(|size| *size != Dim::Unknown)) {
            Some(sizes) => texts(&sizes),
            None => return fact.ty.to_string(),
        },
    };
    format!("{} {{{}}}", fact.ty, elements.join(", "))
}

#[test]
fn a_wrong_expectation_is_reported() {
    for case in [
        "Neg(float[] {0}) = float[] {0}",
        "Neg(float[] {1}) = double[] {-1}",
        "Neg(float[] {1}) ~ float[] {-1.0001}",
        "Neg(float[] {1}) ~ double[] {-1}",
        "Neg(float[n]) = float[m]",
        "Neg(float[] {1}) ! any error",
        "Neg(bool[] {1}) ! another error",
    ] {
        assert!(mismatch(case).is_some(), "{case}");
    }
}

/// Seeded numbers: floats between -2 and 2, or integers of the type's whole range, up to 8 bits.
pub(crate) fn noise(random: &mut fastrand::Rng, dtype: DataType, dims: &[usize]) -> Array {
    let number =
        |_: usize| if dtype.is_float() { random.f64() * 4.0 - 2.0 } else { random.u8(..).into() };
    let numbers = Vec::from_iter((0..dims.iter().product()).map(number));
    Array::from_f64s(dtype, dims, &numbers).unwrap()
}
