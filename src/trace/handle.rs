//! A value with no Rust type: data, or a value of the graph being exported.

use std::borrow::Cow;
use std::sync::Arc;

use onnxdsl_core::compare::{Tolerance, compare_values};
use onnxdsl_core::graph::ValueId;
use onnxdsl_core::infer::Fact;
use onnxdsl_core::{Array, DataType, Dim, Dims, Shape, SourceLocation, Type, Value, error};

use super::ScopeId;
use super::context::shared_vector;
use crate::Result;

/// What every typed value wraps. Everything below the typed layer works on these.
#[derive(Clone, Debug)]
pub enum Handle {
    Data(Value),
    Graph(Arc<GraphValue>),
}

#[derive(Debug)]
pub struct GraphValue {
    /// In the graph of the trace that made it.
    pub(crate) id: ValueId,
    pub(crate) fact: Fact,
    /// The sizes, if all are fixed.
    pub(crate) dims: Option<Dims>,
    pub(crate) scope: ScopeId,
    pub(crate) origin: Option<SourceLocation>,
}

impl Handle {
    /// A constant vector. The commonest ones are shared, as making them would dominate a slice.
    pub(crate) fn list(values: &[i64]) -> Self {
        shared_vector(values).into()
    }

    pub(crate) fn fact(&self) -> Cow<'_, Fact> {
        match self {
            Self::Data(Value::Tensor(array)) => Cow::Owned(array.clone().into()),
            Self::Data(container) => Cow::Owned(type_of(container).into()),
            Self::Graph(value) => Cow::Borrowed(&value.fact),
        }
    }

    pub(crate) fn ty(&self) -> Cow<'_, Type> {
        match self {
            Self::Data(value) => Cow::Owned(type_of(value)),
            Self::Graph(value) => Cow::Borrowed(&value.fact.ty),
        }
    }

    pub(crate) fn dtype(&self) -> Result<DataType> {
        let dtype = match self {
            Self::Data(value) => value.as_tensor().ok().map(Array::dtype),
            Self::Graph(value) => value.fact.dtype(),
        };
        dtype.ok_or_else(|| error!("expected a tensor, found {}", self.ty()))
    }

    pub(crate) fn shape(&self) -> Shape {
        self.ty().shape().clone()
    }

    pub(crate) fn rank(&self) -> Option<usize> {
        match self {
            Self::Data(value) => value.as_tensor().ok().map(Array::rank),
            Self::Graph(value) => value.fact.rank(),
        }
    }

    /// The rank, for an operation that cannot be exported without it.
    pub(crate) fn known_rank(&self, of: &str) -> Result<usize> {
        self.rank().ok_or_else(|| {
            let remedy = match super::custom_without_shapes(self) {
                Some(name) => {
                    format!("it comes from `{name}`, so give that `op::Custom` its `shapes`")
                }
                None => "declare the script's inputs with `#[shape(..)]`".into(),
            };
            error!("this needs the rank of {of}, which is unknown; {remedy}")
        })
    }

    /// What is known of the size of `axis`, which may count from the end.
    pub(crate) fn size(&self, axis: i64) -> Dim {
        self.ty().shape().dim(axis)
    }

    /// The data of a tensor that has some.
    pub(crate) fn constant(&self) -> Option<&Array> {
        match self {
            Self::Data(Value::Tensor(array)) => Some(array),
            _ => None,
        }
    }

    /// The id of a graph value within its trace.
    pub(crate) fn id(&self) -> Option<ValueId> {
        match self {
            Self::Data(_) => None,
            Self::Graph(value) => Some(value.id),
        }
    }

    /// Whether both are certain to hold the same value.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        const WORTH_COMPARING: usize = 16;
        match (self, other) {
            (Self::Graph(a), Self::Graph(b)) => Arc::ptr_eq(a, b),
            (Self::Data(Value::Tensor(a)), Self::Data(Value::Tensor(b))) => {
                a.is_same_view(b) || a.len() <= WORTH_COMPARING && a == b
            }
            (Self::Data(a), Self::Data(b)) => a == b,
            _ => false,
        }
    }

    pub(crate) fn is_empty_sequence(&self) -> bool {
        matches!(self, Self::Data(Value::Sequence { items, .. }) if items.is_empty())
    }

    /// Whether this is a container that is known to be empty.
    pub(crate) fn holds_nothing(&self) -> bool {
        self.is_empty_sequence() || matches!(self, Self::Data(Value::Optional { item: None, .. }))
    }

    pub(crate) fn data(&self) -> Result<&Value> {
        match self {
            Self::Data(value) => Ok(value),
            Self::Graph(value) => Err(value.has_no_data()),
        }
    }

    pub(crate) fn into_data(self) -> Result<Value> {
        match self {
            Self::Data(value) => Ok(value),
            Self::Graph(value) => Err(value.has_no_data()),
        }
    }
}

/// Data is equal by its type and its elements, where NaN equals itself. A graph value equals only itself.
impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Data(a), Self::Data(b)) => {
                compare_values(a, b, Some(Tolerance::EXACT)).is_none()
            }
            _ => self.is_same(other),
        }
    }
}

/// The type of some data, with the sizes that all the items of a container share.
fn type_of(data: &Value) -> Type {
    let shared = |a: Type, b: Type| a.join(&b).unwrap_or_default();
    let precise = match data {
        Value::Sequence { items, .. } => {
            items.iter().map(type_of).reduce(shared).map(|item| Type::Sequence(item.into()))
        }
        Value::Optional { item: Some(item), .. } => Some(Type::Optional(type_of(item).into())),
        _ => None,
    };
    precise.unwrap_or_else(|| data.ty())
}

impl GraphValue {
    /// How messages refer to this value.
    pub(crate) fn describe(&self) -> String {
        match self.origin {
            Some(line) => format!("the graph value {} from {line}", self.fact.ty),
            None => format!("the graph value {}", self.fact.ty),
        }
    }

    fn has_no_data(&self) -> crate::Error {
        error!(
            "{} has no data to read until the model runs; use tensor operations on it",
            self.describe()
        )
    }
}

impl From<Value> for Handle {
    fn from(value: Value) -> Self {
        Self::Data(value)
    }
}

impl From<Array> for Handle {
    fn from(array: Array) -> Self {
        Self::Data(array.into())
    }
}

impl From<&Handle> for Handle {
    fn from(handle: &Handle) -> Self {
        handle.clone()
    }
}

impl From<i64> for Handle {
    fn from(value: i64) -> Self {
        Array::scalar(value).into()
    }
}

impl From<Vec<i64>> for Handle {
    fn from(values: Vec<i64>) -> Self {
        Array::vector(values).into()
    }
}
