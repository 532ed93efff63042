//! TfIdfVectorizer.

use onnxdsl_core::infer::ml::{Ngram, Ngrams};
use onnxdsl_core::{Result, ensure};
use rustc_hash::FxHashMap;

use super::lookup::positions;
use super::width;
use crate::call::{Call, Outputs, rounded};
use crate::kernels::spatial::filled;

/// The last position of a token in the pool, which stands for it.
type Token = Option<usize>;

pub(super) fn tf_idf_vectorizer(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, Ngrams { pool, counted, columns }) = (call.input(0)?, Ngrams::of(call)?);
    let (tokens, pooled, width) = (positions(&pool, x)?, positions(&pool, &pool)?, width(x));
    let mut lengths: Vec<usize> = counted.iter().map(|ngram| ngram.place.len()).collect();
    lengths.dedup();
    let known: FxHashMap<&[Token], &Ngram> =
        counted.iter().map(|ngram| (&pooled[ngram.place.clone()], ngram)).collect();
    ensure!(known.len() == counted.len(), "an n-gram is in the pool twice");

    let (skips, counts_once) =
        (call.int("max_skip_count")? as usize, call.string("mode")? == "IDF");
    let mut all = filled(0.0, &call.output_dims(0)?)?;
    for (row, sums) in all.chunks_exact_mut(columns).enumerate() {
        for &len in &lengths {
            for_each_ngram(&tokens[row * width..][..width], len, skips, |found| {
                if let Some(&&Ngram { column, weight, .. }) = known.get(found) {
                    sums[column] = if counts_once { weight } else { sums[column] + weight };
                }
            });
        }
    }
    rounded(call, &all)
}

/// Visits each run of `len` evenly spaced tokens, with at most `skips` others between two of them.
fn for_each_ngram(tokens: &[Token], len: usize, skips: usize, mut visit: impl FnMut(&[Token])) {
    let widest_step = tokens.len().checked_div(len - 1).map_or(1, |step| step.min(skips + 1));
    let mut ngram = Vec::new();
    for step in 1..=widest_step {
        for span in tokens.windows((len - 1) * step + 1) {
            ngram.clear();
            ngram.extend(span.iter().step_by(step));
            visit(&ngram);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn ngrams() {
        let case = |more, outcome| {
            let pool =
                "pool_strings = [a, a, b, b, b], ngram_counts = [0, 1], ngram_indexes = [0, 1, 2]";
            let options = "mode = TF, min_gram_length = 1, max_gram_length = 2, max_skip_count = 0";
            format!(
                "TfIdfVectorizer<{pool}, {options}, {more}>(string[5] {{a, b, x, a, b}}) {outcome}"
            )
        };
        check(&[
            case("", "= float[3] {2, 2, 0}"),
            case("max_skip_count = MAX", "= float[3] {2, 3, 1}"),
            case("min_gram_length = 2", "= float[3] {0, 2, 0}"),
            case("mode = IDF, weights = [3, 4, 5]", "= float[3] {3, 4, 0}"),
            case("mode = TFIDF, weights = [3, 4, 5]", "= float[3] {6, 8, 0}"),
            case(
                "mode = IDF, weights = [3, 4, 5], ngram_indexes = [2, 0, 1]",
                "= float[3] {4, 0, 3}",
            ),
            case("mode = TFIDF, weights = [3]", "! `weights` has 1 values"),
            case("ngram_counts = [0, 2]", "! 3 tokens for its 2-grams"),
            case("ngram_counts = [0, 9]", "! must ascend"),
            case("ngram_indexes = [0, 1, -1]", "! out of range"),
            case("pool_strings = [a, a, b, a, b]", "! in the pool twice"),
        ]);
    }
}
