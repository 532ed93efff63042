//! Declaring the inputs and outputs of an export.

use std::fmt::{self, Display};

use onnxdsl_core::{Context, Name, Type, ensure, error};

use super::{Handle, Interface, at_caller};
use crate::values::{Flattened, Source};
use crate::{Element, FromValues, Result, Shape, Tensor, Values};

/// Declares the inputs and outputs of a model in the closure that you give to
/// [`Export::new`](super::Export::new).
///
/// If you misuse one of its methods, the closure stops and
/// [`Export::build`](super::Export::build) returns an error.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let names = ["a", "b", "c"];
/// let export = Export::new("total", |graph| {
///     let inputs = names.map(|name| graph.input::<i32>(name, shape![n]));
///     graph.output("sum", inputs.into_iter().reduce(|sum, x| sum + x).unwrap());
/// });
/// let sum: Tensor<i32> = export.build()?.run((tensor![1], tensor![2], tensor![4]))?;
/// assert_eq!(sum, tensor![7]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
pub struct GraphBuilder {
    interface: Interface,
    separator: Option<Name>,
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Interface { inputs, outputs } = &self.interface;
        let outputs = Vec::from_iter(outputs.iter().map(|(name, ..)| name));
        f.debug_struct("GraphBuilder").field("inputs", inputs).field("outputs", &outputs).finish()
    }
}

impl GraphBuilder {
    /// The inputs and outputs that `define` declares.
    pub(super) fn collect(separator: Option<Name>, define: impl FnOnce(&mut Self)) -> Interface {
        let mut builder = Self { interface: Interface::default(), separator };
        define(&mut builder);
        builder.interface
    }

    /// Adds an input to the model, and returns the tensor that stands for it.
    ///
    /// The export fails if the name is empty, or if another input or output has it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let export = Export::new("negate", |graph| {
    ///     let x = graph.input::<f32>("x", shape![batch, 3]);
    ///     graph.output("y", -x);
    /// });
    /// assert_eq!(export.build()?.value("x")?.type_name(), "float[batch, 3]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("make_tensor_value_info", "placeholder"))]
    #[track_caller]
    pub fn input<T: Element>(&mut self, name: &str, shape: Shape) -> Tensor<T> {
        self.input_of(name, shape)
    }

    /// Adds an input for each tensor in a `V`, such as a tuple or an array, and returns the `V`
    /// that stands for them.
    ///
    /// Every input gets this shape, except for the fields of a struct that declare their own. The
    /// inputs are called `name_0`, `name_1` and so on, or are named after the fields of a struct.
    ///
    /// The export fails if a name is empty or taken. It also fails if `V` holds a `Vec`, whose
    /// length is unknown, or a [`Value`](crate::Value), whose type is unknown.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let export = Export::new("add", |graph| {
    ///     let [a, b]: [Tensor<f32>; 2] = graph.input_of("term", shape![n]);
    ///     graph.output("sum", a + b);
    /// });
    /// assert!(export.build()?.graph().inputs().map(|it| it.name()).eq(["term_0", "term_1"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn input_of<V: FromValues>(&mut self, name: &str, shape: Shape) -> V {
        self.inputs(name, shape, None)
    }

    /// `length` is that of each `Vec` in `V`.
    #[track_caller]
    pub(crate) fn inputs<V: FromValues>(
        &mut self,
        name: &str,
        shape: Shape,
        length: Option<usize>,
    ) -> V {
        at_caller(|| {
            V::assemble(&mut NewInputs { builder: self, path: vec![name.into()], shape, length })
        })
    }

    pub(crate) fn add_input(&mut self, name: &str, ty: Type) -> Result<Handle> {
        self.interface.inputs.push(self.unused(name)?);
        super::input(ty.into())
    }

    /// Makes a tensor an output of the model, or adds an output for each tensor of a tuple, an
    /// array or a struct.
    ///
    /// Several outputs are called `name_0`, `name_1` and so on, or are named after the fields of a
    /// struct. The export fails if a name is empty, or if another input or output has it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let export = Export::new("signs", |graph| {
    ///     let x = graph.input::<f32>("x", shape![n]);
    ///     graph.output("y", (x.abs(), -&x));
    /// });
    /// assert!(export.build()?.graph().outputs().map(|it| it.name()).eq(["y_0", "y_1"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn output(&mut self, name: &str, values: impl Values) {
        self.output_shaped(name, Shape(onnxdsl_core::Shape::UNKNOWN), values);
    }

    /// Adds outputs as [`output`](Self::output) does, and declares their shape.
    ///
    /// Use this to name the sizes that cannot be inferred. The export fails if an output is known
    /// to have another shape.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let export = Export::new("distinct", |graph| {
    ///     let x = graph.input::<i64>("x", shape![n]);
    ///     graph.output_shaped("y", shape![distinct], x.unique());
    /// });
    /// assert!(export.build()?.to_string().contains("int64[distinct] y"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn output_shaped(&mut self, name: &str, shape: Shape, values: impl Values) {
        at_caller(|| {
            self.flattened(&values)?.leaves.into_iter().try_for_each(|(path, handle)| {
                self.add_output(&format!("{name}{path}"), handle, &shape.0)
            })
        });
    }

    pub(crate) fn flattened(&self, values: &dyn Values) -> Result<Flattened> {
        Flattened::joined_by(self.separator.clone(), values)
    }

    /// What is declared is written where nothing more is proven.
    pub(crate) fn add_output(
        &mut self,
        name: &str,
        handle: Handle,
        declared: &onnxdsl_core::Shape,
    ) -> Result<()> {
        let name = self.unused(name)?;
        let ty = match handle.ty().into_owned() {
            Type::Tensor(dtype, inferred) => Type::Tensor(
                dtype,
                declared.unify(&inferred).context(|| format!("output `{name}`"))?,
            ),
            other => other,
        };
        self.interface.outputs.push((name, handle, ty));
        Ok(())
    }

    fn unused(&self, name: &str) -> Result<Name> {
        ensure!(!name.is_empty(), "an input or output needs a name");
        let Interface { inputs, outputs } = &self.interface;
        let mut taken = inputs.iter().chain(outputs.iter().map(|(name, ..)| name));
        ensure!(
            taken.all(|taken| taken != name),
            "two inputs or outputs are named `{name}`; rename one"
        );
        Ok(name.into())
    }
}

struct NewInputs<'a> {
    builder: &'a mut GraphBuilder,
    path: Vec<String>,
    shape: Shape,
    length: Option<usize>,
}

impl NewInputs<'_> {
    fn name(&self) -> String {
        self.path.join(self.builder.separator.as_deref().unwrap_or("_"))
    }
}

impl Source for NewInputs<'_> {
    fn next(&mut self, expected: Type) -> Result<Handle> {
        let name = self.name();
        ensure!(expected != Type::Unknown, "input `{name}` needs a type, which a `Value` lacks");
        self.builder.add_input(&name, expected.map_shapes(&mut |_| self.shape.0.clone()))
    }

    fn has_more(&mut self, taken: usize) -> Result<bool> {
        self.length.map(|length| taken < length).ok_or_else(|| {
            error!(
                "input `{}` is a `Vec`; give its length with `#[input(len = ..)]`, or use an array",
                self.name()
            )
        })
    }

    fn declare(&mut self, shape: Shape) -> Shape {
        std::mem::replace(&mut self.shape, shape)
    }

    fn step(&mut self, part: Option<&dyn Display>) {
        match part {
            Some(part) => self.path.push(part.to_string()),
            None => drop(self.path.pop()),
        }
    }
}
