//! Settings that hold for a while.

/// Keeps a value in some place, and puts back what was there however the scope ends.
#[must_use = "the value is in place only while this lives"]
pub struct Scoped<T> {
    outer: Option<T>,
    replace: fn(T) -> T,
}

impl<T> Scoped<T> {
    /// `replace` puts its argument in the place, and gives what was there.
    pub fn set(value: T, replace: fn(T) -> T) -> Self {
        Self { outer: Some(replace(value)), replace }
    }

    /// Gives the value as it has become.
    pub fn end(mut self) -> T {
        self.outer.take().map(self.replace).expect("it ends once")
    }
}

impl<T> Drop for Scoped<T> {
    fn drop(&mut self) {
        self.outer.take().map(self.replace);
    }
}
