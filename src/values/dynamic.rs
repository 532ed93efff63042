//! A value whose type is known only at run time.

use std::fmt;
use std::sync::Arc;

use onnxdsl_core::{Array, Shape, Type, Value as Data, ensure, error};

use super::{Carried, Flattened, Source, assemble};
use crate::tensor::display;
use crate::trace::{Handle, OrRaise, Tracked};
use crate::{DataType, Element, FromValues, Optional, Result, Sequence, Tensor, Values};

/// A tensor of any element type, or a sequence, optional or map. Cheap to clone.
///
/// It serves code that learns types at run time, such as from a model that it loads: a model
/// takes `Value`s as inputs and gives them as outputs.
///
/// ```
/// use onnxdsl::prelude::*;
/// use onnxdsl::{DataType, Value};
///
/// let value = Value::from_bytes(DataType::I16, [2], &[1, 0, 255, 255])?;
/// assert_eq!(value.downcast::<Tensor<i16>>()?, tensor![1, -1]);
/// assert!(value.downcast::<Tensor<f32>>().is_err());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Value(Tracked);

impl Value {
    /// A tensor from little-endian elements in row-major order. An element of fewer than 8 bits
    /// takes the low bits of a byte of its own.
    ///
    /// # Errors
    ///
    /// For strings, if the number of bytes does not suit the sizes, or if an unused bit is set.
    pub fn from_bytes(dtype: DataType, dims: impl AsRef<[usize]>, bytes: &[u8]) -> Result<Self> {
        if let Some(bits @ ..8) = dtype.bits() {
            let fit = bytes.iter().all(|byte| byte >> bits == 0);
            ensure!(fit, "each byte must hold one {dtype}, in its low {bits} bits");
        }
        Array::from_bytes(dtype, dims.as_ref(), bytes).map(Self::of)
    }

