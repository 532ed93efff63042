//! Operators outside the standard.

use std::fmt;
use std::sync::Arc;

use onnxdsl_core::graph::Head;
use onnxdsl_core::infer::infer;
use onnxdsl_core::ir::{self, AttributeValue};
use onnxdsl_core::{Context, Name, Op, Type, Value as Data, bail, ensure, error};
use onnxdsl_eval::{CustomKernel, CustomRun};

use super::Attribute;
use crate::trace::{Handle, at_caller, attempt};
use crate::values::{Flattened, Source, assemble};
use crate::{FromValues, Model, Result, Shape, Value, Values, trace};

type ShapeRule = dyn Fn(&[Shape], Attributes<'_>) -> Vec<Shape> + Send + Sync;

/// An operator outside the ONNX standard, such as one of `com.microsoft` or one of your own.
///
/// Name the operator with [`new`](Self::new), set its attributes, and apply it with
/// [`call`](Self::call). That is enough to export it. To run it in onnxdsl, also give it a
/// [`kernel`](Self::kernel), which is a closure that computes it. Without [`shapes`](Self::shapes),
/// an export does not know how many axes its results have. For many of onnxruntime's own operators,
/// [`built_in`](Self::built_in) supplies both.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let quick_gelu = op::Custom::new("com.microsoft", 1, "QuickGelu")
///     .kernel(|x: Tensor<f32>, given| {
///         &x * (&x * given.float("alpha").unwrap_or(1.702)).sigmoid()
///     })
///     .shapes(|inputs, _| vec![inputs[0].clone()]);
///
/// #[script]
/// fn activate(#[shape(n)] x: &Tensor<f32>, quick_gelu: &op::Custom) -> Tensor<f32> {
///     quick_gelu.float("alpha", 0.0).call(x)
/// }
///
/// assert_eq!(activate::verify(&tensor![3.0], &quick_gelu), tensor![1.5]);
/// ```
#[doc(alias("make_node", "custom_op", "contrib"))]
#[derive(Clone)]
#[must_use = "nothing happens until `call`"]
pub struct Custom {
    domain: Name,
    version: i64,
    name: Name,
    attributes: ir::Attributes,
    kernel: Option<Arc<CustomRun>>,
    shapes: Option<Arc<ShapeRule>>,
    is_built_in: bool,
}

/// The attributes of a [`Node`](crate::Node) or of a [`Custom`] operator, which are its fixed
/// settings.
///
/// There is a method for each kind of attribute, such as [`int`](Self::int) and
/// [`floats`](Self::floats).
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     turn (float[2, 3] x) => (float[3, 2] y) { y = Transpose <perm = [1, 0]> (x) }
/// "#
/// .parse()?;
/// let attributes = model.graph().nodes().next().unwrap().attributes();
/// assert_eq!(attributes.ints("perm"), Some(vec![1, 0]));
/// assert_eq!(attributes.int("perm"), None);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("AttributeProto", "get_attribute_value"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attributes<'a>(pub(crate) &'a ir::Attributes);

impl<'a> Attributes<'a> {
    /// The names of the attributes that are set.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     leaky (float[n] x) => (float[n] y) { y = LeakyRelu <alpha = 0.5> (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.graph().nodes().next().unwrap().attributes().names().eq(["alpha"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn names(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.0.iter().map(|attribute| attribute.name.as_str())
    }
}

