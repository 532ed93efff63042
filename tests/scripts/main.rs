//! Scripts as users write them: what they mean, what they export, and how they fail.

mod assertions;
mod branches;
mod diagonals;
mod disagreements;
mod flow_mistakes;
mod golden;
mod host_code;
mod host_flow;
mod index_graphs;
mod judged;
mod layers;
mod loops;
mod methods;
mod mistakes;
mod models;
mod optimizing;
mod oracle;
mod printing;
mod signatures;
mod strided;
mod support;
mod tensor_data;
mod verifying;
mod writes;
