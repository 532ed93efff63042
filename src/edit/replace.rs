//! Puts what a script makes in the place of nodes.

use std::cell::RefCell;
use std::fmt;

use onnxdsl_core::edit::{Edit, Replaced};
use onnxdsl_core::graph::WorkModel;
use onnxdsl_core::infer::Fact;
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Context, Type, error, passes};
use onnxdsl_eval::CustomKernel;

use super::{at_callers_line, run_part};
use crate::op::Attributes;
use crate::trace::{Handle, OrRaise, at_caller, retyped};
use crate::values::{Source, assemble};
use crate::{DataType, Export, FromValues, Model, Node, Result, Tensor, Values};

/// A node that [`Model::replace_nodes`] offers to your closure, with its inputs and attributes.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
///     custom (float[n] a, float[n] b) => (float[n] y) { y = lab.Mean (a, b) }
/// "#
/// .parse()?;
/// let portable = model.replace_nodes("lab.Mean", |node| {
///     Some((node.input::<Tensor<f32>>(0) + node.input::<Tensor<f32>>(1)) / 2)
/// })?;
/// let y: Tensor<f32> = portable.run((tensor![1.0_f32], tensor![5.0_f32]))?;
/// assert_eq!(y, tensor![3.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
pub struct OldNode<'a> {
    replaced: &'a Replaced,
    /// `None` for an omitted one.
    inputs: Vec<Option<Handle>>,
}

impl Model {
    /// Gives a copy of the model in which your own computation replaces each node of an operator.
    ///
    /// `operator` is a name such as `Gelu`, which matches in any domain, or a name with its domain,
    /// such as `com.microsoft.Gelu`.
    ///
    /// The closure `make` is called for each such node. It returns the node's outputs, or `None` to
    /// keep the node. As in the export of a script, its tensor operations are recorded as nodes
    /// instead of being computed. The new nodes are written in the model's opset.
    ///
    /// If onnxdsl can run the old node, it runs the old and the new nodes on generated inputs.
    /// If the results differ, the new model has a [warning](Self::warnings). That test can miss a
    /// difference, so [compare](Self::compare) the models on real inputs too.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     custom (float[n] x) => (float[n] y) { y = lab.Scale <by = 3.0> (x) }
    /// "#
    /// .parse()?;
    /// let portable = model.replace_nodes("lab.Scale", |node| {
    ///     Some(node.input::<Tensor<f32>>(0) * node.attributes().float("by")?)
    /// })?;
    /// assert_eq!(portable.run::<Tensor<f32>>(tensor![2.0_f32])?, tensor![6.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `operator` is neither in the model nor known to onnxdsl, or if a tensor operation
    /// in `make` has a mistake. Also fails if `make` gives other types or shapes than the node's
    /// outputs have, or if the model's opset cannot express the new nodes.
    #[track_caller]
    pub fn replace_nodes<O: Values>(
        &self,
        operator: &str,
        mut make: impl FnMut(&OldNode<'_>) -> Option<O>,
    ) -> Result<Self> {
        let mut boxed = |node: &OldNode<'_>| Some(Box::new(make(node)?) as Box<dyn Values>);
        at_callers_line(self.replace_with(operator, &mut boxed))
    }

    fn replace_with(&self, operator: &str, make: Make<'_, '_>) -> Result<Self> {
        let kernels = RefCell::new(self.kernels().to_vec());
        let run = |part, inputs| run_part(part, inputs, &kernels.borrow());
        let mut trace = |replaced: &Replaced| traced(replaced, make, &mut kernels.borrow_mut());
        let edit = Edit::open(self.ir(), onnxdsl_eval::execute)?;
        let edited = edit.replace_nodes(operator, &run, &mut trace)?;
        Ok(Self::of_edit(edited, kernels.into_inner()))
    }
}

type Make<'m, 'o> = &'m mut dyn FnMut(&OldNode<'_>) -> Option<Box<dyn Values + 'o>>;

fn traced(
    replaced: &Replaced,
    make: Make<'_, '_>,
    kernels: &mut Vec<CustomKernel>,
) -> Result<Option<WorkModel>> {
    let mut is_kept = false;
    let export = Export::new("replacement", |graph| {
        let input = |(position, fact): (usize, &Option<Fact>)| {
            Some(
                graph
                    .add_input(&format!("input_{position}"), fact.as_ref()?.ty.without_names())
                    .or_raise(),
            )
        };
        let inputs = replaced.inputs.iter().enumerate().map(input).collect();
        match make(&OldNode { replaced, inputs }) {
            Some(outputs) => graph.output("output", &*outputs),
            None => {
                is_kept = true;
                graph.output("unused", Tensor::scalar(0_i64));
            }
        }
    });
    let model = export.opset(NEWEST_OPSET).build_unplaced()?;
    if is_kept {
        return Ok(None);
    }
    kernels.extend_from_slice(model.kernels());
    passes::normalized(model.ir()).map(Some)
}

