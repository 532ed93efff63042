//! Estimates what each step up a ladder does for the error of the outputs.
//!
//! The noise that a site adds to its own results is known without a run. How much of that reaches
//! the outputs is measured, by a probe in which only that site is narrow. Where there are too many
//! sites, neighbours share a probe.

use std::ops::Range;

use onnxdsl_core::quantize::{Ladder, Rung};

use super::Trials;
use crate::Result;

const MOST_GROUPS: usize = 48;
/// How often the group with the largest error is halved, which takes two more probes.
const MOST_SPLITS: usize = 8;
/// Stands for an infinite squared error, so that it can be shared out and compared.
const RUINOUS: f64 = 1e100;

/// One site goes to its next rung.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) site: usize,
    pub(super) cost: usize,
}

/// The best first, and each site's in their order. The site that does the least harm stays narrow,
/// since a model with nothing narrow is not what was asked for.
///
/// `is_ruined` says that the narrowest model has no finite error.
pub(super) fn steps(trials: &mut impl Trials, is_ruined: bool) -> Result<Vec<Step>> {
    let ladders = trials.ladders()?;
    let gains = gains(trials, &ladders)?;
    let harm = |&site: &usize| {
        let ladder = &ladders[site];
        let error = gains[site] * ladder.rungs[ladder.narrow_rungs - 1].noise;
        (!ladder.is_reached, !ladder.has_weight, error)
    };
    let compare = |a: &usize, b: &usize| harm(a).partial_cmp(&harm(b)).expect("no error is NaN");
    let mildest = (0..ladders.len()).min_by(compare);

    let mut ranked = Vec::new();
    for (site, ladder) in ladders.iter().enumerate() {
        let count = if mildest == Some(site) { ladder.narrow_rungs } else { ladder.rungs.len() };
        // A length can change through small errors that add up, and then no one probe shows it.
        let gain = if is_ruined && ladder.is_sizing {
            gains[site].max(RUINOUS.sqrt())
        } else {
            gains[site]
        };
        let (rungs, mut worth) = (&ladder.rungs[..count], f64::INFINITY);
        for (from, pair) in rungs.windows(2).enumerate() {
            // A step that does little may open the way to one that does much.
            let per_byte =
                |to: &Rung| gain * (pair[0].noise - to.noise) / (to.cost - pair[0].cost) as f64;
            worth = worth.min(rungs[from + 1..].iter().map(per_byte).fold(0.0, f64::max));
            ranked.push((worth, Step { site, cost: pair[1].cost - pair[0].cost }));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(ranked.into_iter().map(|(_, step)| step).collect())
}

/// For each site, the squared error of the outputs over that of its own results.
fn gains(trials: &mut impl Trials, ladders: &[Ladder]) -> Result<Vec<f64>> {
    let (sites, count) = (ladders.len(), ladders.len().min(MOST_GROUPS));
    let splits = MOST_SPLITS.min(sites - count);
    let mut done = 0;
    let mut probe = |group: Range<usize>| {
        trials.report("ranking the nodes", done, count + 2 * splits);
        done += 1;
        let mut rungs = Vec::from_iter(ladders.iter().map(|ladder| ladder.rungs.len() - 1));
        rungs[group.clone()].fill(0);
        Result::<_>::Ok((group, trials.probe(&rungs)?.min(RUINOUS)))
    };
    let groups = (0..count).map(|at| probe(at * sites / count..(at + 1) * sites / count));
    let mut groups = groups.collect::<Result<Vec<_>>>()?;
    for _ in 0..splits {
        groups.sort_by(|a, b| (a.0.len() > 1).cmp(&(b.0.len() > 1)).then(a.1.total_cmp(&b.1)));
        let (Range { start, end }, _) = groups.pop().expect("there are groups");
        groups.extend([probe(start..start.midpoint(end))?, probe(start.midpoint(end)..end)?]);
    }

    let mut gains = vec![0.0; sites];
    for (group, error) in groups {
        let noise: f64 = ladders[group.clone()].iter().map(|ladder| ladder.rungs[0].noise).sum();
        gains[group].fill(if noise > 0.0 { error / noise } else { 0.0 });
    }
    Ok(gains)
}
