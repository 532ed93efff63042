//! `assert!`, `assert_eq!` and `panic!` where they depend on tensors.
//!
//! An eager call panics through the user's own macro. An export adds a [check](trace::check).

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use onnxdsl_core::error;

use super::probe::{AsTensor, IsHost, IsTensor};
use crate::tensor::lower::{arithmetic, binary, equality};
use crate::trace::flow::{ConditionKind, Host, Never, Traced, Witness, truth};
use crate::trace::{Handle, at_caller, attempt, raise};
use crate::{Attr, Element, Operand, Tensor, bf16, f16, trace};

/// The condition of one assertion.
pub struct Assertion<K> {
    /// What the user's macro is told. An export has its own way to fail.
    holds: bool,
    /// In an export, scalars that must all be true, each only if those before it are.
    traced: Option<Vec<Handle>>,
    kind: PhantomData<K>,
}

impl Assertion<Host> {
    fn known(holds: bool) -> Self {
        Self { holds, traced: None, kind: PhantomData }
    }
}

impl Assertion<Traced> {
    fn of(conditions: Vec<Handle>) -> crate::Result<Self> {
        if trace::is_active() {
            return Ok(Self { holds: true, traced: Some(conditions), kind: PhantomData });
        }
        let mut holds = true;
        for condition in conditions {
            holds &= condition.data()?.as_tensor()?.item::<bool>()?;
        }
        Ok(Self { holds, traced: None, kind: PhantomData })
    }
}

#[doc(hidden)]
impl<K: ConditionKind> Assertion<K> {
    #[track_caller]
    pub fn new(condition: &(impl Asserted<Kind = K> + ?Sized)) -> Self {
        condition.assertion()
    }

    pub fn holds(&self) -> bool {
        self.holds
    }

    pub fn traced(&self) -> Option<Witness<K::Proof>> {
        Witness::when::<K>(self.traced.is_some())
    }
}

#[diagnostic::on_unimplemented(
    message = "`assert!` takes a `bool` or a `Tensor<bool>`, not `{Self}`"
)]
pub trait Asserted {
    type Kind: ConditionKind;
    #[track_caller]
    fn assertion(&self) -> Assertion<Self::Kind>;
}

impl Asserted for bool {
    type Kind = Host;
    fn assertion(&self) -> Assertion<Host> {
        Assertion::known(*self)
    }
}

impl Asserted for Tensor<bool> {
    type Kind = Traced;
    fn assertion(&self) -> Assertion<Traced> {
        at_caller(|| Assertion::of(vec![equality::all(self.handle().clone())?]))
    }
}

impl<A: Asserted> Asserted for &A {
    type Kind = A::Kind;
    fn assertion(&self) -> Assertion<A::Kind> {
        A::assertion(self)
    }
}

/// What `assert_eq!` and `assert_ne!` compare a tensor with.
#[diagnostic::on_unimplemented(
    message = "a `Tensor<{T}>` is compared with another, or with a host number, not with `{Self}`"
)]
pub trait Compared<T>: Operand<T> {
    /// `None` for a number, which each element is compared with.
    fn whole(&self) -> Option<&Tensor<T>> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Compared<T> for Tensor<T> {
    fn whole(&self) -> Option<&Self> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, C: Compared<T> + ?Sized> Compared<T> for &C {
    fn whole(&self) -> Option<&Tensor<T>> {
        C::whole(self)
    }
}

macro_rules! numbers {
    ($($host:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T> Compared<T> for $host where $host: Operand<T> {}
    )+};
}

numbers!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, i128, isize, f16, bf16, f32, f64);
numbers!(Attr<f32>, Attr<i64>, str, String);

impl<A: AsTensor<Element: Element>> IsTensor<'_, A> {
    /// `wants_equal` is false for `assert_ne!`.
    #[track_caller]
    pub fn compared(
        self,
        other: &impl Compared<A::Element>,
        wants_equal: bool,
    ) -> Assertion<Traced> {
        let tensor = self.0.as_tensor();
        at_caller(|| {
            let (own, others) = (tensor.handle().clone(), other.to_handle()?);
            let have_data = own.data().is_ok() && others.data().is_ok();
            Assertion::of(match (other.whole(), wants_equal) {
                (Some(other), _) if have_data => vec![truth((tensor == other) == wants_equal)],
                (Some(_), true) => equality::same_shape_then_values(own, others)?,
                (Some(_), false) => vec![equality::differ(own, others)?],
                (None, true) => vec![equality::all(binary(onnxdsl_core::Op::Equal, own, others)?)?],
                (None, false) => vec![equality::all(arithmetic::not_equal(own, others)?)?],
            })
        })
    }
}

impl<A: ?Sized> IsHost<'_, A> {
    pub fn compared<B: ?Sized>(self, _: &B, _: bool) -> Assertion<Host> {
        Assertion::known(true)
    }
}

/// Stands for one side in the user's `assert_eq!`, whose outcome is settled already.
pub struct Side<'a> {
    shown: &'a dyn Debug,
    is_equal: bool,
}

impl PartialEq for Side<'_> {
    fn eq(&self, _: &Self) -> bool {
        self.is_equal
    }
}

impl Debug for Side<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(f)
    }
}

#[doc(hidden)]
impl Assertion<Traced> {
    pub fn sides<'a>(
        &self,
        left: &'a dyn Debug,
        right: &'a dyn Debug,
        wants_equal: bool,
    ) -> (Box<Side<'a>>, Box<Side<'a>>) {
        let side = |shown| Box::new(Side { shown, is_equal: self.holds == wants_equal });
        (side(left), side(right))
    }
}

#[doc(hidden)]
impl Assertion<Host> {
    pub fn sides<L, R>(&self, left: L, right: R, _: bool) -> (L, R) {
        (left, right)
    }
}

/// The message of a check. One that needs a graph value's data stays as it is `written`.
fn message(written: &str, format: impl FnOnce() -> String) -> String {
    attempt(format).unwrap_or_else(|_| written.to_owned())
}

impl Traced {
    #[track_caller]
    pub fn assert(
        self,
        assertion: &Assertion<Self>,
        written: &str,
        format: impl FnOnce() -> String,
    ) {
        let message = message(written, format);
        for condition in assertion.traced.iter().flatten() {
            at_caller(|| trace::check(&message, || Ok(condition.clone())));
        }
    }

    /// Fails the model if it gets here. The macro then ends the region, with no value.
    #[track_caller]
    pub fn panic(self, written: &str, format: impl FnOnce() -> String) {
        let message = message(written, format);
        at_caller(|| trace::check(message, || Ok(truth(false))));
    }
}

impl Never {
    pub fn assert(self, _: &Assertion<Host>, _: &str, _: impl FnOnce() -> String) {}

    pub fn panic(self, _: &str, _: impl FnOnce() -> String) {}
}

#[track_caller]
pub fn every_path_panics() -> ! {
    raise(error!("every path through this `if` panics, so there is no result to export"))
}