macro_rules! attribute_kinds {
    ($($name:ident: $kind:ty, $variant:ident($value:ident) => $read:expr;)*) => {
        /// These methods set an attribute, and there is one for each kind of attribute.
        /// [`Attribute`] lists the Rust types that each kind takes.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let operator = op::Custom::new("lab", 1, "Resample")
        ///     .int("axis", -1)
        ///     .float("gain", 0.5)
        ///     .string("mode", "linear")
        ///     .ints("pads", [1, 2])
        ///     .floats("scales", [0.5, 2.0])
        ///     .strings("labels", ["left", "right"])
        ///     .tensor("taps", tensor![1, 2, 1]);
        /// let export = Export::new("resample", |graph| {
        ///     let x = graph.input::<f32>("x", shape![n]);
        ///     graph.output("y", operator.call::<Tensor<f32>>(x));
        /// });
        ///
        /// let model = export.build()?;
        /// let attributes = model.graph().nodes().next().unwrap().attributes();
        /// assert_eq!((attributes.names().len(), attributes.int("axis")), (7, Some(-1)));
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        impl Custom {$(
            #[doc = concat!("Gives a copy of this operator with an attribute of the kind `",
                stringify!($kind), "` set.")]
            ///
            /// The value replaces any that the attribute `name` had.
            ///
            /// # Panics
            ///
            /// Panics if an integer does not fit an `i64`, or if a value for a tensor attribute is
            /// not a tensor that has data.
            #[track_caller]
            pub fn $name(&self, name: &str, value: impl Attribute<$kind>) -> Self {
                let mut changed = self.clone();
                changed.attributes.set(name, at_caller(|| value.to_attribute()));
                changed
            }
        )*}

        /// These methods read an attribute, and there is one for each kind of attribute.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let model: Model = r#"
        ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
        ///     custom (float[n] x) => (float[n] y) {
        ///         y = lab.Resample <
        ///             axis = -1, gain = 0.5, mode = "linear", pads = [1, 2],
        ///             scales = [0.5, 2.0], labels = ["left"], taps = int64[3] {1, 2, 1}
        ///         > (x)
        ///     }
        /// "#
        /// .parse()?;
        /// let attributes = model.graph().nodes().next().unwrap().attributes();
        /// assert_eq!(attributes.int("axis"), Some(-1));
        /// assert_eq!(attributes.float("gain"), Some(0.5));
        /// assert_eq!(attributes.string("mode"), Some("linear".into()));
        /// assert_eq!(attributes.ints("pads"), Some(vec![1, 2]));
        /// assert_eq!(attributes.floats("scales"), Some(vec![0.5, 2.0]));
        /// assert_eq!(attributes.strings("labels"), Some(vec!["left".into()]));
        /// assert_eq!(attributes.tensor("taps").unwrap().to_string(), "[1 2 1]");
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        impl Attributes<'_> {$(
            #[doc = concat!("Reads the attribute `name` of the kind `", stringify!($kind), "`.")]
            ///
            /// This is `None` if the attribute is not set or is of another kind, or if its text is
            /// not UTF-8.
            pub fn $name(self, name: &str) -> Option<$kind> {
                let AttributeValue::$variant($value) = self.0.get(name)? else { return None };
                $read
            }
        )*}
    };
}

attribute_kinds! {
    int: i64, Int(value) => Some(*value);
    float: f32, Float(value) => Some(*value);
    string: String, String(bytes) => String::from_utf8(bytes.clone()).ok();
    ints: Vec<i64>, Ints(list) => Some(list.clone());
    floats: Vec<f32>, Floats(list) => Some(list.clone());
    strings: Vec<String>, Strings(list) => list.iter().map(|bytes| String::from_utf8(bytes.clone()).ok()).collect();
    tensor: Value, Tensor(stored) => Some(Value::of(stored.array.clone()));
}

