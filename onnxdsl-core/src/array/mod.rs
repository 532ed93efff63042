//! Tensor data whose element type is a run-time value.

mod bytes;
mod cast;
mod deferred;
mod layout;
mod strings;
mod view;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use layout::{
    MAX_RANK, Runs, Strides, distinct_axes, element_count, resolve_axes, resolve_axis,
    resolve_index, row_major_strides,
};

use crate::element::storage::{self, Storage};
pub use crate::element::{Recipe, SharedBytes, Word};
use crate::{DataType, Dims, Element, Name, Result, Shape, Type, dispatch_word, ensure};

/// A strided view of shared, copy-on-write storage. Cheap to clone.
///
/// Equality is by type, shape and bits, whatever the layout; so a NaN equals itself.
pub struct Array {
    /// If this is `Bool`, every byte of the storage is 0 or 1.
    dtype: DataType,
    storage: Arc<Storage>,
    offset: usize,
    dims: Dims,
    strides: Strides,
    /// Behind a pointer, because few arrays have one.
    name: Option<Arc<Name>>,
}

impl Array {
    /// Takes the elements in row-major order.
    pub fn from_vec<T: Element>(dims: &[usize], elements: Vec<T>) -> Result<Self> {
        let count = elements.len();
        Self::dense(T::TYPE, dims, count, Word::wrap(storage::into_words(elements)))
    }

    /// Like [`from_vec`](Self::from_vec), for code that moves elements without reading them.
    pub fn from_words<W: Word>(dtype: DataType, dims: &[usize], words: Vec<W>) -> Result<Self> {
        Self::from_vec(dims, words)?.reinterpreted(dtype)
    }

    pub fn scalar<T: Element>(element: T) -> Self {
        Self::from_vec(&[], vec![element]).expect("a scalar has one element")
    }

    pub fn vector<T: Element>(elements: impl Into<Vec<T>>) -> Self {
        let elements = elements.into();
        Self::from_vec(&[elements.len()], elements).expect("a vector's size is its length")
    }

    /// All bits clear: zero, `false` or the empty string.
    pub fn zeros(dtype: DataType, dims: &[usize]) -> Result<Self> {
        let count = element_count(dims)?;
        let storage = dispatch_word!(dtype, W => W::wrap(vec![W::default(); count]));
        Self::dense(dtype, dims, count, storage)
    }

    fn dense(dtype: DataType, dims: &[usize], count: usize, storage: Storage) -> Result<Self> {
        let needed = element_count(dims)?;
        ensure!(
            count == needed,
            "the shape {dims:?} holds {needed} elements, but {count} were given"
        );
        Ok(Self {
            dtype,
            storage: Arc::new(storage),
            offset: 0,
            dims: Dims::from_slice(dims),
            strides: row_major_strides(dims),
            name: None,
        })
    }

    /// The same bits as another type with the same [word](DataType::word).
    pub fn reinterpreted(self, dtype: DataType) -> Result<Self> {
        ensure!(dtype.word() == self.dtype.word(), "{} cannot be read as {dtype}", self.dtype);
        if dtype == DataType::Bool && self.dtype != dtype {
            let all_bits = self.storage.words::<u8>().iter().fold(0, |bits, byte| bits | byte);
            if all_bits > 1 {
                let flags = self.words::<u8>()?.iter().map(|&byte| byte != 0).collect();
                return Self::from_vec::<bool>(&self.dims, flags);
            }
        }
        Ok(Self { dtype, name: None, ..self })
    }

    /// Sets the name that an export stores this array under. Clones keep it; other views, copies
    /// and writes drop it, and equality ignores it. The empty name is none.
    #[must_use]
    pub fn named(self, name: Name) -> Self {
        Self { name: (!name.is_empty()).then(|| Arc::new(name)), ..self }
    }

    pub fn name(&self) -> Option<&Name> {
        self.name.as_deref()
    }

    #[inline]
    pub fn dtype(&self) -> DataType {
        self.dtype
    }

