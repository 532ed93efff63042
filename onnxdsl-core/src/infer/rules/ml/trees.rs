//! The tree ensembles, and the two ways in which their attributes hold a [`Forest`].

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::forest::{Aggregate, Branch, Forest, Test, TreeNode, Vote, sources};
use super::scores::{named_or_numbered, set_labels, set_scores};
use super::{batch, class_labels, expect_len, expect_len_or_empty, optional_list_among};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Op, Result, bail, ensure, error};

type Comparison = fn(&f64, &f64) -> bool;

/// In the order of TreeEnsemble's codes. The next code tests membership.
const COMPARISONS: [(&str, Comparison); 6] = [
    ("BRANCH_LEQ", f64::le),
    ("BRANCH_LT", f64::lt),
    ("BRANCH_GTE", f64::ge),
    ("BRANCH_GT", f64::gt),
    ("BRANCH_EQ", f64::eq),
    ("BRANCH_NEQ", f64::ne),
];

pub(super) fn regressor(site: &mut Site<'_>) -> Result<()> {
    let forest = Forest::of(site)?;
    if let (Some(last), Some(features)) = (forest.last_feature(), batch(site.shape(0))?.1.fixed()) {
        ensure!((last as i64) < features, "a tree tests feature {last}, but there are {features}");
    }
    set_scores(site, forest.targets)
}

pub(super) fn classifier(site: &mut Site<'_>) -> Result<()> {
    set_labels(site, &class_labels(site)?)?;
    regressor(site)
}

impl Forest {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        let (nodes, roots) = match operation.op {
            Op::TreeEnsemble => linked_by_position(operation)?,
            Op::TreeEnsembleClassifier => linked_by_id(operation, "class")?,
            _ => linked_by_id(operation, "target")?,
        };
        let base = reals(operation, "base_values")?;
        let mut forest = Self { nodes, roots, base, targets: 0, aggregate: aggregate(operation)? };
        let voted = forest.all_votes().map(|vote| vote.target + 1).max().unwrap_or(0);
        let targets = match operation.optional_int("n_targets") {
            Some(count) => index("n_targets", count)?,
            None if operation.op == Op::TreeEnsembleClassifier => class_labels(operation)?.len(),
            None => voted,
        };
        ensure!(targets > 0, "there are no targets");
        ensure!(voted <= targets, "a leaf votes for target {}, but there are {targets}", voted - 1);
        // Two classes can share one score.
        let is_shared = operation.op == Op::TreeEnsembleClassifier && targets == 2;
        if forest.base.len() > usize::from(is_shared) {
            expect_len("base_values", forest.base.len(), targets)?;
        }
        forest.targets = targets;
        Ok(forest)
    }
}

fn aggregate(operation: &Operation<'_>) -> Result<Aggregate> {
    use Aggregate::{Average, Max, Min, Sum};
    if operation.op == Op::TreeEnsembleClassifier {
        return Ok(Sum);
    }
    let choices = [("AVERAGE", Average), ("SUM", Sum), ("MIN", Min), ("MAX", Max)];
    named_or_numbered(operation, "aggregate_function", &choices)
}

/// The nodes and roots of a TreeEnsemble. Its leaves come after its branches.
fn linked_by_position(operation: &Operation<'_>) -> Result<(Vec<TreeNode>, Vec<usize>)> {
    let (modes, splits) = (reals(operation, "nodes_modes")?, reals(operation, "nodes_splits")?);
    let (count, weights) = (modes.len(), reals(operation, "leaf_weights")?);
    expect_len("nodes_splits", splits.len(), count)?;
    let ints = |name| column(operation, name, count);
    let (features, if_missing) = (ints("nodes_featureids")?, missing_outcomes(operation, count)?);
    let links = [
        (ints("nodes_falsenodeids")?, ints("nodes_falseleafs")?),
        (ints("nodes_truenodeids")?, ints("nodes_trueleafs")?),
    ];
    let position = |id: i64, is_leaf: bool| {
        let (what, first, len) =
            if is_leaf { ("leaf", count, weights.len()) } else { ("node", 0, count) };
        ensure!((0..len as i64).contains(&id), "there is no {what} {id} among {len}");
        Ok(first + id as usize)
    };
    let members = reals(operation, "membership_values")?;
    let mut sets = members.split_inclusive(|member| member.is_nan());
    let mut nodes = Vec::with_capacity(count + weights.len());
    for (k, &mode) in modes.iter().enumerate() {
        ensure!(
            (0..=6).any(|code| mode == code.into()),
            "a node has the mode {mode}, not one from 0 to 6"
        );
        let test = match COMPARISONS.get(mode as usize) {
            Some(&(_, compare)) => Test::Compare(compare, splits[k]),
            None => Test::Among(
                sets.next().ok_or_else(|| error!("`membership_values` has too few sets"))?.into(),
            ),
        };
        let [no, yes] = links.map(|(ids, are_leaves)| position(ids[k], are_leaves[k] != 0));
        let feature = index("nodes_featureids", features[k])?;
        nodes.push(TreeNode::Branch(Branch {
            feature,
            test,
            if_missing: if_missing(k),
            next: [no?, yes?],
        }));
    }
    for (&target, &weight) in
        column(operation, "leaf_targetids", weights.len())?.iter().zip(&weights)
    {
        let target = index("leaf_targetids", target)?;
        nodes.push(TreeNode::Leaf(smallvec![Vote { target, weight }]));
    }
    sources(&nodes)?;
    let roots = operation.ints("tree_roots")?.iter().map(|&root| position(root, false));
    Ok((nodes, roots.collect::<Result<_>>()?))
}

