//! Leaves no temporary file behind when the user stops the command.

use std::sync::mpsc;
use std::thread;

use nix::sys::signal::{SigSet, Signal};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

const STOPS: [Signal; 2] = [Signal::SIGINT, Signal::SIGTERM];

/// The process still ends by the signal, so that a shell's loop ends too. If no watcher can be
/// started, signals keep their usual effect.
pub(crate) fn clean_up_on_signals() {
    let (ready, is_ready) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        let Ok(mut signals) = Signals::new(STOPS.map(|signal| signal as i32)) else { return };
        let _ = ready.send(());
        if let Some(signal) = signals.forever().next() {
            let _ = onnxdsl::abandon_saves(|| emulate_default_handler(signal));
        }
    });
    if is_ready.recv().is_ok() {
        // Only the watcher may get them. A thread that waits for the disk would pass a signal on
        // when the wait is over, and could replace the file first.
        let _ = SigSet::from_iter(STOPS).thread_block();
    }
}
