//! Loads each weight or array file of one folder, and saves it to another in the named format.
//!
//! Usage: `copy_arrays FROM TO`. A file `case.npz.safetensors` becomes `case.npz`, and so on.

use std::path::{Path, PathBuf};
use std::{env, fs};

use onnxdsl_core::file::numpy::npz::Compression;
use onnxdsl_core::file::numpy::{npy, npz};
use onnxdsl_core::file::{NamedArrays, safetensors};
use onnxdsl_core::{Result, bail};

fn main() -> Result<()> {
    let [from, to] = &env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>()[..] else {
        bail!("usage: copy_arrays FROM TO");
    };
    for entry in fs::read_dir(from)? {
        let source = entry?.path();
        save(&load(&source)?, &to.join(source.file_stem().unwrap_or_default()))?;
    }
    Ok(())
}

fn format_of(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

fn load(path: &Path) -> Result<NamedArrays> {
    match format_of(path) {
        "npy" => Ok([("x".into(), npy::load(path)?)].into()),
        "npz" | "deflated" => npz::load(path),
        _ => safetensors::load(path),
    }
}

fn save(arrays: &NamedArrays, path: &Path) -> Result<()> {
    match format_of(path) {
        "npy" => npy::save(&arrays["x"], path),
        "npz" => npz::save(arrays, Compression::Stored, path),
        "deflated" => npz::save(arrays, Compression::Deflated, path),
        _ => safetensors::save(arrays, path),
    }
}
