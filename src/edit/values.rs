//! What is known of a value inside a model.

use std::fmt;

use onnxdsl_core::edit::Described;

use super::at_callers_line;
use crate::{DataType, Model, Node, Result, Shape};

/// A value of a model, with its inferred type and the nodes that make and read it.
/// [`Model::value`] has an example.
#[derive(Clone, Copy)]
pub struct ValueView<'a>(Described<'a>);

impl Model {
    /// The value with this name, in any graph or in a function that is called. Of several, the
    /// first in the file counts. The first call infers all types, and later ones reuse that.
    ///
    /// ```
    /// let model: onnxdsl::Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     gram (float[n, 3] x) => (float[3, 3] y) { t = Transpose (x)  y = MatMul (t, x) }
    /// "#
    /// .parse()?;
    /// let turned = model.value("t")?;
    /// assert_eq!(turned.type_name(), "float[3, n]");
    /// assert_eq!(turned.producer().map(|node| node.op_type()), Some("Transpose"));
    /// assert!(turned.readers().map(|node| node.op_type()).eq(["MatMul"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is none, with the nearest names; or if a value is not defined exactly once.
    #[track_caller]
    pub fn value(&self, name: &str) -> Result<ValueView<'_>> {
        at_callers_line(
            self.value_index().and_then(|index| index.get(self.ir(), name)).map(ValueView),
        )
    }
}

impl<'a> ValueView<'a> {
    /// The name.
    pub fn name(self) -> &'a str {
        self.0.name
    }

    /// The element type, if this is known to be a tensor.
    pub fn dtype(self) -> Option<DataType> {
        self.0.ty.dtype()
    }

    /// What is known of the shape.
    pub fn shape(self) -> Shape {
        Shape(self.0.ty.shape().clone())
    }

    /// The type as text, such as `float[batch, 3]`, or `?` if nothing is known.
    pub fn type_name(self) -> String {
        self.0.ty.to_string()
    }

    /// The node that makes it. An input and an initializer have none.
    pub fn producer(self) -> Option<Node<'a>> {
        self.0.producer.map(Node)
    }

    /// The nodes that have it as an input, in subgraphs too.
    pub fn readers(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.0.readers().map(Node)
    }
}

impl fmt::Debug for ValueView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.0.ty, self.name())
    }
}
