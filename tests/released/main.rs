//! The files that releases wrote still mean the same. See the README in this folder.

mod scripts;
mod v0_1_0;
