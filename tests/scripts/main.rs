//! Scripts as users write them: what they mean, what they export, and how they fail.

mod assertions;
mod branches;
mod diagonals;
mod disagreements;
mod golden;
mod host_code;
mod index_graphs;
mod layers;
mod loops;
mod methods;
mod mistakes;
mod models;
mod optimizing;
mod printing;
mod signatures;
mod strided;
mod support;
mod tensor_data;
mod writes;
