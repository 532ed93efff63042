//! The command line that the examples share, and the download behind it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Exports a pretrained network as an ONNX model.
#[derive(Parser)]
pub struct Options {
    /// Where to write the model
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,

    /// The pretrained weights [default: downloaded from Hugging Face]
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,

    /// Also run a sample eagerly, compare that with the graph's result, and print it
    #[arg(long)]
    pub verify: bool,
}

/// Runs an example, and reports its error.
pub fn run(example: fn(&Options) -> Outcome) -> ExitCode {
    let outcome = example(&Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Options {
    /// The file from the command line, or else `file` of the repository, downloaded once.
    pub fn weights_or_download(&self, repository: &str, file: &str) -> Outcome<PathBuf> {
        if let Some(path) = &self.weights {
            return Ok(path.clone());
        }
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../target/models")
            .join(repository)
            .join(file);
        if !path.exists() {
            let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
            let url = format!("{hub}/{repository}/resolve/main/{file}");
            download(&url, &path).map_err(|cause| format!("cannot download {url}: {cause}"))?;
        }
        Ok(path)
    }
}

/// The file gets its name only when it is whole.
fn download(url: &str, path: &Path) -> Outcome {
    // It fails only if there is a provider already.
    #[allow(deprecated, reason = "public weights need no post-quantum secrecy")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let agent = ureq::Agent::config_builder().tls_config(tls).build().new_agent();
    let body = agent.get(url).call()?.into_body();
    let style = ProgressStyle::with_template("downloading {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = body
        .content_length()
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style);

    let folder = path.parent().ok_or("the path has no folder")?;
    fs::create_dir_all(folder)?;
    let mut partial = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut bar.wrap_read(body.into_reader()), &mut partial)?;
    partial.persist(path)?;
    bar.finish_and_clear();
    Ok(())
}
