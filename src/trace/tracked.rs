//! The handle inside a value that the user holds, under the eye of the [watch].

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Handle, context, watch};

/// Tells apart every tensor that a program makes. Those of one thread rise with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Serial(u64);

impl Serial {
    const BITS_PER_THREAD: u32 = 44;

    pub(crate) fn next() -> Self {
        static THREADS: AtomicU64 = AtomicU64::new(1);
        let next = match context(|it| it.next_serial.get()) {
            0 => THREADS.fetch_add(1, Ordering::Relaxed) << Self::BITS_PER_THREAD,
            next => next,
        };
        context(|it| it.next_serial.set(next.wrapping_add(1)));
        Self(next)
    }

    /// Whether this thread took the number after it took `mark`.
    pub(crate) fn is_since(self, mark: Self) -> bool {
        (mark.0..context(|it| it.next_serial.get())).contains(&self.0)
    }
}

/// Reports when it is made, used, changed and dropped. A change counts as a drop and a making.
pub struct Tracked {
    handle: Handle,
    life: Life,
}

struct Life(Serial);

impl Life {
    fn begin() -> Self {
        let serial = Serial::next();
        watch::made(serial);
        Self(serial)
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        watch::dropped(self.0);
    }
}

impl Tracked {
    pub(crate) fn new(handle: impl Into<Handle>) -> Self {
        Self { handle: handle.into(), life: Life::begin() }
    }

    pub(crate) fn get(&self) -> &Handle {
        watch::used(self.life.0, &self.handle);
        &self.handle
    }

    pub(crate) fn get_mut(&mut self) -> &mut Handle {
        self.get();
        self.life = Life::begin();
        &mut self.handle
    }

    pub(crate) fn into_handle(self) -> Handle {
        self.get();
        self.handle
    }

    pub(crate) fn serial(&self) -> Serial {
        self.life.0
    }

    /// For the tracer, whose looks are no uses.
    pub(crate) fn peek(&self) -> &Handle {
        &self.handle
    }

    /// For the tracer, which changes only what it carries.
    pub(crate) fn carry(&mut self, handle: Handle) {
        watch::claim([self.life.0]);
        *self = Self::new(handle);
    }
}

impl Clone for Tracked {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}
