//! What a caller can set for one run.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use onnxdsl_core::{Name, Value as Data, ir};
use onnxdsl_eval::Plan;

use crate::{Node, Result, Value};

/// How [`Model::run_with`](crate::Model::run_with) runs a model.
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
    /// The options of [`Model::run`](crate::Model::run): a fresh seed, every core, and no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes random operators give the same values in every run. A node's own `seed` attribute
    /// comes first.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Fails the run once its inputs and computed values hold more than `bytes` after a node, and
    /// before a node makes a tensor that is larger on its own. The model's weights, what is
    /// computed from them alone, and a kernel's working memory are not counted.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.max_memory = Some(bytes);
        self
    }

    /// Fails the run if its Loop, Scan and SequenceMap nodes together need more than `trips` trips.
    pub fn max_trips(mut self, trips: u64) -> Self {
        self.max_trips = Some(trips);
        self
    }

    /// Shares each large operation among at most `threads` threads, the caller included. The
    /// results have the same bits for any number.
    ///
    /// The default, 0, is one thread per core, as in eager calls. A call from a thread of a rayon
    /// pool stays on that thread.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Calls `observer` with the node, the name and the value of every result, in subgraphs too.
    ///
    /// It sees the graph that runs, in which functions are inlined and nodes are of the newest
    /// opset. The values of the model's own graphs keep their names.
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
