//! Read-only views of a model's parts.

use std::fmt;

use onnxdsl_core::{ir, text};

use crate::op::Attributes;
use crate::{DataType, Shape};

/// A read-only view of a model's computation, which has inputs, nodes and outputs.
///
/// [`Model::graph`](crate::Model::graph) gives the main graph. A [function](crate::Function::body)
/// has a graph too, and so do the [branches and loop bodies](Node::subgraphs) inside nodes, which
/// are called subgraphs.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     add (float a, float b) => (float sum) { sum = Add (a, b) }
/// "#
/// .parse()?;
/// let graph = model.graph();
/// assert_eq!((graph.inputs().count(), graph.nodes().len(), graph.outputs().len()), (2, 1, 1));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("GraphProto"))]
#[derive(Clone, Copy)]
pub struct Graph<'a>(pub(crate) &'a ir::Graph);

/// A read-only view of one step of a [`Graph`], which applies an operator to some values.
///
/// A node refers to the values that it reads and makes by their names. It prints in ONNX's textual
/// syntax.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     add (float a, float b) => (float sum) { sum = Add (a, b) }
/// "#
/// .parse()?;
/// assert_eq!(model.graph().nodes().next().unwrap().to_string(), "sum = Add (a, b)");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("NodeProto"))]
#[derive(Clone, Copy)]
pub struct Node<'a>(pub(crate) &'a ir::Node);

/// The name and the declared type of an input or an output of a [`Graph`].
///
/// For a value inside a graph, use [`Model::value`](crate::Model::value).
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     negate (float[batch, 3] x) => (float[batch, 3] y) { y = Neg (x) }
/// "#
/// .parse()?;
/// let input = model.graph().inputs().next().unwrap();
/// assert_eq!((input.name(), input.type_name()), ("x", "float[batch, 3]".into()));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("ValueInfoProto", "NodeArg"))]
#[derive(Clone, Copy)]
pub struct ValueInfo<'a>(pub(super) &'a ir::ValueInfo);

impl<'a> Graph<'a> {
    /// The name of the graph. The main graph of an exported script has the name of the script.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.graph().name(), "negate");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The inputs that a caller must give, in order.
    ///
    /// This leaves out the inputs for which the graph stores a default.
    /// [`all_inputs`](Self::all_inputs) includes them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     add (float a, float b) => (float sum) { sum = Add (a, b) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().inputs().map(|input| input.name()).eq(["a", "b"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("get_inputs"))]
    pub fn inputs(self) -> impl Iterator<Item = ValueInfo<'a>> {
        self.0.required_inputs().map(ValueInfo)
    }

    /// All inputs of the graph, including those for which it stores a default.
    ///
    /// [`Model::run_named`](crate::Model::run_named) can give such an input another value.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float x, float by = {2}) => (float y) { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().all_inputs().map(|input| input.name()).eq(["x", "by"]));
    /// assert!(model.graph().inputs().map(|input| input.name()).eq(["x"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("get_overridable_initializers"))]
    pub fn all_inputs(self) -> impl ExactSizeIterator<Item = ValueInfo<'a>> {
        self.0.inputs.iter().map(ValueInfo)
    }

    /// The outputs of the graph, in order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     add (float a, float b) => (float sum) { sum = Add (a, b) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().outputs().map(|output| output.name()).eq(["sum"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("get_outputs"))]
    pub fn outputs(self) -> impl ExactSizeIterator<Item = ValueInfo<'a>> {
        self.0.outputs.iter().map(ValueInfo)
    }

    /// The nodes of the graph, in order, without the nodes of its [subgraphs](Node::subgraphs).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     root (float x) => (float y) { size = Abs (x)  y = Sqrt (size) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().map(|node| node.op_type()).eq(["Abs", "Sqrt"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn nodes(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.0.nodes.iter().map(Node)
    }

    /// The names of the graph's initializers, which are the tensors that it stores outside its
    /// nodes.
    ///
    /// [`Model::weights`](crate::Model::weights) gives the tensors themselves.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float x) => (float y) <float by = {2}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().initializer_names().eq(["by"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("initializer"))]
    pub fn initializer_names(self) -> impl Iterator<Item = &'a str> {
        self.0.initializer_names().map(|name| name.as_str())
    }
}

