//! The project's own Python environment, in `target/venv`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

const INTERPRETER: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

pub(crate) struct Python {
    root: PathBuf,
    interpreter: PathBuf,
}

impl Python {
    /// Makes the environment if there is none, and installs what it lacks.
    pub(crate) fn prepare() -> Result<Self> {
        let root = workspace_root()?;
        let environment = root.join("target/venv");
        let python = Self { interpreter: environment.join(INTERPRETER), root };
        if !python.succeeds_quietly(&["-c", "import pip"]) {
            let system = env::var_os("PYTHON").unwrap_or(SYSTEM_PYTHON.into());
            run(Command::new(system).args(["-m", "venv"]).arg(environment)).map_err(|cause| {
                format!("{cause}\nThis needs Python 3.11 or later with `venv`; PYTHON can name it.")
            })?;
        }
        python.install("tests/conformance/requirements.txt")?;
        Ok(python)
    }

    /// Uses the network only if a requirement is not met yet.
    pub(crate) fn install(&self, requirements: &str) -> Result {
        let install =
            ["-m", "pip", "install", "-q", "--disable-pip-version-check", "-r", requirements];
        if self.succeeds_quietly(&[&install[..], &["--no-index"]].concat()) {
            return Ok(());
        }
        eprintln!("installing {requirements} into target/venv");
        self.run(&install)
    }

    /// Runs the interpreter in the workspace's root.
    pub(crate) fn run(&self, arguments: &[&str]) -> Result {
        run(&mut self.command(arguments))
    }

    /// What the interpreter prints, without the last line break.
    pub(crate) fn output(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output().map_err(|cause| cause.to_string())?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    fn succeeds_quietly(&self, arguments: &[&str]) -> bool {
        self.command(arguments).output().is_ok_and(|output| output.status.success())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.interpreter);
        command.args(arguments).current_dir(&self.root);
        command
    }
}

/// Read at run time, so that it stays right when a checkout moves.
fn workspace_root() -> Result<PathBuf> {
    let package = env::var_os("CARGO_MANIFEST_DIR");
    let root = package.as_ref().and_then(|package| Path::new(package).parent());
    root.map(Path::to_owned).ok_or_else(|| "run this as `cargo xtask`".into())
}

pub(crate) fn run(command: &mut Command) -> Result {
    let outcome = command.status();
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    match outcome {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{line}` failed with {status}")),
        Err(cause) => Err(format!("cannot start `{line}`: {cause}")),
    }
}
