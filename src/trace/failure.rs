//! How a mistake in an operation reaches the user.
//!
//! Operations return tensors, not results, so a mistake unwinds: quietly up to an export or an
//! [`attempt`], or else as an ordinary panic at the user's line.

use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::LazyLock;

use onnxdsl_core::SourceLocation;

use super::{context, if_active};
use crate::{Error, Result};

/// Runs `code`, and returns the first mistake of a tensor operation as an error instead of
/// panicking.
///
/// Tensor operations return tensors and not results, so a mistake such as a wrong shape normally
/// panics. Use this function where the shapes or indices come from outside your program. Other
/// panics pass through, including those of your own `assert!`.
///
/// The function works by unwinding the stack. In a program that is built with `panic = "abort"`, it
/// cannot catch anything: a mistake prints its message and ends the process.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// assert_eq!(onnxdsl::attempt(|| tensor![1, 2] + tensor![3, 4]), Ok(tensor![4, 6]));
///
/// let sum = onnxdsl::attempt(|| tensor![1, 2] + tensor![1, 2, 3]);
/// assert!(sum.unwrap_err().message().contains("do not broadcast"));
/// ```
///
/// # Errors
///
/// Fails if a tensor operation in `code` has a mistake, such as shapes that do not fit or an index
/// that is out of range. The error has the [line](Error::location) of that operation, and the rest
/// of `code` does not run.
#[doc(alias("try", "catch"))]
pub fn attempt<R>(code: impl FnOnce() -> R) -> Result<R> {
    let was_catching = context(|it| it.is_catching.replace(cfg!(panic = "unwind")));
    let outcome = panic::catch_unwind(AssertUnwindSafe(code));
    context(|it| it.is_catching.set(was_catching));
    outcome.map_err(|payload| match payload.downcast::<Error>() {
        Ok(error) => *error,
        Err(other) => panic::resume_unwind(other),
    })
}

/// Runs an operation on behalf of the user's line: its nodes and its mistakes point there.
#[track_caller]
pub(crate) fn at_caller<R>(operation: impl FnOnce() -> Result<R>) -> R {
    reach_caller();
    operation().or_raise()
}

/// Notes that the user's code has got as far as the caller's line.
#[track_caller]
pub(crate) fn reach_caller() {
    return_to(Some(users_line()));
}

/// The caller, unless that is Rust's own library, as it is for `reduce(Add::add)`. The latest line
/// of the user's is then the nearest.
#[track_caller]
fn users_line() -> SourceLocation {
    static RUSTS_LIBRARY: LazyLock<&str> = LazyLock::new(|| {
        // Here too it is the library that makes the call.
        let file = std::iter::once_with(Location::caller).next().expect("it gives one").file();
        file.rfind("core").map_or(file, |folder| &file[..folder])
    });
    let caller = Location::caller();
    match caller.file().starts_with(*RUSTS_LIBRARY) {
        true => current_line().unwrap_or(caller),
        false => caller,
    }
}

/// The line of the latest [`at_caller`].
pub(crate) fn current_line() -> Option<SourceLocation> {
    context(|it| it.line.get())
}

/// Goes on with the operation of an earlier line, after the user's code has run inside it.
pub(crate) fn return_to(line: Option<SourceLocation>) {
    context(|it| it.line.set(line));
}

#[cold]
#[track_caller]
pub(crate) fn raise(error: Error) -> ! {
    // One that the trace has recorded came first, and may be the cause.
    let error =
        if_active(|trace| trace.mistake.clone()).flatten().unwrap_or(error).at(users_line());
    if context(|it| it.is_catching.get()) {
        panic::resume_unwind(Box::new(error));
    }
    panic!("{error}");
}

pub(crate) trait OrRaise<T> {
    #[track_caller]
    fn or_raise(self) -> T;
}

impl<T> OrRaise<T> for Result<T> {
    fn or_raise(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => raise(error),
        }
    }
}
