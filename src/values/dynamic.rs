//! A value whose type is known only at run time.

use std::fmt;
use std::sync::Arc;

use onnxdsl_core::{Array, Shape, Type, Value as Data, ensure, error};

use super::{Carried, Flattened, Source, assemble};
use crate::tensor::display;
use crate::trace::{Handle, OrRaise, Tracked};
use crate::{DataType, Element, FromValues, Optional, Result, Sequence, Tensor, Values};

/// A tensor, sequence, optional or map whose type the compiler does not know.
///
/// Use it in code that learns the types at run time, for example from a model that it loads. A
/// model accepts `Value`s as inputs and can return them as outputs. `Value::from` wraps a typed
/// value, and [`downcast`](Self::downcast) gets the typed value back. Cloning is cheap.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::{DataType, Value};
///
/// let value = Value::from_bytes(DataType::I16, [2], &[1, 0, 255, 255])?;
/// assert_eq!(value.downcast::<Tensor<i16>>()?, tensor![1, -1]);
/// assert!(value.downcast::<Tensor<f32>>().is_err());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias = "OrtValue")]
#[derive(Clone)]
pub struct Value(Tracked);

impl Value {
    /// Creates a tensor from the little-endian bytes of its elements, in row-major order.
    ///
    /// An element of fewer than 8 bits takes the low bits of a byte of its own.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{DataType, Value};
    ///
    /// let value = Value::from_bytes(DataType::U16, [2], &[1, 0, 0, 1])?;
    /// assert_eq!(value.downcast::<Tensor<u16>>()?, tensor![1, 256]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `dtype` is the string type, if the number of bytes does not match the sizes, or if
    /// a byte has a bit set that its element does not use.
    #[doc(alias = "frombuffer")]
    pub fn from_bytes(dtype: DataType, dims: impl AsRef<[usize]>, bytes: &[u8]) -> Result<Self> {
        if let Some(bits @ ..8) = dtype.bits() {
            let fit = bytes.iter().all(|byte| byte >> bits == 0);
            ensure!(fit, "each byte must hold one {dtype}, in its low {bits} bits");
        }
        Array::from_bytes(dtype, dims.as_ref(), bytes).map(Self::of)
    }