impl Custom {
    /// Names an operator by its domain, the version of that domain, and its own name.
    ///
    /// A domain is a namespace for operators, such as `com.microsoft`. A model that uses the
    /// operator imports this version of the domain.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let scale = op::Custom::new("org.example", 2, "Scale");
    /// let export = Export::new("scaled", |graph| {
    ///     let x = graph.input::<f32>("x", shape![n]);
    ///     graph.output("y", scale.call::<Tensor<f32>>(x));
    /// });
    /// assert!(export.build()?.opsets().any(|opset| opset == ("org.example", 2)));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn new(domain: &str, version: i64, name: &str) -> Self {
        Self {
            domain: domain.into(),
            version,
            name: name.into(),
            attributes: ir::Attributes::NONE,
            kernel: None,
            shapes: None,
            is_built_in: false,
        }
    }

    /// Gives the operator a closure that computes it, so that onnxdsl can run it.
    ///
    /// The closure gets the inputs, as one tensor or a tuple, and the attributes. It runs when you
    /// [`call`](Self::call) the operator outside an export. It also runs in a model that is
    /// exported with this operator, or that gets it from [`Model::with_kernel`]. A model keeps one
    /// kernel for each name of an operator.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let scale = op::Custom::new("lab", 1, "Scale")
    ///     .kernel(|x: Tensor<f32>, attributes| x * attributes.float("by").unwrap_or(1.0));
    /// let y: Tensor<f32> = scale.float("by", 3.0).call(tensor![2.0_f32]);
    /// assert_eq!(y, tensor![6.0]);
    /// ```
    pub fn kernel<I: FromValues, O: Values>(
        mut self,
        kernel: impl Fn(I, Attributes<'_>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.kernel = Some(Arc::new(move |inputs, attributes| {
            let omitted = || Data::optional(&Type::Unknown, None);
            let inputs = assemble(
                inputs.iter().map(|input| input.clone().unwrap_or_else(omitted).into()).collect(),
            )?;
            let outputs = trace::eagerly(|| attempt(|| kernel(inputs, Attributes(attributes))))?;
            Flattened::of(&outputs)?.into_handles().map(Handle::into_data).collect()
        }));
        self
    }

    /// Gives the operator a closure that works out the shapes of its outputs from those of its
    /// inputs.
    ///
    /// An export uses these shapes for the results. A call outside an export checks that the
    /// [kernel](Self::kernel) gives them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let smooth = op::Custom::new("lab", 1, "Smooth").shapes(|inputs, _| inputs.to_vec());
    /// let export = Export::new("smoothed", |graph| {
    ///     let x = graph.input::<f32>("x", shape![n, 3]);
    ///     graph.output("y", smooth.call::<Tensor<f32>>(x));
    /// });
    /// assert_eq!(export.build()?.graph().outputs().next().unwrap().shape(), shape![n, 3]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("register_fake"))]
    pub fn shapes(
        mut self,
        rule: impl Fn(&[Shape], Attributes<'_>) -> Vec<Shape> + Send + Sync + 'static,
    ) -> Self {
        self.shapes = Some(Arc::new(rule));
        self
    }

    /// Uses onnxdsl's own kernel and its own rule for the shapes of this operator.
    ///
    /// onnxdsl has these for the operators of `com.microsoft` that quantised and fused models use.
    /// For any other operator, [`call`](Self::call) then panics.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let product = op::Custom::new("com.microsoft", 1, "FusedMatMul").built_in();
    /// let y: Tensor<f32> = product.float("alpha", 2.0).call((tensor![[3_f32]], tensor![[4_f32]]));
    /// assert_eq!(y, tensor![[24.0]]);
    /// ```
    pub fn built_in(mut self) -> Self {
        self.is_built_in = true;
        self
    }

    /// Applies the operator to one tensor or to a tuple of them.
    ///
    /// During an export this adds a node, and otherwise it runs the [kernel](Self::kernel). The
    /// type `O` gives the number and the element types of the outputs. Pass
    /// [`Optional::none`](crate::Optional::none) for an input that you omit.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let sum_and_product = op::Custom::new("lab", 1, "SumAndProduct")
    ///     .kernel(|(a, b): (Tensor<i32>, Tensor<i32>), _| (&a + &b, &a * &b));
    /// let both: (Tensor<i32>, Tensor<i32>) = sum_and_product.call((tensor![2], tensor![5]));
    /// assert_eq!(both, (tensor![7], tensor![10]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics in the cases below. During an export, [`Export::build`](crate::Export::build) returns
    /// the mistake as an error instead.
    ///
    /// - The domain is the standard's own, or [`built_in`](Self::built_in) is set for an operator
    ///   that onnxdsl does not have.
    /// - The operator has to run but has no kernel, or the kernel fails or does not take these
    ///   inputs.
    /// - The results do not fit `O` or the [shapes](Self::shapes).
    /// - `O` is a `Vec`, and there are no shapes that tell its length.
    #[track_caller]
    pub fn call<O: FromValues>(&self, inputs: impl Values) -> O {
        at_caller(|| {
            self.check_domain()?;
            self.apply(&inputs).context(|| format!("{}.{}", self.domain, self.name))
        })
    }

    fn check_domain(&self) -> Result<()> {
        let Self { domain, name, .. } = self;
        match Op::find_standard("", name) {
            _ if !domain.is_empty() && domain != "ai.onnx" => Ok(()),
            Some(_) => bail!("`{name}` is one of the standard's operators; call it through `op::`"),
            None => bail!(
                "the domain {domain:?} is the standard's, which has no operator `{name}`; give \
                 `op::Custom::new` the operator's own domain, such as \"com.microsoft\""
            ),
        }
    }

    fn apply<O: FromValues>(&self, inputs: &dyn Values) -> Result<O> {
        let given =
            |input: Handle| (input.is_empty_sequence() || !input.holds_nothing()).then_some(input);
        let inputs: Vec<_> = Flattened::of(inputs)?.into_handles().map(given).collect();
        let shape_of =
            |input: &Option<Handle>| Shape(input.as_ref().map(Handle::shape).unwrap_or_default());
        let input_shapes: Vec<_> = inputs.iter().map(shape_of).collect();
        let shapes =
            self.shapes.as_ref().map(|rule| rule(&input_shapes, Attributes(&self.attributes)));
        let mut expected = Expected { types: Vec::new(), shapes };
        O::assemble(&mut expected)?;
        if self.is_built_in {
            return assemble(self.apply_built_in(inputs, expected.types.len())?);
        }
        assemble(if trace::is_active() {
            self.record(&inputs, expected.types)?
        } else {
            self.run(inputs, &expected.types)?
        })
    }

    fn apply_built_in(
        &self,
        inputs: Vec<Option<Handle>>,
        output_count: usize,
    ) -> Result<Vec<Handle>> {
        let op = Op::find(&self.domain, &self.name)
            .ok_or_else(|| error!(Unsupported, "it is not built in"))?;
        let operation = ir::Operation { op, attributes: &self.attributes, output_count };
        if !trace::is_active() {
            let outputs = onnxdsl_eval::execute(operation, &mut into_data(inputs)?)?;
            return Ok(outputs.into_iter().map(Handle::Data).collect());
        }
        let facts: Vec<_> = inputs.iter().map(|input| input.as_ref().map(Handle::fact)).collect();
        let results = infer(operation, &Vec::from_iter(facts.iter().map(Option::as_deref)))?;
        self.record(&inputs, results.into_iter().map(|fact| fact.ty).collect())
    }

    fn record(&self, inputs: &[Option<Handle>], results: Vec<Type>) -> Result<Vec<Handle>> {
        trace::with_imports(|imports| {
            self.to_kernel().inspect(|kernel| imports.add_kernel(kernel));
            imports.require(&self.domain, self.version..=self.version)
        })?;
        let head = Head::of(self.domain.clone(), self.name.clone(), self.attributes.clone());
        Ok(trace::add_node(head, inputs, &[], results)?.into_vec())
    }

    fn run(&self, inputs: Vec<Option<Handle>>, expected: &[Type]) -> Result<Vec<Handle>> {
        let kernel = self
            .kernel
            .as_ref()
            .ok_or_else(|| error!(Unsupported, "it cannot run here without a `kernel`"))?;
        let outputs = kernel(&into_data(inputs)?, &self.attributes)?;
        for (output, expected) in outputs.iter().map(Data::ty).zip(expected) {
            ensure!(
                expected.unify(&output).is_ok(),
                "its kernel gave {output}, but {expected} is expected"
            );
        }
        Ok(outputs.into_iter().map(Handle::Data).collect())
    }

    /// What does not run eagerly does not run in an export either.
    fn to_kernel(&self) -> Option<CustomKernel> {
        let (domain, op_type) = (self.domain.clone(), self.name.clone());
        if let Some(run) = self.kernel.clone() {
            return Some(CustomKernel { domain, op_type, run });
        }
        let would_run = Op::find(&domain, &op_type).is_some() && !self.is_built_in;
        would_run.then(|| CustomKernel::refusal(domain, op_type))
    }
}

