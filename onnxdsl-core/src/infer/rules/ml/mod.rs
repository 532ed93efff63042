//! The domain `ai.onnx.ml` and TfIdfVectorizer, and the reading of attributes that their kernels
//! share.

mod features;
mod forest;
mod linear;
mod lookup;
mod maps;
mod ngrams;
mod scores;
mod svm;
mod trees;

pub use features::imputation;
pub use forest::{Aggregate, Forest, Vote};
pub use linear::Linear;
pub use lookup::{Table, categories};
pub use maps::vocabulary;
pub use ngrams::{Ngram, Ngrams};
pub use scores::{Transform, class_labels};
pub use svm::{Similarity, Svm};

use super::arithmetic::same_shape;
use crate::infer::Rule;
use crate::ir::{AttributeValue, Operation};
use crate::{Arrange, Array, Dim, Op, Result, Shape, bail, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::ArrayFeatureExtractor, features::array_feature_extractor),
    (Op::Binarizer, same_shape),
    (Op::CastMap, maps::cast_map),
    (Op::CategoryMapper, lookup::translate),
    (Op::DictVectorizer, maps::dict_vectorizer),
    (Op::FeatureVectorizer, features::feature_vectorizer),
    (Op::Imputer, features::imputer),
    (Op::LabelEncoder, lookup::translate),
    (Op::LinearClassifier, linear::classifier),
    (Op::LinearRegressor, linear::regressor),
    (Op::Normalizer, features::normalizer),
    (Op::OneHotEncoder, lookup::one_hot_encoder),
    (Op::SVMClassifier, svm::classifier),
    (Op::SVMRegressor, svm::regressor),
    (Op::Scaler, features::scaler),
    (Op::TfIdfVectorizer, ngrams::tf_idf_vectorizer),
    (Op::TreeEnsemble, trees::regressor),
    (Op::TreeEnsembleClassifier, trees::classifier),
    (Op::TreeEnsembleRegressor, trees::regressor),
    (Op::ZipMap, maps::zip_map),
];

/// The numbers of rows and of features. A vector is one row.
fn batch(shape: &Shape) -> Result<(Dim, Dim)> {
    match shape.dims() {
        None => Ok((Dim::Unknown, Dim::Unknown)),
        Some([features]) => Ok((Dim::Fixed(1), features.clone())),
        Some([rows, features]) => Ok((rows.clone(), features.clone())),
        Some(_) => bail!("the input must have rank 1 or 2, not the shape {shape}"),
    }
}

fn size(count: usize) -> Dim {
    Dim::Fixed(count as i64)
}

fn expect_len(name: &str, len: usize, expected: usize) -> Result<()> {
    ensure!(len == expected, "`{name}` has {len} values, but must have {expected}");
    Ok(())
}

/// Like [`expect_len`], for a list that may also be empty.
fn expect_len_or_empty(name: &str, len: usize, expected: usize) -> Result<()> {
    if len == 0 { Ok(()) } else { expect_len(name, len, expected) }
}

/// The elements of a list or tensor attribute, as a vector.
fn list(operation: &Operation<'_>, name: &str) -> Result<Option<Array>> {
    Ok(Some(match operation.attributes.get(name) {
        None => return Ok(None),
        Some(AttributeValue::Ints(values)) => Array::vector(&values[..]),
        Some(AttributeValue::Floats(values)) => Array::vector(&values[..]),
        Some(AttributeValue::Tensor(tensor)) => tensor.array.reshaped(&[tensor.array.len()])?,
        Some(_) => Array::vector::<String>(Vec::from_iter(
            operation.strings(name)?.into_iter().map(Into::into),
        )),
    }))
}

/// Reads whichever is given of several spellings of one list. An empty one yields to another.
fn optional_list_among(operation: &Operation<'_>, names: &[&str]) -> Result<Option<Array>> {
    let lists = names.iter().filter_map(|name| list(operation, name).transpose());
    let mut lists = lists.collect::<Result<Vec<_>>>()?;
    lists.arrange_by_key(Array::is_empty);
    ensure!(
        lists.get(1).is_none_or(Array::is_empty),
        "the attributes {names:?} exclude each other"
    );
    Ok(lists.into_iter().next())
}

fn list_among(operation: &Operation<'_>, names: &[&str]) -> Result<Array> {
    optional_list_among(operation, names)?
        .ok_or_else(|| error!("it needs one of the attributes {names:?}"))
}
