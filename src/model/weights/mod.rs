//! Tensors by name, as a checkpoint holds them.

#[cfg(feature = "npz")]
mod npz;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};
use std::io::Write;
use std::ops::Bound;
use std::panic::Location;
use std::path::Path;
use std::sync::Arc;

use onnxdsl_core::file::{NamedArrays, safetensors};
use onnxdsl_core::{Array, DataType, Name, ensure, error, suggest};
use smol_str::format_smolstr;

use crate::trace::OrRaise;
use crate::{Element, Float, LoadOptions, Result, Tensor, Value};

/// A collection of named tensors, such as the trained parameters in a checkpoint.
///
/// [`load`](Self::load) reads the tensors from safetensors files, and
/// [`Model::weights`](crate::Model::weights) takes them from a model. Cloning a collection is
/// cheap.
///
/// When an export stores a tensor that comes from here, the tensor keeps its full name in the
/// model.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let mut weights = Weights::new();
/// weights.insert("layers.0.bias", &tensor![0.5_f32, 1.5])?;
/// weights.save("model.safetensors")?;
///
/// let layer = Weights::load("model.safetensors")?.prefix("layers").prefix(0);
/// assert_eq!(layer.get::<f32>("bias")?, tensor![0.5, 1.5]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("state_dict", "checkpoint", "safetensors"))]
#[derive(Clone, Default)]
pub struct Weights {
    arrays: Arc<NamedArrays>,
    /// Empty, or with a dot at its end.
    prefix: Name,
    /// Where the arrays were loaded from, for errors.
    source: Option<Arc<Path>>,
}

