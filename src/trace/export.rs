//! Turning a script into a model.

use std::fmt;
use std::panic::Location;
use std::path::Path;

use onnxdsl_core::graph::{ROOT, WorkModel};
use onnxdsl_core::ir::{self, Opsets};
use onnxdsl_core::schema::{DEFAULT_OPSET, NEWEST_OPSET};
use onnxdsl_core::{Name, SourceLocation, convert, ensure};

use super::{GraphBuilder, Settings, watch};
use crate::{Model, Result, SaveOptions};

/// A model that is about to be built from a script, with the options for building it.
///
/// To get one, call `f::export(..)`, which [`#[script]`](crate::script) defines for a function `f`.
/// Set options such as the [`opset`](Self::opset) if you need them. Then call
/// [`build`](Self::build) to get a [`Model`], or [`save`](Self::save) to write a file. The script
/// does not run before that.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// #[script]
/// fn scale(#[shape(n)] x: &Tensor<f32>, by: f32) -> Tensor<f32> {
///     x * by
/// }
///
/// let model = scale::export(3.0).opset(17).build()?;
/// assert_eq!(model.run::<Tensor<f32>>(tensor![1.0_f32, 2.0])?, tensor![3.0, 6.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// If the inputs and outputs are known only when your program runs, start with [`Export::new`]
/// instead.
#[doc(alias("to_model_proto", "torch.onnx.export"))]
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
    /// Makes an export from a closure instead of a script.
    ///
    /// Use this if the inputs and outputs are known only when your program runs. `name` is the name
    /// of the graph. The closure declares the inputs with a [`GraphBuilder`], computes with them,
    /// and declares the outputs.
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
    #[doc(alias("make_model", "make_graph"))]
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

    /// Sets the opset, which is the version of ONNX's standard operators that the model uses.
    ///
    /// The version may be from 13 to 29, and the default is 21. Choose a lower one for an older
    /// runtime.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn negate(x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    ///
    /// assert_eq!(negate::export().build()?.opset(), Some(21));
    /// assert_eq!(negate::export().opset(13).build()?.opset(), Some(13));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("opset_version"))]
    pub fn opset(mut self, version: i64) -> Self {
        self.settings.opset = version;
        self
    }

    /// Sets the text that joins the parts of a name, where an array, a tuple or a struct becomes
    /// several inputs or outputs.
    ///
    /// The default is `_`. A script can also set this itself, with `#[script(separator = ".")]`.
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

    /// Sets whether each call of a `#[script(function)]` is replaced with the function's nodes.
    ///
    /// The default is `false`, which stores each function once in the model. Use `true` for a
    /// runtime that does not support functions.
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
    /// let model = fourth_power::export().inline_functions(true).build()?;
    /// assert_eq!(model.summary().operators, [("Mul".into(), 2)]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("inline_local_functions"))]
    pub fn inline_functions(mut self, inline: bool) -> Self {
        self.settings.inlines_functions = inline;
        self
    }

    /// Sets whether the file records which line of your source made each node. The default is
    /// `false`.
    ///
    /// With this, a runtime's complaint about a node leads you to a line. The `file:line` is stored
    /// in the node's metadata, under the key `onnxdsl.source_location`.
    ///
    /// This raises the model's IR version to 10 if it is lower. The paths are as the compiler saw
    /// them, so the bytes of the file then depend on where your source lies.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn negate(x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    ///
    /// let bytes = negate::export().source_locations(true).build()?.to_bytes()?;
    /// let place = Model::from_bytes(&bytes)?.graph().nodes().next().unwrap().source_location();
    /// assert!(place.is_some_and(|place| place.starts_with(file!())));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn source_locations(mut self, write: bool) -> Self {
        self.writes_source_locations = write;
        self
    }

    /// Sets whether the export removes needless nodes. The default is `true`.
    ///
    /// The export then removes repeated work, nodes that do nothing, computations of sizes that are
    /// known, and the results of branches and loops that nothing reads.
    ///
    /// With `false`, each operation that an output depends on becomes a node, which is what a test
    /// of a runtime needs. Operations on constants are computed in advance either way.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn twice(x: &Tensor<f32>) -> Tensor<f32> {
    ///     x.exp() + x.exp()
    /// }
    ///
    /// assert_eq!(twice::export().build()?.graph().nodes().len(), 2);
    /// assert_eq!(twice::export().optimize(false).build()?.graph().nodes().len(), 3);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn optimize(mut self, optimize: bool) -> Self {
        self.settings.optimizes = optimize;
        self
    }

    /// Sets whether the model fails on the inputs for which a direct call of the script fails. The
    /// default is `true`.
    ///
    /// The model then has nodes that check each `assert!` or `panic!` that depends on tensors, the
    /// size of each mask, and the sizes that a called model or function takes. With `false`, the
    /// model lacks these nodes, and its results for such inputs are undefined.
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

    /// Sets whether a warning makes the export fail. By default, warnings go to standard error.
    ///
    /// An export warns if code under a condition on tensors may change ordinary Rust state, such as
    /// an iterator. The export runs such code once whatever the condition is, so the model cannot
    /// repeat the change. If you know that the script is right, `#[script(allow(host_state))]`
    /// silences the warning.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn add_next(x: &Tensor<f32>, mut items: impl Iterator<Item = f32>) -> Tensor<f32> {
    ///     if x < 0 {
    ///         return x.clone();
    ///     }
    ///     x + items.next().unwrap()
    /// }
    ///
    /// let mut shared = [1.0, 2.0].into_iter();
    /// let warning = add_next::export(&mut shared).deny_warnings(true).build();
    /// assert!(warning.unwrap_err().message().contains("`items` may borrow"));
    /// ```
    pub fn deny_warnings(mut self, deny: bool) -> Self {
        self.denies_warnings = deny;
        self
    }

    /// Sets the text that describes the model. The default is the doc comment of the script.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn negate(x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    ///
    /// assert_eq!(negate::export().doc("Changes the sign.").build()?.doc(), "Changes the sign.");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("doc_string"))]
    pub fn doc(mut self, text: impl Into<String>) -> Self {
        self.doc = text.into();
        self
    }

    /// Runs the script once, records its tensor operations as the nodes of a graph, and returns the
    /// model.
    ///
    /// This recording is called tracing. The inputs have no data while the script is traced.
    ///
    /// A mistake in a tensor operation reaches this method by unwinding the stack. In a program
    /// that is built with `panic = "abort"`, such a mistake prints its message and ends the process
    /// instead. Failures that are found before or after the script runs, such as an unsupported
    /// opset, are still returned as errors.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn product(#[shape(2, 3)] a: &Tensor<f32>, rows: usize) -> Tensor<f32> {
    ///     a.matmul(&Tensor::<f32>::ones([rows, 1]))
    /// }
    ///
    /// assert_eq!(product::export(3).build()?.value("output")?.type_name(), "float[2, 1]");
    /// assert!(product::export(4).build().is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in these cases:
    ///
    /// - The script has a mistake, such as shapes that do not fit. The error has the
    ///   [line](crate::Error::location) of the first mistake.
    /// - The script returns an `Err`.
    /// - The [opset](Self::opset) is not from 13 to 29, or cannot express one of the operations.
    /// - The model has no output, two inputs or outputs have the same name, or a name or the
    ///   [separator](Self::separator) is empty.
    /// - There is a warning, and you have [denied warnings](Self::deny_warnings).
    ///
    /// # Panics
    ///
    /// Panics if the script's own Rust code panics, unless that panic depends on a tensor and so
    /// becomes a [check](Self::checks) in the model.
    pub fn build(self) -> Result<Model> {
        let origin = self.origin;
        self.trace(None).map_err(|error| error.at(origin))
    }

    /// Like [`build`](Self::build), for an export that the library has made, whose line is of no
    /// use.
    pub(crate) fn build_unplaced(self) -> Result<Model> {
        self.trace(None)
    }

    /// Also gives the model as it was before its conversion to the chosen opset.
    pub(crate) fn build_with_unconverted(self) -> Result<(Model, ir::Model)> {
        let (origin, mut unconverted) = (self.origin, ir::Model::default());
        let model = self.trace(Some(&mut unconverted)).map_err(|error| error.at(origin))?;
        Ok((model, unconverted))
    }

    /// Builds the model and writes it to a `.onnx` file, as [`Model::save`] does.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// #[script]
    /// fn negate(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    ///
    /// negate::export().save("negate.onnx")?;
    /// let y: Tensor<f32> = Model::load("negate.onnx")?.run(tensor![2.0_f32])?;
    /// assert_eq!(y, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the model cannot be [built](Self::build), for example because the script has a
    /// mistake. Also fails if the model cannot be [saved](Model::save), for example because the
    /// folder does not exist.
    ///
    /// # Panics
    ///
    /// Panics if the script's own Rust code panics, as for [`build`](Self::build).
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        self.build()?.save(path)
    }

    /// Builds the model and writes it with options for a separate data file, as
    /// [`Model::save_with`] does.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::SaveOptions;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// #[script]
    /// fn shift(#[shape(256)] x: &Tensor<f32>, #[host] by: &Tensor<f32>) -> Tensor<f32> {
    ///     x + by
    /// }
    ///
    /// let by = Tensor::arange(0, 256, 1);
    /// shift::export(&by).save_with("shift.onnx", SaveOptions::new().data_file("shift.data"))?;
    /// assert_eq!(std::fs::metadata("shift.data")?.len(), 256 * 4);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the model cannot be [built](Self::build), or cannot be [saved with these
    /// options](Model::save_with).
    ///
    /// # Panics
    ///
    /// Panics if the script's own Rust code panics, as for [`build`](Self::build).
    pub fn save_with(self, path: impl AsRef<Path>, options: SaveOptions) -> Result<()> {
        self.build()?.save_with(path, options)
    }

    fn trace(self, unconverted: Option<&mut ir::Model>) -> Result<Model> {
        let opset = self.settings.opset;
        convert::check_target(opset)?;
        ensure!(!self.name.is_empty(), "a model needs a name");
        ensure!(self.separator.as_deref() != Some(""), "the separator cannot be empty");
        let ((mut graph, mut imports), warnings) = watch::over(|| {
            super::capture(self.settings, || GraphBuilder::collect(self.separator, self.define))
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
