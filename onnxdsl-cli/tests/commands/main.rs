//! The `onnxdsl` command, as a user calls it.

mod check;
mod convert;
mod diff;
mod draw;
mod editing;
mod functions;
#[cfg(unix)]
mod interrupt;
mod manual;
mod optimize;
mod other_files;
mod quantize;
mod released;
mod run;
mod show;
mod support;
mod test;
mod to_rust;
