//! TfIdfVectorizer.

use std::ops::Range;

use super::lookup::expect_comparable;
use super::{batch, expect_len, expect_len_or_empty, list_among, size};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Array, Result, ensure, error};

/// The n-grams that a TfIdfVectorizer counts.
pub struct Ngrams {
    /// The tokens of one n-gram after another.
    pub pool: Array,
    /// Those of the lengths that are asked for, shortest first.
    pub counted: Vec<Ngram>,
    pub columns: usize,
}

pub struct Ngram {
    /// Where its tokens are in the pool.
    pub place: Range<usize>,
    pub column: usize,
    pub weight: f64,
}

impl Ngrams {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        let (least, most) = (operation.int("min_gram_length")?, operation.int("max_gram_length")?);
        ensure!(1 <= least && least <= most, "n-grams cannot have lengths from {least} to {most}");
        let pool = list_among(operation, &["pool_int64s", "pool_strings"])?;
        let starts = operation.ints("ngram_counts")?;
        let bounds = [starts, &[pool.len() as i64]].concat();
        let are_sorted = bounds[0] >= 0 && bounds.is_sorted();
        ensure!(are_sorted, "`ngram_counts` is {starts:?}, but must ascend within the pool");
        let mut places = Vec::new();
        for (len, ends) in (1..).zip(bounds.windows(2)) {
            let tokens = ends[0] as usize..ends[1] as usize;
            let count = tokens.len();
            ensure!(count.is_multiple_of(len), "the pool has {count} tokens for its {len}-grams");
            places.extend(tokens.step_by(len).map(|start| start..start + len));
        }
        let indexes = operation.ints("ngram_indexes")?;
        expect_len("ngram_indexes", indexes.len(), places.len())?;
        let are_columns = indexes.iter().all(|index| (0..i64::MAX).contains(index));
        ensure!(are_columns, "`ngram_indexes` holds an index that is out of range");
        let last = indexes.iter().max().ok_or_else(|| error!("the pool has no n-grams"))?;
        let is_weighted =
            operation.choice("mode", &[("TF", false), ("IDF", true), ("TFIDF", true)])?;
        let weights =
            operation.optional_floats("weights").filter(|_| is_weighted).unwrap_or_default();
        expect_len_or_empty("weights", weights.len(), places.len())?;
        let all = places.into_iter().enumerate().map(|(k, place)| {
            let weight = weights.get(k).map_or(1.0, |&weight| weight.into());
            Ngram { place, column: indexes[k] as usize, weight }
        });
        let counted = all.filter(|it| (least..=most).contains(&(it.place.len() as i64))).collect();
        Ok(Self { pool, counted, columns: *last as usize + 1 })
    }
}

pub(super) fn tf_idf_vectorizer(site: &mut Site<'_>) -> Result<()> {
    ensure!(site.int("max_skip_count")? >= 0, "`max_skip_count` is negative");
    let Ngrams { pool, columns, .. } = Ngrams::of(site)?;
    expect_comparable(site, "pool's tokens", &pool)?;
    let (rows, _) = batch(site.shape(0))?;
    match site.shape(0).rank() {
        Some(1) => site.set_shape(0, [size(columns)]),
        Some(_) => site.set_shape(0, [rows, size(columns)]),
        None => {}
    }
    Ok(())
}
