//! Hands consecutive elementwise steps to a [`Chain`].
//!
//! Which steps fit together depends on their sizes, so that is found out as the program runs.

use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Result, Value};
use smallvec::SmallVec;

use super::program::{Action, Frame, Read, Step};
use super::state::Run;
use crate::chain::{Chain, Input, LEAST_LEN};
use crate::kernels::stages::may_be_stage;

/// Runs as many of the first steps as make a chain, and says how many that was.
pub(super) fn run_chain(steps: &[Step], frame: Frame, run: &mut Run<'_>) -> Result<usize> {
    let slots = &mut run.stack[frame.0..];
    let is_large =
        |read: &Read| matches!(&slots[read.slot], Some(Value::Tensor(it)) if it.len() >= LEAST_LEN);
    if operation(&steps[0]).is_none() || !steps[0].reads.iter().flatten().any(is_large) {
        return Ok(0);
    }
    let (mut chain, mut count) = (Chain::default(), 0);
    for (index, step) in steps.iter().enumerate() {
        if let Action::Known(_) = step.action {
            continue;
        }
        if extend(&mut chain, step, slots).is_none() {
            break;
        }
        let spent = step.reads.iter().flatten().filter(|read| read.is_last);
        spent.for_each(|read| slots[read.slot] = None);
        count = index + 1;
    }
    let Some(last) = steps[..count].last() else { return Ok(0) };
    let finish = || {
        for (slot, result) in chain.run()? {
            let result = result.into();
            run.meter.iter_mut().for_each(|meter| meter.add_value(&result, true));
            run.stack[frame.0 + slot] = Some(result);
        }
        run.reserve(0)
    };
    finish().map(|()| count).map_err(|error| last.blame(error))
}

fn operation(step: &Step) -> Option<Operation<'_>> {
    match step.action {
        Action::Kernel(op) if may_be_stage(op) && step.writes.len() == 1 => {
            Some(Operation { op, attributes: &step.node.attributes, output_count: 1 })
        }
        _ => None,
    }
}

/// The slots of the chain's own results are still empty.
fn extend(chain: &mut Chain, step: &Step, slots: &[Option<Value>]) -> Option<()> {
    let (operation, mut inputs) = (operation(step)?, SmallVec::<[_; 5]>::new());
    for read in &step.reads {
        inputs.push(match *read {
            None => None,
            Some(Read { slot, is_last }) => {
                let array = slots[slot].as_ref().map(Value::as_tensor).transpose().ok()?;
                Some(Input { id: slot, array, is_last })
            }
        });
    }
    chain.push(operation, &inputs, step.writes[0])
}
