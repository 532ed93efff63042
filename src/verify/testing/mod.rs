//! Assertions for tests of scripts. `f::verify`, which [`script`](crate::script) defines, is the third.
//! Also test cases in the layout that ONNX's runtimes share.

mod cases;

use std::path::Path;

use onnxdsl_core::compare::{self, compare_values};
use onnxdsl_core::{ensure, golden};

pub(crate) use self::cases::{data_sets, value_file};
pub use self::cases::{find_cases, run_case, write_case};
use crate::trace::OrRaise;
use crate::values::Flattened;
pub use crate::verify::Verify;
use crate::{Model, Result, Values};

/// How far a value may be from the expected one: `atol + rtol * |expected|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The share of the expected value's magnitude.
    pub rtol: f64,
    /// What is allowed near zero.
    pub atol: f64,
}

impl Tolerance {
    pub(crate) fn to_core(self) -> compare::Tolerance {
        compare::Tolerance { rtol: self.rtol, atol: self.atol }
    }
}

/// Asserts that two tensors, or structures of them, have the same shapes and nearly the same values.
///
/// | Element type | `rtol` | `atol` |
/// |---|---|---|
/// | `f64` | 1e-10 | 1e-12 |
/// | `f32` | 1e-5 | 1e-6 |
/// | `f16` | 2e-3 | 1e-4 |
/// | `bf16` | 1.6e-2 | 1e-3 |
///
/// Other types must be equal. NaN matches NaN.
///
/// ```
/// use onnxdsl::{prelude::*, testing::assert_close};
///
/// assert_close(&(tensor![0.1_f64] + 0.2), &tensor![0.3]);
/// ```
#[track_caller]
pub fn assert_close<V: Values>(actual: &V, expected: &V) {
    assert_within(actual, expected, None);
}

/// [`assert_close`] with a tolerance of your own, which applies to integers too.
#[track_caller]
pub fn assert_close_within<V: Values>(actual: &V, expected: &V, tolerance: Tolerance) {
    assert_within(actual, expected, Some(tolerance.to_core()));
}

#[track_caller]
fn assert_within(
    actual: &dyn Values,
    expected: &dyn Values,
    tolerance: Option<compare::Tolerance>,
) {
    let compare = || -> Result<()> {
        let (actual, expected) = (Flattened::of(actual)?.leaves, Flattened::of(expected)?.leaves);
        ensure!(
            actual.len() == expected.len(),
            "found {} tensors, expected {}",
            actual.len(),
            expected.len()
        );
        for ((path, actual), (_, expected)) in actual.iter().zip(&expected) {
            if let Some(mismatch) = compare_values(actual.data()?, expected.data()?, tolerance) {
                onnxdsl_core::bail!("value{path} is not close to the expected one: {mismatch}");
            }
        }
        Ok(())
    };
    compare().or_raise();
}

/// Asserts that the model is the one in the golden file at `path`, and shows a diff if not.
///
/// A `.onnxtxt` file holds the model's text, with a digest for each large weight. A `.onnx` file
/// is compared by structure and values, whatever its internal names, so it may come from another
/// tool. With `ONNXDSL_UPDATE=1` in the environment, the file is written instead.
#[track_caller]
pub fn assert_golden(model: &Model, path: impl AsRef<Path>) {
    let update = std::env::var_os("ONNXDSL_UPDATE").is_some_and(|value| value == "1");
    golden::check(model.ir(), path.as_ref(), update).or_raise();
}
