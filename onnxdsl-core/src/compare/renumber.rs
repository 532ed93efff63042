//! Gives the numbered names of one model's text the numbers that they have in another.
//!
//! Names such as `const_3` count in order, so one new value renames all the later ones.

use std::iter::zip;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::DiffOp;

use super::lines::edits;

/// `new`, with each name that has a counterpart in `old` spelt as it is there.
pub(super) fn renumbered(old: &str, new: &str) -> String {
    let (old, new) = (Text::of(old), Text::of(new));
    let pairs = paired_lines(&old, &new);
    let (mut names, mut taken) = (FxHashMap::<&str, String>::default(), FxHashSet::default());
    // What a line defines says more than what it reads.
    let parts: [fn(&str) -> &str; 2] = [definitions, |line| line];
    for part in parts {
        for &(old_line, new_line) in &pairs {
            for (was, is) in zip(old.names(part(old_line)), new.names(part(new_line))) {
                if !names.contains_key(is) && taken.insert(was) {
                    names.insert(is, was.into());
                }
            }
        }
    }
    let mut counts = FxHashMap::<&str, usize>::default();
    let mut fresh = |name| {
        let (stem, count) = (stem(name), counts.entry(stem(name)).or_default());
        let mut candidates = std::iter::repeat_with(|| {
            *count += 1;
            format!("{stem}_{}", *count - 1)
        });
        let is_free = |name: &String| !old.words.contains(&**name) && !new.keeps(name);
        candidates.find(is_free).expect("there are enough numbers")
    };
    let rename =
        |line| new.replaced(line, |name| names.entry(name).or_insert_with(|| fresh(name)).clone());
    new.lines.iter().copied().map(rename).collect()
}

struct Text<'a> {
    lines: Vec<&'a str>,
    words: FxHashSet<&'a str>,
    /// The names that the text defines with a number at their end, but for those of its interface.
    numbered: FxHashSet<&'a str>,
}

impl<'a> Text<'a> {
    fn of(text: &'a str) -> Self {
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let interface =
            lines.iter().find(|line| line.contains(") => (")).copied().unwrap_or_default();
        let interface = FxHashSet::from_iter(words(interface));
        let defined = lines.iter().flat_map(|line| words(definitions(line)));
        let numbered = defined.filter(|&word| stem(word) != word && !interface.contains(word));
        Self { numbered: numbered.collect(), words: words(text).collect(), lines }
    }

    fn keeps(&self, word: &str) -> bool {
        self.words.contains(word) && !self.numbered.contains(word)
    }

    fn names(&self, line: &'a str) -> impl Iterator<Item = &'a str> {
        words(line).filter(|word| self.numbered.contains(word))
    }

    fn replaced(&self, line: &'a str, mut name: impl FnMut(&'a str) -> String) -> String {
        let pieces = line.split_inclusive(is_separator).map(|piece| {
            let word = piece.strip_suffix(is_separator).unwrap_or(piece);
            if self.numbered.contains(word) {
                name(word) + &piece[word.len()..]
            } else {
                piece.into()
            }
        });
        pieces.collect()
    }

    /// Each line without its numbers: once as it is, and once with what each constant holds.
    fn keys(&self) -> [Vec<String>; 2] {
        let plain = |line: &&'a str| {
            self.replaced(line.trim_end().trim_end_matches(','), |it| stem(it).into())
        };
        let plain = Vec::from_iter(self.lines.iter().map(plain));
        let stored = zip(&self.lines, &plain).filter(|(line, _)| line.contains(" = {"));
        let contents = stored.filter_map(|(line, key)| Some((self.names(line).next()?, key)));
        let contents = FxHashMap::from_iter(contents);
        let with_contents = |(line, key): (&&'a str, &String)| {
            let held = self.names(line).filter_map(|name| contents.get(name));
            let held = String::from_iter(held.map(|content| content.as_str()));
            // Its constants tell a node apart, whatever else it has come to read.
            match key.rsplit_once('(') {
                Some((operator, _)) if !held.is_empty() => operator.to_owned() + &held,
                _ => key.clone(),
            }
        };
        let precise = zip(&self.lines, &plain).map(with_contents).collect();
        [plain, precise]
    }
}

/// The lines that are the same but for their numbers. Where constants do not tell, their order does.
fn paired_lines<'a>(old: &Text<'a>, new: &Text<'a>) -> Vec<(&'a str, &'a str)> {
    fn diff(old: &[String], new: &[String]) -> Vec<DiffOp> {
        let [old, new] = [old, new].map(|keys| Vec::from_iter(keys.iter().map(String::as_str)));
        edits(&old, &new)
    }
    let ([old_plain, old_precise], [new_plain, new_precise]) = (old.keys(), new.keys());
    let mut pairs = Vec::new();
    for edit in diff(&old_precise, &new_precise) {
        let (was, is) = (edit.old_range(), edit.new_range());
        let (old_lines, new_lines) = (&old.lines[was.clone()], &new.lines[is.clone()]);
        if let DiffOp::Equal { .. } = edit {
            pairs.extend(zip(old_lines.iter().copied(), new_lines.iter().copied()));
            continue;
        }
        for same in diff(&old_plain[was], &new_plain[is]) {
            if let DiffOp::Equal { .. } = same {
                let both = zip(&old_lines[same.old_range()], &new_lines[same.new_range()]);
                pairs.extend(both.map(|(was, is)| (*was, *is)));
            }
        }
    }
    pairs
}

/// The part of a line that defines names: a subgraph's inputs, or what stands before a `=`.
fn definitions(line: &str) -> &str {
    let sides = line.split_once(") => (").or_else(|| line.split_once(" = "));
    sides.map_or("", |(before, _)| before)
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator)
}

/// `add` for `add_12`. A word with no such number is its own stem.
fn stem(word: &str) -> &str {
    let numbered = word.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(word, |(stem, _)| stem)
}
