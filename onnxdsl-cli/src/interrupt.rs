//! Leaves no temporary file behind when the user stops the command.

use std::sync::mpsc;
use std::thread;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// The process still ends by the signal, so that a shell's loop ends too. If no watcher can be
/// started, signals keep their usual effect.
pub(crate) fn clean_up_on_signals() {
    let (ready, is_ready) = mpsc::channel::<()>();
    let watcher = thread::Builder::new().spawn(|| {
        let signals = Signals::new([SIGINT, SIGTERM]);
        drop(ready);
        if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
            let _ = onnxdsl::abandon_saves(|| emulate_default_handler(signal));
        }
    });
    let _ = watcher.map(|_| is_ready.recv());
}