fn into_data(inputs: Vec<Option<Handle>>) -> Result<Vec<Option<Data>>> {
    inputs.into_iter().map(|input| input.map(Handle::into_data).transpose()).collect()
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Custom({:?}, {}, {:?})", self.domain, self.version, self.name)
    }
}

impl Model {
    /// Gives a copy of the model that runs the nodes of a custom operator with that operator's
    /// [kernel](Custom::kernel).
    ///
    /// A file stores no kernels, so you need this after you load a model that has such nodes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     custom (float[n] x) => (float[n] y) { y = lab.Double (x) }
    /// "#
    /// .parse()?;
    /// let double = op::Custom::new("lab", 1, "Double").kernel(|x: Tensor<f32>, _| x * 2);
    /// assert_eq!(model.with_kernel(&double).run::<Tensor<f32>>(tensor![4.0_f32])?, tensor![8.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("register_custom_ops_library", "new_ops"))]
    #[must_use]
    pub fn with_kernel(&self, operator: &Custom) -> Self {
        let is_other = |kernel: &&CustomKernel| {
            (&kernel.domain, &kernel.op_type) != (&operator.domain, &operator.name)
        };
        let kernels = self.kernels().iter().filter(is_other).cloned().chain(operator.to_kernel());
        Self::with_kernels(self.ir().clone(), kernels.collect())
    }
}

/// Learns the types of the outputs from the Rust type that is to hold them.
struct Expected {
    types: Vec<Type>,
    shapes: Option<Vec<Shape>>,
}

impl Source for Expected {
    fn next(&mut self, mut ty: Type) -> Result<Handle> {
        if let Some(shapes) = &self.shapes {
            let shape =
                shapes.get(self.types.len()).ok_or_else(|| error!("its `shapes` gave too few"))?;
            ty = ty.map_shapes(&mut |_| shape.0.clone());
        }
        self.types.push(ty);
        Ok(Handle::from(0))
    }

    fn has_more(&mut self, _: usize) -> Result<bool> {
        let shapes = self
            .shapes
            .as_ref()
            .ok_or_else(|| error!("a `Vec` of outputs needs `shapes`, which tells their number"))?;
        Ok(self.types.len() < shapes.len())
    }
}
