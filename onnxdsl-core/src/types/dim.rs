//! One size, or one element of a tensor that holds sizes.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, ops};

use super::polynomial::Polynomial;
use crate::{Name, Result, bail};

/// An integer that may depend on named sizes. Arithmetic that overflows gives `Unknown`.
///
/// `==` is structural, so two unknowns are equal; [`is`](Self::is) says what is proven.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dim {
    Fixed(i64),
    /// Never a constant.
    Symbolic(Arc<Polynomial>),
    #[default]
    Unknown,
}

impl Dim {
    pub fn named(name: impl Into<Name>) -> Self {
        Self::Symbolic(Arc::new(Polynomial::symbol(name.into())))
    }

    #[inline]
    pub fn fixed(&self) -> Option<i64> {
        match self {
            Self::Fixed(value) => Some(*value),
            _ => None,
        }
    }

    /// The name, if this is a name alone. Files hold only those, since runtimes parse the rest.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Symbolic(polynomial) => polynomial.as_symbol(),
            _ => None,
        }
    }

    /// Whether the two are equal in every run.
    pub fn is(&self, other: &Self) -> bool {
        self == other && *self != Self::Unknown
    }

    /// Whether this is `bound` or more in every run.
    pub fn is_at_least(&self, bound: i64) -> bool {
        match self {
            Self::Fixed(value) => *value >= bound,
            Self::Symbolic(polynomial) => polynomial.lower_bound().is_some_and(|low| low >= bound),
            Self::Unknown => false,
        }
    }

    /// What is known of a size that is both. Fails if none can be.
    pub fn unify(&self, other: &Self) -> Result<Self> {
        Ok(match (self, other) {
            (Self::Fixed(a), Self::Fixed(b)) if a != b => bail!("the sizes {a} and {b} differ"),
            (Self::Unknown, _) | (_, Self::Fixed(_)) => other.clone(),
            _ => self.clone(),
        })
    }

    /// What is known of a size that is one or the other.
    pub fn join(&self, other: &Self) -> Self {
        if self == other { self.clone() } else { Self::Unknown }
    }

    /// The size after broadcasting, or `None` if the two cannot broadcast.
    pub fn broadcast(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Fixed(1), size) | (size, Self::Fixed(1)) => Some(size.clone()),
            (Self::Fixed(a), Self::Fixed(b)) if a != b => None,
            (size @ Self::Fixed(_), _) | (_, size @ Self::Fixed(_)) => Some(size.clone()),
            _ => Some(self.join(other)),
        }
    }

    /// The quotient if there is never a remainder, or else `Unknown`.
    pub fn exact_div(&self, divisor: &Self) -> Self {
        let exact = |a: i64, b| (a.checked_rem(b)? == 0).then(|| a / b);
        self.combine(divisor, exact, Polynomial::divide)
    }

    /// The quotient by a positive number, rounded down.
    pub fn floor_div(&self, divisor: i64) -> Self {
        self.combine(&Self::Fixed(divisor), i64::checked_div_euclid, Polynomial::divide)
    }

    /// This size with each name replaced.
    pub fn substitute(&self, f: &mut dyn FnMut(&Name) -> Self) -> Self {
        let Self::Symbolic(polynomial) = self else {
            return self.clone();
        };
        polynomial.terms().fold(Self::Fixed(0), |sum, (factors, coefficient)| {
            sum + factors.iter().fold(Self::Fixed(coefficient), |product, name| product * f(name))
        })
    }

    fn polynomial(&self) -> Option<Cow<'_, Polynomial>> {
        match self {
            Self::Fixed(value) => Some(Cow::Owned(Polynomial::constant(*value))),
            Self::Symbolic(polynomial) => Some(Cow::Borrowed(polynomial)),
            Self::Unknown => None,
        }
    }

    fn combine(
        &self,
        other: &Self,
        fixed: fn(i64, i64) -> Option<i64>,
        symbolic: fn(&Polynomial, &Polynomial) -> Option<Polynomial>,
    ) -> Self {
        if let (Self::Fixed(a), Self::Fixed(b)) = (self, other) {
            return fixed(*a, *b).map_or(Self::Unknown, Self::Fixed);
        }
        let operands = self.polynomial().zip(other.polynomial());
        match operands.and_then(|(a, b)| symbolic(&a, &b)) {
            Some(result) => {
                result.as_constant().map_or_else(|| Self::Symbolic(result.into()), Self::Fixed)
            }
            None => Self::Unknown,
        }
    }
}

macro_rules! arithmetic {
    ($($Trait:ident::$method:ident => $fixed:expr, $symbolic:expr;)*) => {$(
        impl<R: Into<Dim>> ops::$Trait<R> for &Dim {
            type Output = Dim;
            fn $method(self, other: R) -> Dim {
                self.combine(&other.into(), $fixed, $symbolic)
            }
        }

        impl<R: Into<Dim>> ops::$Trait<R> for Dim {
            type Output = Dim;
            fn $method(self, other: R) -> Dim {
                ops::$Trait::$method(&self, other)
            }
        }
    )*};
}

arithmetic! {
    Add::add => i64::checked_add, Polynomial::add;
    Sub::sub => i64::checked_sub, |a, b| a.add(&b.multiply(&Polynomial::constant(-1))?);
    Mul::mul => i64::checked_mul, Polynomial::multiply;
}

impl<'a> std::iter::Product<&'a Dim> for Dim {
    fn product<I: Iterator<Item = &'a Dim>>(factors: I) -> Self {
        factors.fold(Self::Fixed(1), |product, factor| match (&product, factor) {
            (Self::Fixed(0), _) | (_, Self::Fixed(0)) => Self::Fixed(0),
            _ => product * factor,
        })
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self::Fixed(value)
    }
}

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Self {
        dim.clone()
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(value) => value.fmt(f),
            Self::Symbolic(polynomial) => polynomial.fmt(f),
            Self::Unknown => f.write_str("?"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_expressions_have_one_form() {
        let (a, b) = (Dim::named("a"), Dim::named("b"));
        assert_eq!((&a + &b) * (&a - &b), &a * &a - &b * &b);
        assert_eq!(&a + 2 - &a, Dim::Fixed(2));
        assert_eq!((&b * 2 + &a - 1).to_string(), "a+2*b-1");
    }

    #[test]
    fn division_is_exact_or_unknown() {
        let (a, b) = (Dim::named("a"), Dim::named("b"));
        assert_eq!((&a * (&b + 1) * 6).exact_div(&((&b + 1) * 2)), &a * 3);
        assert_eq!((&a * 3).exact_div(&Dim::Fixed(2)), Dim::Unknown);
        assert_eq!(a.exact_div(&b), Dim::Unknown);
    }

    #[test]
    fn two_names_broadcast_to_neither() {
        let (a, b) = (Dim::named("a"), Dim::named("b"));
        assert_eq!(a.broadcast(&b), Some(Dim::Unknown));
        assert_eq!(a.broadcast(&Dim::Fixed(1)), Some(a.clone()));
        assert_eq!(a.broadcast(&Dim::Fixed(3)), Some(Dim::Fixed(3)));
    }
}
