//! What is known of a value before it is computed.

use std::sync::{Arc, LazyLock};

use smol_str::format_smolstr;

use crate::types::Sizes;
use crate::{Array, DataType, Dim, Shape, Type, Value};

/// Integer tensors with more elements than this are not followed element by element.
pub(super) const MAX_TRACKED: usize = crate::array::MAX_RANK * 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub ty: Type,
    content: Content,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Content {
    #[default]
    Unknown,
    /// Behind a pointer, which halves the size of a fact.
    Constant(Arc<Array>),
    /// The elements of a small integer tensor, in row-major order.
    Sizes(Arc<[Dim]>),
}

impl Fact {
    /// What is known of an omitted input.
    pub fn nothing() -> &'static Self {
        static NOTHING: LazyLock<Fact> = LazyLock::new(Fact::default);
        &NOTHING
    }

    /// A small integer tensor with these elements, so that named sizes survive arithmetic on shapes.
    pub fn of_sizes(dtype: DataType, dims: &[usize], sizes: &[Dim]) -> Self {
        let fixed: Option<Vec<i64>> = sizes.iter().map(Dim::fixed).collect();
        if let Some(Ok(array)) = fixed.map(|values| Array::from_vec(dims, values)?.cast(dtype)) {
            return array.into();
        }
        // Narrower types could wrap round.
        let tracked = dtype == DataType::I64 && sizes.len() <= MAX_TRACKED;
        Self {
            ty: Type::Tensor(dtype, Shape::fixed(dims)),
            content: if tracked { Content::Sizes(sizes.into()) } else { Content::Unknown },
        }
    }

    pub fn dtype(&self) -> Option<DataType> {
        self.ty.dtype()
    }

    pub fn shape(&self) -> &Shape {
        self.ty.shape()
    }

    pub fn rank(&self) -> Option<usize> {
        self.shape().rank()
    }

    pub fn constant(&self) -> Option<&Array> {
        match &self.content {
            Content::Constant(array) => Some(array),
            _ => None,
        }
    }

    /// Keeps only the type, and so lets go of a constant's memory.
    #[inline]
    pub fn forget_elements(&mut self) {
        self.content = Content::Unknown;
    }

    /// Gives each unknown size a name of its own, so that it is recognised where it turns up again.
    /// `count` is the number of such names so far.
    pub fn name_unknown_sizes(&mut self, count: &mut usize) {
        if let Type::Tensor(_, shape) = &mut self.ty
            && shape.dims().is_some_and(|dims| dims.contains(&Dim::Unknown))
        {
            *shape = shape.map(|dim| match dim {
                Dim::Unknown => {
                    *count += 1;
                    Dim::named(format_smolstr!("\0{count}"))
                }
                known => known.clone(),
            });
        }
    }

    /// The elements of a constant integer tensor.
    pub fn ints(&self) -> Option<Vec<i64>> {
        self.constant().filter(|array| array.dtype().is_integer())?.to_i64s().ok()
    }

    /// The element of an integer tensor that holds one, as far as it is known.
    pub fn only_size(&self) -> Dim {
        self.sizes().and_then(|mut one| one.pop()).unwrap_or_default()
    }

    /// The elements of a small integer tensor, each as far as it is known. `None` if not even
    /// their number is.
    pub fn sizes(&self) -> Option<Sizes> {
        let count = usize::try_from(self.shape().element_count().fixed()?).ok()?;
        if count > MAX_TRACKED || !self.dtype()?.is_integer() {
            return None;
        }
        Some(match &self.content {
            Content::Sizes(sizes) => Sizes::from(&sizes[..]),
            Content::Constant(_) => self.ints()?.into_iter().map(Dim::Fixed).collect(),
            Content::Unknown => Sizes::from_elem(Dim::Unknown, count),
        })
    }
}

impl From<Type> for Fact {
    fn from(ty: Type) -> Self {
        Self { ty, content: Content::Unknown }
    }
}

impl From<Array> for Fact {
    fn from(array: Array) -> Self {
        Self { ty: array.ty(), content: Content::Constant(array.into()) }
    }
}

impl From<&Value> for Fact {
    fn from(value: &Value) -> Self {
        match value {
            Value::Tensor(array) => array.clone().into(),
            other => other.ty().into(),
        }
    }
}
