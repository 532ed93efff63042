//! Sums of products of named sizes, in one canonical form so that equality is structural.

use std::collections::BTreeMap;
use std::fmt;

use crate::Name;

/// Beyond this many terms or factors, a size counts as unknown.
const LIMIT: usize = 8;

/// Sorted factors, and their coefficient, which is never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(BTreeMap<Vec<Name>, i64>);

impl Polynomial {
    pub(super) fn constant(value: i64) -> Self {
        Self((value != 0).then_some((vec![], value)).into_iter().collect())
    }

    pub(super) fn symbol(name: Name) -> Self {
        Self([(vec![name], 1)].into())
    }

    fn sum(terms: impl Iterator<Item = Option<(Vec<Name>, i64)>>) -> Option<Self> {
        let mut total = BTreeMap::new();
        for term in terms {
            let (factors, coefficient) = term.filter(|(factors, _)| factors.len() <= LIMIT)?;
            let slot = total.entry(factors).or_insert(0_i64);
            *slot = slot.checked_add(coefficient)?;
        }
        total.retain(|_, coefficient| *coefficient != 0);
        (total.len() <= LIMIT).then_some(Self(total))
    }

    fn single_term(&self) -> Option<(&[Name], i64)> {
        let (factors, &coefficient) = self.0.first_key_value()?;
        (self.0.len() == 1).then_some((factors, coefficient))
    }

    pub(super) fn as_constant(&self) -> Option<i64> {
        match self.single_term() {
            Some(([], value)) => Some(value),
            _ => self.0.is_empty().then_some(0),
        }
    }

    pub(super) fn as_symbol(&self) -> Option<&Name> {
        match self.single_term()? {
            ([name], 1) => Some(name),
            _ => None,
        }
    }

    /// Names stand for sizes, which are never negative, so the signs of the coefficients decide.
    pub(super) fn lower_bound(&self) -> Option<i64> {
        let grows =
            |(factors, &coefficient): (&Vec<Name>, &i64)| factors.is_empty() || coefficient > 0;
        self.0.iter().all(grows).then(|| self.0.get(&[][..]).copied().unwrap_or(0))
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = (&[Name], i64)> {
        self.0.iter().map(|(factors, &coefficient)| (&factors[..], coefficient))
    }

    pub(super) fn add(&self, other: &Self) -> Option<Self> {
        Self::sum(self.terms().chain(other.terms()).map(|(factors, c)| Some((factors.to_vec(), c))))
    }

    pub(super) fn multiply(&self, other: &Self) -> Option<Self> {
        Self::sum(self.terms().flat_map(|(left, a)| {
            other.terms().map(move |(right, b)| {
                let mut factors = [left, right].concat();
                factors.sort();
                Some((factors, a.checked_mul(b)?))
            })
        }))
    }

    /// The quotient, if the division leaves no remainder whatever the names stand for.
    pub(super) fn divide(&self, divisor: &Self) -> Option<Self> {
        // Long division, which needs an order of terms that multiplication keeps.
        let leading = |p: &Self| {
            let (factors, c) = p.terms().max_by_key(|(f, _)| (f.len(), std::cmp::Reverse(*f)))?;
            Some((factors.to_vec(), c))
        };
        let (common, by) = leading(divisor)?;
        let (mut rest, mut quotient) = (self.clone(), Self::default());
        while let Some((mut factors, coefficient)) = leading(&rest) {
            for name in &common {
                factors.remove(factors.iter().position(|factor| factor == name)?);
            }
            (coefficient.checked_rem(by)? == 0).then_some(())?;
            let term = Self([(factors, coefficient / by)].into());
            rest = rest.add(&term.multiply(divisor)?.multiply(&Self::constant(-1))?)?;
            quotient = quotient.add(&term)?;
        }
        Some(quotient)
    }
}

impl fmt::Display for Polynomial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (constant, symbolic): (Vec<_>, Vec<_>) = self.terms().partition(|(f, _)| f.is_empty());
        for (position, (factors, coefficient)) in symbolic.into_iter().chain(constant).enumerate() {
            match (position, coefficient < 0) {
                (_, true) => f.write_str("-")?,
                (1.., false) => f.write_str("+")?,
                (0, false) => {}
            }
            match (coefficient.unsigned_abs(), factors.join("*")) {
                (magnitude, _) if factors.is_empty() => write!(f, "{magnitude}")?,
                (1, product) => f.write_str(&product)?,
                (magnitude, product) => write!(f, "{magnitude}*{product}")?,
            }
        }
        Ok(())
    }
}
