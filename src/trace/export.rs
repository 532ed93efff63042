//! Turning a script into a model.

use std::fmt::{self, Display};
use std::panic::Location;
use std::path::Path;

use onnxdsl_core::graph::{ROOT, WorkModel};
use onnxdsl_core::ir::{self, Opsets};
use onnxdsl_core::schema::{DEFAULT_OPSET, NEWEST_OPSET};
use onnxdsl_core::{Context, Name, SourceLocation, Type, convert, ensure, error};

use super::{Handle, Interface, Settings, at_caller, watch};
use crate::values::{Flattened, Source};
use crate::{Element, FromValues, Model, Result, SaveOptions, Shape, Tensor, Values};

/// A model that is about to be built. `f::export(..)` makes one for the script `f`.
///
/// Nothing runs until [`build`](Self::build) or [`save`](Self::save).
#[must_use = "an export does nothing until `build` or `save` is called"]
pub struct Export<'a> {
    name: Name,
    doc: String,
    settings: Settings,
    separator: Option<Name>,
    writes_source_locations: bool,
    denies_warnings: bool,
    origin: SourceLocation,
    define: Box<dyn FnOnce(&mut GraphBuilder) + 'a>,
}

impl<'a> Export<'a> {
    /// An export with no macro, for a graph whose interface is known only at run time.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let export = Export::new("double", |graph| {
    ///     let x = graph.input::<f32>("x", shape![rows]);
    ///     graph.output("y", x * 2);
    /// });
    /// let y: Tensor<f32> = export.build()?.run(tensor![1.0_f32, 2.0])?;
    /// assert_eq!(y, tensor![2.0, 4.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn new(name: &str, define: impl FnOnce(&mut GraphBuilder) + 'a) -> Self {
        Self {
            name: name.into(),
            doc: String::new(),
            settings: Settings {
                opset: DEFAULT_OPSET,
                inlines_functions: false,
                optimizes: true,
                checks: true,
            },
            separator: None,
            writes_source_locations: false,
            denies_warnings: false,
            origin: Location::caller(),
            define: Box::new(define),
        }
    }

    /// Chooses the version of the standard's operators, from 13 to 29. The default is 21.
    pub fn opset(mut self, version: i64) -> Self {
        self.settings.opset = version;
        self
    }

    /// Chooses what joins the parts of a structured input's or output's name. The default is `_`.
    /// A script can also say so itself, with `#[script(separator = ".")]`.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn first(#[input] past: [Tensor<f32>; 2]) -> Tensor<f32> {
    ///     past[0].clone()
    /// }
    ///
    /// let model = first::export().separator(".").build()?;
    /// assert!(model.graph().inputs().map(|input| input.name()).eq(["past.0", "past.1"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn separator(mut self, separator: &str) -> Self {
        self.separator = Some(separator.into());
        self
    }

    /// Puts the nodes of each `#[script(function)]` in place of its calls, for runtimes that lack
    /// functions.
    pub fn inline_functions(mut self, inline: bool) -> Self {
        self.settings.inlines_functions = inline;
        self
    }

    /// Writes the `file:line` that made each node into its metadata, under the key
    /// `onnxdsl.source_location`, so that a runtime's complaint about a node leads to a line.
    ///
    /// This raises the IR version to 10 if it is lower. The paths are as the compiler saw them, so
    /// the file's bytes then depend on where the source lies.
    pub fn source_locations(mut self, write: bool) -> Self {
        self.writes_source_locations = write;
        self
    }

    /// Whether to remove repeated work, nodes that do nothing, computations of known sizes, and
    /// what branches and loops give that nothing reads. The default is `true`.
    ///
    /// With `false`, each operation that an output depends on is a node, as a test of a runtime
    /// needs. Operations on constants are computed either way.
    pub fn optimize(mut self, optimize: bool) -> Self {
        self.settings.optimizes = optimize;
        self
    }

    /// Whether the model fails where an eager call does: on an `assert!` or `panic!` that depends
    /// on tensors, on a mask of the wrong size, and on sizes that a called model or function does
    /// not take. The default is `true`.
    ///
    /// With `false`, the model has no nodes for that, and its results for such inputs are undefined.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn root(#[shape()] x: &Tensor<f32>) -> Tensor<f32> {
    ///     assert!(x >= 0, "no reading may be negative");
    ///     x.sqrt()
    /// }
    ///
    /// let failure = root::export().build()?.run::<Tensor<f32>>(Tensor::scalar(-1.0_f32));
    /// assert!(failure.unwrap_err().message().contains("no reading may be negative"));
    /// assert_eq!(root::export().checks(false).build()?.graph().nodes().len(), 1);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn checks(mut self, keep: bool) -> Self {
        self.settings.checks = keep;
        self
    }

    /// Makes a warning fail the export. By default, warnings go to standard error.
    ///
    /// An export warns where code under a tensor condition may change state that the graph cannot
    /// carry. `#[script(allow(host_state))]` silences that for a script which is right.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn next_unless_negative(x: &Tensor<f32>, mut items: impl Iterator<Item = f32>) -> Tensor<f32> {
    ///     if x < 0 {
    ///         return x.clone();
    ///     }
    ///     x + items.next().unwrap()
    /// }
    ///
    /// let mut shared = [1.0, 2.0].into_iter();
    /// let warning = next_unless_negative::export(&mut shared).deny_warnings(true).build();
    /// assert!(warning.unwrap_err().message().contains("`items` may borrow"));
    /// ```
    pub fn deny_warnings(mut self, deny: bool) -> Self {
        self.denies_warnings = deny;
        self
    }

    /// Sets the model's doc string. A script's doc comment is the default.
    pub fn doc(mut self, text: impl Into<String>) -> Self {
        self.doc = text.into();
        self
    }

    /// Traces the script and makes its model.
    ///
    /// # Errors
    ///
    /// On the script's first mistake, with its line.
    pub fn build(self) -> Result<Model> {
        let origin = self.origin;
        self.trace(None).map_err(|error| error.at(origin))
    }

    /// Like [`build`](Self::build), for an export that the library has made, whose line is of no use.
    pub(crate) fn build_unplaced(self) -> Result<Model> {
        self.trace(None)
    }

    /// Also gives the model as it was before its conversion to the chosen opset.
    pub(crate) fn build_with_unconverted(self) -> Result<(Model, ir::Model)> {
        let (origin, mut unconverted) = (self.origin, ir::Model::default());
        let model = self.trace(Some(&mut unconverted)).map_err(|error| error.at(origin))?;
        Ok((model, unconverted))
    }

    /// Builds the model and [saves](Model::save) it.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        self.build()?.save(path)
    }

    /// Builds the model and [saves it with options](Model::save_with).
    pub fn save_with(self, path: impl AsRef<Path>, options: SaveOptions) -> Result<()> {
        self.build()?.save_with(path, options)
    }

    fn trace(self, unconverted: Option<&mut ir::Model>) -> Result<Model> {
        let opset = self.settings.opset;
        convert::check_target(opset)?;
        ensure!(!self.name.is_empty(), "a model needs a name");
        ensure!(self.separator.as_deref() != Some(""), "the separator cannot be empty");
        let ((mut graph, mut imports), warnings) = watch::over(|| {
            super::capture(self.settings, || {
                let mut builder =
                    GraphBuilder { interface: Interface::default(), separator: self.separator };
                (self.define)(&mut builder);
                builder.interface
            })
        })?;
        for warning in warnings {
            if self.denies_warnings {
                return Err(warning);
            }
            eprintln!("warning: {warning}");
        }
        graph[ROOT].name = self.name;
        let rest = ir::Model {
            opsets: Opsets(vec![(Name::default(), NEWEST_OPSET)]),
            producer_name: env!("CARGO_PKG_NAME").into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            notes: ir::NoteFields { doc: self.doc, ..Default::default() }.into(),
            ..ir::Model::default()
        };
        let mut model = WorkModel { graph, rest };
        imports.add_to(&mut model);
        if let Some(unconverted) = unconverted {
            *unconverted = imports.with_newest_functions(model.clone().export());
        }
        let mut model = convert::export_at(model, opset)?;
        if self.writes_source_locations {
            store_source_locations(&mut model);
        }
        Ok(Model::with_kernels(model, imports.kernels))
    }
}

impl fmt::Debug for Export<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, opset) = (&self.name, &self.settings.opset);
        f.debug_struct("Export").field("name", name).field("opset", opset).finish_non_exhaustive()
    }
}

fn store_source_locations(model: &mut ir::Model) {
    for root in model.roots_mut() {
        root.walk_mut(&mut |graph| {
            graph.nodes.iter_mut().for_each(ir::Node::store_source_location)
        });
    }
    model.ir_version = convert::lowest_ir_version(model);
}

/// Declares the inputs and outputs of an [`Export::new`].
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
    /// Adds an input tensor.
    #[track_caller]
    pub fn input<T: Element>(&mut self, name: &str, shape: Shape) -> Tensor<T> {
        self.input_of(name, shape)
    }

    /// Adds an input for each tensor in `V`, all with this shape. Parts are named `name_0`, ...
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

    /// Adds an output for each tensor in `values`. Parts are named `name_0`, ...
    #[track_caller]
    pub fn output(&mut self, name: &str, values: impl Values) {
        self.output_shaped(name, Shape(onnxdsl_core::Shape::UNKNOWN), values);
    }

    /// Like [`output`](Self::output), and declares the shape. That names the sizes which cannot be
    /// inferred. It is a mistake if the shape is known to be another.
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