    /// Returns the little-endian bytes of a tensor's elements, in row-major order.
    ///
    /// This is the form that [`from_bytes`](Self::from_bytes) takes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(onnxdsl::Value::from(tensor![1_u16, 256]).to_bytes()?, [1, 0, 0, 1]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the value is not a tensor, holds strings, or is a [graph
    /// value](Tensor#data-and-graph-values).
    #[doc(alias = "tobytes")]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let dense = self.array()?.to_dense();
        let bytes = dense.dense_bytes().ok_or_else(|| error!("strings have no fixed-size bytes"));
        bytes.map(Vec::from)
    }

    /// Creates a sequence of tensors of the element type `dtype`. The tensors may differ in shape.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{DataType, Value};
    ///
    /// let value = Value::sequence(DataType::I32, [tensor![1].into(), tensor![2, 3].into()])?;
    /// assert_eq!(value.downcast::<Sequence<i32>>()?.concat(0), tensor![1, 2, 3]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if an item is not a tensor of `dtype`, or is a [graph
    /// value](Tensor#data-and-graph-values).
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

    /// Creates an optional that holds `item`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let value = onnxdsl::Value::some(tensor![1, 2])?;
    /// assert_eq!(value.downcast::<Optional<Tensor<i32>>>()?.get(), tensor![1, 2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the item is a [graph value](Tensor#data-and-graph-values).
    pub fn some(item: impl Into<Self>) -> Result<Self> {
        let item = item.into().into_handle().into_data()?;
        Ok(Self::of(Data::optional(&item.ty(), Some(item))))
    }

    /// Creates an empty optional, of the type that could hold `example`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let value = onnxdsl::Value::none_like(tensor![1_i64]);
    /// assert_eq!(value.downcast::<Optional<Tensor<i64>>>()?.to_option(), None);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn none_like(example: impl Into<Self>) -> Self {
        Self::of(Data::optional(&example.into().handle().ty(), None))
    }

    /// Creates an ONNX map from a vector of keys and a vector of values.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let map = onnxdsl::Value::map(tensor!["cat", "dog"], tensor![0.25_f32, 0.75])?;
    /// let (keys, _) = map.as_map().unwrap();
    /// assert_eq!(keys.downcast::<Tensor<String>>()?, tensor!["cat", "dog"]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless `keys` and `values` are vectors of one length, and the keys are integers or
    /// strings. It also fails if either is a [graph value](Tensor#data-and-graph-values).
    #[doc(alias = "dict")]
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

    /// Returns the element type, or `None` if the value is not a tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{DataType, Value};
    ///
    /// assert_eq!(Value::from(tensor![1_u8]).dtype(), Some(DataType::U8));
    /// ```
    pub fn dtype(&self) -> Option<DataType> {
        self.handle().dtype().ok()
    }

    /// Returns the size of each axis, or `None` unless the value is a tensor whose sizes are all
    /// fixed.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(onnxdsl::Value::from(tensor![[1, 2, 3]]).dims(), Some(&[1, 3][..]));
    /// ```
    #[doc(alias = "shape")]
    pub fn dims(&self) -> Option<&[usize]> {
        match self.handle() {
            Handle::Data(_) => self.handle().constant().map(Array::dims),
            Handle::Graph(value) => value.dims.as_deref(),
        }
    }

    /// Returns the type and the shape as text, in the notation of
    /// [`ValueInfo::type_name`](crate::ValueInfo::type_name).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(onnxdsl::Value::from(tensor![[1_i64, 2]]).type_name(), "int64[1, 2]");
    /// ```
    pub fn type_name(&self) -> String {
        match self.handle() {
            Handle::Data(data) => data.ty().to_string(),
            traced => traced.ty().to_string(),
        }
    }

    /// Returns the value as the Rust type `V`, such as `Tensor<f32>`. No element is copied or
    /// converted.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let value = onnxdsl::Value::from(tensor![1_i64, 2]);
    /// assert_eq!(value.downcast::<Tensor<i64>>()?, tensor![1, 2]);
    /// assert!(value.downcast::<Tensor<i32>>().is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the value does not have the type `V`.
    pub fn downcast<V: FromValues>(&self) -> Result<V> {
        assemble(vec![self.handle().clone()])
    }

    /// Converts the elements of a tensor to the type `to`, as [`Tensor::cast`] does.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let value = onnxdsl::Value::from(tensor![1.9, -1.9]).cast(onnxdsl::DataType::I64)?;
    /// assert_eq!(value.downcast::<Tensor<i64>>()?, tensor![1, -1]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the value is not a tensor, if a string is not a number, or if the types differ and
    /// one of them is complex.
    #[doc(alias = "astype")]
    pub fn cast(&self, to: DataType) -> Result<Self> {
        crate::tensor::lower::cast(self.handle().clone(), to).map(Self::of)
    }

    /// Returns the items of a sequence, or `None` if the value is not a sequence or is a [graph
    /// value](Tensor#data-and-graph-values).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::Value;
    ///
    /// let value = Value::from(Sequence::of([tensor![1, 2]]));
    /// assert_eq!(value.as_sequence(), Some(vec![Value::from(tensor![1, 2])]));
    /// ```
    pub fn as_sequence(&self) -> Option<Vec<Self>> {
        let Handle::Data(Data::Sequence { items, .. }) = self.handle() else { return None };
        Some(items.iter().cloned().map(Self::of).collect())
    }

    /// Returns the content of an optional, or `None` if the value is not an optional or is a [graph
    /// value](Tensor#data-and-graph-values).
    ///
    /// An empty optional gives `Some(None)`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::Value;
    ///
    /// let item = Value::from(tensor![1]);
    /// assert_eq!(item.as_optional(), None);
    /// assert_eq!(Value::none_like(item.clone()).as_optional(), Some(None));
    /// assert_eq!(Value::some(item.clone())?.as_optional(), Some(Some(item)));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn as_optional(&self) -> Option<Option<Self>> {
        let Handle::Data(Data::Optional { item, .. }) = self.handle() else { return None };
        Some(item.as_deref().cloned().map(Self::of))
    }

    /// Returns the keys and the values of a map as two vectors, or `None` if the value is not a map
    /// or is a [graph value](Tensor#data-and-graph-values).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let map = onnxdsl::Value::map(tensor![7_i64], tensor![0.5_f32])?;
    /// assert_eq!(map.as_map(), Some((tensor![7_i64].into(), tensor![0.5_f32].into())));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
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

/// Returns the tensor that the value holds, as [`Value::downcast`] does.
///
/// # Errors
///
/// Fails if the value is not a tensor with the element type `T`.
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

/// Two values are equal if they have the same type, shape and elements. Unlike in a [`Tensor`], a
/// NaN equals itself.
///
/// # Panics
///
/// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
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
