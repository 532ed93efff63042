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

/// Tensors by name, usually mapped from safetensors files. Cheap to clone.
///
/// A tensor that comes from here keeps its full name as an initializer of an exported model.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.safetensors");
/// let mut weights = Weights::new();
/// weights.insert("layers.0.bias", &tensor![0.5_f32, 1.5])?;
/// weights.save(&path)?;
///
/// let layer = Weights::load(&path)?.prefix("layers").prefix(0);
/// assert_eq!(layer.get::<f32>("bias")?, tensor![0.5, 1.5]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Weights {
    arrays: Arc<NamedArrays>,
    /// Empty, or with a dot at its end.
    prefix: Name,
    /// Where the arrays were loaded from, for errors.
    source: Option<Arc<Path>>,
}

impl Weights {
    /// No weights yet; [`insert`](Self::insert) adds them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens a safetensors file, a `.json` index of shards, or a folder that has
    /// `model.safetensors` or `model.safetensors.index.json`.
    ///
    /// The files are memory-mapped, so no other program may change them in place while their
    /// tensors are in use. [Saving](Self::save) over them is safe.
    ///
    /// # Errors
    ///
    /// If a file cannot be read or is damaged, or a shard lies outside the index's folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, LoadOptions::new())
    }

    /// Like [`load`](Self::load), with options.
    ///
    /// ```no_run
    /// use onnxdsl::{LoadOptions, Weights};
    ///
    /// let weights = Weights::load_with("checkpoint", LoadOptions::new().copy_weights(true))?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn load_with(path: impl AsRef<Path>, options: LoadOptions) -> Result<Self> {
        Self::read(|path| safetensors::load_with(path, options.access), path.as_ref())
    }

    pub(crate) fn of(arrays: NamedArrays) -> Self {
        Self { arrays: Arc::new(arrays), ..Self::default() }
    }

    fn read(load: impl FnOnce(&Path) -> Result<NamedArrays>, path: &Path) -> Result<Self> {
        Ok(Self { source: Some(path.into()), ..Self::of(load(path)?) })
    }

    /// Writes one safetensors file, with the tensors that [`names`](Self::names) lists.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or the format lacks an element type. An older file then
    /// stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        safetensors::save(&self.to_arrays(), path.as_ref())
    }

    /// The bytes that [`save`](Self::save) puts in the file.
    pub(crate) fn write_safetensors(&self, out: &mut dyn Write) -> Result<()> {
        safetensors::write(&self.to_arrays(), out)
    }

    /// The weights whose names start with `prefix` and a dot, by the rest of their names.
    ///
    /// The empty prefix changes nothing.
    #[must_use]
    pub fn prefix(&self, prefix: impl Display) -> Self {
        let joined = self.full_name(&prefix);
        let prefix = if joined == self.prefix { joined } else { format_smolstr!("{joined}.") };
        Self { prefix, ..self.clone() }
    }

    /// These weights with every float tensor [cast](Tensor::cast) to `T`, under the same names.
    ///
    /// Each tensor of another float type is converted now, into memory of its own. Other tensors stay
    /// as they are. A value that is too large for `T` becomes infinite.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let mut stored = Weights::new();
    /// stored.insert("scale", &tensor![0.5_f32].cast::<bf16>())?;
    /// stored.insert("steps", &tensor![7_i64])?;
    /// let weights = stored.cast::<f32>();
    /// assert_eq!((weights.get("scale")?, weights.get("steps")?), (tensor![0.5_f32], tensor![7_i64]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If there is no memory for the result.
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

    /// The tensor with this name. It shares the weights' memory until it is written to.
    ///
    /// # Errors
    ///
    /// If there is none, with the nearest names; or if its elements are not `T`.
    #[track_caller]
    pub fn get<T: Element>(&self, name: impl Display) -> Result<Tensor<T>> {
        self.checked(&name, T::TYPE, None).map(Tensor::wrap)
    }

    /// Like [`get`](Self::get), for a tensor that must have these sizes.
    ///
    /// # Errors
    ///
    /// As for `get`, and if the sizes differ.
    #[track_caller]
    pub fn get_shaped<T: Element>(
        &self,
        name: impl Display,
        dims: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        self.checked(&name, T::TYPE, Some(dims.as_ref())).map(Tensor::wrap)
    }

    /// Whether there is a tensor with this name.
    pub fn contains(&self, name: impl Display) -> bool {
        self.arrays.contains_key(&self.full_name(&name))
    }

    /// The element type of the tensor with this name, if there is one.
    pub fn dtype(&self, name: impl Display) -> Option<DataType> {
        self.arrays.get(&self.full_name(&name)).map(Array::dtype)
    }

    /// The names that [`get`](Self::get) accepts, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries().map(|(name, _)| name)
    }

    /// Adds a tensor, or replaces the one with this name. Clones of these weights do not see it.
    ///
    /// # Errors
    ///
    /// If the tensor is a value of a graph, which has no data.
    pub fn insert<T: Element>(&mut self, name: impl Display, tensor: &Tensor<T>) -> Result<()> {
        self.insert_value(name, &tensor.into())
    }

    /// Like [`get`](Self::get), for a tensor of any element type.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let (mut all, mut chosen) = (Weights::new(), Weights::new());
    /// all.insert("steps", &tensor![7_u8])?;
    /// chosen.insert_value("count", &all.get_value("steps")?)?;
    /// assert_eq!(chosen.get::<u8>("count")?, tensor![7]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is none, with the nearest names.
    #[track_caller]
    pub fn get_value(&self, name: impl Display) -> Result<Value> {
        self.checked(&name, self.dtype(&name).unwrap_or(DataType::F32), None).map(Value::of)
    }

    /// Like [`insert`](Self::insert), for a tensor of any element type.
    /// [`get_value`](Self::get_value) has an example.
    ///
    /// # Errors
    ///
    /// If the value is no tensor with data.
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

/// By the names, and by the bits of the tensors.
impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.entries().eq(other.entries())
    }
}

/// The name and type of each tensor.
impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (name, array) in self.entries() {
            map.entry(&name, &format_args!("{}", array.ty()));
        }
        map.finish()
    }
}
