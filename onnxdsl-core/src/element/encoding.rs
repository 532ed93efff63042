//! How the types of 8 bits or fewer, other than `u8`, `i8` and `bool`, encode their values.

use super::DataType;

/// How a number that a narrow float cannot hold is stored. The default is that of Cast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding {
    /// Whether a value out of range becomes the nearest finite one, not infinity or NaN.
    pub saturate: bool,
    /// Only for `float8e8m0`. The other floats round to nearest, ties to even.
    pub mode: RoundMode,
}

impl Default for Rounding {
    fn default() -> Self {
        Self { saturate: true, mode: RoundMode::Up }
    }
}

/// Which power of two a number becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundMode {
    Up,
    Down,
    /// Ties go up.
    Nearest,
}

/// The meaning of a narrow type's bits, which are the low bits of a byte.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Integer { bits: u32, signed: bool },
    Float(FloatEncoding),
    PowerOfTwo,
}

/// A sign bit, an exponent and a mantissa, with subnormal numbers.
#[derive(Clone, Copy, Debug)]
pub struct FloatEncoding {
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

/// Which patterns are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The highest exponent holds the infinities and NaNs.
    Ieee,
    AllOnesIsNan,
    NegativeZeroIsNan,
    None,
}

impl Encoding {
    /// `None` unless the type is narrow.
    #[inline]
    pub const fn of(dtype: DataType) -> Option<Self> {
        const fn float(exponent: u32, mantissa: u32, bias: i32, specials: Specials) -> Encoding {
            Encoding::Float(FloatEncoding {
                exponent_bits: exponent,
                mantissa_bits: mantissa,
                bias,
                specials,
            })
        }
        Some(match dtype {
            DataType::F8E4M3FN => float(4, 3, 7, Specials::AllOnesIsNan),
            DataType::F8E4M3FNUZ => float(4, 3, 8, Specials::NegativeZeroIsNan),
            DataType::F8E5M2 => float(5, 2, 15, Specials::Ieee),
            DataType::F8E5M2FNUZ => float(5, 2, 16, Specials::NegativeZeroIsNan),
            DataType::F6E2M3 => float(2, 3, 1, Specials::None),
            DataType::F6E3M2 => float(3, 2, 3, Specials::None),
            DataType::F4E2M1 => float(2, 1, 1, Specials::None),
            DataType::F8E8M0 => Self::PowerOfTwo,
            DataType::U4 => Self::Integer { bits: 4, signed: false },
            DataType::I4 => Self::Integer { bits: 4, signed: true },
            DataType::U2 => Self::Integer { bits: 2, signed: false },
            DataType::I2 => Self::Integer { bits: 2, signed: true },
            _ => return None,
        })
    }

    /// The value of a pattern, which `f32` holds exactly too. Unused high bits are ignored.
    pub fn decode(self, pattern: u8) -> f64 {
        match self {
            Self::Integer { bits, signed: false } => (pattern & low_bits(bits)).into(),
            Self::Integer { bits, signed: true } => {
                ((pattern << (8 - bits)).cast_signed() >> (8 - bits)).into()
            }
            Self::Float(float) => float.decode(pattern),
            Self::PowerOfTwo if pattern == u8::MAX => f64::NAN,
            Self::PowerOfTwo => power_of_two(i32::from(pattern) - 127),
        }
    }

    /// The pattern for a float. An integer type drops the fraction; where that is out of its
    /// range, which ONNX leaves undefined, it gives zero as `ml_dtypes` does.
    #[inline]
    pub fn encode(self, value: f64, rounding: Rounding) -> u8 {
        match self {
            Self::Integer { bits, .. } => {
                let pattern = value as i64 as u8 & low_bits(bits);
                if self.decode(pattern) == value.trunc() { pattern } else { 0 }
            }
            Self::Float(float) => float.encode(value, rounding.saturate),
            Self::PowerOfTwo => encode_power_of_two(value.abs(), rounding),
        }
    }

