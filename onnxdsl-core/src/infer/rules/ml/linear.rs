//! LinearClassifier and LinearRegressor.

use super::scores::{expect_matrix, set_labels, set_scores};
use super::{class_labels, expect_len_or_empty};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Result, ensure};

/// A weighted sum of the features for each score.
pub struct Linear<'a> {
    /// A row per score.
    pub coefficients: &'a [f32],
    /// One per score, or none.
    pub intercepts: &'a [f32],
}

impl<'a> Linear<'a> {
    pub fn of(operation: &Operation<'a>) -> Result<Self> {
        let intercepts = operation.optional_floats("intercepts").unwrap_or_default();
        Ok(Self { coefficients: operation.floats("coefficients")?, intercepts })
    }
}

fn expect_scores(site: &Site<'_>, count: usize) -> Result<()> {
    expect_matrix(site, "coefficients", count)?;
    expect_len_or_empty("intercepts", Linear::of(site)?.intercepts.len(), count)
}

pub(super) fn regressor(site: &mut Site<'_>) -> Result<()> {
    let targets = site.int("targets")?;
    ensure!(targets > 0, "`targets` is {targets}, but must be positive");
    expect_scores(site, targets as usize)?;
    set_scores(site, targets as usize)
}

pub(super) fn classifier(site: &mut Site<'_>) -> Result<()> {
    let labels = class_labels(site)?;
    // Two classes can share one score.
    if labels.len() != 2 || expect_scores(site, 1).is_err() {
        expect_scores(site, labels.len())?;
    }
    set_labels(site, &labels)?;
    set_scores(site, labels.len())
}
