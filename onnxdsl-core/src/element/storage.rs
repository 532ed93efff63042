//! The memory behind arrays, and the only place that reinterprets it.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Complex32, Complex64, Element, Stored};

/// Read-only bytes that arrays can borrow, such as a memory-mapped file.
pub type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// What the `f32` elements of a [deferred](crate::Array::deferred) array are computed from.
pub trait Recipe: Any + Send + Sync {
    fn dims(&self) -> &[usize];
    /// In row-major order.
    fn elements(&self) -> Vec<f32>;
}

/// A type that elements are stored as: one per size and alignment, and `String`.
pub trait Word: Element + Stored<Word = Self> {
    #[doc(hidden)]
    fn wrap(words: Vec<Self>) -> Storage;
    #[doc(hidden)]
    fn owned(storage: &Storage) -> Option<&Vec<Self>>;
    #[doc(hidden)]
    fn owned_mut(storage: &mut Storage) -> Option<&mut Vec<Self>>;
}

macro_rules! words {
    ($($variant:ident($word:ty),)*) => {
        #[doc(hidden)]
        pub enum Storage {
            $($variant(Vec<$word>),)*
            Shared(SharedBytes, Range<usize>),
            Nibbles(Box<Nibbles>),
            /// With the bits of the elements, from when one is first read.
            Deferred(Arc<dyn Recipe>, OnceLock<Vec<u32>>),
        }

        $(impl Word for $word {
            fn wrap(words: Vec<Self>) -> Storage {
                Storage::$variant(words)
            }

            fn owned(storage: &Storage) -> Option<&Vec<Self>> {
                match storage {
                    Storage::$variant(words) => Some(words),
                    _ => None,
                }
            }

            fn owned_mut(storage: &mut Storage) -> Option<&mut Vec<Self>> {
                match storage {
                    Storage::$variant(words) => Some(words),
                    _ => None,
                }
            }
        })*
    };
}

words! {
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    Complex32(Complex32),
    Complex64(Complex64),
    String(String),
}

/// Elements of 4 bits as a file has them: two to a byte, the first in its low half.
#[doc(hidden)]
pub struct Nibbles {
    pub(crate) pairs: Vec<u8>,
    pub(crate) count: usize,
    /// A byte for each element, made when one is first read.
    pub(crate) unpacked: OnceLock<Vec<u8>>,
}

impl Nibbles {
    fn unpacked(&self) -> &[u8] {
        let halves = || self.pairs.iter().flat_map(|pair| [pair & 15, pair >> 4]).collect();
        &self.unpacked.get_or_init(halves)[..self.count]
    }
}

impl Storage {
    pub(crate) fn is_owned(&self) -> bool {
        !matches!(self, Self::Shared(..) | Self::Nibbles(_) | Self::Deferred(..))
    }

    pub(crate) fn words<W: Word>(&self) -> &[W] {
        match self {
            Self::Shared(bytes, range) => from_bytes(&(**bytes).as_ref()[range.clone()]),
            Self::Nibbles(nibbles) => from_bytes(nibbles.unpacked()),
            Self::Deferred(recipe, bits) => {
                as_bytes(bits.get_or_init(|| into_words(recipe.elements()))).and_then(from_bytes)
            }
            owned => W::owned(owned).map(Vec::as_slice),
        }
        .expect("an array's constructors match its storage to its type")
    }
}

/// `None` for strings, and if the bytes are misaligned or end within a word.
pub(crate) fn from_bytes<W: Word>(bytes: &[u8]) -> Option<&[W]> {
    W::TYPE.bits()?;
    // SAFETY: every word but `String`, which left above, accepts any bits.
    match unsafe { bytes.align_to::<W>() } {
        ([], words, []) => Some(words),
        _ => None,
    }
}

/// `None` for strings.
pub(crate) fn as_bytes<W: Word>(words: &[W]) -> Option<&[u8]> {
    W::TYPE.bits()?;
    // SAFETY: every word but `String`, which left above, is plain data with no padding.
    Some(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) })
}

/// `None` for strings.
pub(crate) fn as_bytes_mut<W: Word>(words: &mut [W]) -> Option<&mut [u8]> {
    W::TYPE.bits()?;
    // SAFETY: every word but `String`, which left above, has no padding and accepts any bits.
    Some(unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) })
}

pub(crate) fn into_words<T: Element>(elements: Vec<T>) -> Vec<T::Word> {
    let mut elements = ManuallyDrop::new(elements);
    let (len, capacity) = (elements.len(), elements.capacity());
    // SAFETY: by `Stored`, the layouts agree and every element is a valid word.
    unsafe { Vec::from_raw_parts(elements.as_mut_ptr().cast(), len, capacity) }
}

/// # Safety
///
/// The words come from an array whose type is `T::TYPE`.
pub(crate) unsafe fn into_elements<T: Element>(words: Vec<T::Word>) -> Vec<T> {
    let mut words = ManuallyDrop::new(words);
    let (len, capacity) = (words.len(), words.capacity());
    // SAFETY: by `Stored`, the layouts agree; the caller vouches for the bits.
    unsafe { Vec::from_raw_parts(words.as_mut_ptr().cast(), len, capacity) }
}

/// # Safety
///
/// The words come from an array whose type is `T::TYPE`.
pub(crate) unsafe fn as_elements<T: Element>(words: &[T::Word]) -> &[T] {
    // SAFETY: by `Stored`, the layouts agree; the caller vouches for the bits.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

/// # Safety
///
/// The words come from an array whose type is `T::TYPE`.
pub(crate) unsafe fn as_elements_mut<T: Element>(words: &mut [T::Word]) -> &mut [T] {
    // SAFETY: as above, and whatever element is written is a valid word.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), words.len()) }
}
