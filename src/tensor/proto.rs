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
/// It shares its elements with the [`Tensor`] on either side. Equality goes by bits, so a NaN
/// equals itself.
///
/// ```
/// use onnxdsl::prelude::*;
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
    /// The name, which may be empty.
    pub fn name(&self) -> &str {
        &self.0.tensor.name
    }

    /// The element type.
    pub fn dtype(&self) -> DataType {
        self.0.tensor.array.dtype()
    }

    /// The size of each axis. For a [segment](Self::segment), those of the whole tensor.
    pub fn dims(&self) -> &[usize] {
        self.0.dims()
    }

    /// The row-major positions that this holds, if it is a segment of a tensor.
    pub fn segment(&self) -> Option<Range<usize>> {
        self.0.segment.as_ref().map(|segment| segment.range.clone())
    }

    /// Puts the segments of one tensor together, in any order.
    ///
    /// # Errors
    ///
    /// If they overlap, leave a gap, or differ in name, element type or shape.
    pub fn join(segments: impl IntoIterator<Item = Self>) -> Result<Self> {
        let parts = segments.into_iter().map(|segment| segment.0).collect();
        TensorMessage::join(parts).map(|whole| Self(whole.into()))
    }

    /// Reads a `.pb` file, and the data file beside it if it names one.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load_tensor(path.as_ref()).map(Self)
    }

    /// Writes a `.pb` file. If that fails, a file that was there stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::save_tensor(&self.0, path.as_ref())
    }

    /// Reads the contents of a `.pb` file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        proto::decode_tensor(bytes, &proto::Memory).map(Self)
    }

    /// The contents of a `.pb` file. Fails above protobuf's limit of 2 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        proto::encode_tensor(&self.0)
    }
}

impl<T: Element> Tensor<T> {
    /// This tensor's data under a name, ready to be written.
    #[track_caller]
    pub fn to_proto(&self, name: &str) -> TensorProto {
        TensorProto(Initializer::new(name, self.array().or_raise().clone()).into())
    }

    /// The data of `proto`, bit for bit.
    ///
    /// # Errors
    ///
    /// If its element type is not `T`, or it is only a [segment](TensorProto::join).
    pub fn from_proto(proto: &TensorProto) -> Result<Self> {
        let whole = proto.0.clone().into_whole()?;
        Self::checked(Handle::from(whole.array)).context(|| format!("tensor `{}`", whole.name))
    }
}

impl crate::Value {
    /// The data of `proto`, whatever its element type.
    ///
    /// # Errors
    ///
    /// If it is only a [segment](TensorProto::join).
    pub fn from_proto(proto: &TensorProto) -> Result<Self> {
        Ok(Self::of(proto.0.clone().into_whole()?.array))
    }
}
