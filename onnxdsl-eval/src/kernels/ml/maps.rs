//! Operators that take or give maps.

use std::sync::Arc;

use onnxdsl_core::infer::ml::{Table, class_labels, vocabulary};
use onnxdsl_core::{Arrange, Array, DataType, Result, Shape, Type, Value, bail, ensure};

use super::lookup::{positions, translated};
use crate::call::{Call, Outputs, one};
use crate::execute::check_memory;

fn entries(call: &mut Call<'_>) -> Result<(Array, Array)> {
    match call.take_value(0)? {
        Value::Map(entries) => Ok(Arc::unwrap_or_clone(entries)),
        other => bail!("expected a map, found {}", other.ty()),
    }
}

pub(super) fn cast_map(call: &mut Call<'_>) -> Result<Outputs> {
    let ((keys, values), to) = (entries(call)?, call.output_dtype(0)?);
    let mut order = keys.to_i64s()?;
    order.arrange();
    if call.string("map_form")? == "SPARSE" {
        let len = call.int("max_map")?;
        if let Some(key) = order.iter().find(|key| !(0..len).contains(key)) {
            bail!("the key {key} is out of range for a `max_map` of {len}");
        }
        check_memory(DataType::I64, &[len as usize])?;
        order = (0..len).collect();
    }
    let (values, default) = match (values.dtype(), to) {
        (DataType::F32, DataType::String) => {
            let print = |value: &f32| format!("{value:.6}").to_lowercase();
            (Array::vector(Vec::from_iter(values.values()?.iter().map(print))), padding())
        }
        (_, DataType::String) => (values, padding()),
        _ => (values.cast(to)?, Array::zeros(to, &[1])?),
    };
    one(translated(Table { keys, values, default }, &Array::from_vec(&[1, order.len()], order)?)?)
}

/// The text that onnxruntime gives for a missing key.
fn padding() -> Array {
    Array::vector(["0.f".to_owned()])
}

/// Keys outside the vocabulary are left out.
pub(super) fn dict_vectorizer(call: &mut Call<'_>) -> Result<Outputs> {
    let (keys, values) = entries(call)?;
    let table = Table { keys, default: Array::zeros(values.dtype(), &[1])?, values };
    one(translated(table, &vocabulary(call)?.reshaped(&call.output_dims(0)?)?)?)
}

pub(super) fn zip_map(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, labels) = (call.input(0)?, class_labels(call)?);
    let are_distinct = positions(&labels, &labels)?.into_iter().eq((0..labels.len()).map(Some));
    ensure!(are_distinct, "a label is given twice");
    let rows = x.reshaped(&[x.len() / labels.len(), labels.len()])?;
    let map = |row| Ok(Value::Map(Arc::new((labels.clone(), rows.at(0, row)?))));
    let ty = Type::Map(labels.dtype(), Type::tensor(DataType::F32, Shape::scalar()).into());
    one(Value::sequence(&ty, (0..rows.dims()[0]).map(map).collect::<Result<_>>()?))
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;
    use onnxdsl_core::ir::Operation;
    use onnxdsl_core::{Op, attributes};

    use super::*;
    use crate::cases::check;

    fn map<const N: usize>(keys: [i64; N], values: [f32; N]) -> Value {
        Value::Map(Arc::new((Array::vector(keys), Array::vector(values))))
    }

    fn run(op: Op, attributes: &Attributes, input: Value) -> Result<Value> {
        Ok(crate::execute(Operation { op, attributes, output_count: 1 }, &mut [Some(input)])?
            .remove(0))
    }

    fn row<const N: usize>(values: [f32; N]) -> Value {
        Array::from_vec(&[1, N], values.to_vec()).unwrap().into()
    }

    #[test]
    fn a_cast_map_is_in_the_order_of_its_keys() {
        let cast = |attributes| run(Op::CastMap, &attributes, map([2, 0], [5.0, 7.0]));
        assert_eq!(cast(attributes!()).unwrap(), row([7.0, 5.0]));
        let sparse = |len: i64| cast(attributes!(map_form = "SPARSE", max_map = len));
        assert_eq!(sparse(4).unwrap(), row([7.0, 0.0, 5.0, 0.0]));
        assert!(sparse(2).unwrap_err().message().contains("the key 2 is out of range"));
    }

    #[test]
    fn text_is_parsed() {
        let map = Value::Map(Arc::new((Array::vector([0_i64]), Array::vector(["1.5".to_owned()]))));
        assert_eq!(run(Op::CastMap, &attributes!(), map).unwrap(), row([1.5]));
    }

    #[test]
    fn a_vocabulary_picks_values() {
        let pick = |attributes| run(Op::DictVectorizer, &attributes, map([2, 0], [5.0, 7.0]));
        assert_eq!(pick(attributes!(int64_vocabulary = vec![9_i64, 2])).unwrap(), row([0.0, 5.0]));
        let error = pick(attributes!(string_vocabulary = &["a"][..])).unwrap_err();
        assert!(error.message().contains("keys must be string"));
    }

    #[test]
    fn each_row_becomes_a_map() {
        let labels = attributes!(classlabels_int64s = vec![4_i64, 3]);
        let Value::Sequence { items, .. } = run(Op::ZipMap, &labels, row([1.0, 2.0])).unwrap()
        else {
            panic!("ZipMap gives a sequence");
        };
        assert_eq!(*items, [map([4, 3], [1.0, 2.0])]);
        check(&[
            "ZipMap<classlabels_strings = [a]>(float[n, 2]) ! 1 labels for 2 columns",
            "ZipMap<classlabels_strings = [a, a]>(float[2] {1, 2}) ! given twice",
        ]);
    }
}