    #[inline]
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position of the first element in [`buffer`](Self::buffer).
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }

    pub fn ty(&self) -> Type {
        Type::tensor(self.dtype, Shape::fixed(&self.dims))
    }

    /// Whether the elements lie next to each other in row-major order.
    pub fn is_dense(&self) -> bool {
        let mut step = 1;
        self.is_empty()
            || self.dims.iter().zip(&self.strides).rev().all(|(&dim, &stride)| {
                let expected = step;
                step *= dim as isize;
                dim == 1 || stride == expected
            })
    }

    /// Whether [`values_mut`](Self::values_mut) would write in place, with no copy.
    pub fn is_writable(&self) -> bool {
        Arc::strong_count(&self.storage) == 1 && self.storage.is_owned() && self.is_dense()
    }

    /// The same for all views of one storage or one recipe, while any of them is alive.
    pub fn storage_address(&self) -> usize {
        match &*self.storage {
            Storage::Deferred(recipe, _) => Arc::as_ptr(recipe).addr(),
            _ => Arc::as_ptr(&self.storage).addr(),
        }
    }

    /// The size of the whole storage, of which this may show a part.
    pub fn storage_bytes(&self) -> usize {
        self.storage_len() * self.dtype.size_in_memory()
    }

    /// The length of the [`buffer`](Self::buffer), which this does not unpack or compute.
    pub fn storage_len(&self) -> usize {
        match &*self.storage {
            Storage::Nibbles(nibbles) => nibbles.count,
            Storage::Deferred(recipe, _) => recipe.dims().iter().product(),
            storage => dispatch_word!(self.dtype, W => storage.words::<W>().len()),
        }
    }

    /// Whether both are the same view of the same memory.
    pub fn is_same_view(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && (self.dtype, self.offset) == (other.dtype, other.offset)
            && (&self.dims, &self.strides) == (&other.dims, &other.strides)
    }

    fn expect_type(&self, dtype: DataType) -> Result<()> {
        ensure!(self.dtype == dtype, "expected {dtype} elements, found {}", self.dtype);
        Ok(())
    }

    /// The whole storage, to be read through [`offset`](Self::offset) and the strides.
    pub fn buffer<T: Element>(&self) -> Result<&[T]> {
        self.expect_type(T::TYPE)?;
        // SAFETY: the type was just checked.
        Ok(unsafe { storage::as_elements(self.storage.words()) })
    }

    /// Like [`buffer`](Self::buffer), for code that moves elements without reading them.
    pub fn word_buffer<W: Word>(&self) -> Result<&[W]> {
        ensure!(self.dtype.word() == W::TYPE, "{} is not stored as {}", self.dtype, W::TYPE);
        Ok(self.storage.words())
    }

    /// The elements in row-major order, borrowed if they lie that way.
    pub fn values<T: Element>(&self) -> Result<Cow<'_, [T]>> {
        self.expect_type(T::TYPE)?;
        // SAFETY: the type was just checked.
        Ok(unsafe {
            match self.words::<T::Word>()? {
                Cow::Borrowed(words) => Cow::Borrowed(storage::as_elements(words)),
                Cow::Owned(words) => Cow::Owned(storage::into_elements(words)),
            }
        })
    }

    /// The elements in row-major order, copied first if another array could see a write.
    pub fn values_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.expect_type(T::TYPE)?;
        // SAFETY: the type was just checked.
        Ok(unsafe { storage::as_elements_mut(self.writable_words::<T::Word>()?) })
    }

    /// The elements in row-major order, with no copy if this array alone holds them.
    pub fn into_vec<T: Element>(mut self) -> Result<Vec<T>> {
        self.expect_type(T::TYPE)?;
        let (len, from_start) = (self.len(), self.offset == 0 && self.is_dense());
        let mut words = match Arc::get_mut(&mut self.storage).and_then(T::Word::owned_mut) {
            Some(words) if from_start => std::mem::take(words),
            _ => self.words()?.into_owned(),
        };
        words.truncate(len);
        // SAFETY: the type was checked above.
        Ok(unsafe { storage::into_elements(words) })
    }

    /// The only element, whatever the rank.
    pub fn item<T: Element>(&self) -> Result<T> {
        ensure!(self.len() == 1, "expected one element, found the shape {:?}", self.dims());
        Ok(self.buffer::<T>()?[self.offset].clone())
    }

    /// Like [`values`](Self::values), for code that moves elements without reading them.
    pub fn words<W: Word>(&self) -> Result<Cow<'_, [W]>> {
        let buffer = self.word_buffer::<W>()?;
        Ok(match self.len() {
            0 => Cow::Borrowed(&[]),
            len if self.is_dense() => Cow::Borrowed(&buffer[self.offset..][..len]),
            _ => Cow::Owned(self.collect_strided(buffer)),
        })
    }

    /// Lets `edit` rearrange or overwrite the elements, in place where nothing else sees them.
    pub fn with_words_mut<W: Word>(
        mut self,
        edit: impl FnOnce(&mut [W]) -> Result<()>,
    ) -> Result<Self> {
        let dtype = self.dtype;
        self = self.reinterpreted(W::TYPE)?;
        edit(self.writable_words()?)?;
        self.reinterpreted(dtype)
    }

    fn writable_words<W: Word>(&mut self) -> Result<&mut [W]> {
        self.name = None;
        let len = self.len();
        if !self.is_writable() || len == 0 {
            let copy = W::wrap(self.words::<W>()?.into_owned());
            *self = Self::dense(self.dtype, &self.dims, len, copy)?;
        }
        let words = Arc::get_mut(&mut self.storage).and_then(W::owned_mut);
        Ok(&mut words.expect("the storage was just made unique")[self.offset..][..len])
    }

    fn collect_strided<W: Word>(&self, buffer: &[W]) -> Vec<W> {
        let mut words = Vec::with_capacity(self.len());
        let runs = Runs::new(&self.dims, [self.offset], [&self.strides]);
        let (len, [step]) = (runs.run_len, runs.steps);
        for [start] in runs {
            if step == 1 {
                words.extend_from_slice(&buffer[start..][..len]);
            } else {
                let at = |i| buffer[start.wrapping_add_signed(i * step)].clone();
                words.extend((0..len as isize).map(at));
            }
        }
        words
    }

    /// This array if it is dense, or else a dense copy.
    pub fn to_dense(&self) -> Self {
        if self.is_dense() {
            return self.clone();
        }
        let copy =
            dispatch_word!(self.dtype, W => W::wrap(self.collect_strided(self.storage.words())));
        Self::dense(self.dtype, &self.dims, self.len(), copy).expect("the shape is unchanged")
    }
}

