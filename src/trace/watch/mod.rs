//! Watches an export for state that escapes a tensor condition.
//!
//! An export runs the code under a condition whatever the condition is later. The macro carries the
//! variables that it can see, and has the compiler refuse changes to the others. It cannot see
//! through cells, closures and functions, but the tensors that pass through those show up here.

mod stretch;

use onnxdsl_core::{Scoped, SourceLocation};
use rustc_hash::{FxHashMap, FxHashSet};

use self::stretch::Stretch;
pub(crate) use self::stretch::{CAUSE, IF_INTENDED};
use crate::trace::{Handle, Serial, context};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Watch {
    stretches: Vec<Stretch>,
    /// The positions of the stretches that are being traced, outermost first.
    open: Vec<usize>,
    /// The same for those that have ended, but have not been searched for survivors.
    ended: Vec<usize>,
    /// Where each living tensor was made, if that was in a stretch.
    homes: FxHashMap<Serial, Home>,
    /// Tensors from before a stretch that it may change or drop, as the macro knows of them.
    claimed: FxHashSet<Serial>,
    warnings: Vec<Error>,
    /// How many of the running scripts have `allow(host_state)`.
    allowances: usize,
}

#[derive(Clone, Copy)]
enum Home {
    MadeIn(usize),
    MovedInto(usize),
}

/// Which tensors some code may change and drop without anyone else noticing.
#[derive(Clone, Copy, Default)]
pub(crate) enum Own {
    /// Those made after this mark, and those that are [claimed](claim).
    Since(Serial),
    /// It took a host value that may hold any of them.
    #[default]
    Unknown,
}

impl Own {
    pub(crate) fn from_now() -> Self {
        Self::Since(Serial::next())
    }
}

fn with<R>(action: impl FnOnce(&mut Watch) -> R) -> Option<R> {
    context(|it| it.has_watch.get().then(|| it.watch.borrow_mut().as_mut().map(action))?)
}

/// Watches one export, and gives its warnings. Fails if a tensor has certainly escaped.
pub(crate) fn over<R>(export: impl FnOnce() -> Result<R>) -> Result<(R, Vec<Error>)> {
    let watching = Scoped::set(Some(Watch::default()), |watch| {
        context(|it| it.has_watch.set(watch.is_some()));
        context(|it| it.watch.replace(watch))
    });
    let result = export()?;
    look_for_survivors();
    let Watch { stretches, mut warnings, .. } = watching.end().unwrap_or_default();
    for stretch in stretches {
        warnings.extend(stretch.verdict()?);
    }
    let mut shown = FxHashSet::default();
    warnings.retain(|warning| shown.insert(warning.to_string()));
    Ok((result, warnings))
}

/// Runs `code` as if it were under no condition.
pub(crate) fn unconditionally<R>(code: impl FnOnce() -> R) -> R {
    let _none_open = Scoped::set(Vec::new(), |open| {
        with(|watch| std::mem::replace(&mut watch.open, open)).unwrap_or_default()
    });
    code()
}

/// Starts a stretch of code that depends on the condition or jump at `line`.
pub(crate) fn open(line: Option<SourceLocation>, own: Own) {
    with(|watch| {
        watch.open.push(watch.stretches.len());
        watch.stretches.push(Stretch::new(line, own, watch.allowances > 0));
    });
}

pub(crate) fn close() {
    with(|watch| {
        if let Some(innermost) = watch.open.pop() {
            watch.stretches[innermost].has_ended = true;
            watch.ended.push(innermost);
        }
    });
}

pub(crate) fn is_under_condition() -> bool {
    with(|watch| !watch.open.is_empty()).unwrap_or(false)
}

/// To be called where all that the ended stretches gave has been merged, and their locals are gone.
pub(crate) fn look_for_survivors() {
    with(|watch| watch.ended.drain(..).for_each(|at| watch.stretches[at].count_survivors()));
}

/// Lets the code that follows change and drop these tensors.
pub(crate) fn claim(tensors: impl IntoIterator<Item = Serial>) {
    with(|watch| watch.claimed.extend(tensors));
}

/// For tensors that only the tracer holds from here on.
pub(crate) fn set_aside(tensors: impl IntoIterator<Item = Serial>) {
    with(|watch| {
        for tensor in tensors {
            watch.leave_home(tensor);
            watch.claimed.insert(tensor);
        }
    });
}

/// For [claimed](claim) tensors that the innermost stretch has taken by value. Whoever uses one
/// afterwards has got it from there.
pub(crate) fn moved_in(tensors: impl IntoIterator<Item = Serial>) {
    with(|watch| {
        let Some(&innermost) = watch.open.last() else { return };
        for tensor in tensors {
            if watch.claimed.contains(&tensor) {
                watch.leave_home(tensor);
                watch.homes.insert(tensor, Home::MovedInto(innermost));
            }
        }
    });
}

pub(crate) fn warn(warning: Error) {
    with(|watch| watch.warnings.extend((watch.allowances == 0).then_some(warning)));
}

/// Silences the warnings about the code that runs while this lives.
pub struct Allowance(());

#[doc(hidden)]
impl Allowance {
    pub fn begin() -> Self {
        with(|watch| watch.allowances += 1);
        Self(())
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        with(|watch| watch.allowances = watch.allowances.saturating_sub(1));
    }
}

pub(crate) fn made(tensor: Serial) {
    with(|watch| {
        if let Some(&innermost) = watch.open.last() {
            watch.homes.insert(tensor, Home::MadeIn(innermost));
            watch.stretches[innermost].living += 1;
        }
    });
}

pub(crate) fn used(tensor: Serial, handle: &Handle) {
    with(|watch| {
        if let Some(&(Home::MadeIn(home) | Home::MovedInto(home))) = watch.homes.get(&tensor) {
            watch.stretches[home].note_use(handle);
        }
    });
}

pub(crate) fn dropped(tensor: Serial) {
    with(|watch| {
        watch.leave_home(tensor);
        if let (false, Some(&innermost)) = (watch.claimed.remove(&tensor), watch.open.last()) {
            watch.stretches[innermost].note_drop(tensor);
        }
    });
}

impl Watch {
    fn leave_home(&mut self, tensor: Serial) {
        if let Some(Home::MadeIn(home)) = self.homes.remove(&tensor) {
            self.stretches[home].living -= 1;
        }
    }
}
