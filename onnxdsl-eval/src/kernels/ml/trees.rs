//! The tree ensembles.

use onnxdsl_core::Result;
use onnxdsl_core::infer::ml::{Aggregate, Forest, Transform, Vote};

use super::scores::{classify, first_largest, regress, share};
use crate::call::{Call, Outputs};

/// A target that gets no vote keeps its base value.
fn tally(forest: &Forest, row: &[f64], scores: &mut [f64]) {
    if let Aggregate::Min | Aggregate::Max = forest.aggregate {
        let extreme = if forest.aggregate == Aggregate::Min { f64::min } else { f64::max };
        // Both functions prefer any number to NaN.
        scores.fill(f64::NAN);
        for &Vote { target, weight } in forest.votes(row) {
            scores[target] = extreme(scores[target], weight);
        }
        scores.iter_mut().filter(|score| score.is_nan()).for_each(|score| *score = 0.0);
    } else {
        forest.votes(row).for_each(|vote| scores[vote.target] += vote.weight);
    }
    if forest.aggregate == Aggregate::Average {
        scores.iter_mut().for_each(|score| *score /= forest.tree_count().max(1) as f64);
    }
    scores.iter_mut().zip(&forest.base).for_each(|(score, base)| *score += base);
}

pub(super) fn regressor(call: &mut Call<'_>) -> Result<Outputs> {
    let forest = Forest::of(call)?;
    regress(call, &mut |row, scores| tally(&forest, row, scores))
}

/// Two classes share one score if all leaves vote for the same target. It is a probability if
/// it can be one, and a margin otherwise.
pub(super) fn classifier(call: &mut Call<'_>) -> Result<Outputs> {
    let forest = Forest::of(call)?;
    let gets_all_votes = |&target: &usize| forest.all_votes().all(|vote| vote.target == target);
    let shared = (0..2).find(gets_all_votes).filter(|_| forest.targets == 2);
    let is_probability = Transform::of(call)?.takes_probabilities()
        && forest.all_votes().all(|vote| vote.weight >= 0.0);
    classify(call, &mut |row, scores| {
        tally(&forest, row, scores);
        if let Some(target) = shared {
            share(scores[target], is_probability, scores);
        }
        first_largest(scores)
    })
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    /// One test of whether the feature is at most 1. A later attribute replaces an earlier one.
    const STUMP: &str = "nodes_treeids = [4, 4, 4], nodes_nodeids = [7, 8, 9], \
        nodes_modes = [BRANCH_LEQ, LEAF, LEAF], nodes_featureids = [0, 0, 0], \
        nodes_values = [1, 0, 0], nodes_truenodeids = [8, 0, 0], nodes_falsenodeids = [9, 0, 0]";

    #[test]
    fn regressors() {
        let case = |more, outcome| {
            let votes = "target_treeids = [4, 4, 4], target_nodeids = [8, 8, 9], \
                         target_ids = [0, 0, 0], target_weights = [2, 3, 4], n_targets = 1";
            format!(
                "TreeEnsembleRegressor<{STUMP}, {votes}, {more}>(float[3, 1] {{1, 2, NaN}}) {outcome}"
            )
        };
        check(&[
            case("base_values = [10]", "= float[3, 1] {15, 14, 14}"),
            case("nodes_missing_value_tracks_true = [1, 0, 0]", "= float[3, 1] {5, 4, 5}"),
            case("aggregate_function = MIN, n_targets = 2", "= float[3, 2] {2, 0, 4, 0, 4, 0}"),
            case("nodes_truenodeids = [7, 0, 0]", "! form a cycle"),
            case("nodes_truenodeids = [5, 0, 0]", "! tree 4 has no node 5"),
            case("nodes_nodeids = [7, 8, 8]", "! has node 8 twice"),
            case("nodes_featureids = [1, 0, 0]", "! tests feature 1, but there are 1"),
            case("nodes_featureids = [-1, 0, 0]", "! holds -1"),
            case("nodes_values = [1]", "! `nodes_values` has 1 values, but must have 3"),
            case("nodes_modes = [BRANCH, LEAF, LEAF]", "! the choices are"),
            case("target_ids = [0, 0, 1]", "! votes for target 1"),
            case("target_nodeids = [8]", "! `target_nodeids` has 1"),
            case("base_values = [1, 2]", "! `base_values` has 2"),
            case("n_targets = MAX", "! out of range"),
        ]);
    }

    #[test]
    fn two_classes_can_share_a_score() {
        let case = |votes, outcome| {
            let leaves =
                "class_treeids = [4, 4], class_nodeids = [8, 9], classlabels_strings = [a, b]";
            format!(
                "TreeEnsembleClassifier<{STUMP}, {leaves}, {votes}>(int32[2, 1] {{1, 2}}) = {outcome}"
            )
        };
        check(&[
            case(
                "class_ids = [0, 0], class_weights = [0.25, 1]",
                "string[2] {a, b}, float[2, 2] {0.75, 0.25, 0, 1}",
            ),
            case(
                "class_ids = [0, 0], class_weights = [0.25, -1]",
                "string[2] {b, a}, float[2, 2] {-0.25, 0.25, 1, -1}",
            ),
            case(
                "class_ids = [1, 0], class_weights = [0.25, 1]",
                "string[2] {b, a}, float[2, 2] {0, 0.25, 1, 0}",
            ),
        ]);
    }

    #[test]
    fn ensembles_with_sets() {
        let case = |more, outcome| {
            let tree = "tree_roots = [0], nodes_modes = uint8[1] {6}, nodes_featureids = [0], \
                nodes_splits = double[1] {0}, membership_values = double[3] {1, 3, NaN}, \
                nodes_truenodeids = [0], nodes_trueleafs = [1], \
                nodes_falsenodeids = [1], nodes_falseleafs = [1], \
                leaf_targetids = [0, 0], leaf_weights = double[2] {5, 6}";
            format!("TreeEnsemble<{tree}, {more}>(double[3, 1] {{3, 2, NaN}}) {outcome}")
        };
        check(&[
            case("", "= double[3, 1] {5, 6, 6}"),
            case("tree_roots = [0, 0]", "= double[3, 1] {10, 12, 12}"),
            case("tree_roots = [0, 0], aggregate_function = 0", "= double[3, 1] {5, 6, 6}"),
            case("nodes_trueleafs = [0]", "! form a cycle"),
            case("nodes_falseleafs = [0]", "! no node 1 among 1"),
            case("nodes_truenodeids = [2]", "! no leaf 2 among 2"),
            case("tree_roots = [-1]", "! no node -1"),
            case("membership_values = double[0] {}", "! too few sets"),
            case("nodes_modes = uint8[1] {7}", "! the mode 7"),
            case("leaf_targetids = [0]", "! `leaf_targetids` has 1"),
            case("post_transform = 5", "! the choices are"),
        ]);
    }
}
