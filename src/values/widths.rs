//! The widths of a border as an argument.

use crate::index::{Bound, Scalar};

/// An argument that says how many elements [`pad`](crate::Tensor::pad) adds before and after each
/// axis.
///
/// It has a pair `(before, after)` for each axis, starting with the first, or one pair for all
/// axes.
///
/// | Form | Example |
/// |---|---|
/// | an array, slice or `Vec` of pairs | `[(0, 0), (1, 2)]` |
/// | a tuple of pairs, which may mix integers and scalar tensors | `((0, 0), (0, 8 - x.dim(1)))` |
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![1, 2];
/// assert_eq!(x.pad([(1, 0)], 0), tensor![0, 1, 2]);
/// assert_eq!(x.pad(((0, 4 - x.dim(0)),), 0), tensor![1, 2, 0, 0]);
/// ```
#[doc(alias = "pad_width")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of pairs of widths",
    note = "write a pair for each axis, as in `[(0, 0), (1, 2)]`, or `[(1, 1)]` for all axes"
)]
pub trait Widths {
    #[doc(hidden)]
    fn to_pairs(&self) -> Vec<[Scalar; 2]>;
}

#[diagnostic::do_not_recommend]
impl<W: Widths + ?Sized> Widths for &W {
    fn to_pairs(&self) -> Vec<[Scalar; 2]> {
        W::to_pairs(self)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Bound, B: Bound, $($generics)*> Widths for $ty {
            fn to_pairs(&self) -> Vec<[Scalar; 2]> {
                self.iter().map(|(before, after)| [before.to_scalar(), after.to_scalar()]).collect()
            }
        }
    )*};
}

lists! {
    [] [(A, B)],
    [const N: usize] [(A, B); N],
    [] Vec<(A, B)>,
}

macro_rules! tuples {
    () => {};
    ($A:ident $B:ident $($before:ident $after:ident)*) => {
        tuples!(@one $A $B $($before $after)*);
        tuples!($($before $after)*);
    };
    (@one $($A:ident $B:ident)*) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<$($A: Bound, $B: Bound),*> Widths for ($(($A, $B),)*) {
            #[allow(non_snake_case)]
            fn to_pairs(&self) -> Vec<[Scalar; 2]> {
                let ($(($A, $B),)*) = self;
                vec![$([$A.to_scalar(), $B.to_scalar()]),*]
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P);
