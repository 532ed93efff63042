//! Tensors in ONNX's wire format.

use std::ops::Range;
use std::path::Path;

use onnxdsl_core::ir::Initializer;
use onnxdsl_core::proto::{self, TensorMessage};
use onnxdsl_core::{Context, file};

use crate::trace::{Handle, OrRaise};
use crate::{DataType, Element, Result, Tensor};

/// A named tensor of any element type, as ONNX stores it in a model or a `.pb` file.
///
/// Converting to or from a [`Tensor`] shares the elements instead of copying them. `==` compares
/// the bits of the elements, so a NaN equals itself.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::{DataType, TensorProto};
///
/// let bytes = tensor![[1_i64, 2, 3]].to_proto("ids").to_bytes()?;
/// let proto = TensorProto::from_bytes(&bytes)?;
/// assert_eq!((proto.name(), proto.dtype(), proto.dims()), ("ids", DataType::I64, &[1, 3][..]));
/// assert_eq!(Tensor::<i64>::from_proto(&proto)?, tensor![[1, 2, 3]]);
/// assert!(Tensor::<i32>::from_proto(&proto).is_err());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TensorProto(TensorMessage);

impl TensorProto {
    /// Returns the name of the tensor, which may be empty.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].to_proto("ids").name(), "ids");
    /// ```
    pub fn name(&self) -> &str {
        &self.0.tensor.name
    }

    /// Returns the element type.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1_u8].to_proto("x").dtype(), onnxdsl::DataType::U8);
    /// ```
    #[doc(alias = "data_type")]
    pub fn dtype(&self) -> DataType {
        self.0.tensor.array.dtype()
    }

    /// Returns the size of each axis. A [segment](Self::segment) gives the sizes of the whole
    /// tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].to_proto("x").dims(), [1, 3]);
    /// ```
    #[doc(alias = "shape")]
    pub fn dims(&self) -> &[usize] {
        self.0.dims()
    }

    /// Returns the row-major positions of the elements that are present, if this is only a segment
    /// of a tensor.
    ///
    /// ONNX allows a large tensor to be stored as several segments, which [`join`](Self::join) puts
    /// together. A whole tensor gives `None`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// // These bytes encode element 1 of a `uint8` vector of length 2.
    /// let part = onnxdsl::TensorProto::from_bytes(&[8, 2, 16, 2, 26, 4, 8, 1, 16, 2, 74, 1, 9])?;
    /// assert_eq!(part.segment(), Some(1..2));
    /// assert_eq!(tensor![1, 2].to_proto("whole").segment(), None);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn segment(&self) -> Option<Range<usize>> {
        self.0.segment.as_ref().map(|segment| segment.range.clone())
    }

    /// Puts a tensor together from its [segments](Self::segment), which may come in any order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::TensorProto;
    ///
    /// // Each segment encodes one element of a `uint8` vector of length 2.
    /// let segment = |at: u8, element: u8| {
    ///     TensorProto::from_bytes(&[8, 2, 16, 2, 26, 4, 8, at, 16, at + 1, 74, 1, element])
    /// };
    /// let whole = TensorProto::join([segment(1, 9)?, segment(0, 7)?])?;
    /// assert_eq!(Tensor::<u8>::from_proto(&whole)?, tensor![7, 9]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if there are no segments, or if the segments overlap, leave a gap, or differ in name,
    /// element type or shape.
    pub fn join(segments: impl IntoIterator<Item = Self>) -> Result<Self> {
        let parts = segments.into_iter().map(|segment| segment.0).collect();
        TensorMessage::join(parts).map(|whole| Self(whole.into()))
    }

    /// Reads a tensor from a `.pb` file. If that file names an external data file beside it, the
    /// elements are read from there.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// tensor![1, 2].to_proto("ids").save("ids.pb")?;
    /// let proto = onnxdsl::TensorProto::load("ids.pb")?;
    /// assert_eq!(Tensor::<i32>::from_proto(&proto)?, tensor![1, 2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the file or its data file cannot be read, or if the contents are not a valid
    /// tensor.
    #[doc(alias = "load_tensor")]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load_tensor(path.as_ref()).map(Self)
    }

    /// Writes the tensor to a `.pb` file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// tensor![1, 2].to_proto("ids").save("ids.pb")?;
    /// assert_eq!(onnxdsl::TensorProto::load("ids.pb")?.name(), "ids");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written, or would exceed protobuf's limit of 2 GiB. An existing
    /// file then stays as it was.
    #[doc(alias = "save_tensor")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::save_tensor(&self.0, path.as_ref())
    }

    /// Decodes a tensor from the contents of a `.pb` file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let bytes = tensor![1, 2].to_proto("ids").to_bytes()?;
    /// assert_eq!(onnxdsl::TensorProto::from_bytes(&bytes)?.dims(), [2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the bytes are not a valid tensor, or if the tensor keeps its elements in an
    /// external data file. [`load`](Self::load) can read such a tensor.
    #[doc(alias = "ParseFromString")]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        proto::decode_tensor(bytes, &proto::Memory).map(Self)
    }

    /// Encodes the tensor as the contents of a `.pb` file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let proto = tensor![1, 2].to_proto("ids");
    /// assert_eq!(onnxdsl::TensorProto::from_bytes(&proto.to_bytes()?)?, proto);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the result would exceed protobuf's limit of 2 GiB.
    #[doc(alias = "SerializeToString")]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        proto::encode_tensor(&self.0)
    }
}

impl<T: Element> Tensor<T> {
    /// Returns this tensor as a [`TensorProto`] with the given name, which can be saved as a `.pb`
    /// file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let proto = tensor![1, 2].to_proto("ids");
    /// assert_eq!((proto.name(), proto.dims()), ("ids", &[2][..]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias("from_array", "make_tensor"))]
    #[track_caller]
    pub fn to_proto(&self, name: &str) -> TensorProto {
        TensorProto(Initializer::new(name, self.array().or_raise().clone()).into())
    }

    /// Creates a tensor with the shape and the elements of a [`TensorProto`]. No element is
    /// converted.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let proto = tensor![1_i64, 2].to_proto("ids");
    /// assert_eq!(Tensor::<i64>::from_proto(&proto)?, tensor![1, 2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the element type of `proto` is not `T`, or if `proto` is only a
    /// [segment](TensorProto::segment) of a tensor.
    #[doc(alias = "to_array")]
    pub fn from_proto(proto: &TensorProto) -> Result<Self> {
        let whole = proto.0.clone().into_whole()?;
        Self::checked(Handle::from(whole.array)).context(|| format!("tensor `{}`", whole.name))
    }
}

impl crate::Value {
    /// Creates a value from a [`TensorProto`] of any element type.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let value = onnxdsl::Value::from_proto(&tensor![1_i64, 2].to_proto("ids"))?;
    /// assert_eq!(value.type_name(), "int64[2]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `proto` is only a [segment](TensorProto::segment) of a tensor.
    pub fn from_proto(proto: &TensorProto) -> Result<Self> {
        Ok(Self::of(proto.0.clone().into_whole()?.array))
    }
}
