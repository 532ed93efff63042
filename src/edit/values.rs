//! What is known of a value inside a model.

use std::fmt;

use onnxdsl_core::edit::Described;

use super::at_callers_line;
use crate::{DataType, Model, Node, Result, Shape};

/// What is known of one value in a model: its inferred type, and the nodes that make and read it.
///
/// [`Model::value`] gives one.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     row (float[n] x) => (float[m] y) { twice = Concat <axis = 0> (x, x)  y = Neg (twice) }
/// "#
/// .parse()?;
/// let twice = model.value("twice")?;
/// assert_eq!((twice.dtype(), twice.readers().len()), (Some(onnxdsl::DataType::F32), 1));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct ValueView<'a>(Described<'a>);

impl Model {
    /// Looks up a value by name, to find its type and the nodes that make and read it.
    ///
    /// The value may be an input, a weight or the result of a node. It may lie in any graph, or in
    /// a function that is called. If several values have the name, you get the first in the file.
    /// The first call infers the types of all values, and later calls reuse that work.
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
    /// Fails if no value has this name, and the message then suggests similar names. Also fails if
    /// some value of the model is not defined exactly once.
    #[doc(alias("infer_shapes", "shape_inference", "value_info"))]
    #[track_caller]
    pub fn value(&self, name: &str) -> Result<ValueView<'_>> {
        at_callers_line(
            self.value_index().and_then(|index| index.get(self.ir(), name)).map(ValueView),
        )
    }
}

impl<'a> ValueView<'a> {
    /// The name of the value.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.value("y")?.name(), "y");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn name(self) -> &'a str {
        self.0.name
    }

    /// The inferred element type, or `None` if the value is not known to be a tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     differ (float[n] a, float[n] b) => (bool[n] y) { same = Equal (a, b)  y = Not (same) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.value("same")?.dtype(), Some(onnxdsl::DataType::Bool));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn dtype(self) -> Option<DataType> {
        self.0.ty.dtype()
    }

    /// The inferred shape, in which each size is a number, has a name or is unknown.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     turn (float[n, 3] x) => (float[3, n] y) { turned = Transpose (x)  y = Neg (turned) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.value("turned")?.shape(), shape![3, n]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn shape(self) -> Shape {
        Shape(self.0.ty.shape().clone())
    }

    /// The inferred type and shape as text, such as `float[batch, 3]`, or `?` if nothing is known.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     turn (float[n, 3] x) => (float[3, n] y) { turned = Transpose (x)  y = Neg (turned) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.value("turned")?.type_name(), "float[3, n]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn type_name(self) -> String {
        self.0.ty.to_string()
    }

    /// The node that makes the value, or `None` if the value is an input or an initializer.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.value("y")?.producer().map(|node| node.op_type()), Some("Neg"));
    /// assert!(model.value("x")?.producer().is_none());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn producer(self) -> Option<Node<'a>> {
        self.0.producer.map(Node)
    }

    /// The nodes that have the value as an input, including those in subgraphs.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     silu (float[n] x) => (float[n] y) { gate = Sigmoid (x)  y = Mul (x, gate) }
    /// "#
    /// .parse()?;
    /// assert!(model.value("x")?.readers().map(|node| node.op_type()).eq(["Sigmoid", "Mul"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("consumers", "uses"))]
    pub fn readers(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.0.readers().map(Node)
    }
}

impl fmt::Debug for ValueView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.0.ty, self.name())
    }
}