impl Weights {
    /// Makes an empty collection, to which [`insert`](Self::insert) adds tensors.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Weights::new().names().count(), 0);
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the tensors of a checkpoint in the safetensors format.
    ///
    /// The path may name a safetensors file, or the `.json` index of a checkpoint that is split
    /// into several files, which are called shards. It may also name a folder that has
    /// `model.safetensors` or `model.safetensors.index.json`.
    ///
    /// The files are mapped into memory, so no other program may change them in place while their
    /// tensors are in use. [Saving](Self::save) over them is safe.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut stored = Weights::new();
    /// stored.insert("bias", &tensor![0.5_f32])?;
    /// stored.save("model.safetensors")?;
    /// assert_eq!(Weights::load("model.safetensors")?.get::<f32>("bias")?, tensor![0.5]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with one of these [kinds](crate::ErrorKind) of error:
    ///
    /// - `NotFound` if a file does not exist, or if the folder has neither of the two files.
    /// - `Io` if a file cannot be read for another reason.
    /// - `InvalidData` if a file is damaged or has another format, or if a shard lies outside the
    ///   folder of its index.
    /// - `Unsupported` if a tensor holds floats of 4 or 6 bits.
    #[doc(alias("load_file", "safe_open", "from_pretrained"))]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, LoadOptions::new())
    }

    /// Reads a checkpoint as [`load`](Self::load) does, with options.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::LoadOptions;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut stored = Weights::new();
    /// stored.insert("bias", &tensor![0.5_f32])?;
    /// stored.save("model.safetensors")?;
    ///
    /// let options = LoadOptions::new().copy_weights(true);
    /// assert_eq!(Weights::load_with("model.safetensors", options)?, stored);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`load`](Self::load), with the same kinds of error.
    pub fn load_with(path: impl AsRef<Path>, options: LoadOptions) -> Result<Self> {
        Self::read(|path| safetensors::load_with(path, options.access), path.as_ref())
    }

    pub(crate) fn of(arrays: NamedArrays) -> Self {
        Self { arrays: Arc::new(arrays), ..Self::default() }
    }

    fn read(load: impl FnOnce(&Path) -> Result<NamedArrays>, path: &Path) -> Result<Self> {
        Ok(Self { source: Some(path.into()), ..Self::of(load(path)?) })
    }

    /// Writes the tensors to one safetensors file, under the names that [`names`](Self::names)
    /// lists.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut weights = Weights::new();
    /// weights.insert("head.bias", &tensor![0.5_f32])?;
    /// weights.prefix("head").save("head.safetensors")?;
    /// assert!(Weights::load("head.safetensors")?.names().eq(["bias"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written, or if the format lacks the element type of a tensor, as
    /// it does for strings. A file that was at the path then stays as it was.
    #[doc(alias("save_file"))]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        safetensors::save(&self.to_arrays(), path.as_ref())
    }

    /// The bytes that [`save`](Self::save) puts in the file.
    pub(crate) fn write_safetensors(&self, out: &mut dyn Write) -> Result<()> {
        safetensors::write(&self.to_arrays(), out)
    }

    /// Selects the tensors whose names start with `prefix` and a dot.
    ///
    /// You ask the result for each tensor by the rest of its name. The prefix may be anything that
    /// prints, such as the number of a layer. An empty prefix changes nothing.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("layers.0.bias", &tensor![0.5_f32])?;
    /// weights.insert("layers.1.bias", &tensor![1.5_f32])?;
    /// assert!(weights.prefix("layers").names().eq(["0.bias", "1.bias"]));
    /// assert_eq!(weights.prefix("layers").prefix(1).get::<f32>("bias")?, tensor![1.5]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[must_use]
    pub fn prefix(&self, prefix: impl Display) -> Self {
        let joined = self.full_name(&prefix);
        let prefix = if joined == self.prefix { joined } else { format_smolstr!("{joined}.") };
        Self { prefix, ..self.clone() }
    }

    /// Gives a copy of the collection in which every float tensor is [cast](Tensor::cast) to `T`.
    ///
    /// The names stay the same, and so do the tensors that do not hold floats. Each tensor of
    /// another float type is converted at once, into memory of its own. A value that is too large
    /// for `T` becomes infinite.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut stored = Weights::new();
    /// stored.insert("scale", &tensor![0.5_f32].cast::<bf16>())?;
    /// stored.insert("steps", &tensor![7_i64])?;
    ///
    /// let weights = stored.cast::<f32>();
    /// assert_eq!(weights.get::<f32>("scale")?, tensor![0.5]);
    /// assert_eq!(weights.get::<i64>("steps")?, tensor![7]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if there is not enough memory for the converted tensors.
    #[doc(alias("astype"))]
    #[must_use]
    #[track_caller]
    pub fn cast<T: Float>(&self) -> Self {
        let cast = |(name, array): (&str, &Array)| {
            let is_other_float = array.dtype().is_float() && array.dtype() != T::TYPE;
            let array = if is_other_float { array.cast(T::TYPE)? } else { array.clone() };
            Ok((self.full_name(&name), array))
        };
        let arrays = self.entries().map(cast).collect::<Result<_>>().or_raise();
        Self { arrays: Arc::new(arrays), ..self.clone() }
    }

    /// Gives the tensor with this name, whose elements must have the type `T`.
    ///
    /// The tensor shares its memory with the collection until you write to it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("bias", &tensor![0.5_f32])?;
    /// assert_eq!(weights.get::<f32>("bias")?, tensor![0.5]);
    /// assert!(weights.get::<f64>("bias").is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if no tensor has this name, and the message then suggests similar names. Also fails if
    /// the tensor has another element type, since nothing is converted.
    #[doc(alias("get_tensor"))]
    #[track_caller]
    pub fn get<T: Element>(&self, name: impl Display) -> Result<Tensor<T>> {
        self.checked(&name, T::TYPE, None).map(Tensor::wrap)
    }

    /// Gives the tensor with this name as [`get`](Self::get) does, and checks that it has the shape
    /// `dims`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("bias", &tensor![0.5_f32, 1.5])?;
    /// assert_eq!(weights.get_shaped::<f32>("bias", [2])?, tensor![0.5, 1.5]);
    /// assert!(weights.get_shaped::<f32>("bias", [1, 2]).is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if no tensor has this name, or if the tensor has another element type or another
    /// shape.
    #[track_caller]
    pub fn get_shaped<T: Element>(
        &self,
        name: impl Display,
        dims: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        self.checked(&name, T::TYPE, Some(dims.as_ref())).map(Tensor::wrap)
    }

    /// Whether there is a tensor with this name.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("bias", &tensor![0.5_f32])?;
    /// assert!(weights.contains("bias") && !weights.contains("scale"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn contains(&self, name: impl Display) -> bool {
        self.arrays.contains_key(&self.full_name(&name))
    }

    /// The element type of the tensor with this name, or `None` if there is no such tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("steps", &tensor![7_i64])?;
    /// assert_eq!(weights.dtype("steps"), Some(onnxdsl::DataType::I64));
    /// assert_eq!(weights.dtype("bias"), None);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn dtype(&self, name: impl Display) -> Option<DataType> {
        self.arrays.get(&self.full_name(&name)).map(Array::dtype)
    }

    /// The names of the tensors in sorted order, without the [prefix](Self::prefix) if there is
    /// one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("scale", &tensor![2.0_f32])?;
    /// weights.insert("bias", &tensor![0.5_f32])?;
    /// assert!(weights.names().eq(["bias", "scale"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("keys"))]
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries().map(|(name, _)| name)
    }

    /// Adds a tensor under this name, in place of any tensor that had the name.
    ///
    /// Clones of the collection do not change, and nor does a model that the collection came from.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("bias", &tensor![0.5_f32])?;
    /// weights.insert("bias", &tensor![1.5_f32])?;
    /// assert_eq!(weights.get::<f32>("bias")?, tensor![1.5]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the tensor has no data, because it stands for a value of a graph that is being
    /// exported.
    pub fn insert<T: Element>(&mut self, name: impl Display, tensor: &Tensor<T>) -> Result<()> {
        self.insert_value(name, &tensor.into())
    }

    /// Gives the tensor with this name as a [`Value`], whatever its element type is.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("steps", &tensor![7_u8])?;
    /// assert_eq!(weights.get_value("steps")?.to_string(), "[7]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if no tensor has this name. The message then suggests similar names.
    #[track_caller]
    pub fn get_value(&self, name: impl Display) -> Result<Value> {
        self.checked(&name, self.dtype(&name).unwrap_or(DataType::F32), None).map(Value::of)
    }

    /// Adds a tensor as [`insert`](Self::insert) does, but takes it as a [`Value`] of any element
    /// type.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let (mut all, mut chosen) = (Weights::new(), Weights::new());
    /// all.insert("steps", &tensor![7_u8])?;
    /// chosen.insert_value("count", &all.get_value("steps")?)?;
    /// assert_eq!(chosen.get::<u8>("count")?, tensor![7]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the value is not a tensor. Also fails if it has no data, because it stands for a
    /// value of a graph that is being exported.
    pub fn insert_value(&mut self, name: impl Display, value: &Value) -> Result<()> {
        let (name, array) = (self.full_name(&name), value.handle().data()?.as_tensor()?.clone());
        Arc::make_mut(&mut self.arrays).insert(name, array);
        Ok(())
    }

    fn full_name(&self, name: &dyn Display) -> Name {
        format_smolstr!("{}{name}", self.prefix)
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &Array)> {
        let prefix = self.prefix.as_str();
        let onwards = self.arrays.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        onwards.map_while(move |(name, array)| Some((name.strip_prefix(prefix)?, array)))
    }

    pub(crate) fn to_arrays(&self) -> NamedArrays {
        self.entries().map(|(name, array)| (name.into(), array.clone())).collect()
    }

    #[track_caller]
    fn checked(
        &self,
        name: &dyn Display,
        dtype: DataType,
        dims: Option<&[usize]>,
    ) -> Result<Array> {
        let caller = Location::caller();
        self.find(self.full_name(name), dtype, dims).map_err(|error| error.at(caller))
    }

    fn find(&self, name: Name, dtype: DataType, dims: Option<&[usize]>) -> Result<Array> {
        let weight = fmt::from_fn(|f| match &self.source {
            Some(path) => write!(f, "weight `{name}` in `{}`", path.display()),
            None => write!(f, "weight `{name}`"),
        });
        let array = self.arrays.get(&name).ok_or_else(|| {
            error!("there is no {weight}{}", suggest::hint("weights", &name, self.arrays.keys()))
        })?;
        let are_floats = array.dtype().is_float() && dtype.is_float();
        ensure!(
            array.dtype() == dtype,
            "the {weight} holds {}, not {dtype}; get it as it is, then `cast` it{}",
            array.dtype(),
            if are_floats { ", or convert all floats with `Weights::cast`" } else { "" }
        );
        if let Some(dims) = dims {
            ensure!(
                array.dims() == dims,
                "the {weight} has the shape {:?}, not {dims:?}",
                array.dims()
            );
        }
        Ok(array.clone().named(name))
    }
}

/// Two collections are equal if they have the same names, and their tensors have the same bits.
impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.entries().eq(other.entries())
    }
}

/// Prints the name and the type of each tensor.
impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (name, array) in self.entries() {
            map.entry(&name, &format_args!("{}", array.ty()));
        }
        map.finish()
    }
}
