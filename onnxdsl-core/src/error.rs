//! The one error type.

use std::fmt;
use std::panic::Location;

/// A place in the user's source.
pub type SourceLocation = &'static Location<'static>;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and, for a mistake in a script, at which line.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    message: String,
    location: Option<SourceLocation>,
}

impl Error {
    /// An error with this message.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), location: None }))
    }

    /// The message, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line of the program that made the mistake, if there is one.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location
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

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}

/// Says what was being worked on when an error happened.
pub trait Context<T> {
    fn context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|error| error.into().within(context()))
    }
}

/// An [`Error`] with a formatted message.
#[macro_export]
macro_rules! error {
    ($($format:tt)+) => { $crate::Error::new(::std::format!($($format)+)) };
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
