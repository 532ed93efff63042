//! Models in ONNX's textual syntax, as `onnx.parser` reads it: a printer and a parser.
//!
//! The syntax cannot say everything, so equal text does not prove equal models:
//!
//! - It has no place for the notes of graphs, nodes and values, or for a NaN's payload.
//! - A subgraph's name cannot be quoted, so an odd one is simplified. The odd name of a tensor in
//!   an attribute is left out.
//! - Its only escapes are `\"` and `\\`. Control characters are written as `\u{1b}` and bytes that
//!   are not UTF-8 as `\x{ff}`, which `onnx.parser` accepts but reads as plain letters.
//! - Digests and sparse tensors borrow the `["key": "value"]` form of external data.

mod lexical;
mod lines;
mod parse;
mod printer;
mod tensor;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use lexical::Escaped;
pub use parse::{parse, parse_from};
pub(crate) use tensor::{fits_in_summary, summary};
pub use value::{write_inline, write_value};

use crate::ir::{Model, Node};
use printer::Printer;

/// The whole model, with every element of every weight.
pub fn print(model: &Model) -> String {
    Printer::print(Detail::Full, |printer| printer.model(model))
}

/// The model as a golden file holds it: large weights as digests, and no producer version.
pub fn print_golden(model: &Model) -> String {
    Printer::print(Detail::Golden, |printer| printer.model(model))
}

/// One node as a golden file holds it.
pub fn print_node(node: &Node) -> String {
    Printer::print(Detail::Golden, |printer| printer.node(node)).trim_end().into()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Full,
    Golden,
}
