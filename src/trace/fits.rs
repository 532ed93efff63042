//! Values that a write broadcast although they turn out to have the selection's shape.
//!
//! While tracing, `x[1..]` and `x[..-1]` both have an unknown size. Only with
//! [a name for every size](super::naming) does it show that they have the same one.

use onnxdsl_core::graph::{Use, ValueId, WorkGraph};

use super::naming::name_every_size;
use super::{Handle, if_active};

pub(super) struct Fit {
    value: ValueId,
    fitted: ValueId,
    selection: ValueId,
}

/// Notes that `fitted` is `value`, broadcast to the shape of `selection`.
pub(crate) fn note_fit(value: &Handle, fitted: &Handle, selection: &Handle) {
    if let [Some(value), Some(fitted), Some(selection)] = [value, fitted, selection].map(Handle::id)
        && value != fitted
    {
        if_active(|trace| trace.fits.push(Fit { value, fitted, selection }));
    }
}

/// The selections must not have been removed as dead code yet.
pub(super) fn drop_needless(graph: &mut WorkGraph, fits: &[Fit]) {
    if fits.is_empty() {
        return;
    }
    name_every_size(graph);
    for &Fit { value, fitted, selection } in fits {
        if graph[value].fact.shape().is(graph[selection].fact.shape()) {
            graph.replace_uses_if(fitted, value, |_, site| matches!(site, Use::Input(..)));
        }
    }
}
