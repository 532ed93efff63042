//! Chooses a rung for each site, so that the model is as small as the bound on its error allows.
//!
//! Errors that have separate causes add as squares. So the sites are [ranked](ranking) by the
//! squared error that a step up their ladder removes for each byte that it costs, and the search
//! takes the fewest steps in that order that meet the bound. Only a run decides that it is met.

mod ranking;
#[cfg(test)]
mod tests;

use std::collections::BinaryHeap;

use onnxdsl_core::quantize::Ladder;

use self::ranking::{Ranking, Step};
use crate::Result;

/// The most trials after the ranking. The bisection that first meets the bound is always finished.
const MOST_TRIALS: usize = 40;
/// How many sites are tried as the only narrow one before a bound counts as out of reach.
const MOST_LAST_SITES: usize = 3;

/// What the search asks of a model and its samples.
pub(super) trait Trials {
    fn site_count(&self) -> usize;

    fn ladders(&self) -> Result<Vec<Ladder>>;

    /// The model's error. It may stop at a sample whose error is above `enough`.
    fn error(&mut self, rungs: &[usize], enough: f64) -> Result<f64>;

    /// A squared error, on a few samples that stay the same from one probe to the next.
    fn probe(&mut self, rungs: &[usize]) -> Result<f64>;

    fn report(&self, stage: &'static str, done: usize, total: usize);
}

/// With no bound, the error need only be finite. If the bound cannot be met, this gives the choice
/// that came nearest.
pub(super) fn choose(trials: &mut impl Trials, bound: Option<f64>) -> Result<Vec<usize>> {
    let (bound, narrowest) =
        (bound.unwrap_or(f64::MAX).min(f64::MAX), vec![0; trials.site_count()]);
    trials.report("measuring the narrowest model", 0, 1);
    let error = if narrowest.is_empty() { 0.0 } else { trials.error(&narrowest, f64::MAX)? };
    if error <= bound {
        return Ok(narrowest);
    }
    let Ranking { steps, mildest } = ranking::rank(trials, error.is_infinite())?;
    let (mut search, mut nearest) = (Search { trials, bound, done: 0 }, (error, narrowest));
    // A model with nothing narrow is not what was asked for, so one site is never given up.
    for &last in mildest.iter().take(MOST_LAST_SITES) {
        let steps =
            Vec::from_iter(steps.iter().filter(|it| it.site != last || it.stays_narrow).copied());
        let widest = search.rungs(&steps);
        let error = search.trials.error(&widest, f64::MAX)?;
        if error <= bound {
            let taken = search.cheapest_start(steps)?;
            let taken = search.without_needless(taken)?;
            return Ok(search.rungs(&taken));
        }
        nearest = if error < nearest.0 { (error, widest) } else { nearest };
    }
    Ok(nearest.1)
}

struct Search<'a, T> {
    trials: &'a mut T,
    bound: f64,
    done: usize,
}

impl<T: Trials> Search<'_, T> {
    fn rungs(&self, steps: &[Step]) -> Vec<usize> {
        let mut rungs = vec![0; self.trials.site_count()];
        steps.iter().for_each(|step| rungs[step.site] += 1);
        rungs
    }

    fn meets(&mut self, steps: &[Step]) -> Result<bool> {
        self.trials.report("searching", self.done.min(MOST_TRIALS), MOST_TRIALS);
        self.done += 1;
        Ok(self.trials.error(&self.rungs(steps), self.bound)? <= self.bound)
    }

    /// How many of the steps meet the bound, given that all do and the first `failing` do not.
    fn bisect(&mut self, steps: &[Step], mut failing: usize) -> Result<usize> {
        let mut passing = steps.len();
        while passing - failing > 1 {
            let middle = failing.midpoint(passing);
            *if self.meets(&steps[..middle])? { &mut passing } else { &mut failing } = middle;
        }
        Ok(passing)
    }

    /// The first steps that meet the bound. The last of those may be far larger than what was
    /// lacking, so later steps that cost less together get their turn in its place.
    fn cheapest_start(&mut self, mut steps: Vec<Step>) -> Result<Vec<Step>> {
        let mut failing = 0;
        loop {
            let count = self.bisect(&steps, failing)?;
            let (last, mut spent, mut passed_over) =
                (steps[count - 1], 0, vec![false; self.trials.site_count()]);
            passed_over[last.site] = true;
            let fits = |step: &&Step| {
                passed_over[step.site] |= spent + step.cost >= last.cost;
                spent += if passed_over[step.site] { 0 } else { step.cost };
                !passed_over[step.site]
            };
            let other = Vec::from_iter(
                steps[..count - 1].iter().chain(steps[count..].iter().filter(fits)).copied(),
            );
            if other.len() < count || self.done > MOST_TRIALS / 2 || !self.meets(&other)? {
                steps.truncate(count);
                return Ok(steps);
            }
            (steps, failing) = (other, count - 1);
        }
    }

    /// The ranking is only an estimate. This tries to do without runs of steps, the dearest first,
    /// and halves each run that is needed.
    fn without_needless(&mut self, steps: Vec<Step>) -> Result<Vec<Step>> {
        let run = |start: usize, end: usize| {
            (steps[start..end].iter().map(|it| it.cost).sum::<usize>(), start, end)
        };
        let halves = |start: usize, end: usize| {
            let middle = start.midpoint(end);
            (end - start > 1).then(|| [run(start, middle), run(middle, end)]).into_iter().flatten()
        };
        let taken = |flags: &[bool]| {
            Vec::from_iter(steps.iter().zip(flags).filter(|it| *it.1).map(|it| *it.0))
        };
        let (mut is_taken, mut runs) =
            (vec![true; steps.len()], BinaryHeap::from_iter(halves(0, steps.len())));
        while let Some((_, start, end)) = runs.pop().filter(|_| self.done < MOST_TRIALS) {
            is_taken[start..end].fill(false);
            if !self.meets(&taken(&is_taken))? {
                is_taken[start..end].fill(true);
                runs.extend(halves(start, end));
            }
        }
        Ok(taken(&is_taken))
    }
}
