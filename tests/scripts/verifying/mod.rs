//! What `verify` passes, what it catches, and what it blames.

mod blame;
mod draws;
mod networks;
mod options;
mod rounding;

use std::cell::{Cell, RefCell};
use std::panic::Location;

use onnxdsl::prelude::*;

use crate::support::assert_mentions;

/// The same numbers for the same sizes, with a mean of 0 and a deviation of `scale`.
fn noise<T: Float>(dims: &[usize], scale: f64) -> Tensor<T> {
    let seed = dims.iter().fold(scale as f32, |seed, &size| seed * 3.0 + size as f32);
    let like = Tensor::<f64>::zeros(dims.to_vec());
    (op::RandomNormalLike::<f64>::new(&like).seed(seed).call() * scale).cast()
}

#[track_caller]
fn failure_of<R>(verify: impl FnOnce() -> R) -> String {
    onnxdsl::attempt(verify).err().expect("`verify` fails").message().to_owned()
}

/// Makes the export of a script differ from its eager call in one place.
#[derive(Default)]
struct Fault {
    /// Which call of [`gain`](Self::gain) is wrong, and what it gives.
    planted: Option<(usize, f64)>,
    calls: Cell<u8>,
    /// The line of each call of `gain` since the script began.
    lines: RefCell<Vec<u32>>,
}

impl Fault {
    fn at(call: usize, gain: f64) -> Self {
        Self { planted: Some((call, gain)), ..Self::default() }
    }

    /// The script calls this first. It tells whether this is the export.
    fn begin(&self) -> bool {
        self.lines.take();
        self.calls.replace(self.calls.get() + 1) > 0
    }

    /// 1, except where the fault is.
    #[track_caller]
    fn gain(&self) -> f64 {
        let mut lines = self.lines.borrow_mut();
        let is_here = |&(call, _): &(usize, f64)| call == lines.len() && self.calls.get() > 1;
        let gain = self.planted.filter(is_here).map_or(1.0, |(_, gain)| gain);
        lines.push(Location::caller().line());
        gain
    }

    /// For a script that calls `gain` once in each run of a line.
    #[track_caller]
    fn assert_named_in(&self, message: &str) {
        let (lines, (call, _)) = (self.lines.borrow(), self.planted.unwrap());
        let runs_in = |calls: &[u32]| calls.iter().filter(|&&line| line == lines[call]).count();
        let blame = message.lines().nth(1).unwrap_or(message);
        assert_mentions(blame, &["the first value that differs", &format!(".rs:{}:", lines[call])]);
        if runs_in(&lines) > 1 {
            let run = format!("in run {} of {}:", runs_in(&lines[..=call]), runs_in(&lines));
            assert_mentions(blame, &[&run]);
        }
    }
}
