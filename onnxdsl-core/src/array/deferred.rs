//! Arrays whose elements are computed only if something reads them.
//!
//! A narrow weight goes through a graph in this form. Views of it cost nothing, and a kernel that
//! knows the recipe can work from that alone.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::{Array, Recipe};
use crate::element::storage::Storage;
use crate::{DataType, Dims, Result};

impl Array {
    pub fn deferred(recipe: impl Recipe) -> Result<Self> {
        let dims = Dims::from_slice(recipe.dims());
        let storage = Storage::Deferred(Arc::new(recipe), OnceLock::new());
        Self::dense(DataType::F32, &dims, dims.iter().product(), storage)
    }

    /// The recipe of the whole [`buffer`](Self::buffer), of which this may show a part.
    pub fn recipe<R: Recipe>(&self) -> Option<&R> {
        let Storage::Deferred(recipe, _) = &*self.storage else { return None };
        (&**recipe as &dyn Any).downcast_ref().filter(|_| self.dtype == DataType::F32)
    }

    /// A clone. If it is deferred, then reading it leaves no elements behind in the original.
    #[must_use]
    pub fn renewed(&self) -> Self {
        let mut clone = self.clone();
        if let Storage::Deferred(recipe, _) = &*self.storage {
            clone.storage = Arc::new(Storage::Deferred(recipe.clone(), OnceLock::new()));
        }
        clone
    }

    /// The view of `dense` that this array is of its own buffer, which must be as long.
    pub fn same_view_of(&self, dense: &Self) -> Option<Self> {
        let offset = dense.offset + self.offset;
        (dense.is_dense() && dense.len() == self.storage_len())
            .then(|| dense.with_layout(offset, self.dims.clone(), self.strides.clone()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Recipe for Counting {
        fn dims(&self) -> &[usize] {
            &[2, 2]
        }

        fn elements(&self) -> Vec<f32> {
            self.0.fetch_add(1, Relaxed);
            vec![0.0, 1.0, 2.0, 3.0]
        }
    }

    #[test]
    fn the_elements_are_computed_once_for_each_renewal_that_is_read() -> Result<()> {
        let array = Array::deferred(Counting::default())?;
        let computations = || array.recipe::<Counting>().unwrap().0.load(Relaxed);
        let turned = array.renewed().permuted(&[1, 0])?;
        assert_eq!((turned.storage_bytes(), computations()), (16, 0));
        assert_eq!(turned.storage_address(), array.storage_address());
        assert_eq!(*turned.values::<f32>()?, [0.0, 2.0, 1.0, 3.0]);
        assert_eq!((turned.at(0, 1)?.into_vec::<f32>()?, computations()), (vec![1.0, 3.0], 1));

        let mut written = array.renewed();
        written.values_mut::<f32>()?[0] = 9.0;
        assert!(written.recipe::<Counting>().is_none());
        assert_eq!((array.values::<f32>()?[0], computations()), (0.0, 3));
        Ok(())
    }
}
