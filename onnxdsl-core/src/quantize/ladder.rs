//! What each form of a site costs, and how much error it adds.

use super::Precision;
use super::layout::{Layout, Site};
use super::weight::HALF_NOISE;
use crate::Result;
use crate::graph::NodeId;

/// What a node costs that is left wide, in bytes.
const COST_OF_A_NODE: usize = 64;
/// Wide arithmetic on a narrow weight takes no room, but time. A byte stands for this many elements.
const ELEMENTS_PER_BYTE: usize = 16;

/// What the search needs to know of a site.
pub struct Ladder {
    /// From the narrowest form to the original one.
    pub rungs: Vec<Rung>,
    /// How many of them store the weight as narrow as the first does.
    pub narrow_rungs: usize,
    pub has_weight: bool,
    /// Whether a sample runs it.
    pub is_reached: bool,
    /// Whether it helps to decide the size of a tensor.
    pub is_sizing: bool,
}

#[derive(Clone, Copy)]
pub struct Rung {
    /// In bytes. It rises from rung to rung.
    pub cost: usize,
    /// The squared relative error that it adds to its own results.
    pub noise: f64,
}

impl Layout {
    pub(super) fn ladders(&self) -> Result<Vec<Ladder>> {
        self.sites.iter().map(|site| self.ladder(site)).collect()
    }

    fn ladder(&self, site: &Site) -> Result<Ladder> {
        let weight = site.weight.map(|weight| &self.weights[weight]);
        let mut rungs = Vec::<Rung>::new();
        for &storage in &site.rungs {
            let elements = weight.map_or(0, |weight| weight.array.len());
            let least = rungs
                .last()
                .map_or(0, |it| it.cost + COST_OF_A_NODE + elements / ELEMENTS_PER_BYTE);
            let (cost, noise) = match weight {
                Some(weight) => (weight.bytes(storage), weight.noise(storage)?),
                None => (0, 0.0),
            };
            rungs.push(Rung { cost: cost.max(least), noise });
        }
        let noises = site.nodes.iter().map(|&node| self.arithmetic_noise(node));
        rungs[0].noise += noises.sum::<f64>() / site.nodes.len().max(1) as f64;
        Ok(Ladder {
            rungs,
            narrow_rungs: site.narrow_rungs,
            has_weight: weight.is_some(),
            is_reached: self.is_reached(site),
            is_sizing: self.users(site).any(|node| self.exact.sizing.contains(&node)),
        })
    }

    fn arithmetic_noise(&self, node: NodeId) -> f64 {
        let head = &self.graph()[node];
        let noise = |value| Some(self.ranges.as_ref()?.of(value)?.noise_of_bytes());
        let inputs = head.inputs().iter().flatten().copied();
        match self.precision {
            Precision::F16 => 2.0 * HALF_NOISE,
            Precision::Int4 => 0.0,
            Precision::Int8 => head.input(0).and_then(noise).unwrap_or(0.0),
            Precision::Int8Static => {
                inputs.chain(head.results().iter().copied()).filter_map(noise).sum()
            }
        }
    }
}
