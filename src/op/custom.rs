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

/// An operator of another domain, such as `com.microsoft` or your own.
///
/// Without a [`kernel`](Self::kernel) it can be exported but not run here, and without
/// [`shapes`](Self::shapes) its results have unknown ranks. For onnxruntime's own operators,
/// [`built_in`](Self::built_in) gives both.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let quick_gelu = op::Custom::new("com.microsoft", 1, "QuickGelu")
///     .kernel(|x: Tensor<f32>, given| &x * (&x * given.float("alpha").unwrap_or(1.702)).sigmoid())
///     .shapes(|inputs, _| vec![inputs[0].clone()]);
///
/// #[script]
/// fn activate(#[shape(n)] x: &Tensor<f32>, quick_gelu: &op::Custom) -> Tensor<f32> {
///     quick_gelu.float("alpha", 0.0).call(x)
/// }
///
/// assert_eq!(activate::verify(&tensor![3.0], &quick_gelu), tensor![1.5]);
/// ```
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

/// The attributes of a [`Node`](crate::Node), or of one use of a [`Custom`] operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attributes<'a>(pub(crate) &'a ir::Attributes);

impl<'a> Attributes<'a> {
    /// The names of those that are set. [`Node::attributes`](crate::Node::attributes) has an example.
    pub fn names(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.0.iter().map(|attribute| attribute.name.as_str())
    }
}

macro_rules! attribute_kinds {
    ($($name:ident: $kind:ty, $variant:ident($value:ident) => $read:expr;)*) => {
        impl Custom {$(
            #[doc = concat!("This operator with an attribute of the kind `", stringify!($kind), "` set.")]
            #[track_caller]
            pub fn $name(&self, name: &str, value: impl Attribute<$kind>) -> Self {
                let mut changed = self.clone();
                changed.attributes.set(name, at_caller(|| value.to_attribute()));
                changed
            }
        )*}

        impl Attributes<'_> {$(
            /// The attribute, if it is set and of this kind.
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
    /// The operator `name` in this version of `domain`.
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

    /// Says how to compute it: eagerly, and in models that are exported with it or get it from
    /// [`Model::with_kernel`]. A model keeps one kernel for each operator's name.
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

    /// Says what shapes its outputs have, given its inputs'. Eager calls check this.
    pub fn shapes(
        mut self,
        rule: impl Fn(&[Shape], Attributes<'_>) -> Vec<Shape> + Send + Sync + 'static,
    ) -> Self {
        self.shapes = Some(Arc::new(rule));
        self
    }

    /// Uses onnxdsl's own kernel and shape rule, which it has for
    /// the operators of `com.microsoft` that quantised and fused models use.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let product = op::Custom::new("com.microsoft", 1, "FusedMatMul").float("alpha", 2.0).built_in();
    /// let y: Tensor<f32> = product.call((tensor![[3.0_f32]], tensor![[4.0_f32]]));
    /// assert_eq!(y, tensor![[24.0]]);
    /// ```
    pub fn built_in(mut self) -> Self {
        self.is_built_in = true;
        self
    }

    /// Applies it. `O` gives the number and element types of the outputs, and
    /// [`Optional::none`](crate::Optional::none) stands for an omitted input.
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
    /// This model, able to run `operator` if that has a kernel. A file stores no kernels.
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
