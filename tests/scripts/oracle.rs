//! Plain Rust as the oracle for host code.

use std::cell::RefCell;

/// Compiles each body twice, and compares the results.
macro_rules! same_in_a_script {
    ($($(#[$lints:meta])* $name:ident $body:block)+) => {$(
        #[test]
        $(#[$lints])*
        fn $name() {
            fn plain() -> impl std::fmt::Debug $body
            #[script]
            fn rewritten() -> impl std::fmt::Debug $body
            assert_eq!(format!("{:?}", rewritten()), format!("{:?}", plain()));
        }
    )+};
}

pub(crate) use same_in_a_script;

/// Records the order of evaluations and drops.
#[derive(Debug, Default)]
pub(crate) struct Log(RefCell<Vec<String>>);

pub(crate) struct Temporary<'a>(&'a Log, &'static str);

impl Log {
    pub(crate) fn note<T>(&self, event: &str, value: T) -> T {
        self.0.borrow_mut().push(event.into());
        value
    }

    pub(crate) fn temporary(&self, name: &'static str) -> Temporary<'_> {
        self.note(name, Temporary(self, name))
    }
}

impl Temporary<'_> {
    pub(crate) fn gives<T>(&self, value: T) -> T {
        value
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        self.0.note(&format!("drop {}", self.1), ());
    }
}
