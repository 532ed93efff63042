//! What a caller can set for one run.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use onnxdsl_core::{Name, Value as Data, ir};
use onnxdsl_eval::Plan;

use crate::{Node, Result, Value};

/// Options for [`Model::run_with`](crate::Model::run_with): a seed, limits, the number of threads,
/// and a closure that sees every result.
///
/// ```
/// use onnxdsl::RunOptions;
/// use onnxdsl::prelude::*;
///
/// #[script]
/// fn parabola(x: &Tensor<i32>) -> Tensor<i32> {
///     x * x + x
/// }
///
/// let mut seen = Vec::new();
/// let y: Tensor<i32> = parabola::export().build()?.run_with(
///     tensor![3],
///     &RunOptions::new()
///         .max_memory(1 << 20)
///         .observe(|node, _name, value| seen.push(format!("{}: {value}", node.op_type()))),
/// )?;
/// assert_eq!(y, tensor![12]);
/// assert_eq!(seen, ["Mul: [9]", "Add: [12]"]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("SessionOptions"))]
#[derive(Default)]
#[must_use]
pub struct RunOptions<'a> {
    seed: Option<u64>,
    max_memory: Option<usize>,
    max_trips: Option<u64>,
    threads: usize,
    observer: Option<Mutex<Observer<'a>>>,
}

type Observer<'a> = Box<dyn FnMut(Node<'_>, &str, &Value) + Send + 'a>;

impl<'a> RunOptions<'a> {
    /// Makes the default options: a fresh seed for each run, one thread for each core, and no
    /// limits.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::RunOptions;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (int32[n] x) => (int32[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.run_with::<Tensor<i32>>(tensor![2], &RunOptions::new())?, tensor![-2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes random operators give the same values in every run.
    ///
    /// A node that has a `seed` attribute of its own uses that attribute instead.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     noise () => (float[8] y) { y = RandomUniform <shape = [8]> () }
    /// "#
    /// .parse()?;
    /// let options = onnxdsl::RunOptions::new().seed(7);
    /// assert_eq!(model.run_named_with(&[], &options)?, model.run_named_with(&[], &options)?);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("set_seed", "manual_seed"))]
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Makes the run fail if its tensors need more than `bytes` of memory.
    ///
    /// Before a node makes a tensor, that tensor alone must fit within the limit. After each node,
    /// the inputs and the computed values that are still in memory must fit together. That
    /// second test leaves out values that are computed from weights alone. Neither test counts the
    /// model's weights or the scratch memory of an operator.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{ErrorKind, RunOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let x = Tensor::<f32>::zeros([100]); // 400 bytes
    /// let result = model.run_with::<Tensor<f32>>(x, &RunOptions::new().max_memory(399));
    /// assert_eq!(result.unwrap_err().kind(), ErrorKind::LimitExceeded);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.max_memory = Some(bytes);
        self
    }

    /// Makes the run fail if its loops need more than `trips` passes through their bodies.
    ///
    /// The passes of all Loop, Scan and SequenceMap nodes are added up.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{ErrorKind, RunOptions};
    ///
    /// #[script]
    /// fn halve_until_one(#[shape()] x: &Tensor<f32>) -> Tensor<f32> {
    ///     let mut x = x.clone();
    ///     while x > 1 {
    ///         x = x / 2;
    ///     }
    ///     x
    /// }
    ///
    /// let model = halve_until_one::export().build()?;
    /// let options = RunOptions::new().max_trips(3);
    /// let run = |x: f32| model.run_with::<Tensor<f32>>(Tensor::scalar(x), &options);
    /// assert_eq!(run(8.0)?.item(), 1.0);
    /// assert_eq!(run(16.0).unwrap_err().kind(), ErrorKind::LimitExceeded);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn max_trips(mut self, trips: u64) -> Self {
        self.max_trips = Some(trips);
        self
    }

    /// Sets the most threads that share a large operation, including the calling thread.
    ///
    /// The results have the same bits for any number of threads. The default is 0, which means one
    /// thread for each core. A run that starts on a thread of a rayon pool stays on that thread.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     square (float[n, n] x) => (float[n, n] y) { y = MatMul (x, x) }
    /// "#
    /// .parse()?;
    /// let alone = onnxdsl::RunOptions::new().threads(1);
    /// let y: Tensor<f32> = model.run_with(tensor![[1.0_f32, 1.0], [0.0, 1.0]], &alone)?;
    /// assert_eq!(y, tensor![[1.0, 2.0], [0.0, 1.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("intra_op_num_threads", "set_num_threads"))]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Calls `observer` for every value that a node computes, with the node, the value's name and
    /// the value.
    ///
    /// This includes the nodes of subgraphs. The observer sees the graph in the form in which it
    /// runs: calls of functions are replaced with their nodes, and all nodes are converted to the
    /// newest opset. The values of the model's own graphs keep their names.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     chain (int32[n] x) => (int32[n] y) { size = Abs (x)  y = Neg (size) }
    /// "#
    /// .parse()?;
    /// let mut seen = Vec::new();
    /// let _: Tensor<i32> = model.run_with(
    ///     tensor![-3],
    ///     &onnxdsl::RunOptions::new().observe(|_, name, it| seen.push(format!("{name} = {it}"))),
    /// )?;
    /// assert_eq!(seen, ["size = [3]", "y = [-3]"]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("register_forward_hook", "intermediate"))]
    pub fn observe(mut self, observer: impl FnMut(Node<'_>, &str, &Value) + Send + 'a) -> Self {
        self.observer = Some(Mutex::new(Box::new(observer)));
        self
    }

    pub(super) fn run(&self, plan: &Plan, inputs: Vec<(Name, Data)>) -> Result<Vec<Data>> {
        let mut observer = self.observer.as_ref().map(|observer| {
            move |node: &ir::Node, name: &str, value: &Data| {
                let mut observer = observer.lock().unwrap_or_else(PoisonError::into_inner);
                observer(Node(node), name, &Value::of(value.clone()));
            }
        });
        let options = onnxdsl_eval::RunOptions {
            seed: self.seed,
            memory_limit: self.max_memory,
            trip_limit: self.max_trips,
            threads: self.threads,
            observer: observer.as_mut().map(|observer| observer as _),
        };
        plan.run_with(inputs, options)
    }
}

impl fmt::Debug for RunOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunOptions")
            .field("seed", &self.seed)
            .field("max_memory", &self.max_memory)
            .field("max_trips", &self.max_trips)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}
