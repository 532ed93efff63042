//! What a user may have meant by a name that is missing.

use rustc_hash::FxHashSet;

use crate::{Arrange, Name};

const MAX_SUGGESTIONS: usize = 3;
/// From 0 for nothing in common to 1 for equal names.
const MIN_SIMILARITY: f64 = 0.5;

/// The end of a message: the names nearest to `wanted`, or else a few examples. `kind` is a plural.
pub fn hint<'a>(kind: &str, wanted: &str, names: impl Iterator<Item = &'a Name>) -> String {
    let mut seen = FxHashSet::default();
    let distinct = names.filter(|&name| !name.is_empty() && seen.insert(name));
    let mut ranked: Vec<_> = distinct.map(|name| (similarity(wanted, name), name)).collect();
    ranked.arrange_by(|a, b| b.0.total_cmp(&a.0));
    ranked.truncate(MAX_SUGGESTIONS);
    let near = ranked.partition_point(|&(similarity, _)| similarity >= MIN_SIMILARITY);
    let list = |names: &[(f64, &Name)]| {
        names.iter().map(|(_, name)| format!("`{name}`")).collect::<Vec<_>>().join(" or ")
    };
    match (ranked.len(), near) {
        (0, _) => format!("; there are no {kind} at all"),
        (_, 0) => format!("; no name is near it, and they look like {}", list(&ranked)),
        _ => format!("; did you mean {}?", list(&ranked[..near])),
    }
}

fn similarity(wanted: &str, name: &str) -> f64 {
    let is_tail =
        |tail: &str, of: &str| of.strip_suffix(tail).is_some_and(|head| head.ends_with(['.', '/']));
    // A prefix too few or too many is a common mistake, however long it is.
    if is_tail(wanted, name) || is_tail(name, wanted) {
        return 1.0;
    }
    strsim::normalized_levenshtein(wanted, name)
}
