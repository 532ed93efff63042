//! Keeps small views from forcing a copy of a large tensor.

use onnxdsl_core::{Array, Result, Value, dispatch_word};

/// Before a write to the first operand, copies the small views of it that are still alive. Else
/// a loop that swaps two rows would copy the whole tensor on every trip.
pub(super) fn detach_views(
    operands: &mut [Option<Value>],
    stack: &mut [Option<Value>],
) -> Result<()> {
    let [Some(Value::Tensor(target)), others @ ..] = operands else { return Ok(()) };
    // The search must cost less than the copy that it may save.
    if target.is_writable() || target.len() < stack.len() {
        return Ok(());
    }
    let views = others.iter_mut().chain(stack).filter_map(|value| match value {
        Some(Value::Tensor(view)) if view.storage_address() == target.storage_address() => {
            Some(view)
        }
        _ => None,
    });
    let views: Vec<&mut Array> = views.collect();
    if views.iter().map(|view| view.len()).fold(0, usize::saturating_add) < target.len() {
        for view in views {
            *view = dispatch_word!(view.dtype(), W => {
                Array::from_words(view.dtype(), view.dims(), view.words::<W>()?.into_owned())
            })?;
        }
    }
    Ok(())
}
