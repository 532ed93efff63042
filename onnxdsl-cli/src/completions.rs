//! `onnxdsl completions`: prints a script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;
use onnxdsl::Result;

use crate::{Command, terminal};

/// Prints a script that lets a shell complete the subcommands and their options.
///
/// Save it where your shell looks for completions. For bash, that is the file
/// ~/.local/share/bash-completion/completions/onnxdsl.
#[derive(clap::Args)]
#[command(after_help = examples!["completions bash"])]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(crate) fn execute(self) -> Result<()> {
        // Writing straight to a closed pipe would make the generator panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "onnxdsl", &mut script);
        terminal::print(String::from_utf8_lossy(&script))
    }
}
