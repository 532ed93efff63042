//! A diagram as a graph whose every segment joins one layer to the next.

use super::Size;
use crate::Arrange;
use crate::draw::diagram::{Diagram, Wire};

/// Wires can pass quadratically many layers. Beyond this many passes, the longest wires go
/// straight to their readers, behind whatever is in the way.
const MAX_PASSES: usize = 200_000;
/// The room between two wires that enter or leave a narrow item, and a wide one.
const PORT_PITCH: (f64, f64) = (26.0, 110.0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Item,
    Label,
    /// Where a wire passes through a layer.
    Pass,
}

pub(super) struct Vertex {
    pub(super) role: Role,
    pub(super) layer: usize,
    /// How far it reaches on each side of its position.
    pub(super) left: f64,
    pub(super) right: f64,
    pub(super) height: f64,
    /// Segments.
    pub(super) above: Vec<usize>,
    pub(super) below: Vec<usize>,
}

pub(super) struct Segment {
    pub(super) upper: usize,
    pub(super) lower: usize,
    /// How far to the right of those vertices' positions it is attached.
    pub(super) exit: f64,
    pub(super) entry: f64,
}

/// The vertices of one wire.
pub(super) struct Track {
    pub(super) exit: f64,
    /// The label, then the passes.
    pub(super) trunk: Vec<usize>,
    pub(super) branches: Vec<Branch>,
}

pub(super) struct Branch {
    /// The vertex at which it leaves the trunk.
    pub(super) fork: usize,
    /// `None` if it skips layers.
    segment: Option<usize>,
}

#[derive(Default)]
pub(super) struct Layers {
    /// The items come first, in the diagram's order.
    pub(super) vertices: Vec<Vertex>,
    pub(super) segments: Vec<Segment>,
    pub(super) tracks: Vec<Track>,
    /// The vertices of each layer, from left to right.
    pub(super) rows: Vec<Vec<usize>>,
}

impl Layers {
    pub(super) fn new(diagram: &Diagram, ranks: &[usize], items: &[Size], labels: &[Size]) -> Self {
        let mut layers = Self::default();
        for (size, rank) in items.iter().zip(ranks) {
            let half = size.width / 2.0;
            layers.add_vertex(Role::Item, 2 * rank, [half, half], size.height);
        }
        let reach = longest_routed_span(diagram, ranks);
        let mut entering = vec![Vec::new(); items.len()];
        for (wire, label) in diagram.wires.iter().zip(labels) {
            let track = layers.add_track(wire, ranks, reach, *label);
            for (end, branch) in wire.ends.iter().zip(&track.branches) {
                entering[end.to].extend(branch.segment.map(|segment| (end.position, segment)));
            }
            layers.tracks.push(track);
        }
        for (item, mut entering) in entering.into_iter().enumerate() {
            entering.arrange();
            layers.vertices[item].above = entering.into_iter().map(|(_, at)| at).collect();
            if !diagram.items[item].commutes {
                layers.spread_inputs(item);
            }
            let Vertex { below, right, .. } = &layers.vertices[item];
            for (&segment, exit) in below.iter().zip(ports(below.len(), *right)) {
                layers.segments[segment].exit = exit;
            }
        }
        for track in &mut layers.tracks {
            track.exit = layers.segments[layers.vertices[track.trunk[0]].above[0]].exit;
        }
        layers
    }

    fn add_vertex(&mut self, role: Role, layer: usize, sides: [f64; 2], height: f64) -> usize {
        let ([left, right], above, below) = (sides, Vec::new(), Vec::new());
        self.vertices.push(Vertex { role, layer, left, right, height, above, below });
        self.rows.resize_with(self.rows.len().max(layer + 1), Vec::new);
        self.rows[layer].push(self.vertices.len() - 1);
        self.vertices.len() - 1
    }

    fn join(&mut self, upper: usize, lower: usize) -> usize {
        let segment = self.segments.len();
        self.segments.push(Segment { upper, lower, exit: 0.0, entry: 0.0 });
        self.vertices[upper].below.push(segment);
        self.vertices[lower].above.push(segment);
        segment
    }

    fn add_track(&mut self, wire: &Wire, ranks: &[usize], reach: usize, label: Size) -> Track {
        let layer = 2 * ranks[wire.from] + 1;
        let mut trunk = vec![self.add_vertex(Role::Label, layer, [0.0, label.width], label.height)];
        self.join(wire.from, trunk[0]);
        let mut branches = Vec::new();
        for end in &wire.ends {
            let span = ranks[end.to].saturating_sub(ranks[wire.from]);
            if !(1..=reach).contains(&span) {
                branches.push(Branch { fork: trunk[0], segment: None });
                continue;
            }
            while trunk.len() < 2 * span - 1 {
                let pass = self.add_vertex(Role::Pass, layer + trunk.len(), [0.0; 2], 0.0);
                self.join(trunk[trunk.len() - 1], pass);
                trunk.push(pass);
            }
            let fork = trunk[2 * span - 2];
            branches.push(Branch { fork, segment: Some(self.join(fork, end.to)) });
        }
        Track { exit: 0.0, trunk, branches }
    }

    fn spread_inputs(&mut self, item: usize) {
        let Vertex { above, right, .. } = &self.vertices[item];
        for (&segment, entry) in above.iter().zip(ports(above.len(), *right)) {
            self.segments[segment].entry = entry;
        }
    }

    /// Lets the inputs of Add and its like enter in the order in which they come down.
    pub(super) fn spread_commuting_inputs(&mut self, diagram: &Diagram) {
        let places = self.places();
        for item in (0..diagram.items.len()).filter(|&item| diagram.items[item].commutes) {
            self.vertices[item].above.arrange_by_key(|&at| places[self.segments[at].upper]);
            self.spread_inputs(item);
        }
    }

    pub(super) fn entry(&self, branch: &Branch) -> f64 {
        branch.segment.map_or(0.0, |segment| self.segments[segment].entry)
    }

    /// The place of each vertex in its row.
    pub(super) fn places(&self) -> Vec<usize> {
        let mut places = vec![0; self.vertices.len()];
        for (place, &vertex) in self.rows.iter().flat_map(|row| row.iter().enumerate()) {
            places[vertex] = place;
        }
        places
    }
}

/// Evenly spaced offsets from the middle of an item.
fn ports(count: usize, half_width: f64) -> impl Iterator<Item = f64> {
    let pitch =
        (half_width / 2.0).clamp(PORT_PITCH.0, PORT_PITCH.1).min(1.6 * half_width / count as f64);
    (0..count).map(move |port| (port as f64 - (count - 1) as f64 / 2.0) * pitch)
}

fn longest_routed_span(diagram: &Diagram, ranks: &[usize]) -> usize {
    let span = |wire: &Wire| {
        let lowest = wire.ends.iter().map(|end| ranks[end.to]).max().unwrap_or(0);
        lowest.saturating_sub(ranks[wire.from])
    };
    let spans: Vec<usize> = diagram.wires.iter().map(span).collect();
    let passes = |reach| spans.iter().map(|&span| 2 * span.min(reach)).sum::<usize>();
    let mut reach = spans.iter().copied().max().unwrap_or(1);
    while reach > 1 && passes(reach) > MAX_PASSES {
        reach /= 2;
    }
    reach
}
