//! Fourier transforms.

use crate::tensor::lower::fourier::{fft, frequencies, irfft, rfft, shift};
use crate::trace::at_caller;
use crate::{Axes, Element, Float, Operand, Tensor};

/// ONNX has no arithmetic on complex types. So a spectrum has its real and imaginary parts on a last
/// axis of size 2, which `axes` do not count. Several axes give a transform of several dimensions.
impl<T: Float> Tensor<T> {
    /// The Fourier transform of complex numbers.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[3.0, 1.0], [1.0, 0.0]].fft(-1), tensor![[4.0, 1.0], [2.0, 1.0]]);
    /// ```
    #[doc(alias = "fftn")]
    #[must_use]
    #[track_caller]
    pub fn fft(&self, axes: impl Axes) -> Self {
        self.lowered(|z| fft(z.widened(), &axes, false))
    }

    /// The inverse of [`fft`](Self::fft).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[4.0, 1.0], [2.0, 1.0]].ifft(-1), tensor![[3.0, 1.0], [1.0, 0.0]]);
    /// ```
    #[doc(alias = "ifftn")]
    #[must_use]
    #[track_caller]
    pub fn ifft(&self, axes: impl Axes) -> Self {
        self.lowered(|z| fft(z.widened(), &axes, true))
    }

    /// The Fourier transform of real numbers. Of `n` samples on the last of `axes`, it gives the
    /// first `n / 2 + 1` frequencies.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let power = tensor![1.0, 0.0, -1.0, 0.0].rfft(-1).square().sum(-1);
    /// assert_eq!(power, tensor![0.0, 4.0, 0.0]);
    /// ```
    #[doc(alias = "rfftn")]
    #[must_use]
    #[track_caller]
    pub fn rfft(&self, axes: impl Axes) -> Self {
        self.lowered(|x| rfft(x.widened(), &axes))
    }

    /// The inverse of [`rfft`](Self::rfft), with `length` samples on the last of `axes`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3.0, 1.0].rfft(0).irfft(2, 0), tensor![3.0, 1.0]);
    /// ```
    #[doc(alias = "irfftn")]
    #[must_use]
    #[track_caller]
    pub fn irfft(&self, length: impl Operand<i64>, axes: impl Axes) -> Self {
        self.lowered(|z| irfft(z.widened(), length.into_handle().into(), &axes))
    }

    /// The frequency of each element of the [`fft`](Self::fft) of `length` samples, `spacing` apart.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::fftfreq(4, 0.25), tensor![0.0, 1.0, -2.0, -1.0]);
    /// ```
    #[track_caller]
    pub fn fftfreq(length: impl Operand<i64>, spacing: impl Operand<T>) -> Self {
        Self::frequencies(length, spacing, false)
    }

    /// The same for [`rfft`](Self::rfft).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::rfftfreq(4, 0.25), tensor![0.0, 1.0, 2.0]);
    /// ```
    #[track_caller]
    pub fn rfftfreq(length: impl Operand<i64>, spacing: impl Operand<T>) -> Self {
        Self::frequencies(length, spacing, true)
    }

    #[track_caller]
    fn frequencies(length: impl Operand<i64>, spacing: impl Operand<T>, onesided: bool) -> Self {
        at_caller(|| {
            let (length, spacing) = (length.into_handle().into(), spacing.into_handle().into());
            Self::of_term(frequencies(length, spacing, onesided)?)
        })
    }
}

impl<T: Element> Tensor<T> {
    /// [Rolls](Self::roll) each of `axes` so that the frequency zero is in its middle. Here every
    /// axis counts, so name them for a complex tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0, 1, 2, -2, -1].fftshift(0), tensor![-2, -1, 0, 1, 2]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn fftshift(&self, axes: impl Axes) -> Self {
        self.lowered(|x| shift(x, &axes, 1))
    }

    /// The inverse of [`fftshift`](Self::fftshift).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-2, -1, 0, 1, 2].ifftshift(0), tensor![0, 1, 2, -2, -1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn ifftshift(&self, axes: impl Axes) -> Self {
        self.lowered(|x| shift(x, &axes, -1))
    }
}