    /// A tensor's elements, as [`from_bytes`](Self::from_bytes) takes them.
    ///
    /// # Errors
    ///
    /// For strings, and for what is not a tensor with data.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let dense = self.array()?.to_dense();
        let bytes = dense.dense_bytes().ok_or_else(|| error!("strings have no fixed-size bytes"));
        bytes.map(Vec::from)
    }

    /// A sequence of tensors, which may differ in shape.
    ///
    /// # Errors
    ///
    /// If an item is not a tensor of `dtype` with data.
    pub fn sequence(dtype: DataType, items: impl IntoIterator<Item = Self>) -> Result<Self> {
        let checked = |item: Self| {
            ensure!(
                item.dtype() == Some(dtype),
                "expected a tensor of {dtype}, found {}",
                item.handle().ty()
            );
            item.into_handle().into_data()
        };
        let items = items.into_iter().map(checked).collect::<Result<_>>()?;
        Ok(Self::of(Data::sequence(&Type::tensor(dtype, Shape::UNKNOWN), items)))
    }

    /// An optional that holds `item`.
    ///
    /// # Errors
    ///
    /// If the item is a graph value.
    pub fn some(item: impl Into<Self>) -> Result<Self> {
        let item = item.into().into_handle().into_data()?;
        Ok(Self::of(Data::optional(&item.ty(), Some(item))))
    }

    /// An empty optional, of the type that would hold `example`.
    pub fn none_like(example: impl Into<Self>) -> Self {
        Self::of(Data::optional(&example.into().handle().ty(), None))
    }

    /// A map from two vectors of one length.
    ///
    /// # Errors
    ///
    /// If they are not such vectors, or if the keys are neither integers nor strings.
    pub fn map(keys: impl Into<Self>, values: impl Into<Self>) -> Result<Self> {
        let (keys, values) = (keys.into().array()?.clone(), values.into().array()?.clone());
        ensure!(
            keys.rank() == 1 && keys.dims() == values.dims(),
            "a map needs two vectors of one length, not {} and {}",
            keys.ty(),
            values.ty()
        );
        let dtype = keys.dtype();
        ensure!(dtype.is_integer() || dtype == DataType::String, "a map's keys cannot be {dtype}");
        Ok(Self::of(Data::Map(Arc::new((keys, values)))))
    }

    /// The element type, if this is a tensor.
    pub fn dtype(&self) -> Option<DataType> {
        self.handle().dtype().ok()
    }

    /// The size of each axis, if this is a tensor whose sizes are fixed.
    pub fn dims(&self) -> Option<&[usize]> {
        match self.handle() {
            Handle::Data(_) => self.handle().constant().map(Array::dims),
            Handle::Graph(value) => value.dims.as_deref(),
        }
    }

    /// The type as text, as [`ValueInfo::type_name`](crate::ValueInfo::type_name) spells it.
    ///
    /// ```
    /// use onnxdsl::{Value, tensor};
    ///
    /// assert_eq!(Value::from(tensor![[1_i64, 2]]).type_name(), "int64[1, 2]");
    /// ```
    pub fn type_name(&self) -> String {
        match self.handle() {
            Handle::Data(data) => data.ty().to_string(),
            traced => traced.ty().to_string(),
        }
    }

    /// This value under its Rust type, such as `Tensor<f32>`. Nothing is copied or converted.
    ///
    /// # Errors
    ///
    /// If it has another type.
    pub fn downcast<V: FromValues>(&self) -> Result<V> {
        assemble(vec![self.handle().clone()])
    }

    /// A tensor's elements converted as by [`Tensor::cast`].
    ///
    /// # Errors
    ///
    /// If this is not a tensor, if either type is complex, or if a string is not a number.
    pub fn cast(&self, to: DataType) -> Result<Self> {
        crate::tensor::lower::cast(self.handle().clone(), to).map(Self::of)
    }

    /// The items, if this is a sequence with data.
    pub fn as_sequence(&self) -> Option<Vec<Self>> {
        let Handle::Data(Data::Sequence { items, .. }) = self.handle() else { return None };
        Some(items.iter().cloned().map(Self::of).collect())
    }

    /// The content, if this is an optional with data.
    pub fn as_optional(&self) -> Option<Option<Self>> {
        let Handle::Data(Data::Optional { item, .. }) = self.handle() else { return None };
        Some(item.as_deref().cloned().map(Self::of))
    }

    /// The keys and the values, as two vectors, if this is a map with data.
    pub fn as_map(&self) -> Option<(Self, Self)> {
        let Handle::Data(Data::Map(map)) = self.handle() else { return None };
        Some((Self::of(map.0.clone()), Self::of(map.1.clone())))
    }

    pub(crate) fn of(data: impl Into<Handle>) -> Self {
        Self(Tracked::new(data))
    }

    pub(crate) fn handle(&self) -> &Handle {
        self.0.get()
    }

    pub(crate) fn into_handle(self) -> Handle {
        self.0.into_handle()
    }

    fn array(&self) -> Result<&Array> {
        self.handle().data()?.as_tensor()
    }
}

impl<T: Element> From<Tensor<T>> for Value {
    fn from(tensor: Tensor<T>) -> Self {
        Self::of(tensor)
    }
}

impl<T: Element> From<&Tensor<T>> for Value {
    fn from(tensor: &Tensor<T>) -> Self {
        Self::of(tensor.handle())
    }
}

impl<T> From<Sequence<T>> for Value {
    fn from(sequence: Sequence<T>) -> Self {
        Self::of(sequence.handle())
    }
}

impl<V> From<Optional<V>> for Value {
    fn from(optional: Optional<V>) -> Self {
        Self::of(optional.handle())
    }
}

impl<T: Element> TryFrom<Value> for Tensor<T> {
    type Error = crate::Error;

    fn try_from(value: Value) -> Result<Self> {
        Self::checked(value.into_handle())
    }
}

impl Values for Value {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        into.leaf(&self.0)
    }
}

impl FromValues for Value {
    fn assemble(source: &mut dyn Source) -> Result<Self> {
        source.next(Type::Unknown).map(Self::of)
    }
}

impl Carried for Value {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Tracked)) {
        visitor(&mut self.0);
    }
}

/// By type, shape and elements. Unlike in a [`Tensor`], NaN equals itself.
impl PartialEq for Value {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.handle().data().and(other.handle().data()).or_raise();
        self.handle() == other.handle()
    }
}

/// A tensor prints as a [`Tensor`] does, and anything else on one line.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display::display(self.handle(), f)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display::debug(self.handle(), f)
    }
}
