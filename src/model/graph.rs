//! Read-only views of a model's parts.

use std::fmt;

use onnxdsl_core::{ir, text};

use crate::op::Attributes;
use crate::{DataType, Shape};

/// A graph of a [`Model`](crate::Model).
#[derive(Clone, Copy)]
pub struct Graph<'a>(pub(crate) &'a ir::Graph);

/// One use of an operator in a [`Graph`].
#[derive(Clone, Copy)]
pub struct Node<'a>(pub(crate) &'a ir::Node);

/// An input or output of a [`Graph`].
#[derive(Clone, Copy)]
pub struct ValueInfo<'a>(pub(super) &'a ir::ValueInfo);

impl<'a> Graph<'a> {
    /// The name, which for an export is the script's.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The inputs that a caller must give.
    pub fn inputs(self) -> impl Iterator<Item = ValueInfo<'a>> {
        self.0.required_inputs().map(ValueInfo)
    }

    /// The [inputs](Self::inputs) and those that have a default, which a caller may give by name.
    ///
    /// ```
    /// let model: onnxdsl::Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float x, float by = {2}) => (float y) { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// assert_eq!((model.graph().inputs().count(), model.graph().all_inputs().count()), (1, 2));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn all_inputs(self) -> impl ExactSizeIterator<Item = ValueInfo<'a>> {
        self.0.inputs.iter().map(ValueInfo)
    }

    /// The outputs.
    pub fn outputs(self) -> impl ExactSizeIterator<Item = ValueInfo<'a>> {
        self.0.outputs.iter().map(ValueInfo)
    }

    /// The nodes, without those of subgraphs.
    pub fn nodes(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.0.nodes.iter().map(Node)
    }

    /// The names of the stored tensors.
    pub fn initializer_names(self) -> impl Iterator<Item = &'a str> {
        self.0.initializer_names().map(|name| name.as_str())
    }
}

impl<'a> Node<'a> {
    /// The name, which in an export shows the path of script calls that made the node.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The operator's name, such as `Add`.
    pub fn op_type(self) -> &'a str {
        &self.0.op_type
    }

    /// The operator's domain, which is empty for the standard's main one.
    pub fn domain(self) -> &'a str {
        &self.0.domain
    }

    /// The names of the values that it reads. An omitted input has the empty name.
    pub fn inputs(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.0.inputs.iter().map(|name| name.as_str())
    }

    /// The names of the values that it makes. An omitted output has the empty name.
    pub fn outputs(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.0.outputs.iter().map(|name| name.as_str())
    }

    /// The attributes that it sets. One that it leaves to its default is not among them.
    ///
    /// ```
    /// let model: onnxdsl::Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     leaky (float[n] x) => (float[n] y) { y = LeakyRelu <alpha = 0.5> (x) }
    /// "#
    /// .parse()?;
    /// let attributes = model.graph().nodes().next().expect("there is one").attributes();
    /// assert!(attributes.names().eq(["alpha"]));
    /// assert_eq!(attributes.float("alpha"), Some(0.5));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn attributes(self) -> Attributes<'a> {
        Attributes(&self.0.attributes)
    }

    /// The `file:line` of the script that made it. A file has this only if it was exported with
    /// [`source_locations`](crate::Export::source_locations).
    pub fn source_location(self) -> Option<String> {
        self.0.source_location()
    }

    /// The branches of an If, the body of a Loop, and the like.
    pub fn subgraphs(self) -> impl Iterator<Item = Graph<'a>> {
        self.0.subgraphs().map(Graph)
    }
}

impl<'a> ValueInfo<'a> {
    /// The name.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The element type, if this is a tensor.
    pub fn dtype(self) -> Option<DataType> {
        self.0.ty.dtype()
    }

    /// The declared type as text, such as `float[batch, 3]`.
    pub fn type_name(self) -> String {
        self.0.ty.to_string()
    }

    /// The declared shape.
    pub fn shape(self) -> Shape {
        Shape(self.0.ty.shape().clone())
    }
}

impl fmt::Debug for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            (self.inputs().collect(), self.outputs().collect());
        write!(f, "{:?} {inputs:?} => {outputs:?}, {} nodes", self.name(), self.nodes().len())
    }
}

/// The node in ONNX's textual syntax, with a digest in place of each large tensor.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::print_node(self.0))
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} = {:?}{:?}", self.0.outputs, self.op_type(), self.0.inputs)
    }
}

impl fmt::Debug for ValueInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.0.ty, self.name())
    }
}
