//! NumPy's files: `.npy` for one array, and `.npz` for a zip archive of them.

mod header;
mod literal;
pub mod npy;
#[cfg(feature = "npz")]
pub mod npz;
mod strings;
#[cfg(test)]
mod tests;
