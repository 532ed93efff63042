//! Shapes whose sizes, or whose rank, may be unknown.

use std::fmt;

use smallvec::SmallVec;

use super::Dim;
use crate::{Name, Result, bail, ensure, error};

/// The size of each axis of some data.
pub type Dims = SmallVec<[usize; 4]>;
/// The sizes of a shape whose rank is known.
pub type Sizes = SmallVec<[Dim; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape(Option<Sizes>);

impl Shape {
    /// Nothing is known, not even the rank.
    pub const UNKNOWN: Self = Self(None);

    pub fn scalar() -> Self {
        Self(Some(Sizes::new()))
    }

    pub fn fixed(dims: &[usize]) -> Self {
        dims.iter().map(|&dim| Dim::Fixed(dim as i64)).collect()
    }

    pub fn of_rank(rank: usize) -> Self {
        Self(Some(Sizes::from_elem(Dim::Unknown, rank)))
    }

    #[inline]
    pub fn dims(&self) -> Option<&[Dim]> {
        self.0.as_deref()
    }

    #[inline]
    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[Dim]>::len)
    }

    /// The size of `axis`, which may count from the end. Unknown if there is no such axis.
    pub fn dim(&self, axis: i64) -> Dim {
        let size = self.dims().and_then(|dims| {
            let from_start = if axis < 0 { axis + dims.len() as i64 } else { axis };
            dims.get(usize::try_from(from_start).ok()?)
        });
        size.cloned().unwrap_or_default()
    }

    /// The sizes, if all are fixed.
    pub fn to_fixed(&self) -> Option<Dims> {
        self.dims()?.iter().map(|dim| dim.fixed()?.try_into().ok()).collect()
    }

    pub fn element_count(&self) -> Dim {
        self.dims().map_or(Dim::Unknown, |dims| dims.iter().product())
    }

    /// Whether the two are equal in every run.
    pub fn is(&self, other: &Self) -> bool {
        self == other && self.dims().is_some_and(|dims| !dims.contains(&Dim::Unknown))
    }

    /// This shape with each size replaced.
    pub fn map(&self, f: impl FnMut(&Dim) -> Dim) -> Self {
        Self(self.dims().map(|dims| dims.iter().map(f).collect()))
    }

    /// The shape after broadcasting, by NumPy's rule.
    pub fn broadcast(&self, other: &Self) -> Result<Self> {
        let (Some(a), Some(b)) = (self.dims(), other.dims()) else {
            return Ok(Self::UNKNOWN);
        };
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        let mut dims = Sizes::from(long);
        for (dim, with) in dims.iter_mut().rev().zip(short.iter().rev()) {
            let mismatch = || error!("the shapes {self} and {other} do not broadcast");
            *dim = dim.broadcast(with).ok_or_else(mismatch)?;
        }
        Ok(dims.into())
    }

    /// What is known of a shape that is both. Fails if none can be.
    pub fn unify(&self, other: &Self) -> Result<Self> {
        let (Some(a), Some(b)) = (self.dims(), other.dims()) else {
            return Ok(Self(self.0.clone().or_else(|| other.0.clone())));
        };
        match a.iter().zip(b).map(|(a, b)| a.unify(b)).collect() {
            Ok(shape) if a.len() == b.len() => Ok(shape),
            _ => bail!("the shapes {self} and {other} differ"),
        }
    }

    /// What is known of a shape that is one or the other.
    pub fn join(&self, other: &Self) -> Self {
        match (self.dims(), other.dims()) {
            (Some(a), Some(b)) if a.len() == b.len() => {
                a.iter().zip(b).map(|(a, b)| a.join(b)).collect()
            }
            _ => Self::UNKNOWN,
        }
    }
}

impl From<Sizes> for Shape {
    fn from(dims: Sizes) -> Self {
        Self(Some(dims))
    }
}

impl From<Vec<Dim>> for Shape {
    fn from(dims: Vec<Dim>) -> Self {
        Self(Some(dims.into()))
    }
}

impl From<&[Dim]> for Shape {
    fn from(dims: &[Dim]) -> Self {
        Self(Some(dims.into()))
    }
}

impl<const N: usize> From<[Dim; N]> for Shape {
    fn from(dims: [Dim; N]) -> Self {
        dims.into_iter().collect()
    }
}

impl From<&Shape> for Shape {
    fn from(shape: &Shape) -> Self {
        shape.clone()
    }
}

impl FromIterator<Dim> for Shape {
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> Self {
        Self(Some(dims.into_iter().collect()))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dims() {
            Some(dims) => {
                let sizes: Vec<_> = dims.iter().map(Dim::to_string).collect();
                write!(f, "[{}]", sizes.join(", "))
            }
            None => f.write_str("[...]"),
        }
    }
}

/// What the names in some declared shapes stand for in one call.
#[derive(Clone, Debug, Default)]
pub struct SizeBindings(Vec<(Name, Dim)>);

impl SizeBindings {
    /// Matches `actual` against `declared`, and learns the names in it. Fails on a certain mismatch.
    pub fn bind(&mut self, declared: &Shape, actual: &Shape) -> Result<()> {
        let (Some(wanted), Some(found)) = (declared.dims(), actual.dims()) else {
            return Ok(());
        };
        let mismatch = || format!("expected the shape {declared}, found {actual}");
        ensure!(wanted.len() == found.len(), "{}", mismatch());
        for (wanted, found) in wanted.iter().zip(found) {
            let Some(name) = wanted.name() else {
                ensure!(wanted.unify(found).is_ok(), "{}", mismatch());
                continue;
            };
            match self.0.iter_mut().find(|(bound, _)| bound == name) {
                Some((_, size)) => {
                    let clash = |_| error!("{}, but {name} is {size} elsewhere", mismatch());
                    *size = size.unify(found).map_err(clash)?;
                }
                None => self.0.push((name.clone(), found.clone())),
            }
        }
        Ok(())
    }

    /// `declared` with each name replaced by what it stands for.
    pub fn resolve(&self, declared: &Shape) -> Shape {
        let mut lookup = |name: &Name| {
            let bound = self.0.iter().find(|(bound, _)| bound == name);
            bound.map_or(Dim::Unknown, |(_, size)| size.clone())
        };
        declared.map(|dim| dim.substitute(&mut lookup))
    }
}
