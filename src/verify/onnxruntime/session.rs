//! Runs models in onnxruntime, which is loaded when it is first needed.

use std::env::{self, consts};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use onnxdsl_core::schema::NEWEST_ONNXRUNTIME_OPSET;
use onnxdsl_core::{ErrorKind, Name, Value, error, ir, proto};
use ort::environment::Environment;
use ort::logging::LogLevel;
use ort::session::builder::GraphOptimizationLevel;
use ort::value::ValueType;

use super::values;
use crate::{Error, Result};

/// Why a model did not run.
#[derive(Clone)]
pub(crate) enum Failure {
    /// The model may be right, but onnxruntime or its binding lacks something for it.
    Unsupported(Error),
    Failed(Error),
}

impl Failure {
    /// Adds the source line of the node that onnxruntime's message quotes.
    pub(crate) fn into_error(self, model: &ir::Model) -> Error {
        let (Self::Unsupported(error) | Self::Failed(error)) = self;
        let mut nodes = Vec::new();
        model.graph.walk(&mut |graph| nodes.extend(&graph.nodes));
        // A message names the enclosing nodes too, and the walk meets those first.
        let quoted = nodes.iter().rfind(|node| {
            !node.name.is_empty() && error.message().contains(&format!("'{}'", node.name))
        });
        match quoted.and_then(|node| node.source_location()) {
            Some(line) => error.within(format_args!("the node from {line}")),
            None => error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl<R> From<ort::Error<R>> for Failure {
    fn from(cause: ort::Error<R>) -> Self {
        use ort::ErrorCode::*;
        let error = error!("onnxruntime: {}", cause.message().trim_end());
        match cause.code() {
            NotImplemented => Self::Unsupported(error.or_kind(ErrorKind::Unsupported)),
            InvalidArgument => Self::Failed(error.or_kind(ErrorKind::InvalidInput)),
            InvalidGraph | InvalidProtobuf => Self::Failed(error.or_kind(ErrorKind::InvalidModel)),
            _ => Self::Failed(error.or_kind(ErrorKind::Other)),
        }
    }
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Failure {
    Failure::Unsupported(error!(Unsupported, "{what} cannot be passed to or from onnxruntime"))
}

/// A model that onnxruntime has prepared. Runs take turns.
pub(crate) struct Session {
    session: Mutex<ort::session::Session>,
    outputs: Vec<Name>,
}

impl Session {
    /// With onnxruntime's optimiser on, as its users have it.
    pub(crate) fn new(model: &ir::Model) -> Result<Self, Failure> {
        Self::with_optimiser(model, true)
    }

    pub(crate) fn with_optimiser(model: &ir::Model, optimises: bool) -> Result<Self, Failure> {
        // Failures come back as errors, so they need no logging.
        let mut builder =
            ort::session::Session::builder(environment()?)?.with_log_level(LogLevel::Fatal)?;
        if !optimises {
            builder = builder.with_optimization_level(GraphOptimizationLevel::Disable)?;
        }
        if let Some(opset) = model.opsets.get("").filter(|&it| it > NEWEST_ONNXRUNTIME_OPSET) {
            let error = error!(Unsupported, "onnxruntime has no opset {opset}");
            return Err(Failure::Unsupported(error));
        }
        let graph = &model.graph;
        graph.inputs.iter().chain(&graph.outputs).try_for_each(|it| values::check_type(&it.ty))?;
        let session = builder.commit_from_memory(&proto::encode_model(model)?)?;
        // The binding panics on an empty one, and a file need not declare its outputs' types.
        if session.outputs().iter().any(|it| matches!(it.dtype(), ValueType::Optional(_))) {
            return Err(unsupported("an optional"));
        }
        let outputs = graph.outputs.iter().map(|output| output.name.clone()).collect();
        Ok(Self { session: Mutex::new(session), outputs })
    }

    pub(crate) fn run(&self, inputs: &[(Name, Value)]) -> Result<Vec<Value>, Failure> {
        let inputs = inputs.iter().map(|(name, value)| Ok((name.as_str(), values::to_ort(value)?)));
        let inputs = inputs.collect::<Result<Vec<_>, Failure>>()?;
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let results = session.run(inputs)?;
        let result = |name: &Name| {
            values::from_ort(results.get(name).ok_or_else(|| error!("`{name}` is missing"))?)
        };
        self.outputs.iter().map(result).collect()
    }
}

/// Loads the library first, because the binding would panic where it does so itself.
pub(crate) fn environment() -> Result<&'static Environment> {
    static ENVIRONMENT: OnceLock<Result<Environment>> = OnceLock::new();
    let start = || {
        let named = env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty());
        let usual = || format!("{}onnxruntime{}", consts::DLL_PREFIX, consts::DLL_SUFFIX).into();
        let loaded =
            ort::init_from(PathBuf::from(named.unwrap_or_else(usual))).map_err(|cause| {
                error!(
                    Other,
                    "cannot load onnxruntime: {cause}; set ORT_DYLIB_PATH to its library file"
                )
            })?;
        let environment = loaded.with_telemetry(false).build();
        environment.map_err(|cause| error!(Other, "cannot start onnxruntime: {cause}"))
    };
    ENVIRONMENT.get_or_init(start).as_ref().map_err(Clone::clone)
}
