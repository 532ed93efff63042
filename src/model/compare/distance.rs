//! How far two values are apart.

use onnxdsl_core::compare::{Bound, Tolerance};
use onnxdsl_core::{Array, DataType, Value as Data};

/// Both runs use the same kernels, but rounding adds up along a network.
const ROUNDINGS: f64 = 10.0;
/// Elements are widened this many at a time.
const CHUNK: usize = 1 << 14;

/// Sums over all the pairs of elements that it has seen.
#[derive(Default)]
pub(crate) struct Distance {
    largest_error: f64,
    largest_element: f64,
    /// Of the two with each other, and of each with itself.
    products: [f64; 3],
    squared_errors: f64,
    /// The coarsest float type among the tensors.
    precision: Option<DataType>,
    pub(super) mismatch: Option<String>,
}

impl Distance {
    pub(crate) fn add(&mut self, first: &Data, second: &Data) {
        match (first, second) {
            (Data::Tensor(a), Data::Tensor(b)) if a.dims() == b.dims() => self.add_tensors(a, b),
            (Data::Sequence { items: a, .. }, Data::Sequence { items: b, .. })
                if a.len() == b.len() =>
            {
                a.iter().zip(b.iter()).for_each(|(a, b)| self.add(a, b));
            }
            (Data::Optional { item: Some(a), .. }, Data::Optional { item: Some(b), .. }) => {
                self.add(a, b)
            }
            (Data::Optional { item: None, .. }, Data::Optional { item: None, .. }) => {}
            (Data::Map(a), Data::Map(b)) if a.0 == b.0 => self.add_tensors(&a.1, &b.1),
            _ => {
                _ = self.mismatch.get_or_insert_with(|| {
                    format!("{} against {}", outline(first), outline(second))
                })
            }
        }
    }

    fn add_tensors(&mut self, a: &Array, b: &Array) {
        for dtype in [a.dtype(), b.dtype()].into_iter().filter(|&dtype| Bound::rounds(dtype)) {
            self.precision = Some(Bound::coarser(dtype, self.precision.unwrap_or(dtype)));
        }
        let widened = |array: &Array, start: usize| {
            array
                .clone()
                .sliced(0, start, CHUNK.min(array.len() - start), 1)
                .and_then(|it| it.to_f64s())
        };
        let count = a.len();
        let [Ok(a), Ok(b)] = [a, b].map(|array| array.to_dense().reshaped(&[count])) else {
            return;
        };
        for start in (0..count).step_by(CHUNK) {
            let (Ok(a), Ok(b)) = (widened(&a, start), widened(&b, start)) else {
                // Strings and complex numbers are either equal or not.
                self.largest_error = if a == b { self.largest_error } else { f64::INFINITY };
                return;
            };
            a.into_iter().zip(b).for_each(|(a, b)| self.add_numbers(a, b));
        }
        // Integers beyond 2^53 may differ by less than a float shows.
        if a.dtype().is_integer() && a.dtype() == b.dtype() && a != b {
            self.largest_error = self.largest_error.max(1.0);
        }
    }

    fn add_numbers(&mut self, a: f64, b: f64) {
        if a.is_finite() && b.is_finite() {
            self.largest_error = self.largest_error.max((a - b).abs());
            self.largest_element = self.largest_element.max(a.abs());
            self.squared_errors += (a - b) * (a - b);
            self.products =
                [self.products[0] + a * b, self.products[1] + a * a, self.products[2] + b * b];
        } else if a != b && !(a.is_nan() && b.is_nan()) {
            self.largest_error = f64::INFINITY;
        }
    }

    pub(super) fn absolute(&self) -> f64 {
        if self.mismatch.is_some() { f64::INFINITY } else { self.largest_error }
    }

    pub(super) fn relative(&self) -> f64 {
        if self.absolute() == 0.0 { 0.0 } else { self.absolute() / self.largest_element }
    }

    /// The norm of the difference over that of the first.
    pub(crate) fn euclidean(&self) -> f64 {
        match (self.absolute(), (self.squared_errors / self.products[1]).sqrt()) {
            (0.0, _) => 0.0,
            (absolute, share) if absolute.is_finite() && !share.is_nan() => share,
            _ => f64::INFINITY,
        }
    }

    /// Zero if only one of the two has a direction.
    pub(super) fn cosine(&self) -> f64 {
        let [both, first, second] = self.products;
        match both / (first.sqrt() * second.sqrt()) {
            _ if self.absolute() == 0.0 => 1.0,
            cosine if cosine.is_finite() => cosine.clamp(-1.0, 1.0),
            _ => 0.0,
        }
    }

    pub(super) fn is_within(&self, tolerance: Option<Tolerance>) -> bool {
        let own = self.precision.map_or(Tolerance::EXACT, Tolerance::for_type);
        let Tolerance { rtol, atol } =
            tolerance.unwrap_or(Tolerance { rtol: own.rtol * ROUNDINGS, ..own });
        self.absolute().is_finite() && self.absolute() <= atol + rtol * self.largest_element
    }
}

fn outline(value: &Data) -> String {
    match value {
        Data::Sequence { items, .. } => format!("a sequence of {}", items.len()),
        Data::Optional { item: None, .. } => "an empty optional".into(),
        Data::Map(map) => format!("a map with the keys {:?}", map.0),
        other => other.ty().to_string(),
    }
}
