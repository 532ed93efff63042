//! Support vector machines.

use std::ops::Range;

use onnxdsl_core::Result;
use onnxdsl_core::infer::ml::{Linear, Similarity, Svm};

use super::linear::weigh;
use super::scores::{classify, dot, first_largest, logistic, regress};
use crate::call::{Call, Outputs};

/// Compares a row with each support vector.
fn similarities(svm: &Svm<'_>, row: &[f64]) -> Vec<f64> {
    let compare = |vector: &[f32]| match svm.similarity {
        Similarity::Linear => dot(row, vector),
        Similarity::Polynomial { gamma, offset, degree } => {
            (gamma * dot(row, vector) + offset).powf(degree)
        }
        Similarity::Radial { gamma } => {
            let squares = row.iter().zip(vector).map(|(a, &b)| (a - f64::from(b)).powi(2));
            (-gamma * squares.sum::<f64>()).exp()
        }
        Similarity::Sigmoid { gamma, offset } => (gamma * dot(row, vector) + offset).tanh(),
    };
    svm.vectors.chunks_exact(row.len()).map(compare).collect()
}

pub(super) fn regressor(call: &mut Call<'_>) -> Result<Outputs> {
    let (svm, gives_sign) = (Svm::of(call)?, call.flag("one_class"));
    regress(call, &mut |row, scores| {
        let terms = if svm.vector_count == 0 { row } else { &similarities(&svm, row) };
        let score = dot(terms, svm.coefficients) + f64::from(svm.rho[0]);
        scores[0] = match gives_sign {
            true if score > 0.0 => 1.0,
            true => -1.0,
            false => score,
        };
    })
}

pub(super) fn classifier(call: &mut Call<'_>) -> Result<Outputs> {
    let svm = Svm::of(call)?;
    if svm.vector_count > 0 {
        return classify(call, &mut |row, scores| one_against_one(&svm, row, scores));
    }
    let intercepts = &vec![svm.rho[0]; call.output_dims(1)?[1]];
    classify(call, &mut |row, scores| {
        weigh(&Linear { coefficients: svm.coefficients, intercepts }, row, scores);
        first_largest(scores)
    })
}

fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |i| (i + 1..classes).map(move |j| (i, j)))
}

/// Gives the class that wins most duels, even where another has the highest probability.
fn one_against_one(svm: &Svm<'_>, row: &[f64], scores: &mut [f64]) -> usize {
    let (similarities, classes) = (similarities(svm, row), svm.counts.len());
    let span = |end: &mut usize, count| Some(std::mem::replace(end, *end + count)..*end);
    let spans: Vec<Range<usize>> = svm.counts.iter().copied().scan(0, span).collect();
    // The vectors of a class have a row of coefficients for each of the other classes.
    let support = |class: usize, opponent: usize| {
        let first = (opponent - usize::from(opponent > class)) * svm.vector_count;
        dot(&similarities[spans[class].clone()], &svm.coefficients[first + spans[class].start..])
    };
    let duel = |((i, j), &rho)| support(i, j) + support(j, i) + f64::from(rho);
    let duels: Vec<f64> = pairs(classes).zip(svm.rho).map(duel).collect();
    match duels[..] {
        _ if !svm.prob_a.is_empty() => couple(&win_chances(svm, &duels), scores),
        [only] => scores.copy_from_slice(&[-only, only]),
        _ => scores.copy_from_slice(&duels),
    }
    let mut wins = vec![0.0; classes];
    for ((i, j), &duel) in pairs(classes).zip(&duels) {
        wins[if duel > 0.0 { i } else { j }] += 1.0;
    }
    first_largest(&wins)
}

/// For each pair, the probability that its first class wins, by Platt's scaling.
fn win_chances(svm: &Svm<'_>, duels: &[f64]) -> Vec<f64> {
    let chance = |(duel, (&a, &b)): (&f64, (&f32, &f32))| {
        logistic(-(duel * f64::from(a) + f64::from(b))).clamp(1e-7, 1.0 - 1e-7)
    };
    duels.iter().zip(svm.prob_a.iter().zip(svm.prob_b)).map(chance).collect()
}

/// Finds the probabilities `p` that best explain the pairs' chances, by the second method of Wu,
/// Lin and Weng (2004), which minimises `pᵀQp`. It stops where LIBSVM does, so that a model gives
/// the probabilities that it gave when it was trained.
fn couple(chances: &[f64], p: &mut [f64]) {
    let classes = p.len();
    let mut q = vec![vec![0.0; classes]; classes];
    for ((i, j), &wins) in pairs(classes).zip(chances) {
        let loses = 1.0 - wins;
        q[i][i] += loses * loses;
        q[j][j] += wins * wins;
        (q[i][j], q[j][i]) = (-wins * loses, -wins * loses);
    }
    let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    p.fill(1.0 / classes as f64);
    for _ in 0..100 {
        let mut qp: Vec<f64> = q.iter().map(|row| inner(row, p)).collect();
        let objective = inner(p, &qp);
        if qp.iter().all(|slope| (slope - objective).abs() < 0.005 / classes as f64) {
            return;
        }
        for (class, row) in q.iter().enumerate() {
            let step = (inner(p, &qp) - qp[class]) / row[class];
            p[class] += step;
            p.iter_mut().for_each(|share| *share /= 1.0 + step);
            qp.iter_mut()
                .zip(row)
                .for_each(|(slope, q)| *slope = (*slope + step * q) / (1.0 + step));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn regressors() {
        let case = |kernel, outcome| {
            let model =
                "n_supports = 2, support_vectors = [1, 2], coefficients = [1, -1], rho = [1]";
            format!("SVMRegressor<{model}, {kernel}>(float[1] {{2}}) {outcome}")
        };
        check(&[
            case("kernel_type = LINEAR", "= float[1, 1] {-1}"),
            case("kernel_type = POLY, kernel_params = [1, 1, 2]", "= float[1, 1] {-15}"),
            case("kernel_type = RBF, kernel_params = [1, 0, 0]", "~ float[1, 1] {0.3678794}"),
            case("kernel_type = RBF, one_class = 1", "= float[1, 1] {1}"),
            case("kernel_params = [1]", "! must have 3"),
            case("n_supports = -1", "! cannot hold -1 vectors"),
            case("n_supports = 1", "! 1 rows of 1 features"),
        ]);
    }

    #[test]
    fn classifiers() {
        let case = |more, outcome| {
            let model = "classlabels_strings = [a, b], vectors_per_class = [1, 1], \
                         support_vectors = [1, 2], coefficients = [1, -1], rho = [1]";
            format!("SVMClassifier<{model}, {more}>(float[2, 1] {{0, 3}}) {outcome}")
        };
        check(&[
            case("", "= string[2] {a, b}, float[2, 2] {-1, 1, 2, -2}"),
            case(
                "prob_a = [0], prob_b = [0]",
                "= string[2] {a, b}, float[2, 2] {0.5, 0.5, 0.5, 0.5}",
            ),
            case("vectors_per_class = []", "= string[2] {a, a}, float[2, 2] {1, 1, 4, -2}"),
            case("prob_a = [0]", "! `prob_b` has 0 values"),
            case("vectors_per_class = [2]", "! `vectors_per_class` has 1 values"),
            case("coefficients = [1]", "! `coefficients` has 1 values"),
        ]);
    }
}
