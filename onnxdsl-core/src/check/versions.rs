//! Checks the IR version and the imported opsets.

use super::problem::Report;
use super::repeated;
use crate::Arrange;
use crate::convert::lowest_ir_version;
use crate::ir::{Model, Opsets};
use crate::schema::{ML_DOMAIN, NEWEST_ML_OPSET, NEWEST_OPSET};

const NEWEST_IR_VERSION: i64 = 14;

pub(super) fn check_model(model: &Model, report: &mut Report) {
    let version = model.ir_version;
    if version < 1 {
        report.error("the model has no IR version");
    } else if version > NEWEST_IR_VERSION {
        report.error(format!("IR version {version} is unknown; the newest is {NEWEST_IR_VERSION}"));
    } else {
        let needed = lowest_ir_version(model);
        if version < needed {
            report.warn(format!("the model needs IR version {needed}, but declares {version}"));
        }
    }
    if model.opsets.0.is_empty() {
        report.error("the model imports no opset");
    }
    check_imports(&model.opsets, report);
}

pub(super) fn check_imports(opsets: &Opsets, report: &mut Report) {
    let mut imports: Vec<_> =
        opsets.0.iter().map(|(domain, v)| (domain_name(domain), *v)).collect();
    imports.arrange();
    imports.dedup();
    for domain in repeated(imports.iter().map(|(domain, _)| *domain)) {
        let message = "the last counts here and in onnxruntime, but the highest in the standard";
        report.warn(format!("the domain `{domain}` is imported at two versions; {message}"));
    }
    if let Some(opset) = imported(opsets, "").filter(|opset| !(1..=NEWEST_OPSET).contains(opset)) {
        report.error(format!("opset {opset} is unknown; they go from 1 to {NEWEST_OPSET}"));
    }
    if let Some(opset) = opsets.get(ML_DOMAIN).filter(|it| !(1..=NEWEST_ML_OPSET).contains(it)) {
        report.error(format!(
            "opset {opset} of `{ML_DOMAIN}` is unknown; they go from 1 to {NEWEST_ML_OPSET}"
        ));
    }
}

/// The imported version of `domain`, under either spelling of the main one.
pub(super) fn imported(opsets: &Opsets, domain: &str) -> Option<i64> {
    opsets.get(domain).or_else(|| opsets.get(domain_name(domain)))
}

pub(super) fn domain_name(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}
