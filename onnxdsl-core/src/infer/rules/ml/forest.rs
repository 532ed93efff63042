//! Decision trees, in one form for all the operators that hold them.

use smallvec::SmallVec;

use crate::{Result, ensure};

/// Trees in which every walk from a root ends at a leaf.
pub struct Forest {
    pub(super) nodes: Vec<TreeNode>,
    pub(super) roots: Vec<usize>,
    /// What each target's score starts from. There may be fewer than targets.
    pub base: Vec<f64>,
    pub targets: usize,
    pub aggregate: Aggregate,
}

pub(super) enum TreeNode {
    Leaf(SmallVec<[Vote; 1]>),
    Branch(Branch),
}

pub(super) struct Branch {
    pub(super) feature: usize,
    pub(super) test: Test,
    /// The outcome for NaN.
    pub(super) if_missing: bool,
    /// The node after a test that fails, and after one that holds.
    pub(super) next: [usize; 2],
}

pub(super) enum Test {
    Compare(fn(&f64, &f64) -> bool, f64),
    Among(Box<[f64]>),
}

#[derive(Clone, Copy)]
pub struct Vote {
    pub target: usize,
    pub weight: f64,
}

/// How the votes for one target combine.
#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Average,
    Sum,
    Min,
    Max,
}

impl Forest {
    pub fn tree_count(&self) -> usize {
        self.roots.len()
    }

    /// The votes of every leaf.
    pub fn all_votes(&self) -> impl Iterator<Item = &Vote> {
        self.nodes.iter().flat_map(|node| match node {
            TreeNode::Leaf(votes) => &votes[..],
            TreeNode::Branch(_) => &[],
        })
    }

    /// The votes of the leaves that a row reaches. It must have every feature that is tested.
    pub fn votes<'a>(&'a self, row: &'a [f64]) -> impl Iterator<Item = &'a Vote> {
        self.roots.iter().flat_map(move |&root| {
            let mut node = root;
            loop {
                match &self.nodes[node] {
                    TreeNode::Leaf(votes) => return votes,
                    TreeNode::Branch(branch) => node = branch.follow(row),
                }
            }
        })
    }

    pub(super) fn last_feature(&self) -> Option<usize> {
        self.nodes.iter().filter_map(TreeNode::as_branch).map(|branch| branch.feature).max()
    }
}

impl Branch {
    fn follow(&self, row: &[f64]) -> usize {
        let value = row[self.feature];
        let holds = match &self.test {
            _ if value.is_nan() => self.if_missing,
            Test::Compare(compare, threshold) => compare(&value, threshold),
            Test::Among(members) => members.contains(&value),
        };
        self.next[usize::from(holds)]
    }
}

impl TreeNode {
    fn as_branch(&self) -> Option<&Branch> {
        match self {
            Self::Branch(branch) => Some(branch),
            Self::Leaf(_) => None,
        }
    }

    fn children(&self) -> impl Iterator<Item = usize> {
        self.as_branch().into_iter().flat_map(|branch| branch.next)
    }
}

/// The nodes that no branch leads to, in order. Fails if some branches form a cycle.
pub(super) fn sources(nodes: &[TreeNode]) -> Result<Vec<usize>> {
    let mut parents = vec![0_usize; nodes.len()];
    nodes.iter().flat_map(TreeNode::children).for_each(|child| parents[child] += 1);
    let sources: Vec<usize> = (0..nodes.len()).filter(|&node| parents[node] == 0).collect();
    // Taking away nodes without parents leaves just the cycles and what hangs from them.
    let mut orphans = sources.clone();
    while let Some(node) = orphans.pop() {
        for child in nodes[node].children() {
            parents[child] -= 1;
            orphans.extend((parents[child] == 0).then_some(child));
        }
    }
    ensure!(parents.iter().all(|&count| count == 0), "the branches of a tree form a cycle");
    Ok(sources)
}