/// The nodes and roots of the older operators, whose attributes for votes start with `prefix`.
fn linked_by_id(operation: &Operation<'_>, prefix: &str) -> Result<(Vec<TreeNode>, Vec<usize>)> {
    let (modes, splits) = (operation.strings("nodes_modes")?, reals(operation, "nodes_values")?);
    let count = modes.len();
    expect_len("nodes_values", splits.len(), count)?;
    let ints = |name| column(operation, name, count);
    let (features, if_missing) = (ints("nodes_featureids")?, missing_outcomes(operation, count)?);
    let links = [ints("nodes_falsenodeids")?, ints("nodes_truenodeids")?];
    let trees = ints("nodes_treeids")?;
    let mut positions = FxHashMap::with_capacity_and_hasher(count, Default::default());
    for (k, (&tree, &id)) in trees.iter().zip(ints("nodes_nodeids")?).enumerate() {
        ensure!(positions.insert((tree, id), k).is_none(), "tree {tree} has node {id} twice");
    }
    let position = |tree: i64, id: i64| {
        positions.get(&(tree, id)).copied().ok_or_else(|| error!("tree {tree} has no node {id}"))
    };
    let node = |(k, &mode): (usize, &&str)| {
        if mode == "LEAF" {
            return Ok(TreeNode::Leaf(SmallVec::new()));
        }
        let Some(&(_, compare)) = COMPARISONS.iter().find(|(name, _)| *name == mode) else {
            let names = COMPARISONS.map(|(name, _)| name);
            bail!("a node has the mode {mode:?}, but the choices are \"LEAF\" and {names:?}");
        };
        let [no, yes] = links.map(|ids| position(trees[k], ids[k]));
        let (feature, test) =
            (index("nodes_featureids", features[k])?, Test::Compare(compare, splits[k]));
        Ok(TreeNode::Branch(Branch { feature, test, if_missing: if_missing(k), next: [no?, yes?] }))
    };
    let mut nodes = modes.iter().enumerate().map(node).collect::<Result<Vec<_>>>()?;

    let weights = reals(operation, &format!("{prefix}_weights"))?;
    let ints = |suffix| column(operation, &format!("{prefix}_{suffix}"), weights.len());
    let (vote_trees, vote_nodes, targets) = (ints("treeids")?, ints("nodeids")?, ints("ids")?);
    let target_name = format!("{prefix}_ids");
    for (k, &weight) in weights.iter().enumerate() {
        // Some converters give branches weights too, which no runtime reads.
        if let TreeNode::Leaf(votes) = &mut nodes[position(vote_trees[k], vote_nodes[k])?] {
            votes.push(Vote { target: index(&target_name, targets[k])?, weight });
        }
    }
    let (mut roots, mut rooted) = (sources(&nodes)?, FxHashSet::default());
    roots.retain(|&root| rooted.insert(trees[root]));
    Ok((nodes, roots))
}

/// A list of integers that runs parallel to others of this length.
fn column<'a>(operation: &Operation<'a>, name: &str, len: usize) -> Result<&'a [i64]> {
    let values = operation.optional_ints(name).unwrap_or_default();
    expect_len(name, values.len(), len).map(|()| values)
}

/// Numbers that are given as a list or as a tensor, or not at all.
fn reals(operation: &Operation<'_>, name: &str) -> Result<Vec<f64>> {
    let list = optional_list_among(operation, &[name, &format!("{name}_as_tensor")])?;
    list.map_or(Ok(Vec::new()), |list| list.to_f64s())
}

/// Tells whether the test of a node holds for NaN.
fn missing_outcomes(operation: &Operation<'_>, count: usize) -> Result<impl Fn(usize) -> bool> {
    const NAME: &str = "nodes_missing_value_tracks_true";
    let flags = operation.optional_ints(NAME).unwrap_or_default();
    expect_len_or_empty(NAME, flags.len(), count)?;
    Ok(move |node: usize| flags.get(node).is_some_and(|&flag| flag != 0))
}

fn index(name: &str, value: i64) -> Result<usize> {
    ensure!(
        (0..=i32::MAX.into()).contains(&value),
        "`{name}` holds {value}, which is out of range"
    );
    Ok(value as usize)
}
