//! What flows along a graph's edges when it runs.

use std::sync::Arc;

use crate::{Array, Result, Type, error};

/// Data of any ONNX type. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Tensor(Array),
    /// The item type is kept so that an empty sequence has one.
    Sequence {
        item_type: Arc<Type>,
        items: Arc<Vec<Value>>,
    },
    Optional {
        item_type: Arc<Type>,
        item: Option<Arc<Value>>,
    },
    /// Keys and values, as two vectors of one length.
    Map(Arc<(Array, Array)>),
}

impl Value {
    pub fn sequence(item_type: &Type, items: Vec<Value>) -> Self {
        Self::Sequence { item_type: Arc::new(item_type.without_shapes()), items: Arc::new(items) }
    }

    pub fn optional(item_type: &Type, item: Option<Value>) -> Self {
        Self::Optional { item_type: Arc::new(item_type.without_shapes()), item: item.map(Arc::new) }
    }

    /// The type, with the shape if this is a tensor.
    pub fn ty(&self) -> Type {
        match self {
            Self::Tensor(array) => array.ty(),
            Self::Sequence { item_type, .. } => Type::Sequence(item_type.clone()),
            Self::Optional { item_type, .. } => Type::Optional(item_type.clone()),
            Self::Map(map) => {
                let value = Type::tensor(map.1.dtype(), crate::Shape::scalar());
                Type::Map(map.0.dtype(), Arc::new(value))
            }
        }
    }

    pub fn as_tensor(&self) -> Result<&Array> {
        match self {
            Self::Tensor(array) => Ok(array),
            other => Err(error!("expected a tensor, found {}", other.ty())),
        }
    }

    pub fn into_tensor(self) -> Result<Array> {
        match self {
            Self::Tensor(array) => Ok(array),
            other => other.as_tensor().cloned(),
        }
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Tensor(array)
    }
}
