//! The search, on made-up sites whose errors add as squares.

use onnxdsl_core::quantize::{Ladder, Rung};

use super::{MOST_TRIALS, Trials, choose};
use crate::Result;

/// For each site, its size and its error when it is narrow. A wide one takes four times the room.
struct Sites {
    sites: Vec<(usize, f64)>,
    runs: usize,
}

impl Trials for Sites {
    fn site_count(&self) -> usize {
        self.sites.len()
    }

    fn ladders(&self) -> Result<Vec<Ladder>> {
        let ladder = |&(size, _): &(usize, f64)| Ladder {
            rungs: vec![Rung { cost: size, noise: 1.0 }, Rung { cost: 4 * size, noise: 0.0 }],
            narrow_rungs: 1,
            has_weight: true,
            is_reached: true,
            is_sizing: false,
        };
        Ok(self.sites.iter().map(ladder).collect())
    }

    fn error(&mut self, rungs: &[usize], _: f64) -> Result<f64> {
        self.probe(rungs).map(f64::sqrt)
    }

    fn probe(&mut self, rungs: &[usize]) -> Result<f64> {
        self.runs += 1;
        let narrow = self.sites.iter().zip(rungs).filter(|(_, rung)| **rung == 0);
        Ok(narrow.map(|((_, error), _)| error * error).sum())
    }

    fn report(&self, _: &'static str, done: usize, total: usize) {
        assert!(done <= total);
    }
}

/// The sites that end up wide, and the runs that it took.
fn wide(sites: &[(usize, f64)], bound: Option<f64>) -> (Vec<usize>, usize) {
    let mut trials = Sites { sites: sites.to_vec(), runs: 0 };
    let rungs = choose(&mut trials, bound).unwrap();
    ((0..sites.len()).filter(|&site| rungs[site] > 0).collect(), trials.runs)
}

#[test]
fn a_bound_that_holds_takes_one_run() {
    assert_eq!(wide(&[(1, 3.0), (1, 4.0)], Some(5.0)), (vec![], 1));
    assert_eq!(wide(&[(1, 3.0), (1, 4.0)], None), (vec![], 1));
}

#[test]
fn a_small_site_goes_wide_before_a_large_one_that_does_more_harm() {
    assert_eq!(wide(&[(100, 4.0), (10, 3.0), (10, 0.0)], Some(4.5)).0, [1]);
}

#[test]
fn a_large_step_gives_way_to_a_smaller_one_that_is_enough() {
    assert_eq!(wide(&[(100, 10.0), (10, 3.0), (10, 0.0)], Some(10.1)).0, [1]);
}

#[test]
fn small_steps_go_if_a_large_one_is_needed_anyway() {
    assert_eq!(wide(&[(100, 10.0), (1, 2.0), (1, 2.0), (10, 0.0)], Some(3.0)).0, [0]);
}

#[test]
fn one_ruinous_site_among_thousands_is_found_in_few_runs() {
    let mut sites = vec![(1, 0.001); 3000];
    sites[1234].1 = f64::INFINITY;
    let (wide, runs) = wide(&sites, None);
    assert!(wide == [1234] && runs < 70 + MOST_TRIALS, "{wide:?} after {runs} runs");
}

#[test]
fn the_mildest_site_stays_narrow_whatever_the_bound() {
    assert_eq!(wide(&[(1, 3.0), (1, 2.0), (1, 4.0)], Some(0.0)).0, [0, 2]);
}
