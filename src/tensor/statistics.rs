//! Spread, quantiles and running totals.

use onnxdsl_core::Op;

use crate::tensor::lower::statistics::{
    cumulative, differences, logsumexp, median, quantile, variance,
};
use crate::{Axes, Float, Number, Operand, Tensor};

impl<T: Number> Tensor<T> {
    /// The running sum along one axis, or with `..` of the flattened tensor. Integers keep their
    /// type, and wrap.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].cumsum(0), tensor![1, 3, 6]);
    /// ```
    #[doc(alias = "cumulative_sum")]
    #[must_use]
    #[track_caller]
    pub fn cumsum(&self, axis: impl Axes) -> Self {
        self.lowered(|x| cumulative(Op::CumSum, x, &axis))
    }

    /// The running product, as [`cumsum`](Self::cumsum) is the running sum. It is one node from
    /// opset 26 on, and a Scan before.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![2, 3, 4].cumprod(0), tensor![2, 6, 24]);
    /// ```
    #[doc(alias = "cumulative_prod")]
    #[must_use]
    #[track_caller]
    pub fn cumprod(&self, axis: impl Axes) -> Self {
        self.lowered(|x| cumulative(Op::CumProd, x, &axis))
    }

    /// Each element minus the one before it along `axis`, which gets shorter by one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 4, 9].diff(0), tensor![3, 5]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn diff(&self, axis: i64) -> Self {
        self.lowered(|x| differences(x, axis))
    }
}

/// The result is NaN if an element is, and for no elements unless it is said otherwise.
impl<T: Float> Tensor<T> {
    /// The mean of the squared distances from the mean.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0].var(..).item(), 4.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn var(&self, axes: impl Axes) -> Self {
        self.var_with(0.0, axes)
    }

    /// The [variance](Self::var), with `correction` taken off the count that it divides by. NumPy
    /// calls that `ddof`, and PyTorch's default is 1.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0].var_with(1, ..).item(), 8.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn var_with(&self, correction: impl Into<f64>, axes: impl Axes) -> Self {
        self.lowered(|x| variance(x.widened(), correction.into(), &axes))
    }

    /// The standard deviation, which is the root of the [variance](Self::var).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0].std(..).item(), 2.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn std(&self, axes: impl Axes) -> Self {
        self.std_with(0.0, axes)
    }

    /// The root of [`var_with`](Self::var_with).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 3.0, 5.0].std_with(1, ..).item(), 2.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn std_with(&self, correction: impl Into<f64>, axes: impl Axes) -> Self {
        self.lowered(|x| variance(x.widened(), correction.into(), &axes).sqrt())
    }

    /// The middle element, or the mean of the middle two.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![9.0, 1.0, 2.0, 4.0].median(0).item(), 3.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn median(&self, axes: impl Axes) -> Self {
        self.lowered(|x| median(x.widened(), &axes))
    }

    /// The value that the share `q` of the elements lies below, with a straight line between
    /// neighbours. `q` is from 0 to 1. A list of them gives the result a first axis.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0.0, 10.0, 20.0].quantile([0.25, 1.0], 0), tensor![5.0, 20.0]);
    /// ```
    #[doc(alias = "percentile")]
    #[must_use]
    #[track_caller]
    pub fn quantile(&self, q: impl Operand<T>, axes: impl Axes) -> Self {
        self.lowered(|x| quantile(x.widened(), q.into_handle().into(), &axes))
    }

    /// The logarithm of the sum of the exponentials, with no overflow on the way. That of no
    /// elements is minus infinity.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1000.0, 0.0].logsumexp(0).item(), 1000.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn logsumexp(&self, axes: impl Axes) -> Self {
        self.lowered(|x| logsumexp(x.widened(), &axes))
    }
}
