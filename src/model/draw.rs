//! Pictures of a model.

use onnxdsl_core::draw;

use crate::Model;

impl Model {
    /// A picture of the model as an SVG document, with inferred types and shapes on the edges,
    /// subgraphs inside their nodes, and functions beside the main graph.
    ///
    /// A model that is not valid is drawn too, with the types that can be found.
    ///
    /// ```no_run
    /// let model = onnxdsl::Model::load("model.onnx")?;
    /// std::fs::write("model.svg", model.to_svg())?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn to_svg(&self) -> String {
        draw::to_svg(self.ir())
    }

    /// What [`to_svg`](Self::to_svg) shows, in the DOT language, for Graphviz to lay out.
    pub fn to_dot(&self) -> String {
        draw::to_dot(self.ir())
    }
}
