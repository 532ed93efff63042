//! Fourier transforms.

use crate::tensor::lower::fourier::{fft, frequencies, irfft, rfft, shift};
use crate::trace::at_caller;
use crate::{Axes, Element, Float, Operand, Tensor};

/// ONNX has no arithmetic on complex types, so the Fourier transforms hold complex numbers as pairs
/// of floats.
impl<T: Float> Tensor<T> {
    /// Returns the discrete Fourier transform of complex numbers along `axes`.
    ///
    /// A complex tensor holds the real and imaginary parts on a last axis of size 2, which `axes`
    /// does not count. Several axes give a transform of several dimensions. For real input, use
    /// [`rfft`](Self::rfft).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[3.0, 1.0], [1.0, 0.0]].fft(-1), tensor![[4.0, 1.0], [2.0, 1.0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the last axis does not have the size 2, or if one of `axes` is out of range or has
    /// no elements.
    #[doc(alias("fftn", "fft2", "DFT"))]
    #[must_use]
    #[track_caller]
    pub fn fft(&self, axes: impl Axes) -> Self {
        self.lowered(|z| fft(z.widened(), &axes, false))
    }

    /// Returns the inverse discrete Fourier transform of complex numbers along `axes`.
    ///
    /// This undoes [`fft`](Self::fft). A complex tensor holds the real and imaginary parts on a
    /// last axis of size 2, which `axes` does not count.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let spectrum = tensor![[4.0, 1.0], [2.0, 1.0]];
    /// assert_eq!(spectrum.ifft(-1), tensor![[3.0, 1.0], [1.0, 0.0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the last axis does not have the size 2, or if one of `axes` is out of range or has
    /// no elements.
    #[doc(alias("ifftn", "ifft2"))]
    #[must_use]
    #[track_caller]
    pub fn ifft(&self, axes: impl Axes) -> Self {
        self.lowered(|z| fft(z.widened(), &axes, true))
    }

    /// Returns the discrete Fourier transform of real numbers along `axes`.
    ///
    /// The result has a new last axis of size 2, which holds the real and imaginary parts. If the
    /// last of `axes` has `n` samples, the result has the first `n / 2 + 1` frequencies there.
    /// Several axes give a transform of several dimensions.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let power = tensor![1.0, 0.0, -1.0, 0.0].rfft(-1).square().sum(-1);
    /// assert_eq!(power, tensor![0.0, 4.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `axes` names no axis, or if one of them is out of range or has no elements.
    #[doc(alias("rfftn", "rfft2"))]
    #[must_use]
    #[track_caller]
    pub fn rfft(&self, axes: impl Axes) -> Self {
        self.lowered(|x| rfft(x.widened(), &axes))
    }

    /// Returns the real signal whose [`rfft`](Self::rfft) along `axes` is this complex tensor.
    ///
    /// The signal has `length` samples along the last of `axes`. A complex tensor holds the real
    /// and imaginary parts on a last axis of size 2, which `axes` does not count.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[4.0, 0.0], [2.0, 0.0]].irfft(2, 0), tensor![3.0, 1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the last axis does not have the size 2, if `length` is not positive, if `axes`
    /// names no axis, or if one of them is out of range.
    #[doc(alias("irfftn", "irfft2"))]
    #[must_use]
    #[track_caller]
    pub fn irfft(&self, length: impl Operand<i64>, axes: impl Axes) -> Self {
        self.lowered(|z| irfft(z.widened(), length.into_handle().into(), &axes))
    }

    /// Returns the frequency of each element of an [`fft`](Self::fft) of `length` samples that are
    /// `spacing` apart.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::fftfreq(4, 0.25), tensor![0.0, 1.0, -2.0, -1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `length` is not positive.
    #[track_caller]
    pub fn fftfreq(length: impl Operand<i64>, spacing: impl Operand<T>) -> Self {
        Self::frequencies(length, spacing, false)
    }

    /// Returns the frequency of each element of an [`rfft`](Self::rfft) of `length` samples that
    /// are `spacing` apart.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::rfftfreq(4, 0.25), tensor![0.0, 1.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `length` is not positive.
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
    /// Rolls a spectrum along `axes`, so that the frequency zero is in the middle.
    ///
    /// Unlike in [`fft`](Self::fft), `axes` counts every axis. For a complex tensor, name the axes,
    /// because `..` would also exchange the real and imaginary parts.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0, 1, 2, -2, -1].fftshift(0), tensor![-2, -1, 0, 1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range.
    #[must_use]
    #[track_caller]
    pub fn fftshift(&self, axes: impl Axes) -> Self {
        self.lowered(|x| shift(x, &axes, 1))
    }

    /// Rolls a centred spectrum along `axes`, so that the frequency zero comes first again.
    ///
    /// This undoes [`fftshift`](Self::fftshift), and counts the axes in the same way.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-2, -1, 0, 1, 2].ifftshift(0), tensor![0, 1, 2, -2, -1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range.
    #[must_use]
    #[track_caller]
    pub fn ifftshift(&self, axes: impl Axes) -> Self {
        self.lowered(|x| shift(x, &axes, -1))
    }
}
