//! The macros, with their documentation.

/// An [`Index`](crate::Index) in NumPy's syntax.
///
/// An item is an integer, `start:stop:step`, `...`, `None`, a list of integers, or a tensor of
/// integers or booleans. Bounds and steps may be scalar tensors. A top-level `::` is always two
/// colons, so put a path in parentheses: `ix![(Tensor::scalar(1)):]`.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let a = tensor![[0, 1, 2], [3, 4, 5]];
/// assert_eq!(a.at(ix![..., ::-2]), tensor![[2, 0], [5, 3]]);
/// assert_eq!(a.at(ix![a > 3]), tensor![4, 5]);
/// ```
pub use onnxdsl_macros::ix;
/// Makes a function, or the methods of an `impl` block, a script.
///
/// In a script, comparisons, `&&`, `||` and `[..]` work on tensors, and operators only borrow
/// their operands. Host code keeps its meaning.
///
/// A parameter that is a [`Tensor`](crate::Tensor) becomes an input of the graph, and
/// `#[shape(..)]` declares its sizes as [`shape!`](crate::shape) does. Other parameters are host
/// parameters: weights, sizes and settings that are fixed at export. `#[host]` makes a tensor one
/// of those.
/// `#[input(name = "input.1")]` gives an input another name in the graph.
/// `#[script(outputs(name, other = [batch, 10]))]` names the outputs and may declare their
/// shapes. `#[script(separator = ".")]` chooses what [joins the parts](crate::Export::separator) of
/// a structured value's names. The doc comment becomes the model's doc string.
/// `#[script(allow(host_state))]` silences the [warnings](crate::Export::deny_warnings) of an export
/// about the script and what it calls.
///
/// Beside a function `f`, the macro defines:
///
/// - `f::export(host arguments)`, which gives an [`Export`](crate::Export);
/// - `f::verify(all arguments)`, which runs `f` eagerly and as a saved and reloaded model, panics
///   if the results differ, and returns them.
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
/// assert_eq!(threshold::verify(&tensor![[0.25, 0.5, 1.0]], 0.5), tensor![[0.0, 0.5, 1.0]]);
/// assert_eq!(threshold::export(0.5).build()?.doc(), "Zeroes what lies below a threshold.");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
pub use onnxdsl_macros::script;
/// A declared [`Shape`](crate::Shape).
///
/// A size is a name, a number, `_` if it is unknown, or host code in braces. One name means one
/// size. `shape![]` is a scalar, and `shape![..]` leaves the rank unknown.
///
/// ```
/// let heads = 4;
/// assert_eq!(onnxdsl::shape![batch, 3, _, {heads * 2}].to_string(), "[batch, 3, ?, 8]");
/// ```
pub use onnxdsl_macros::shape;

/// Leaves an expression in a script exactly as Rust reads it.
///
/// It is for the rare host code that the rewrite cannot carry, such as an operator on a value that
/// is not `Clone`, or whose type is only inferred later.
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

/// Lets a struct of tensors be one value: a variable that branches and loops change, a script's
/// result, or with `#[input]` its parameter.
///
/// Inputs and outputs take their names from the fields. A field's `#[shape(..)]` holds where the
/// struct is an input.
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
/// assert!(model.graph().inputs().map(|input| input.name()).eq(["past_keys", "past_steps", "key"]));
/// assert!(model.graph().outputs().map(|output| output.name()).eq(["keys", "steps"]));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
pub use onnxdsl_macros::Values;
