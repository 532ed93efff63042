//! Compares texts line by line, in time that grows as n log n.

use std::iter::zip;

use rustc_hash::FxHashMap;
use similar::algorithms::{Capture, DiffHook, IdentifyDistinct, Replace};
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffOp, DiffableStr, capture_diff, group_diff_ops};

/// The search for the shortest diff is quadratic in the number of lines that it marks.
const MAX_SHORTEST: usize = 10_000;
const CONTEXT: usize = 3;

/// A unified diff, without file names. A very long one is right, but may not be the shortest.
pub(super) fn unified_diff(old: &str, new: &str) -> String {
    let (old, new) = (old.tokenize_lines(), new.tokenize_lines());
    let mut text = String::new();
    for hunk in group_diff_ops(edits(&old, &new), CONTEXT) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for line in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            let end = if line.missing_newline() { "\n\\ No newline at end of file\n" } else { "" };
            text += &format!("{}{}{end}", line.tag(), line.value());
        }
    }
    text
}

pub(super) fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let rough = edits_between_anchors(old, new);
    let changes = rough.iter().filter(|edit| !matches!(edit, DiffOp::Equal { .. }));
    let marked: usize = changes.map(|edit| edit.old_range().len() + edit.new_range().len()).sum();
    if marked > MAX_SHORTEST {
        return rough;
    }
    let ids = IdentifyDistinct::<u32>::new(old, 0..old.len(), new, 0..new.len());
    capture_diff(Algorithm::Myers, ids.old_lookup(), 0..old.len(), ids.new_lookup(), 0..new.len())
}

/// Keeps the anchors and the equal lines next to them, as a patience diff does.
fn edits_between_anchors(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let anchors = longest_rising(&unique_pairs(old, new));
    let cuts = [&[(0, 0)], &anchors[..], &[(old.len(), new.len())]].concat();
    let mut merged = Replace::new(Capture::new());
    for &[(i, j), (old_end, new_end)] in cuts.array_windows() {
        let (old, new) = (&old[i..old_end], &new[j..new_end]);
        let head = zip(old, new).take_while(|(a, b)| a == b).count();
        let backwards = zip(old[head..].iter().rev(), new[head..].iter().rev());
        let tail = backwards.take_while(|(a, b)| a == b).count();
        let (old_len, new_len) = (old.len() - head - tail, new.len() - head - tail);
        for edit in [
            DiffOp::Equal { old_index: i, new_index: j, len: head },
            DiffOp::Replace { old_index: i + head, old_len, new_index: j + head, new_len },
            DiffOp::Equal { old_index: old_end - tail, new_index: new_end - tail, len: tail },
        ] {
            if !(edit.old_range().is_empty() && edit.new_range().is_empty()) {
                let Ok(()) = edit.apply_to_hook(&mut merged);
            }
        }
    }
    let Ok(()) = merged.finish();
    merged.into_inner().into_ops()
}

/// The two positions of each line that both texts have exactly once, in the order of `old`.
fn unique_pairs(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let [in_old, in_new] = [old, new].map(|lines| {
        let mut positions = FxHashMap::default();
        for (position, &line) in lines.iter().enumerate() {
            positions.entry(line).and_modify(|only| *only = None).or_insert(Some(position));
        }
        positions
    });
    old.iter().filter_map(|line| in_old[line].zip(*in_new.get(line)?)).collect()
}

/// The most pairs whose second halves rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends such a run lowest; for each pair, the one before it.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        before.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let run = std::iter::successors(ends.last().copied(), |&at| before[at]);
    let mut run: Vec<_> = run.map(|at| pairs[at]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use similar::TextDiff;

    use super::*;

    #[test]
    fn a_very_long_diff_keeps_what_is_equal() {
        let text = |mark: &str| -> String {
            (0..MAX_SHORTEST).map(|at| format!("block {at}\n{{\n{mark}{at}\n}}\n")).collect()
        };
        let diff = unified_diff(&text("a"), &text("b"));
        assert!(
            diff.starts_with("@@ -1,40000 +1,40000 @@\n block 0\n {\n-a0\n+b0\n }\n block 1\n")
        );
        assert_eq!(diff.lines().filter(|line| line.starts_with('-')).count(), MAX_SHORTEST);
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_short_diff_is_the_usual_one(old in "[ab\r\n]{0,60}", new in "[ab\r\n]{0,60}") {
            let usual = TextDiff::from_lines(&old, &new).unified_diff().to_string();
            prop_assert_eq!(unified_diff(&old, &new), usual);
        }

        #[test]
        fn anchored_edits_lead_from_old_to_new(old in "[a-m]{0,20}", new in "[a-m]{0,20}") {
            let (a, b) = (old.tokenize_chars(), new.tokenize_chars());
            let edits = edits_between_anchors(&a, &b);
            let side = |without| -> String {
                let changes = edits.iter().flat_map(|edit| edit.iter_changes(&a, &b));
                changes.filter(|it| it.tag() != without).map(|it| it.value()).collect()
            };
            prop_assert_eq!(&side(similar::ChangeTag::Insert), &old);
            prop_assert_eq!(&side(similar::ChangeTag::Delete), &new);
        }
    }
}
