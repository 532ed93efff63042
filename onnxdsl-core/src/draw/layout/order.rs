//! The order within each layer, chosen so that few wires cross.

use std::iter::successors;

use super::layers::{Layers, Segment};

const MAX_SWEEPS: usize = 16;
/// The search stops after this many sweeps that found nothing better.
const PATIENCE: usize = 4;

/// Starts from walks down from the inputs and up from the outputs, taking those in both orders,
/// and keeps the best.
pub(super) fn untangle(layers: &mut Layers) {
    let (mut fewest, mut best) = (usize::MAX, Vec::new());
    for (mut side, last_first) in CORNERS {
        layers.rows = walk(layers, side.opposite(), last_first);
        let (mut fewest_here, mut stale) = (usize::MAX, 0);
        for _ in 0..MAX_SWEEPS {
            let count = crossings(layers);
            if count == 0 {
                return;
            }
            if count < fewest {
                (fewest, best) = (count, layers.rows.clone());
            }
            stale = if count < fewest_here { 0 } else { stale + 1 };
            fewest_here = fewest_here.min(count);
            if stale == PATIENCE {
                break;
            }
            sweep(layers, side);
            side = side.opposite();
        }
    }
    layers.rows = best;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Above,
    Below,
}

/// Each side, from the left and from the right.
pub(super) const CORNERS: [(Side, bool); 4] =
    [(Side::Above, false), (Side::Above, true), (Side::Below, false), (Side::Below, true)];

impl Side {
    fn opposite(self) -> Self {
        if self == Self::Above { Self::Below } else { Self::Above }
    }

    pub(super) fn segments(self, layers: &Layers, vertex: usize) -> &[usize] {
        let vertex = &layers.vertices[vertex];
        if self == Self::Above { &vertex.above } else { &vertex.below }
    }

    /// The vertex at this end of a segment, and the offset at which it is attached.
    pub(super) fn end(self, segment: &Segment) -> (usize, f64) {
        match self {
            Self::Above => (segment.upper, segment.exit),
            Self::Below => (segment.lower, segment.entry),
        }
    }
}

/// The rows in the order in which a depth-first walk meets their vertices.
fn walk(layers: &Layers, towards: Side, last_first: bool) -> Vec<Vec<usize>> {
    let is_start = |&vertex: &usize| towards.opposite().segments(layers, vertex).is_empty();
    let mut pending: Vec<usize> = (0..layers.vertices.len()).rev().filter(is_start).collect();
    if last_first {
        pending.reverse();
    }
    let mut seen = vec![false; layers.vertices.len()];
    let mut rows = vec![Vec::new(); layers.rows.len()];
    while let Some(vertex) = pending.pop() {
        if !std::mem::replace(&mut seen[vertex], true) {
            rows[layers.vertices[vertex].layer].push(vertex);
            let onward = towards.segments(layers, vertex).iter().rev();
            pending.extend(onward.map(|&at| towards.end(&layers.segments[at]).0));
        }
    }
    rows
}

/// A place in a row, nudged by the offset of a port so that the order of operands counts.
fn key(places: &[usize], (vertex, offset): (usize, f64)) -> f64 {
    places[vertex] as f64 + 0.4 * offset / (offset.abs() + 50.0)
}

/// Sorts each row by the mean place of its neighbours on `side`. A vertex with none stays put.
fn sweep(layers: &mut Layers, side: Side) {
    let (mut places, count) = (layers.places(), layers.rows.len());
    for step in 1..count {
        let layer = if side == Side::Above { step } else { count - 1 - step };
        let (mut slots, mut moving) = (Vec::new(), Vec::new());
        for (slot, &vertex) in layers.rows[layer].iter().enumerate() {
            let segments = side.segments(layers, vertex);
            if !segments.is_empty() {
                let keys = segments.iter().map(|&at| key(&places, side.end(&layers.segments[at])));
                moving.push((keys.sum::<f64>() / segments.len() as f64, vertex));
                slots.push(slot);
            }
        }
        moving.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (slot, (_, vertex)) in slots.into_iter().zip(moving) {
            (layers.rows[layer][slot], places[vertex]) = (vertex, slot);
        }
    }
}

fn crossings(layers: &Layers) -> usize {
    let places = layers.places();
    let below = |row: &Vec<usize>| {
        let segments = row.iter().flat_map(|&vertex| &layers.vertices[vertex].below);
        let keys = |&at: &usize| {
            [Side::Above, Side::Below].map(|side| key(&places, side.end(&layers.segments[at])))
        };
        let mut ends: Vec<[f64; 2]> = segments.map(keys).collect();
        ends.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        inversions(&ends)
    };
    layers.rows.iter().map(below).sum()
}

/// How many pairs of segments have their lower ends out of order.
fn inversions(ends: &[[f64; 2]]) -> usize {
    let mut rising: Vec<usize> = (0..ends.len()).collect();
    rising.sort_by(|&a, &b| ends[a][1].total_cmp(&ends[b][1]));
    // A Fenwick tree, which counts the positions met so far that come before a given one.
    let (mut tree, mut count) = (vec![0; ends.len()], 0);
    for (met, position) in rising.into_iter().enumerate() {
        let parts = successors(position.checked_sub(1), |at| (at & (at + 1)).checked_sub(1));
        count += met - parts.map(|at| tree[at]).sum::<usize>();
        let holders = successors(Some(position), |at| Some(at | (at + 1)));
        holders.take_while(|&at| at < ends.len()).for_each(|at| tree[at] += 1);
    }
    count
}
