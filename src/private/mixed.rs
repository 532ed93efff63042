//! `x.reshape([rows, -1])`: an array whose items have several types, for one of the library's methods.
//!
//! The macro makes a tuple of the items. If their types can be one, or if the method is the host's,
//! they go into an array as they were written. Otherwise the library gets the tuple.

use std::marker::PhantomData;

use super::Lending;
use crate::Tensor;
use crate::index::HostInteger;

pub struct Items<Kind, Tuple>(Option<Tuple>, PhantomData<Kind>);

impl<Kind> Lending<Kind> {
    pub fn items<Tuple>(self, items: Tuple) -> Items<Kind, Tuple> {
        Items(Some(items), PhantomData)
    }
}

pub struct AsArray;

impl AsArray {
    pub fn list<Array>(self, array: Array) -> Array {
        array
    }
}

pub struct AsTuple<Tuple>(Tuple);

impl<Tuple> AsTuple<Tuple> {
    pub fn list<Array>(self, _: Array) -> Tuple {
        self.0
    }
}

/// Other items, such as a `&Box<Tensor>`, may need the coercion that an array gives them.
pub trait Mixable: Clone {}

impl<T> Mixable for Tensor<T> {}
impl<T> Mixable for &Tensor<T> {}
impl<I: HostInteger + Clone> Mixable for I {}

/// Each of the three gives the list's form, and the items for the array.
pub trait AlikeItems<Tuple> {
    fn __form(self) -> (AsArray, Tuple);
}

pub trait MixedItems<Tuple, Units> {
    fn __form(&self) -> (AsTuple<Tuple>, Units);
}

pub trait CoercedItems<Tuple> {
    fn __form(&mut self) -> (AsArray, Tuple);
}

impl<Kind, Tuple> CoercedItems<Tuple> for Items<Kind, Tuple> {
    fn __form(&mut self) -> (AsArray, Tuple) {
        (AsArray, self.0.take().expect("they are passed on once"))
    }
}

macro_rules! each {
    ($item:ident => $($becomes:tt)+) => { $($becomes)+ };
}

macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        tuples!(@ $first $($rest)+);
        tuples!($($rest)+);
    };
    (@ $($Item:ident)+) => {
        impl<Kind, X> AlikeItems<($(each!($Item => X)),+)> for Items<Kind, ($(each!($Item => X)),+)> {
            fn __form(mut self) -> (AsArray, ($(each!($Item => X)),+)) {
                CoercedItems::__form(&mut self)
            }
        }

        impl<$($Item: Mixable),+> MixedItems<($($Item),+), ($(each!($Item => ())),+)>
            for Items<u8, ($($Item),+)>
        {
            fn __form(&self) -> (AsTuple<($($Item),+)>, ($(each!($Item => ())),+)) {
                (AsTuple(self.0.clone().expect("nothing took them")), Default::default())
            }
        }
    };
}

tuples!(A B C D E F G H);
