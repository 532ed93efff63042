//! Pictures of a model.

use std::path::Path;

use onnxdsl_core::{bail, draw, file};

use crate::{Model, Result};

impl Model {
    /// Draws the model as an SVG document.
    ///
    /// The picture has the inferred types and shapes on the edges, subgraphs inside their nodes,
    /// and functions beside the main graph. A model that is not valid is drawn too, with the types
    /// that can be found.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let picture = model.to_svg();
    /// assert!(picture.starts_with("<svg") && picture.contains("Neg"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn to_svg(&self) -> String {
        draw::to_svg(self.ir())
    }

    /// Describes the model in the DOT language, from which Graphviz lays out a picture.
    ///
    /// The picture shows the same things as that of [`to_svg`](Self::to_svg).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let source = model.to_dot();
    /// assert!(source.starts_with("digraph") && source.contains("Neg"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("graphviz", "GetPydotGraph"))]
    pub fn to_dot(&self) -> String {
        draw::to_dot(self.ir())
    }

    /// Writes a picture of the model to a file.
    ///
    /// A path that ends in `.svg` gets the text of [`to_svg`](Self::to_svg). A path that ends in
    /// `.dot` or `.gv` gets the text of [`to_dot`](Self::to_dot).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// model.draw("negate.svg")?;
    /// assert!(std::fs::read_to_string("negate.svg")?.starts_with("<svg"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the path has another extension, or if the file cannot be written. A file that was
    /// at the path then stays as it was.
    #[doc(alias("net_drawer", "netron", "visualize"))]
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
