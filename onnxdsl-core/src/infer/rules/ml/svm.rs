//! Support vector machines.

use super::scores::{expect_matrix, set_labels, set_scores};
use super::{class_labels, expect_len};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Op, Result, ensure, error};

/// The kernel function, which compares a row with a support vector.
#[derive(Clone, Copy)]
pub enum Similarity {
    Linear,
    Polynomial { gamma: f64, offset: f64, degree: f64 },
    Radial { gamma: f64 },
    Sigmoid { gamma: f64, offset: f64 },
}

pub struct Svm<'a> {
    pub similarity: Similarity,
    /// How many support vectors each class has. A regressor has one class.
    pub counts: Vec<usize>,
    /// Their sum. With no vectors, the coefficients weigh the features themselves.
    pub vector_count: usize,
    pub vectors: &'a [f32],
    pub coefficients: &'a [f32],
    pub rho: &'a [f32],
    /// For each pair of classes, what turns its score into a probability. Empty if nothing does.
    pub prob_a: &'a [f32],
    pub prob_b: &'a [f32],
}

impl Similarity {
    fn of(operation: &Operation<'_>) -> Result<Self> {
        let [gamma, offset, degree] = match operation.optional_floats("kernel_params") {
            None | Some([]) => [0.0; 3],
            Some(given) => (<[f32; 3]>::try_from(given))
                .map_err(|_| error!("`kernel_params` has {} values, but must have 3", given.len()))?
                .map(f64::from),
        };
        let choices = [
            ("LINEAR", Self::Linear),
            ("POLY", Self::Polynomial { gamma, offset, degree }),
            ("RBF", Self::Radial { gamma }),
            ("SIGMOID", Self::Sigmoid { gamma, offset }),
        ];
        operation.choice("kernel_type", &choices)
    }
}

impl<'a> Svm<'a> {
    pub fn of(operation: &Operation<'a>) -> Result<Self> {
        let floats = |name| operation.optional_floats(name).unwrap_or_default();
        let (vectors, rho) = (floats("support_vectors"), floats("rho"));
        ensure!(!rho.is_empty(), "attribute `rho` is missing");
        let counts = match operation.op {
            Op::SVMRegressor => &[operation.int("n_supports")?],
            _ => operation.optional_ints("vectors_per_class").unwrap_or_default(),
        };
        let count = |&count: &i64| {
            let fitting = usize::try_from(count).ok().filter(|&count| count <= vectors.len());
            fitting.ok_or_else(|| error!("`support_vectors` cannot hold {count} vectors"))
        };
        let counts = counts.iter().map(count).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            similarity: Similarity::of(operation)?,
            vector_count: counts.iter().sum(),
            counts,
            vectors,
            coefficients: operation.floats("coefficients")?,
            rho,
            prob_a: floats("prob_a"),
            prob_b: floats("prob_b"),
        })
    }
}

pub(super) fn regressor(site: &mut Site<'_>) -> Result<()> {
    let svm = Svm::of(site)?;
    if svm.vector_count == 0 {
        expect_matrix(site, "coefficients", 1)?;
    } else {
        expect_matrix(site, "support_vectors", svm.vector_count)?;
        expect_len("coefficients", svm.coefficients.len(), svm.vector_count)?;
    }
    set_scores(site, 1)
}

pub(super) fn classifier(site: &mut Site<'_>) -> Result<()> {
    let (svm, labels) = (Svm::of(site)?, class_labels(site)?);
    let classes = labels.len();
    set_labels(site, &labels)?;
    if svm.vector_count == 0 {
        expect_matrix(site, "coefficients", classes)?;
        return set_scores(site, classes);
    }
    let pairs = classes * (classes - 1) / 2;
    expect_len("vectors_per_class", svm.counts.len(), classes)?;
    expect_matrix(site, "support_vectors", svm.vector_count)?;
    expect_len("coefficients", svm.coefficients.len(), (classes - 1) * svm.vector_count)?;
    expect_len("rho", svm.rho.len(), pairs)?;
    if svm.prob_a.is_empty() && svm.prob_b.is_empty() {
        return set_scores(site, pairs.max(2));
    }
    expect_len("prob_a", svm.prob_a.len(), pairs)?;
    expect_len("prob_b", svm.prob_b.len(), pairs)?;
    set_scores(site, classes)
}
