//! Tools for testing scripts and models.
//!
//! Start with `f::verify`, which [`#[script]`](crate::script) defines for a function `f`. It calls
//! the script, runs the exported model on the same inputs, and panics if the two disagree. Then
//! pass its result to [`assert_close`], to check that the result is the one that you expect.
//!
//! ```
//! use onnxdsl::prelude::*;
//! use onnxdsl::testing::assert_close;
//!
//! #[script]
//! fn midpoints(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
//!     (x[1..] + x[..-1]) / 2
//! }
//!
//! let result = midpoints::verify(&tensor![0.1, 0.2, 0.6]);
//! assert_close(&result, &tensor![0.15, 0.4]);
//! ```
//!
//! - [`Verify`] sets the opset and the tolerance of `f::verify`.
//! - [`assert_golden`] checks that an exported model is still the one that you reviewed and saved.
//! - [`write_case`], [`find_cases`] and [`run_case`] work with folders in the layout of ONNX's own
//!   test cases, which other runtimes can run too.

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

/// How far a number may be from the expected one, which is `atol + rtol * abs(expected)`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::testing::{Tolerance, assert_close_within};
///
/// // This allows 0.5 + 0.01 * 100, which is 1.5.
/// let tolerance = Tolerance { rtol: 0.01, atol: 0.5 };
/// assert_close_within(&tensor![101.25], &tensor![100.0], tolerance);
/// ```
#[doc(alias("rtol", "atol"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The relative tolerance, as a share of the expected number's magnitude.
    pub rtol: f64,
    /// The absolute tolerance, which is allowed whatever the expected number is.
    pub atol: f64,
}

impl Tolerance {
    pub(crate) fn to_core(self) -> compare::Tolerance {
        compare::Tolerance { rtol: self.rtol, atol: self.atol }
    }
}

/// Asserts that two tensors have the same shape and nearly the same elements.
///
/// The arguments may also be tuples, arrays, `Vec`s or structs of tensors. Each element may differ
/// by `atol + rtol * abs(expected)`, where the element type decides the tolerance:
///
/// | Element type | `rtol` | `atol` |
/// |---|---|---|
/// | `f64` | 1e-10 | 1e-12 |
/// | `f32` | 1e-5 | 1e-6 |
/// | `f16` | 2e-3 | 1e-4 |
/// | `bf16` | 1.6e-2 | 1e-3 |
///
/// Complex numbers get the tolerance of their parts, and all other types must be equal. NaN matches
/// NaN.
///
/// ```
/// use onnxdsl::{prelude::*, testing::assert_close};
///
/// assert_close(&(tensor![0.1_f64] + 0.2), &tensor![0.3]);
/// ```
///
/// # Panics
///
/// Panics if the shapes or the numbers of tensors differ, or if an element is beyond the tolerance.
/// The message then names the worst element. Also panics if a tensor has no data, because it stands
/// for a value of a graph that is being exported.
#[doc(alias("assert_allclose", "allclose"))]
#[track_caller]
pub fn assert_close<V: Values>(actual: &V, expected: &V) {
    assert_within(actual, expected, None);
}

/// Asserts that two tensors have the same shape, and that their elements are within your own
/// tolerance.
///
/// This works as [`assert_close`] does, but the tolerance applies to integers too.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::testing::{Tolerance, assert_close_within};
///
/// assert_close_within(&tensor![9, 21], &tensor![10, 20], Tolerance { rtol: 0.0, atol: 1.0 });
/// ```
///
/// # Panics
///
/// Panics if the shapes or the numbers of tensors differ, or if an element is beyond the tolerance.
/// Also panics if a tensor has no data, because it stands for a value of a graph that is being
/// exported.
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

/// Asserts that a model matches its golden file, which is a saved copy that you have reviewed.
///
/// To write the file, or to accept a change, run the test with `ONNXDSL_UPDATE=1` in the
/// environment. The extension of `path` chooses the kind of file:
///
/// - A `.onnxtxt` file holds the model's [outline](Model::outline), which is its text with a digest
///   in place of each large weight.
/// - A `.onnx` file holds a complete model, and is compared as [`Model::diff`] does it. The names
///   inside the graph do not count, so the file may come from another tool.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::testing::assert_golden;
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// #[script(outputs(y))]
/// fn negate(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
///     -x
/// }
///
/// let reviewed: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     reviewed (float[n] x) => (float[n] y) { y = Neg (x) }
/// "#
/// .parse()?;
/// reviewed.save("negate.onnx")?;
/// assert_golden(&negate::export().build()?, "negate.onnx");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Panics
///
/// Panics with a diff if the model differs from the file. Also panics if the file is missing or
/// cannot be read, or if the path has another extension. With `ONNXDSL_UPDATE=1`, it panics only
/// for a wrong extension or if the file cannot be written.
#[doc(alias("snapshot"))]
#[track_caller]
pub fn assert_golden(model: &Model, path: impl AsRef<Path>) {
    let update = std::env::var_os("ONNXDSL_UPDATE").is_some_and(|value| value == "1");
    golden::check(model.ir(), path.as_ref(), update).or_raise();
}
