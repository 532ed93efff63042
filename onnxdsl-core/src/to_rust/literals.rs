//! Types, constants and attributes as Rust source. Each literal reads back with the same bits.

use super::syntax::{Expr, array, call, quoted, text};
use crate::element::{Complex32, Complex64};
use crate::ir::AttributeValue;
use crate::{Array, DataType, Result, Type, bail, error};

pub(super) fn element_type(dtype: DataType) -> String {
    match dtype {
        DataType::String => "String".into(),
        DataType::Complex64 => "onnxdsl::element::Complex32".into(),
        DataType::Complex128 => "onnxdsl::element::Complex64".into(),
        _ if dtype == DataType::Bool || is_number(dtype) => format!("{dtype:?}").to_lowercase(),
        _ => format!("onnxdsl::element::{dtype:?}"),
    }
}

pub(super) fn rust_type(ty: &Type) -> Result<String> {
    let is_tensor = |ty: &Type| ty.dtype().is_some();
    Ok(match ty {
        Type::Tensor(dtype, _) => format!("Tensor<{}>", element_type(*dtype)),
        Type::Sequence(item) if is_tensor(item) => {
            rust_type(item)?.replacen("Tensor", "Sequence", 1)
        }
        Type::Optional(item) if !matches!(**item, Type::Optional(_)) => {
            format!("Optional<{}>", rust_type(item)?)
        }
        Type::Unknown => bail!("its type is neither declared nor can it be inferred"),
        _ => bail!("a script has no type for {ty}"),
    })
}

/// Whether the type is a `Number`.
pub(super) fn is_number(dtype: DataType) -> bool {
    use DataType::{BF16, F16, F32, F64};
    matches!(dtype, F16 | BF16 | F32 | F64) || dtype.is_integer() && dtype.bits() >= Some(8)
}

/// A type of Rust's own that holds each value of a narrow one.
pub(super) fn carrier(dtype: DataType) -> DataType {
    match dtype {
        DataType::F64 => dtype,
        _ if dtype.is_float() => DataType::F32,
        _ if dtype.is_integer() && !is_number(dtype) => DataType::I8,
        _ => dtype,
    }
}

/// The array in its [`carrier`], if casting that back gives the same bits.
pub(super) fn widened(array: &Array) -> Option<Array> {
    let wide = array.cast(carrier(array.dtype())).ok()?;
    (wide.cast(array.dtype()).ok()? == *array).then_some(wide)
}

/// Defines the shortest source of a float, and whether that names its type.
macro_rules! floats {
    ($($function:ident: $float:ident;)*) => {$(
        fn $function(value: $float) -> (String, bool) {
            use std::$float::consts;
            let known = [
                ($float::NAN, "NAN"),
                ($float::INFINITY, "INFINITY"),
                ($float::NEG_INFINITY, "NEG_INFINITY"),
                ($float::MAX, "MAX"),
                ($float::MIN, "MIN"),
                (consts::PI, "consts::PI"),
                (consts::SQRT_2, "consts::SQRT_2"),
                (consts::FRAC_1_SQRT_2, "consts::FRAC_1_SQRT_2"),
            ];
            let ty = stringify!($float);
            match known.iter().find(|(known, _)| known.to_bits() == value.to_bits()) {
                Some((_, name)) if name.contains("::") => (format!("std::{ty}::{name}"), true),
                Some((_, name)) => (format!("{ty}::{name}"), true),
                None if value.is_nan() => (format!("{ty}::from_bits({:#x})", value.to_bits()), true),
                None => (format!("{value:?}"), false),
            }
        }
    )*};
}

floats! {
    single: f32;
    double: f64;
}

/// An `f32` for a place where Rust reads a bare literal as `f64`, which would round twice.
fn host_single(value: f32) -> String {
    match single(value) {
        (source, false) if source.parse().map(|wide: f64| wide as f32) != Ok(value) => {
            source + "_f32"
        }
        (source, _) => source,
    }
}

/// An integer for a place where Rust reads a bare literal as `i32`.
pub(super) fn integer(value: impl Into<i128>) -> Expr {
    const MIN: i128 = i64::MIN as i128;
    const MAX: i128 = i64::MAX as i128;
    match value.into() {
        MIN => text("i64::MIN"),
        MAX => text("i64::MAX"),
        value if value.abs() <= i32::MAX.into() => text(value),
        value if value < MAX => text(format!("{value}_i64")),
        value => text(format!("{value}_u64")),
    }
}

pub(super) fn integers(values: &[i64]) -> Expr {
    list(values.iter().map(|&value| integer(value)).collect(), "0")
}

/// `example` gives an empty list its type.
fn list(items: Vec<Expr>, example: &str) -> Expr {
    if items.is_empty() { text(format!("[{example}; 0]")) } else { array(items) }
}

