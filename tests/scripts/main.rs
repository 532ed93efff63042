//! Scripts as users write them: what they mean, what they export, and how they fail.

mod assertions;
mod golden;
mod host_code;
mod index_graphs;
mod mistakes;
mod models;
mod signatures;
mod support;
mod writes;