    /// The pattern for an integer. An integer type keeps the low bits.
    pub fn encode_integer(self, value: i128, rounding: Rounding) -> u8 {
        match self {
            Self::Integer { bits, .. } => value as u8 & low_bits(bits),
            _ => self.encode(super::real::integer_rounded_to_odd(value), rounding),
        }
    }
}

impl FloatEncoding {
    fn sign_bit(self) -> u8 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The pattern of the largest finite value.
    fn largest(self) -> u8 {
        let all_ones = self.sign_bit() - 1;
        match self.specials {
            Specials::Ieee => all_ones - (1 << self.mantissa_bits),
            Specials::AllOnesIsNan => all_ones - 1,
            Specials::NegativeZeroIsNan | Specials::None => all_ones,
        }
    }

    fn decode(self, pattern: u8) -> f64 {
        let is_negative = pattern & self.sign_bit() != 0;
        let unsigned = pattern & (self.sign_bit() - 1);
        let magnitude = match self.specials {
            Specials::NegativeZeroIsNan if is_negative && unsigned == 0 => return f64::NAN,
            Specials::Ieee if unsigned == self.largest() + 1 => f64::INFINITY,
            _ if unsigned > self.largest() => f64::NAN,
            _ => {
                let exponent = (unsigned >> self.mantissa_bits).max(1);
                let steps = unsigned - ((exponent - 1) << self.mantissa_bits);
                let scale = i32::from(exponent) - self.bias - self.mantissa_bits as i32;
                f64::from(steps) * power_of_two(scale)
            }
        };
        if is_negative { -magnitude } else { magnitude }
    }

    #[inline]
    fn encode(self, value: f64, saturate: bool) -> u8 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        if value.is_nan() {
            return self.nan(sign);
        }
        let unsigned = self.nearest(value.abs());
        match self.specials {
            Specials::NegativeZeroIsNan if unsigned == 0 => 0,
            _ if unsigned <= self.largest().into() => sign | unsigned as u8,
            specials if saturate || specials == Specials::None => sign | self.largest(),
            Specials::Ieee => sign | (self.largest() + 1),
            _ => self.nan(sign),
        }
    }

    /// The pattern nearest to `magnitude`, if exponents had no upper limit.
    #[inline]
    fn nearest(self, magnitude: f64) -> u32 {
        const BEYOND_EVERY_TYPE: f64 = 1e9;
        let magnitude = magnitude.min(BEYOND_EVERY_TYPE);
        let lowest = 1 - self.bias;
        let exponent = exponent_of(magnitude).max(lowest);
        let steps = magnitude * power_of_two(self.mantissa_bits as i32 - exponent);
        // A mantissa that rounds up to the next power of two carries into the exponent.
        (((exponent - lowest) as u32) << self.mantissa_bits) + steps.round_ties_even() as u32
    }

    fn nan(self, sign: u8) -> u8 {
        match self.specials {
            Specials::Ieee => sign | (self.largest() + 1) | 1 << (self.mantissa_bits - 1),
            Specials::AllOnesIsNan => sign | (self.largest() + 1),
            Specials::NegativeZeroIsNan => self.sign_bit(),
            // There is no NaN. `ml_dtypes` gives the zero of the other sign.
            Specials::None => sign ^ self.sign_bit(),
        }
    }
}

fn encode_power_of_two(magnitude: f64, rounding: Rounding) -> u8 {
    let (smallest, largest) = (power_of_two(-127), power_of_two(127));
    if magnitude.is_nan() || !(rounding.saturate || (smallest..=largest).contains(&magnitude)) {
        return u8::MAX;
    }
    let magnitude = magnitude.clamp(smallest, largest);
    let exponent = exponent_of(magnitude);
    let goes_up = match rounding.mode {
        RoundMode::Up => magnitude > power_of_two(exponent),
        RoundMode::Down => false,
        RoundMode::Nearest => magnitude >= 1.5 * power_of_two(exponent),
    };
    (exponent + 127) as u8 + u8::from(goes_up)
}

pub(super) const fn low_bits(count: u32) -> u8 {
    u8::MAX >> (8 - count)
}

fn exponent_of(magnitude: f64) -> i32 {
    (magnitude.to_bits() >> 52) as i32 - 1023
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
