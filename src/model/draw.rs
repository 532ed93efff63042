//! Pictures of a model.

use std::path::Path;

use onnxdsl_core::{bail, draw, file};

use crate::{Model, Result};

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

    /// Writes [`to_svg`](Self::to_svg) to a path that ends in `.svg`, or [`to_dot`](Self::to_dot)
    /// to one that ends in `.dot` or `.gv`. If that fails, a file that was there stays as it was.
    ///
    /// ```no_run
    /// onnxdsl::Model::load("model.onnx")?.draw("model.svg")?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn draw(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let picture = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => self.to_svg(),
            Some("dot" | "gv") => self.to_dot(),
            _ => bail!("cannot write `{}`: it must end in .svg or .dot", path.display()),
        };
        file::write_atomically(path, |out| Ok(out.write_all(picture.as_bytes())?))
    }
}
