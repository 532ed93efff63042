//! Estimates what each step up a ladder does for the error of the outputs.
//!
//! The noise that a site adds to its own results is known without a run. How much of that reaches
//! the outputs is measured, by a probe in which only that site is narrow. Where there are too many
//! sites, neighbours share a probe.

use std::ops::Range;

use onnxdsl_core::Arrange;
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
    /// Whether the site still counts as narrow after it.
    pub(super) stays_narrow: bool,
}

pub(super) struct Ranking {
    /// The best first, and each site's in their order.
    pub(super) steps: Vec<Step>,
    /// The sites, from the one that does the least harm while it counts as narrow.
    pub(super) mildest: Vec<usize>,
}

/// `is_ruined` says that the narrowest model has no finite error.
pub(super) fn rank(trials: &mut impl Trials, is_ruined: bool) -> Result<Ranking> {
    let ladders = trials.ladders()?;
    let mut gains = gains(trials, &ladders)?;
    // A length can change through small errors that add up, and then no one probe shows it.
    let sizing = gains.iter_mut().zip(&ladders).filter(|(_, ladder)| is_ruined && ladder.is_sizing);
    sizing.for_each(|(gain, _)| *gain = gain.max(RUINOUS.sqrt()));

    let mut ranked = Vec::new();
    for (site, Ladder { rungs, narrow_rungs, .. }) in ladders.iter().enumerate() {
        let mut worth = f64::INFINITY;
        for (next, from) in (1..rungs.len()).zip(rungs) {
            let per_byte =
                |to: &Rung| gains[site] * (from.noise - to.noise) / (to.cost - from.cost) as f64;
            // A step that does little may open the way to one that does much.
            worth = worth.min(rungs[next..].iter().map(per_byte).fold(0.0, f64::max));
            let (cost, stays_narrow) = (rungs[next].cost - from.cost, next < *narrow_rungs);
            ranked.push((worth, Step { site, cost, stays_narrow }));
        }
    }
    ranked.arrange_by(|a, b| b.0.total_cmp(&a.0));

    let harm =
        |site: usize| gains[site] * ladders[site].rungs[ladders[site].narrow_rungs - 1].noise;
    let mut mildest = Vec::from_iter(0..ladders.len());
    mildest.arrange_by(|&a, &b| harm(a).total_cmp(&harm(b)));
    let kind = |site: &usize| (!ladders[*site].is_reached, !ladders[*site].has_weight);
    let best_kind = mildest.iter().map(kind).min();
    mildest.retain(|site| Some(kind(site)) == best_kind);
    Ok(Ranking { steps: ranked.into_iter().map(|(_, step)| step).collect(), mildest })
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
        groups.arrange_by(|a, b| (a.0.len() > 1).cmp(&(b.0.len() > 1)).then(a.1.total_cmp(&b.1)));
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
