//! The macros, with their documentation.

/// Makes an [`Index`](crate::Index) from NumPy's syntax for indexing, such as `ix![1:, ::2]`.
///
/// Rust cannot parse `a[1:-1]`, so write `a[ix![1:-1]]` in a [`script`], or `a.at(ix![1:-1])`
/// anywhere. Commas separate the items, and each item is one of these:
///
/// | Item | What it does |
/// |---|---|
/// | An integer | Takes one position, and removes the axis |
/// | `start:stop:step` | Takes a slice. Each part may be left out, or be a scalar tensor |
/// | `...` | Takes the whole of every axis that no other item is for |
/// | `None` | Adds an axis of size 1 |
/// | A list or a tensor of integers | Takes these positions |
/// | A tensor of booleans | Takes the elements where it is true |
///
/// A `::` outside brackets always means two colons, so put a Rust path in parentheses, as in
/// `ix![(Tensor::scalar(1)):]`.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let a = tensor![[0, 1, 2], [3, 4, 5]];
/// assert_eq!(a.at(ix![..., ::-2]), tensor![[2, 0], [5, 3]]);
/// assert_eq!(a.at(ix![a > 3]), tensor![4, 5]);
/// ```
#[doc(alias("s_", "index_exp", "slice"))]
pub use onnxdsl_macros::ix;
/// Makes a function a script, which you can both call as Rust and export as an ONNX model.
///
/// A direct call computes its result at once, and is called an *eager* call. An *export* records
/// the tensor operations as a graph instead. The attribute can also go on an `impl` block, and then
/// makes its methods scripts.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// /// Zeroes what lies below a threshold.
/// #[script(outputs(kept))]
/// fn threshold(#[shape(batch, 3)] x: &Tensor<f32>, least: f32) -> Tensor<f32> {
///     let mut kept = x.clone();
///     kept[x < least] = 0;
///     kept
/// }
///
/// let x = tensor![[0.25, 0.5, 1.0]];
/// assert_eq!(threshold(&x, 0.5), tensor![[0.0, 0.5, 1.0]]);
/// assert_eq!(threshold::verify(&x, 0.5), tensor![[0.0, 0.5, 1.0]]);
///
/// let model = threshold::export(0.5).build()?;
/// assert_eq!(model.run::<Tensor<f32>>(&x)?, tensor![[0.0, 0.5, 1.0]]);
/// assert_eq!(model.doc(), "Zeroes what lies below a threshold.");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// In a script, comparisons, `&&`, `||`, `[..]`, `if` and loops work on tensors, and operators only
/// borrow their operands. Code that involves no tensors is called *host* code, and keeps its
/// ordinary Rust meaning.
///
/// Beside a free function `f`, the macro defines two more functions:
///
/// - `f::export` takes the host parameters, which are explained below, and gives an
///   [`Export`](crate::Export). The doc comment of `f` becomes the model's doc string.
/// - `f::verify` takes the same arguments as `f`. It runs `f` eagerly and as a saved and reloaded
///   model, panics if the results differ, and returns the eager result.
///
/// # Parameters
///
/// A parameter becomes an input of the model if its type is [`Tensor`](crate::Tensor),
/// [`Sequence`](crate::Sequence) or [`Optional`](crate::Optional), or a reference to one of these.
/// Every other parameter is a *host parameter*, such as a layer, a size or a setting. Its value is
/// fixed when you export the script.
///
/// | Attribute of a parameter | What it does |
/// |---|---|
/// | `#[shape(batch, 3)]` | Declares the sizes of an input, as [`shape!`](crate::shape) does |
/// | `#[input]` | Makes each tensor of a tuple, an array or a struct an input |
/// | `#[input(len = 2)]` | Also gives the length of each `Vec` in the parameter |
/// | `#[input(name = "input.1")]` | Gives the input another name than the parameter's |
/// | `#[host]` | Makes a tensor a host parameter, so that the model stores it |
/// | `#[default(0.5)]` | Gives a default to an [`Attr`](crate::Attr) of a function |
///
/// The macro sees only the name of a type as you wrote it. A tensor parameter whose type is an
/// alias therefore needs `#[shape]` or `#[input]` to be an input. Without either, it is a host
/// parameter, and `f::export` asks for its value.
///
/// ```
/// # use onnxdsl::prelude::*;
/// type Image = Tensor<f32>;
///
/// #[script]
/// fn darken(#[input] image: &Image, vignette: &Image) -> Image {
///     image * vignette
/// }
///
/// let model = darken::export(&tensor![0.5]).build()?;
/// assert!(model.graph().inputs().map(|input| input.name()).eq(["image"]));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Options
///
/// - `#[script(outputs(label, scores = [batch, 10]))]` names the outputs in order, and may declare
///   their shapes.
/// - `#[script(function, domain = "example")]` stores the script once as a
///   [function](crate::Function) of the model. Otherwise an export copies its nodes to each place
///   that calls it.
/// - `#[script(separator = ".")]` sets the text that [joins the parts](crate::Export::separator) of
///   a name.
/// - `#[script(allow(host_state))]` silences the [warnings](crate::Export::deny_warnings) of an
///   export about this script and the code that it calls.
#[doc(alias("onnxscript", "jit"))]
pub use onnxdsl_macros::script;
/// Makes a [`Shape`](crate::Shape) whose sizes may be numbers, names or unknown, such as
/// `shape![batch, 3]`.
///
/// Use it to declare the shape of a model's input or output. Each size is one of these:
///
/// - A number is a fixed size.
/// - A name stands for a size that may differ from run to run. One name means the same size
///   wherever it appears.
/// - `_` is an unknown size.
/// - A Rust expression in braces is computed, and gives a fixed size.
///
/// `shape![]` is the shape of a scalar, and `shape![..]` leaves even the number of axes unknown.
///
/// ```
/// let heads = 4;
/// assert_eq!(onnxdsl::shape![batch, 3, _, {heads * 2}].to_string(), "[batch, 3, ?, 8]");
/// ```
#[doc(alias("dynamic_shapes", "dim_param"))]
pub use onnxdsl_macros::shape;

