//! The one error type.

use std::error::Error as StdError;
use std::panic::{AssertUnwindSafe, Location};
use std::sync::Arc;
use std::{fmt, io};

/// A place in the user's source.
pub type SourceLocation = &'static Location<'static>;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and, for a mistake in a script, at which line.
///
/// [`kind`](Self::kind) tells a program which sort of failure this is. If the operating system or
/// another library reported the failure, [`source`](StdError::source) gives that error, whose text
/// is part of the message too. Two errors are equal if their messages and locations are.
///
/// ```
/// use std::error::Error;
/// use std::io;
///
/// let error = onnxdsl::Model::load("missing.onnx").unwrap_err();
/// assert!(error.message().starts_with("cannot load `missing.onnx`"));
///
/// let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
/// assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::NotFound));
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    message: String,
    location: Option<SourceLocation>,
    /// Most code cannot tell whose fault a failure is, and leaves that to its callers.
    kind: Option<ErrorKind>,
    /// It is only ever read, so a panic cannot leave it half changed.
    source: Option<Arc<AssertUnwindSafe<Box<dyn StdError + Send + Sync>>>>,
}

/// The sort of failure that an [`Error`] reports. Later versions may add more.
///
/// ```
/// use onnxdsl::{ErrorKind, Model};
///
/// let error = Model::from_bytes(b"no model").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidModel);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a folder does not exist. The file may be a model's data file.
    NotFound,
    /// A file cannot be read or written for another reason, or writing it would destroy other data.
    Io,
    /// A model is damaged, is no ONNX model, or breaks a rule of ONNX.
    InvalidModel,
    /// A file of weights or tensors is damaged, or is not in the format that was expected.
    InvalidData,
    /// An operator, an opset, an element type or a part of a file format is not supported, or a
    /// model cannot be written in the form that was asked for.
    Unsupported,
    /// What the caller gave is wrong: an input of a model, an argument, a name, or a script.
    InvalidInput,
    /// A limit was passed: one that the caller set for a run, one that the manual states, or the
    /// memory of the machine.
    LimitExceeded,
    /// None of the above. [`Error::new`] makes errors of this kind.
    Other,
}

impl Error {
    /// Makes an error of the kind [`ErrorKind::Other`], for example to return from a custom kernel.
    ///
    /// ```
    /// assert_eq!(onnxdsl::Error::new("no such word").to_string(), "no such word");
    /// ```
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self::unclassified(message.into()).or_kind(ErrorKind::Other)
    }

    /// The sort of failure.
    ///
    /// ```
    /// use onnxdsl::{ErrorKind, Model};
    ///
    /// assert_eq!(Model::load("missing.onnx").unwrap_err().kind(), ErrorKind::NotFound);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        // What no reader of files or models has claimed comes from the caller's own arguments.
        self.0.kind.unwrap_or(ErrorKind::InvalidInput)
    }

    /// The message, without the location.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let error = onnxdsl::attempt(|| tensor![1, 2] + tensor![1, 2, 3]).unwrap_err();
    /// assert!(error.message().ends_with("the shapes [2] and [3] do not broadcast"));
    /// ```
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line of the program that made the mistake, if there is one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let error = onnxdsl::attempt(|| tensor![1, 2] + tensor![1, 2, 3]).unwrap_err();
    /// assert_eq!(error.location().map(|place| place.line()), Some(line!() - 1));
    /// ```
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location
    }

    #[cold]
    #[doc(hidden)]
    pub fn unclassified(message: String) -> Self {
        Self(Box::new(Details { message, location: None, kind: None, source: None }))
    }

    #[doc(hidden)]
    pub fn is_classified(&self) -> bool {
        self.0.kind.is_some()
    }

    /// Sets the kind, unless code nearer to the cause has done so.
    #[doc(hidden)]
    #[must_use]
    pub fn or_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind.get_or_insert(kind);
        self
    }

    #[doc(hidden)]
    #[must_use]
    pub fn caused_by(mut self, source: impl StdError + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    /// The same failure in other words, and with no location.
    #[doc(hidden)]
    #[must_use]
    pub fn reworded(&self, message: String) -> Self {
        let (kind, source) = (self.0.kind, self.0.source.clone());
        Self(Box::new(Details { message, location: None, kind, source }))
    }

    /// Sets the location, unless a more precise one is already there.
    #[doc(hidden)]
    #[must_use]
    pub fn at(mut self, location: impl Into<Option<SourceLocation>>) -> Self {
        self.0.location = self.0.location.or(location.into());
        self
    }

    /// Puts `context` before the message.
    #[doc(hidden)]
    #[must_use]
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.0.location {
            write!(f, "{location}: ")?;
        }
        // Messages quote names from files, which must not steer a terminal.
        self.0.message.chars().try_for_each(|c| match c {
            c if c.is_control() && c != '\n' => write!(f, "{}", c.escape_default()),
            c => write!(f, "{c}"),
        })
    }
}

/// The same as `Display`, so that `unwrap` and `main` print something readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.message(), self.location()) == (other.message(), other.location())
    }
}

impl Eq for Error {}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::OutOfMemory => ErrorKind::LimitExceeded,
            _ => ErrorKind::Io,
        };
        Self::unclassified(cause.to_string()).or_kind(kind).caused_by(cause)
    }
}

/// Adds to an error what only a caller knows.
pub trait Context<T> {
    /// Says what was being worked on.
    fn context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T>;

    /// See [`Error::or_kind`].
    fn or_kind(self, kind: ErrorKind) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|error| error.into().within(context()))
    }

    fn or_kind(self, kind: ErrorKind) -> Result<T> {
        self.map_err(|error| error.into().or_kind(kind))
    }
}

/// An [`Error`] with a formatted message. The name of an [`ErrorKind`] may come first.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($format:tt)+) => { $crate::error!($($format)+).or_kind($crate::ErrorKind::$kind) };
    ($($format:tt)+) => { $crate::Error::unclassified(::std::format!($($format)+)) };
}

/// Returns an [`Error`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($format:tt)+) => { return ::std::result::Result::Err($crate::error!($($format)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($format:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($format)+),
        }
    };
}
