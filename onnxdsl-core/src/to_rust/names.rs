//! Identifiers from the names in a model. They hold ASCII letters, digits and `_` alone.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Op;

/// Longer names are cut at a word.
const MAX_LENGTH: usize = 32;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self Self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield _";

/// What a script mentions, and so neither it nor a variable may be called.
const IN_USE: &str = "bf16 bool core f16 f32 f64 i8 i16 i32 i64 onnxdsl op std str u8 u16 u32 u64 \
    usize weights";

fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

pub(super) fn is_reserved(word: &str) -> bool {
    is_keyword(word) || IN_USE.split(' ').any(|name| name == word)
}

/// Whether a macro takes this as a bare name, which need not be in snake case.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !is_keyword(name)
}

/// `LayerNorm.weight` gives `layer_norm_weight`.
pub(super) fn snake_case(name: &str) -> String {
    let (bytes, mut words) = (name.as_bytes(), String::new());
    for (at, &letter) in bytes.iter().enumerate() {
        let starts_word = letter.is_ascii_uppercase()
            && match bytes[..at] {
                [.., b'a'..=b'z' | b'0'..=b'9'] => true,
                [.., b'A'..=b'Z', b'A'..=b'Z'] => {
                    bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase)
                }
                _ => false,
            };
        if starts_word || !letter.is_ascii_alphanumeric() {
            words.push('_');
        }
        if letter.is_ascii_alphanumeric() {
            words.push(letter.to_ascii_lowercase().into());
        }
    }
    words.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// What `op` calls an operator, an input or an attribute.
pub(super) fn in_op(name: &str) -> String {
    let words = match name {
        "IsNaN" => "is_nan".into(),
        "PRelu" | "SwiGLU" | "GeGLU" | "Col2Im" => name.to_ascii_lowercase(),
        "TfIdfVectorizer" => "tfidf_vectorizer".into(),
        _ => snake_case(name).replace("mat_mul", "matmul"),
    };
    if is_keyword(&words) { words + "_" } else { words }
}

/// A name in snake case that is as near to `name` as can be.
pub(super) fn identifier(name: &str, fallback: &str) -> String {
    let words = snake_case(name);
    match words.bytes().next() {
        None => fallback.into(),
        Some(b'0'..=b'9') => format!("{fallback}_{words}"),
        Some(_) if is_reserved(&words) => words + "_",
        Some(_) => words,
    }
}

/// A short name for a value. Exporters write paths that end in the operator, or just numbers.
pub(super) fn hint(name: &str, maker: Option<Op>) -> String {
    let operator = maker.map(|op| snake_case(op.name()));
    let own = name.rsplit_once("_output_").map_or(name, |(node, _)| node);
    let own = if own.starts_with("onnx::") { "" } else { own };
    let mut path = own.rsplit('/').map(|part| last_words(&snake_case(part)));
    let is_telling = |part: &String| !part.is_empty() && !is_reserved(part);
    let is_operator = |part: &String| {
        Some(part.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')) == operator.as_deref()
    };
    if let Some(last) = path.next().filter(|last| is_telling(last) && !is_operator(last)) {
        return last;
    }
    let Some(op) = maker else { return "value".into() };
    let (noun, is_generic) = match op {
        Op::Add => ("sum", true),
        Op::Mul | Op::MatMul | Op::Gemm => ("product", true),
        Op::Div => ("quotient", true),
        Op::Reshape => ("reshaped", true),
        Op::Transpose => ("transposed", true),
        Op::Gather | Op::Slice => ("selected", true),
        Op::Conv => ("conv", true),
        Op::Sub => ("difference", false),
        Op::Concat => ("joined", false),
        Op::If | Op::Where => ("chosen", false),
        Op::Loop | Op::Scan => ("state", false),
        _ => return identifier(&in_op(op.name().trim_start_matches("Reduce")), "value"),
    };
    let is_numbered = |scope: &str| scope.ends_with(|last: char| last.is_ascii_digit());
    path.find(is_telling)
        .filter(|scope| is_generic && !is_numbered(scope))
        .unwrap_or_else(|| noun.into())
}

/// A short name for a weight: `query_bias` for `layer.0.query.bias`.
pub(super) fn weight_hint(name: &str) -> String {
    let start = name.rmatch_indices('.').nth(1).map_or(0, |(dot, _)| dot + 1);
    Some(hint(&name[start..], None)).filter(|hint| hint != "value").unwrap_or("weight".into())
}

/// The last words that fit, from one that starts with a letter.
fn last_words(words: &str) -> String {
    let starts = std::iter::once(0).chain(words.match_indices('_').map(|(at, _)| at + 1));
    let suits = |rest: &&str| {
        rest.len() <= MAX_LENGTH && rest.starts_with(|first: char| first.is_ascii_alphabetic())
    };
    starts.map(|start| &words[start..]).find(suits).unwrap_or_default().into()
}

/// Lends `name` or the first free of `name_2`, `name_3`, .., without trying every number each time.
#[derive(Default)]
pub(super) struct Pool {
    lent: FxHashSet<String>,
    /// For each stem, the numbers worth trying. So is every number after the last.
    untried: FxHashMap<String, BTreeSet<usize>>,
}

impl Pool {
    pub(super) fn without<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        Self { lent: taken.into_iter().map(String::from).collect(), ..Self::default() }
    }

    pub(super) fn lend(&mut self, name: &str) -> String {
        let (mut candidate, stem) = (name.to_owned(), name.trim_end_matches('_'));
        while !self.lent.insert(candidate.clone()) {
            let untried = self.untried.entry(stem.into()).or_default();
            let number = untried.pop_first().unwrap_or(2);
            if untried.is_empty() {
                untried.insert(number + 1);
            }
            candidate = format!("{stem}_{number}");
        }
        candidate
    }

    pub(super) fn take_back(&mut self, name: &str) {
        self.lent.remove(name);
        if let Some((stem, number)) = name.rsplit_once('_')
            && let (Some(untried), Ok(number @ 2..)) = (self.untried.get_mut(stem), number.parse())
            && untried.last() > Some(&number)
        {
            untried.insert(number);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn first_free(name: &str, mut is_taken: impl FnMut(&str) -> bool) -> String {
        let (mut candidate, mut number) = (name.to_owned(), 1);
        while is_taken(&candidate) {
            number += 1;
            candidate = format!("{}_{number}", name.trim_end_matches('_'));
        }
        candidate
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_pool_lends_the_first_free_name(steps in vec(("x(_[0-5]?)?", any::<bool>()), 0..60)) {
            let (mut pool, mut taken) = (Pool::default(), FxHashSet::default());
            for (name, is_done) in steps {
                if is_done && taken.remove(&name) {
                    pool.take_back(&name);
                } else {
                    let expected = first_free(&name, |name| !taken.insert(name.to_owned()));
                    prop_assert_eq!(pool.lend(&name), expected);
                }
            }
        }
    }
}
