//! The functions that a model defines.

use std::fmt;

use onnxdsl_core::{ir, proto};

use super::{Graph, Model};
use crate::Result;

/// A graph that is stored once in a [`Model`], and that nodes call as if it were an operator.
///
/// [`Model::functions`] lists a model's functions. `#[script(function)]` makes a script one.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[script(function, domain = "lab")]
/// fn square(x: &Tensor<f32>) -> Tensor<f32> {
///     x * x
/// }
///
/// #[script]
/// fn fourth_power(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
///     square(&square(x))
/// }
///
/// let model = fourth_power::export().build()?;
/// assert!(model.functions().map(|function| function.name()).eq(["square"]));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("FunctionProto"))]
#[derive(Clone, Copy)]
pub struct Function<'a>(&'a ir::Function);

impl Model {
    /// The functions that the model defines, which its nodes can call as if they were operators.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     main (float x) => (float y) { y = lab.Square (x) }
    ///     <domain: "lab", opset_import: ["": 21]> Square (a) => (b) { b = Mul (a, a) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.functions().len(), 1);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.ir().functions.iter().map(Function)
    }
}

impl<'a> Function<'a> {
    /// The name of the function. A node that calls the function has this name as its operator.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     main (float x) => (float y) { y = lab.Square (x) }
    ///     <domain: "lab", opset_import: ["": 21]> Square (a) => (b) { b = Mul (a, a) }
    /// "#
    /// .parse()?;
    /// assert!(model.functions().map(|function| function.name()).eq(["Square"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn name(self) -> &'a str {
        &self.0.body.name
    }

    /// The domain of the function, which is the namespace that its name belongs to.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     main (float x) => (float y) { y = lab.Square (x) }
    ///     <domain: "lab", opset_import: ["": 21]> Square (a) => (b) { b = Mul (a, a) }
    /// "#
    /// .parse()?;
    /// assert!(model.functions().map(|function| function.domain()).eq(["lab"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn domain(self) -> &'a str {
        &self.0.domain
    }

    /// The names of the function's attributes, which are the constants that each calling node sets.
    ///
    /// The attributes that have no default come first.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     main (float x) => (float y) { y = lab.Leaky <slope = 0.5> (x) }
    ///     <domain: "lab", opset_import: ["": 21]>
    ///     Leaky <slope> (a) => (b) { b = LeakyRelu <alpha = @slope> (a) }
    /// "#
    /// .parse()?;
    /// assert!(model.functions().next().unwrap().attribute_names().eq(["slope"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn attribute_names(self) -> impl Iterator<Item = &'a str> {
        let with_defaults = self.0.attribute_defaults.iter().map(|attribute| &attribute.name);
        self.0.attribute_names.iter().chain(with_defaults).map(|name| name.as_str())
    }

    /// The graph of the function, with its inputs, nodes and outputs.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     main (float x) => (float y) { y = lab.Square (x) }
    ///     <domain: "lab", opset_import: ["": 21]> Square (a) => (b) { b = Mul (a, a) }
    /// "#
    /// .parse()?;
    /// let body = model.functions().next().unwrap().body();
    /// assert!(body.nodes().map(|node| node.op_type()).eq(["Mul"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn body(self) -> Graph<'a> {
        Graph(&self.0.body)
    }

    /// Encodes the function alone, as the protobuf message that ONNX calls `FunctionProto`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     main (float x) => (float y) { y = lab.Square (x) }
    ///     <domain: "lab", opset_import: ["": 21]> Square (a) => (b) { b = Mul (a, a) }
    /// "#
    /// .parse()?;
    /// // The first field is the name: its tag, its length of 6, and its letters.
    /// assert!(model.functions().next().unwrap().to_bytes()?.starts_with(b"\x0a\x06Square"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the function takes 2 GiB or more, or if its subgraphs or types are nested too
    /// deeply for a runtime to read them.
    #[doc(alias("to_function_proto"))]
    pub fn to_bytes(self) -> Result<Vec<u8>> {
        proto::encode_function(self.0)
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}.{:?}", self.domain(), self.body())
    }
}