impl<'a> OldNode<'a> {
    /// The node as it stands in the model, with its name, its domain and the names of its inputs
    /// and outputs.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     twice (float[n] x) => (float[n] y) { [first] a = Neg (x)  [second] y = Neg (a) }
    /// "#
    /// .parse()?;
    /// let edited = model.replace_nodes("Neg", |old| {
    ///     (old.node().name() == "second").then(|| old.input::<Tensor<f32>>(0) * -1)
    /// })?;
    /// assert!(edited.graph().nodes().map(|node| node.op_type()).eq(["Neg", "Mul"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn node(&self) -> Node<'a> {
        Node(&self.replaced.node)
    }

    /// The attributes of the node, which are its fixed settings, as the model's opset defines them.
    ///
    /// If onnxdsl knows the operator, an attribute that the node leaves out has its default here.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     leaky (float[n] x) => (float[n] y) { y = LeakyRelu (x) }
    /// "#
    /// .parse()?;
    /// model.replace_nodes("LeakyRelu", |node| {
    ///     assert_eq!(node.attributes().float("alpha"), Some(0.01)); // ONNX's default
    ///     None::<Tensor<f32>>
    /// })?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn attributes(&self) -> Attributes<'a> {
        self.node().attributes()
    }

    /// The node's input at `position`, as a value such as a `Tensor<f32>` to compute with.
    ///
    /// If the node has no such input, or the input does not have the type `V`, the closure stops
    /// and [`Model::replace_nodes`] returns an error.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     custom (float[n] x) => (float[n] y) { y = lab.Double (x) }
    /// "#
    /// .parse()?;
    /// let portable =
    ///     model.replace_nodes("Double", |node| Some(node.input::<Tensor<f32>>(0) * 2))?;
    /// assert_eq!(portable.run::<Tensor<f32>>(tensor![4.0_f32])?, tensor![8.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn input<V: FromValues>(&self, position: usize) -> V {
        let input = self.optional_input(position);
        at_caller(|| input.ok_or_else(|| error!("it has no input {position}")))
    }

    /// The node's input at `position`, or `None` if the node omits that input.
    ///
    /// If the input does not have the type `V`, the closure stops and [`Model::replace_nodes`]
    /// returns an error.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     custom (float[n] x) => (float[n] y) { y = lab.Shift (x) }
    /// "#
    /// .parse()?;
    /// let portable = model.replace_nodes("Shift", |node| {
    ///     let by = node.optional_input(1).unwrap_or(Tensor::scalar(1.0_f32));
    ///     Some(node.input::<Tensor<f32>>(0) + by)
    /// })?;
    /// assert_eq!(portable.run::<Tensor<f32>>(tensor![4.0_f32])?, tensor![5.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn optional_input<V: FromValues>(&self, position: usize) -> Option<V> {
        let handle = self.inputs.get(position)?.clone()?;
        at_caller(|| {
            assemble(vec![with_type::<V>(handle)?])
                .context(|| format!("input {position}"))
                .map(Some)
        })
    }

    /// The node's input at `position` as a tensor with data, or `None` if that input is not a
    /// constant.
    ///
    /// You can read the elements of this tensor, for example to decide whether to replace the node.
    /// If the constant does not have the type `V`, the closure stops and [`Model::replace_nodes`]
    /// returns an error.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     square (float[n] x) => (float[n] y) <float two = {2}> { y = Pow (x, two) }
    /// "#
    /// .parse()?;
    /// let edited = model.replace_nodes("Pow", |node| {
    ///     let x: Tensor<f32> = node.input(0);
    ///     (node.constant::<Tensor<f32>>(1)?.item() == 2.0).then(|| &x * &x)
    /// })?;
    /// assert!(edited.graph().nodes().map(|node| node.op_type()).eq(["Mul"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn constant<V: FromValues>(&self, position: usize) -> Option<V> {
        let array = self.fact(position)?.constant()?.clone();
        at_caller(|| assemble(vec![array.into()]).context(|| format!("input {position}")).map(Some))
    }

    /// The element type of the node's input at `position`, or `None` if that input is not known to
    /// be a tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (int64[n] x) => (int64[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let edited = model.replace_nodes("Neg", |node| {
    ///     (node.dtype(0)? == onnxdsl::DataType::I64).then(|| node.input::<Tensor<i64>>(0) * -1)
    /// })?;
    /// assert!(edited.graph().nodes().map(|node| node.op_type()).eq(["Mul"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn dtype(&self, position: usize) -> Option<DataType> {
        self.fact(position)?.dtype()
    }

    fn fact(&self, position: usize) -> Option<&Fact> {
        self.replaced.inputs.get(position)?.as_ref()
    }
}

/// What an unknown operator gives may have no type. It is then taken to be what is asked for.
fn with_type<V: FromValues>(handle: Handle) -> Result<Handle> {
    struct Retyped(Option<Handle>);

    impl Source for Retyped {
        fn next(&mut self, expected: Type) -> Result<Handle> {
            let handle = self.0.take().ok_or_else(|| error!("it is one value"))?;
            Ok(self.0.insert(retyped(&handle, expected)?).clone())
        }

        fn has_more(&mut self, taken: usize) -> Result<bool> {
            Ok(taken == 0)
        }
    }

    if *handle.ty() != Type::Unknown {
        return Ok(handle);
    }
    let mut source = Retyped(Some(handle));
    V::assemble(&mut source)?;
    source.0.ok_or_else(|| error!("it is one value"))
}

impl fmt::Debug for OldNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node().fmt(f)
    }
}
