//! An operator with its attributes.

use super::{AttributeValue, Attributes, Graph};
use crate::array::resolve_axis;
use crate::schema::Absent;
use crate::{Array, DataType, Error, Op, Result, error};

/// One use of an operator's newest version. Attributes that it lacks read as the schema's default.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub op: Op,
    pub attributes: &'a Attributes,
    /// How many outputs are wanted, counting omitted ones before the last.
    pub output_count: usize,
}

/// Defines `$optional`, which is `None` with neither a value nor a default, and `$required`.
macro_rules! getters {
    ($($optional:ident, $required:ident -> $ty:ty {
        $value:pat => $from_value:expr $(, $default:pat => $from_default:expr)?
    })*) => {$(
        pub fn $optional(&self, name: &str) -> Option<$ty> {
            match self.attributes.get(name) {
                Some($value) => Some($from_value),
                Some(_) => None,
                None => match self.op.newest().attribute(name)?.absent {
                    $($default => Some($from_default),)?
                    _ => None,
                },
            }
        }

        pub fn $required(&self, name: &str) -> Result<$ty> {
            self.$optional(name).ok_or_else(|| missing(name))
        }
    )*};
}

impl<'a> Operation<'a> {
    getters! {
        optional_int, int -> i64 { AttributeValue::Int(value) => *value, Absent::Int(value) => value }
        optional_float, float -> f32 {
            AttributeValue::Float(value) => *value, Absent::Float(value) => value
        }
        optional_string, string -> &'a str {
            AttributeValue::String(bytes) => str::from_utf8(bytes).ok()?, Absent::String(text) => text
        }
        optional_ints, ints -> &'a [i64] {
            AttributeValue::Ints(values) => values, Absent::Ints(values) => values
        }
        optional_floats, floats -> &'a [f32] {
            AttributeValue::Floats(values) => values, Absent::Floats(values) => values
        }
        optional_strings, strings -> Vec<&'a str> {
            AttributeValue::Strings(texts) => {
                texts.iter().map(|bytes| str::from_utf8(bytes).ok()).collect::<Option<_>>()?
            },
            Absent::Strings(texts) => texts.to_vec()
        }
        optional_tensor, tensor -> &'a Array { AttributeValue::Tensor(tensor) => &tensor.array }
        optional_graph, graph -> &'a Graph { AttributeValue::Graph(graph) => graph }
    }

    /// The output of a well-formed Constant, unless it is sparse or a reference.
    pub fn constant_value(&self) -> Option<Array> {
        let (Op::Constant, [attribute]) = (self.op, &**self.attributes) else { return None };
        let spec = Op::Constant.newest().attribute(&attribute.name)?;
        attribute.value.to_constant().ok().filter(|_| spec.kind == attribute.value.kind())
    }

    /// Those of its attributes that `op` has too.
    pub fn attributes_for(&self, op: Op) -> Attributes {
        let shared = self.attributes.iter().filter(|it| op.newest().attribute(&it.name).is_some());
        Attributes(shared.cloned().collect())
    }

    /// An integer attribute that says yes or no. Unset means no.
    pub fn flag(&self, name: &str) -> bool {
        self.optional_int(name).is_some_and(|value| value != 0)
    }

    /// The attribute `axis`, counted from the first of `rank` axes.
    pub fn axis(&self, rank: usize) -> Result<usize> {
        resolve_axis(self.int("axis")?, rank)
    }

    /// An integer attribute that holds an element type's code. Zero counts as unset.
    pub fn optional_dtype(&self, name: &str) -> Result<Option<DataType>> {
        let code = self.optional_int(name).filter(|&code| code != 0);
        code.map(|code| {
            let dtype = i32::try_from(code).ok().and_then(DataType::from_code);
            dtype.ok_or_else(|| error!("attribute `{name}` is {code}, which is no element type"))
        })
        .transpose()
    }

    pub fn dtype(&self, name: &str) -> Result<DataType> {
        self.optional_dtype(name)?.ok_or_else(|| missing(name))
    }

    /// What a string attribute selects from `choices`. The error lists them.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.string(name)?;
        let chosen = choices.iter().find(|(text, _)| *text == given);
        chosen.map(|&(_, choice)| choice).ok_or_else(|| {
            let texts: Vec<_> = choices.iter().map(|(text, _)| text).collect();
            error!("attribute `{name}` is {given:?}, but the choices are {texts:?}")
        })
    }
}

fn missing(name: &str) -> Error {
    error!("attribute `{name}` is missing or malformed")
}
