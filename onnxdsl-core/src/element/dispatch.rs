//! From a run-time element type to generic code.

/// Evaluates `body`, a `Result`, with `T` set to the Rust type of a run-time [`DataType`].
///
/// The list holds Rust types and the groups `signed`, `unsigned`, `integers`, `halves` (f16 and
/// bf16) and `floats` (f32 and f64). Any other type is an error. Each entry compiles the body
/// once more, so lists are kept short.
///
/// [`DataType`]: crate::DataType
#[macro_export]
macro_rules! dispatch {
    ($dtype:expr, $T:ident in [$($list:ident),+] => $body:expr) => {
        $crate::dispatch!(@expand [$($list)+] [] $dtype, $T, $body)
    };
    (@expand [integers $($more:ident)*] $done:tt $($rest:tt)+) => {
        $crate::dispatch!(@expand [signed unsigned $($more)*] $done $($rest)+)
    };
    (@expand [signed $($more:ident)*] [$($done:ty,)*] $($rest:tt)+) => {
        $crate::dispatch!(@expand [$($more)*] [$($done,)* i8, i16, i32, i64,] $($rest)+)
    };
    (@expand [unsigned $($more:ident)*] [$($done:ty,)*] $($rest:tt)+) => {
        $crate::dispatch!(@expand [$($more)*] [$($done,)* u8, u16, u32, u64,] $($rest)+)
    };
    (@expand [floats $($more:ident)*] [$($done:ty,)*] $($rest:tt)+) => {
        $crate::dispatch!(@expand [$($more)*] [$($done,)* f32, f64,] $($rest)+)
    };
    (@expand [halves $($more:ident)*] [$($done:ty,)*] $($rest:tt)+) => {
        $crate::dispatch!(
            @expand [$($more)*] [$($done,)* $crate::element::f16, $crate::element::bf16,] $($rest)+
        )
    };
    (@expand [$one:ident $($more:ident)*] [$($done:ty,)*] $($rest:tt)+) => {
        $crate::dispatch!(@expand [$($more)*] [$($done,)* $one,] $($rest)+)
    };
    (@expand [] [$($rust:ty,)*] $dtype:expr, $T:ident, $body:expr) => {
        match $dtype {
            $(<$rust as $crate::Element>::TYPE => {
                type $T = $rust;
                $body
            })*
            other => {
                Err($crate::error!(Unsupported, "the element type {other} is not supported here"))
            }
        }
    };
}

/// Evaluates `body` with `W` set to the [`Word`] that stores a run-time [`DataType`].
///
/// Code that only moves elements is compiled once per width this way, and serves every type.
///
/// [`DataType`]: crate::DataType
/// [`Word`]: crate::element::Word
#[macro_export]
macro_rules! dispatch_word {
    ($dtype:expr, $W:ident => $body:expr) => {
        $crate::dispatch_word!(
            @ $dtype, $W, $body,
            u8, u16, u32, u64, $crate::element::Complex32, $crate::element::Complex64
        )
    };
    (@ $dtype:expr, $W:ident, $body:expr, $($word:ty),+) => {
        match $crate::DataType::word($dtype) {
            $(<$word as $crate::Element>::TYPE => {
                type $W = $word;
                $body
            })+
            _ => {
                type $W = ::std::string::String;
                $body
            }
        }
    };
}

/// [`dispatch!`] over every [`Real`](crate::element::Real) type but the narrow ones.
#[macro_export]
macro_rules! dispatch_real {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch!($dtype, $T in [bool, integers, halves, floats] => $body)
    };
}
