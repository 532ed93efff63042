//! The options of `f::verify`.

use onnxdsl_core::Scoped;

use crate::testing::Tolerance;
use crate::trace::context;

/// Options for `f::verify`, which tests that the exported model of a script agrees with the script.
///
/// [`#[script]`](crate::script) defines `f::verify` for a function `f`. Set the options, and then
/// call `verify` in the closure that you give to [`run`](Self::run).
///
/// ```
/// use onnxdsl::prelude::*;
/// use onnxdsl::testing::{Tolerance, Verify};
///
/// #[script]
/// fn activate(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
///     op::swish(x)
/// }
///
/// let old_runtimes = Verify::new().opset(13).tolerance(Tolerance { rtol: 1e-4, atol: 0.0 });
/// let y = old_runtimes.run(|| activate::verify(&tensor![0.0, 20.0]));
/// assert_eq!(y, tensor![0.0, 20.0]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use = "options apply only within `run`"]
pub struct Verify {
    pub(super) opset: Option<i64>,
    pub(super) tolerance: Option<Tolerance>,
}

impl Verify {
    /// Makes options that leave `f::verify` as it is, until you set some of them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::testing::Verify;
    ///
    /// #[script]
    /// fn negate(#[shape(n)] x: &Tensor<i32>) -> Tensor<i32> {
    ///     -x
    /// }
    ///
    /// assert_eq!(Verify::new().run(|| negate::verify(&tensor![2])), tensor![-2]);
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes `f::verify` export the script at this [opset](crate::Export::opset) instead of the
    /// default.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::testing::Verify;
    ///
    /// #[script]
    /// fn activate(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     op::gelu(x)
    /// }
    ///
    /// // Opset 13 has no Gelu, so this tests the nodes that stand in for it.
    /// let y = Verify::new().opset(13).run(|| activate::verify(&tensor![0.0, 10.0]));
    /// assert_eq!(y, tensor![0.0, 10.0]);
    /// ```
    pub fn opset(mut self, version: i64) -> Self {
        self.opset = Some(version);
        self
    }

    /// Makes `f::verify` hold each element of each output to this tolerance, instead of its own
    /// bounds.
    ///
    /// The tolerance also applies to integers, and to the results of onnxruntime.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::testing::{Tolerance, Verify};
    ///
    /// #[script]
    /// fn halve(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     x / 2
    /// }
    ///
    /// let exactly = Verify::new().tolerance(Tolerance { rtol: 0.0, atol: 0.0 });
    /// assert_eq!(exactly.run(|| halve::verify(&tensor![3.0])), tensor![1.5]);
    /// ```
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Runs `code` and returns its result. Every `f::verify` that `code` calls on this thread has
    /// these options.
    ///
    /// Calls can be nested. An option that the inner call does not set keeps its value from the
    /// outer call.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::testing::Verify;
    ///
    /// #[script]
    /// fn square(#[shape(n)] x: &Tensor<i32>) -> Tensor<i32> {
    ///     x * x
    /// }
    ///
    /// for opset in [13, 21] {
    ///     assert_eq!(Verify::new().opset(opset).run(|| square::verify(&tensor![3])), tensor![9]);
    /// }
    /// ```
    pub fn run<R>(&self, code: impl FnOnce() -> R) -> R {
        let outer = Self::current();
        let (opset, tolerance) = (self.opset.or(outer.opset), self.tolerance.or(outer.tolerance));
        let _set = Scoped::set(Some(Self { opset, tolerance }), |options| {
            context(|it| it.verify.replace(options))
        });
        code()
    }

    pub(super) fn current() -> Self {
        context(|it| it.verify.borrow().clone()).unwrap_or_default()
    }
}