/// Leaves an expression in a [`script`] exactly as Rust reads it.
///
/// `#[script]` rewrites operators and conditions so that they work on tensors too. On rare
/// occasions, ordinary Rust code does not compile after that. Examples are an operator on a value
/// that is not `Clone`, and an operator on a value whose type is only inferred later. Put such an
/// expression in this macro.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// #[script]
/// fn shifted(x: &Tensor<i64>) -> Tensor<i64> {
///     let is_small = |n| host!(n < 5);
///     x + if is_small(3) { 7 } else { 0 }
/// }
///
/// assert_eq!(shifted(&tensor![1]), tensor![8]);
/// ```
#[macro_export]
macro_rules! host {
    ($code:expr $(,)?) => {
        $code
    };
}

/// Derives [`Values`](trait@crate::Values) for a struct of tensors, so that a script can treat the
/// struct as one value.
///
/// The struct can then be the result of a script, or a variable that its branches and loops change.
/// With `#[input]`, it can also be a parameter whose tensors are inputs of the model.
///
/// The inputs and outputs take their names from the fields. A `#[shape(..)]` on a field declares
/// its shape where the struct is an input.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// #[derive(Clone, Values)]
/// struct Cache {
///     #[shape(past, 2)]
///     keys: Tensor<f32>,
///     #[shape()]
///     steps: Tensor<i64>,
/// }
///
/// #[script]
/// fn remember(#[input] past: &Cache, #[shape(1, 2)] key: &Tensor<f32>) -> Cache {
///     Cache { keys: op::concat([past.keys, key], axis = 0), steps: past.steps + 1 }
/// }
///
/// let model = remember::export().build()?;
/// assert!(model.graph().inputs().map(|it| it.name()).eq(["past_keys", "past_steps", "key"]));
/// assert!(model.graph().outputs().map(|it| it.name()).eq(["keys", "steps"]));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("pytree", "namedtuple"))]
pub use onnxdsl_macros::Values;
