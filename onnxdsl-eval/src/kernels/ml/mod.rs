//! The domain `ai.onnx.ml`, and TfIdfVectorizer.
//!
//! Where the standard leaves a result open, these do what onnxruntime does, since converters write
//! their models for it.

mod features;
mod linear;
mod lookup;
mod maps;
mod ngrams;
mod scores;
mod svm;
mod trees;

use onnxdsl_core::{Array, Op};

use crate::call::{Kernel, unless_empty};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::ArrayFeatureExtractor, features::array_feature_extractor),
    (Op::Binarizer, features::binarizer),
    (Op::CastMap, maps::cast_map),
    (Op::CategoryMapper, lookup::translate),
    (Op::DictVectorizer, maps::dict_vectorizer),
    (Op::FeatureVectorizer, |call| unless_empty(call, features::feature_vectorizer)),
    (Op::Imputer, features::imputer),
    (Op::LabelEncoder, lookup::translate),
    (Op::LinearClassifier, linear::classifier),
    (Op::LinearRegressor, linear::regressor),
    (Op::Normalizer, |call| unless_empty(call, features::normalizer)),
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

/// The length of a row of a vector or a matrix.
fn width(x: &Array) -> usize {
    x.dims()[x.rank() - 1]
}
