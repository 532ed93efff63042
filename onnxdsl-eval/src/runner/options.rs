//! What a caller can set for a plan and for one run.

use std::fmt;
use std::sync::{Arc, LazyLock};

use onnxdsl_core::ir::{Attributes, Node};
use onnxdsl_core::{Name, Result, Value, bail};

/// Sees a node, and the name and value of one of its outputs.
pub type Observer<'a> = &'a mut dyn FnMut(&Node, &str, &Value);

#[derive(Default)]
pub struct RunOptions<'a> {
    /// Makes random operators give the same values in every run.
    pub seed: Option<u64>,
    /// The most bytes that the inputs and computed values may hold after each node. No larger
    /// tensor is ever made. Weights and a kernel's working memory are not counted.
    pub memory_limit: Option<usize>,
    /// The most trips that all Loop, Scan and SequenceMap nodes may make together.
    pub trip_limit: Option<u64>,
    /// The most threads that a kernel may use. Zero sets no limit of its own.
    pub threads: usize,
    /// Is called for every value that a node makes, in subgraphs too.
    pub observer: Option<Observer<'a>>,
}

/// Computes a node's outputs from its inputs, which are `None` where omitted.
pub type CustomRun = dyn Fn(&[Option<Value>], &Attributes) -> Result<Vec<Value>> + Send + Sync;

/// The kernel of an operator outside the standard.
#[derive(Clone)]
pub struct CustomKernel {
    pub domain: Name,
    pub op_type: Name,
    pub run: Arc<CustomRun>,
}

static REFUSAL: LazyLock<Arc<CustomRun>> =
    LazyLock::new(|| Arc::new(|_, _| bail!(Unsupported, "it cannot run here without a `kernel`")));

impl CustomKernel {
    /// Keeps an operator from running, even if the evaluator knows one of that name.
    pub fn refusal(domain: Name, op_type: Name) -> Self {
        Self { domain, op_type, run: REFUSAL.clone() }
    }

    pub fn is_refusal(&self) -> bool {
        Arc::ptr_eq(&self.run, &REFUSAL)
    }
}

impl fmt::Debug for CustomKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomKernel({}.{})", self.domain, self.op_type)
    }
}