/// A scalar or vector as host numbers, for a place that already has their element type.
pub(super) fn host(constant: &Array) -> Option<Expr> {
    let mut items: Vec<Expr> = match constant.dtype() {
        DataType::Bool => constant.values::<bool>().ok()?.iter().map(text).collect(),
        DataType::U64 if constant.rank() == 0 => vec![integer(constant.item::<u64>().ok()?)],
        DataType::U64 => return None,
        dtype if !is_number(dtype) => return None,
        dtype if dtype.is_integer() => constant.to_i64s().ok()?.into_iter().map(integer).collect(),
        dtype => {
            let values = constant.to_f64s().ok().filter(|all| all.iter().all(|x| !x.is_nan()))?;
            let source =
                |x| if dtype == DataType::F64 { double(x).0 } else { host_single(x as f32) };
            values.into_iter().map(source).map(Expr::Text).collect()
        }
    };
    match constant.dims() {
        [] => items.pop(),
        [_] if !items.is_empty() => Some(array(items)),
        _ => None,
    }
}

/// The elements, of which the first names their type.
pub(super) fn elements(constant: &Array) -> Result<Vec<Expr>> {
    fn each<T: crate::Element>(
        array: &Array,
        source: impl Fn(&T) -> (String, bool),
    ) -> Result<Vec<(String, bool)>> {
        Ok(array.values::<T>()?.iter().map(source).collect())
    }
    let (dtype, ty) = (constant.dtype(), element_type(constant.dtype()));
    let made = |function: &str, arguments: String| (format!("{ty}::{function}({arguments})"), true);
    let sources = match dtype {
        DataType::Bool => each(constant, |flag: &bool| (flag.to_string(), true))?,
        DataType::String => each(constant, |text: &String| made("from", format!("{text:?}")))?,
        DataType::F32 => each(constant, |&value| single(value))?,
        DataType::F64 => each(constant, |&value| double(value))?,
        DataType::U64 => each(constant, |value: &u64| (value.to_string(), false))?,
        DataType::Complex64 => each(constant, |z: &Complex32| {
            made("new", format!("{}, {}", single(z.re).0, single(z.im).0))
        })?,
        DataType::Complex128 => each(constant, |z: &Complex64| {
            made("new", format!("{}, {}", double(z.re).0, double(z.im).0))
        })?,
        _ if dtype.is_integer() && is_number(dtype) => {
            constant.to_i64s()?.iter().map(|value| (value.to_string(), false)).collect()
        }
        _ => {
            let words = constant.clone().reinterpreted(dtype.word())?.to_i64s()?;
            words.iter().map(|bits| made("from_bits", format!("{bits:#x}"))).collect()
        }
    };
    let typed = |(position, (source, has_type)): (usize, (String, bool))| {
        Expr::Text(if position > 0 || has_type { source } else { format!("{source}_{ty}") })
    };
    Ok(sources.into_iter().enumerate().map(typed).collect())
}

pub(super) fn cast(value: Expr, to: DataType) -> Expr {
    value.method(format!("cast::<{}>", element_type(to)), [])
}

/// An expression that makes this tensor.
pub(super) fn tensor(constant: &Array) -> Expr {
    let (dtype, dims) = (constant.dtype(), constant.dims());
    if constant.is_empty() {
        let sizes = array(dims.iter().map(|&size| integer(size as u64)));
        return call(format!("Tensor::<{}>::zeros", element_type(dtype)), [sizes]);
    }
    if let Some(wide) = (carrier(dtype) != dtype).then(|| widened(constant)).flatten() {
        return cast(tensor(&wide), dtype);
    }
    let mut items = elements(constant).expect("each type is read as itself, or as its bits");
    let Some(inner) = dims.get(1..) else { return call("Tensor::scalar", items) };
    for &size in inner.iter().rev() {
        items = items.chunks(size).map(|row| array(row.to_vec())).collect();
    }
    Expr::List("tensor![".into(), items, "]")
}

/// An attribute of numbers or text.
pub(super) fn attribute(value: &AttributeValue) -> Result<Expr> {
    let string = |bytes: &Vec<u8>| {
        str::from_utf8(bytes).map(quoted).map_err(|_| error!("a script's strings must be UTF-8"))
    };
    Ok(match value {
        AttributeValue::Int(value) => integer(*value),
        AttributeValue::Float(value) => text(host_single(*value)),
        AttributeValue::String(bytes) => string(bytes)?,
        AttributeValue::Ints(values) => integers(values),
        AttributeValue::Floats(values) => {
            list(values.iter().map(|&value| text(host_single(value))).collect(), "0.0")
        }
        AttributeValue::Strings(all) => {
            list(all.iter().map(string).collect::<Result<_>>()?, "\"\"")
        }
        other => bail!("a script cannot give an attribute of the kind {:?}", other.kind()),
    })
}
