//! What classifiers and regressors have in common.

use super::{batch, list_among, size};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Array, Op, Result, ensure, error};

/// What happens to the scores of a row at the end.
#[derive(Clone, Copy, PartialEq)]
pub enum Transform {
    None,
    Softmax,
    Logistic,
    /// A softmax over the scores that are not zero.
    SoftmaxZero,
    Probit,
}

impl Transform {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        let choices = [
            ("NONE", Self::None),
            ("SOFTMAX", Self::Softmax),
            ("LOGISTIC", Self::Logistic),
            ("SOFTMAX_ZERO", Self::SoftmaxZero),
            ("PROBIT", Self::Probit),
        ];
        named_or_numbered(operation, "post_transform", &choices)
    }

    /// The other transforms make probabilities out of margins.
    pub fn takes_probabilities(self) -> bool {
        matches!(self, Self::None | Self::Probit)
    }
}

/// TreeEnsemble gives the position of a choice where the older operators give its name.
pub(super) fn named_or_numbered<T: Copy>(
    operation: &Operation<'_>,
    name: &str,
    choices: &[(&str, T)],
) -> Result<T> {
    let Some(code) = operation.optional_int(name) else { return operation.choice(name, choices) };
    let chosen = usize::try_from(code).ok().and_then(|position| choices.get(position));
    chosen.map(|&(_, choice)| choice).ok_or_else(|| {
        let texts: Vec<_> = choices.iter().map(|(text, _)| text).enumerate().collect();
        error!("attribute `{name}` is {code}, but the choices are {texts:?}")
    })
}

/// At least one label.
pub fn class_labels(operation: &Operation<'_>) -> Result<Array> {
    let integers = match operation.op {
        Op::LinearClassifier | Op::SVMClassifier => "classlabels_ints",
        _ => "classlabels_int64s",
    };
    let labels = list_among(operation, &[integers, "classlabels_strings"])?;
    ensure!(!labels.is_empty(), "there are no class labels");
    Ok(labels)
}

/// Sets the last output, which has `columns` scores per row.
pub(super) fn set_scores(site: &mut Site<'_>, columns: usize) -> Result<()> {
    Transform::of(site)?;
    site.set_shape(site.output_count - 1, [batch(site.shape(0))?.0, size(columns)]);
    Ok(())
}

pub(super) fn set_labels(site: &mut Site<'_>, labels: &Array) -> Result<()> {
    site.set_tensor(0, labels.dtype(), [batch(site.shape(0))?.0]);
    Ok(())
}

/// Fails unless the attribute `name` can be a matrix of `rows` rows and a column per feature.
pub(super) fn expect_matrix(site: &Site<'_>, name: &str, rows: usize) -> Result<()> {
    let (len, (_, features)) = (site.floats(name)?.len(), batch(site.shape(0))?);
    let fits = len > 0 && len.is_multiple_of(rows) && features.unify(&size(len / rows)).is_ok();
    ensure!(fits, "`{name}` has {len} values, but needs {rows} rows of {features} features");
    Ok(())
}