impl<'a> Node<'a> {
    /// The name of the node, which may be empty.
    ///
    /// In an exported model, the name shows the path of the script calls that made the node.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float x) => (float y) { [flip] y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().map(|node| node.name()).eq(["flip"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The name of the operator that the node applies, such as `Add`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().map(|node| node.op_type()).eq(["Neg"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn op_type(self) -> &'a str {
        &self.0.op_type
    }

    /// The domain of the node's operator, which is the family of operators that it belongs to.
    ///
    /// The standard's main domain has the empty name.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    ///     smooth (float[n] x) => (float[n] y) { a = Neg (x)  y = com.microsoft.Gelu (a) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().map(|node| node.domain()).eq(["", "com.microsoft"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn domain(self) -> &'a str {
        &self.0.domain
    }

    /// The names of the values that the node reads. An omitted input has the empty name.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     cap (float x, float most) => (float y) { y = Clip (x, , most) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().next().unwrap().inputs().eq(["x", "", "most"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn inputs(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.0.inputs.iter().map(|name| name.as_str())
    }

    /// The names of the values that the node makes. An omitted output has the empty name.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     halves (float[4] x) => (float[2] a, float[2] b) { a, b = Split <num_outputs = 2> (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().next().unwrap().outputs().eq(["a", "b"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn outputs(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.0.outputs.iter().map(|name| name.as_str())
    }

    /// The attributes of the node, which are its fixed settings.
    ///
    /// An attribute that the node leaves at its default is not among them.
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

    /// The place in the script that made the node, as `file:line`, if that is known.
    ///
    /// A model that was loaded from a file has this only if it was exported with
    /// [`source_locations`](crate::Export::source_locations).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn negate(x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    /// let line = line!() - 2;
    ///
    /// let model = negate::export().source_locations(true).build()?;
    /// let place = model.graph().nodes().next().unwrap().source_location();
    /// assert_eq!(place, Some(format!("{}:{line}", file!())));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn source_location(self) -> Option<String> {
        self.0.source_location()
    }

    /// The graphs inside the node, such as the branches of an If or the body of a Loop.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     choose (bool flip, float x) => (float y) {
    ///         y = If (flip) <
    ///             then_branch = flipped () => (float a) { a = Neg (x) },
    ///             else_branch = same () => (float b) { b = Identity (x) }
    ///         >
    ///     }
    /// "#
    /// .parse()?;
    /// let choice = model.graph().nodes().next().unwrap();
    /// assert!(choice.subgraphs().map(|graph| graph.name()).eq(["flipped", "same"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn subgraphs(self) -> impl Iterator<Item = Graph<'a>> {
        self.0.subgraphs().map(Graph)
    }
}

impl<'a> ValueInfo<'a> {
    /// The name of the input or output.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.graph().inputs().next().unwrap().name(), "x");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The declared element type, or `None` if the value is not declared as a tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (int64[n] x) => (int64[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.graph().inputs().next().unwrap().dtype(), Some(onnxdsl::DataType::I64));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("elem_type"))]
    pub fn dtype(self) -> Option<DataType> {
        self.0.ty.dtype()
    }

    /// The declared type and shape as text, such as `float[batch, 3]`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[batch, 3] x) => (float[batch, 3] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.graph().outputs().next().unwrap().type_name(), "float[batch, 3]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn type_name(self) -> String {
        self.0.ty.to_string()
    }

    /// The declared shape, in which each size is a number, has a name or is unknown.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[batch, 3] x) => (float[batch, 3] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.graph().inputs().next().unwrap().shape(), shape![batch, 3]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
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

/// Prints the node in ONNX's textual syntax, with a digest in place of each large tensor.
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