/// The lists are copied whole. Their own `clone` goes element by element, at several times the cost.
impl Clone for Array {
    fn clone(&self) -> Self {
        Self {
            storage: self.storage.clone(),
            dims: Dims::from_slice(&self.dims),
            strides: Strides::from_slice(&self.strides),
            name: self.name.clone(),
            ..*self
        }
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        if self.dtype != other.dtype || self.dims != other.dims {
            return false;
        }
        self.is_same_view(other)
            || match self.dtype {
                DataType::String => self.values::<String>() == other.values::<String>(),
                _ => self.to_dense().dense_bytes() == other.to_dense().dense_bytes(),
            }
    }
}

impl Eq for Array {}

/// Reads a bounded number of elements, so that hashing a weight does not page it in.
impl std::hash::Hash for Array {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        const SAMPLES: usize = 64;
        (self.dtype, &self.dims).hash(state);
        let len = self.len();
        let positions = (0..len).step_by(len / SAMPLES + 1).map(|flat| self.position_of(flat));
        dispatch_word!(self.dtype, W => {
            let words = self.storage.words::<W>();
            positions.for_each(|at| storage::as_bytes(&words[at..=at]).hash(state));
        });
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.ty())?;
        if self.len() > 64 {
            return Ok(());
        }
        match (self.to_i64s(), self.to_f64s(), self.values::<String>()) {
            (Ok(integers), ..) => write!(f, " {integers:?}"),
            (_, Ok(floats), _) => write!(f, " {floats:?}"),
            (.., Ok(strings)) => write!(f, " {strings:?}"),
            _ => Ok(()),
        }
    }
}
