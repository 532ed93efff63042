//! Spread, quantiles and running totals.

use onnxdsl_core::Op;

use crate::tensor::lower::statistics::{
    cumulative, differences, logsumexp, median, quantile, variance,
};
use crate::{Axes, Float, Number, Operand, Tensor};

impl<T: Number> Tensor<T> {
    /// Returns the running sum along one axis.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. Integers keep their type, and wrap on
    /// overflow.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].cumsum(0), tensor![1, 3, 6]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if a list of several axes is given.
    #[doc(alias = "cumulative_sum")]
    #[must_use]
    #[track_caller]
    pub fn cumsum(&self, axis: impl Axes) -> Self {
        self.lowered(|x| cumulative(Op::CumSum, x, &axis))
    }

    /// Returns the running product along one axis.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. Integers keep their type, and wrap on
    /// overflow. An export writes one CumProd node from opset 26 on, and a Scan node for earlier
    /// opsets.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![2, 3, 4].cumprod(0), tensor![2, 6, 24]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if a list of several axes is given.
    #[doc(alias = "cumulative_prod")]
    #[must_use]
    #[track_caller]
    pub fn cumprod(&self, axis: impl Axes) -> Self {
        self.lowered(|x| cumulative(Op::CumProd, x, &axis))
    }

    /// Subtracts from each element the one before it along `axis`. That axis gets shorter by one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 4, 9].diff(0), tensor![3, 5]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range.
    #[must_use]
    #[track_caller]
    pub fn diff(&self, axis: i64) -> Self {
        self.lowered(|x| differences(x, axis))
    }
}

impl<T: Float> Tensor<T> {
    /// Returns the variance along `axes`, which is the mean of the squared distances from the mean.
    ///
    /// This is NumPy's default. For PyTorch's default, pass a correction of 1 to
    /// [`var_with`](Self::var_with). The result is NaN if an element is NaN, or if there are no
    /// elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0].var(..).item(), 4.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[doc(alias = "variance")]
    #[must_use]
    #[track_caller]
    pub fn var(&self, axes: impl Axes) -> Self {
        self.var_with(0.0, axes)
    }

    /// Returns the variance along `axes`, dividing by the number of elements minus `correction`.
    ///
    /// NumPy calls the correction `ddof`. PyTorch's default correction is 1. The result is NaN if
    /// an element is NaN, or if there are no elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0].var_with(1, ..).item(), 8.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[doc(alias = "ddof")]
    #[must_use]
    #[track_caller]
    pub fn var_with(&self, correction: impl Into<f64>, axes: impl Axes) -> Self {
        self.lowered(|x| variance(x.widened(), correction.into(), &axes))
    }

    /// Returns the standard deviation along `axes`, which is the square root of the
    /// [variance](Self::var).
    ///
    /// This is NumPy's default. For PyTorch's default, pass a correction of 1 to
    /// [`std_with`](Self::std_with). The result is NaN if an element is NaN, or if there are no
    /// elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0].std(..).item(), 2.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[must_use]
    #[track_caller]
    pub fn std(&self, axes: impl Axes) -> Self {
        self.std_with(0.0, axes)
    }

    /// Returns the standard deviation along `axes`, from a variance that divides by the number of
    /// elements minus `correction`.
    ///
    /// The result is the square root of [`var_with`](Self::var_with). The result is NaN if an
    /// element is NaN, or if there are no elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0, 3.0, 5.0].std_with(1, ..).item(), 2.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[doc(alias = "ddof")]
    #[must_use]
    #[track_caller]
    pub fn std_with(&self, correction: impl Into<f64>, axes: impl Axes) -> Self {
        self.lowered(|x| variance(x.widened(), correction.into(), &axes).sqrt())
    }

    /// Returns the median along `axes`: the middle element in sorted order, or the mean of the
    /// middle two.
    ///
    /// The result is NaN if an element is NaN, or if there are no elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![9.0, 1.0, 2.0, 4.0].median(0).item(), 3.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[must_use]
    #[track_caller]
    pub fn median(&self, axes: impl Axes) -> Self {
        self.lowered(|x| median(x.widened(), &axes))
    }

    /// Returns the value below which the fraction `q` of the elements along `axes` lies.
    ///
    /// The result is interpolated linearly between neighbouring elements. If `q` is a list, the
    /// result gets a first axis with an entry for each fraction. The result is NaN if an element is
    /// NaN, or if there are no elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0.0, 10.0, 20.0].quantile([0.25, 1.0], 0), tensor![5.0, 20.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `q` is not between 0 and 1 or has more than one axis, or if an axis is out of
    /// range or is named twice.
    #[doc(alias = "percentile")]
    #[must_use]
    #[track_caller]
    pub fn quantile(&self, q: impl Operand<T>, axes: impl Axes) -> Self {
        self.lowered(|x| quantile(x.widened(), q.into_handle().into(), &axes))
    }

    /// Returns the logarithm of the sum of the exponentials along `axes`, without overflowing on
    /// the way.
    ///
    /// The result is NaN if an element is NaN, and minus infinity if there are no elements.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1000.0, 0.0].logsumexp(0).item(), 1000.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[doc(alias = "ReduceLogSumExp")]
    #[must_use]
    #[track_caller]
    pub fn logsumexp(&self, axes: impl Axes) -> Self {
        self.lowered(|x| logsumexp(x.widened(), &axes))
    }
}
