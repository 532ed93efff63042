//! The options of `f::verify`.

use onnxdsl_core::Scoped;

use crate::testing::Tolerance;
use crate::trace::context;

/// Sets the options of every `f::verify` in a closure.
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
/// let on_old_runtimes = Verify::new().opset(13).tolerance(Tolerance { rtol: 1e-4, atol: 0.0 });
/// let y = on_old_runtimes.run(|| activate::verify(&tensor![0.0, 20.0]));
/// assert_eq!(y, tensor![0.0, 20.0]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use = "options apply only within `run`"]
pub struct Verify {
    pub(super) opset: Option<i64>,
    pub(super) tolerance: Option<Tolerance>,
}

impl Verify {
    /// Sets no option.
    pub fn new() -> Self {
        Self::default()
    }

    /// Exports at this [opset](crate::Export::opset).
    pub fn opset(mut self, version: i64) -> Self {
        self.opset = Some(version);
        self
    }

    /// Holds each element of each output to this tolerance, in place of `verify`'s own bounds.
    /// It applies to integers too, and to onnxruntime's results.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Runs `code` with these options on this thread, and returns its result.
    ///
    /// Within another `run`, an option that is not set here keeps the value that it has there.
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
