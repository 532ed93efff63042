//! Pictures of models.
//!
//! A model first becomes `Diagram`s, which say what is shown. DOT leaves the
//! rest to Graphviz; for SVG, `layout` says where it goes.

mod card;
mod diagram;
mod dot;
mod family;
mod label;
mod layout;
mod scene;
mod svg;
#[cfg(test)]
mod tests;

use crate::ir::Model;

/// A picture of the main graph and of each function, as an SVG document.
pub fn to_svg(model: &Model) -> String {
    svg::render(&diagram::of_model(model))
}

/// The same picture in the language of Graphviz.
pub fn to_dot(model: &Model) -> String {
    dot::render(&diagram::of_model(model))
}
