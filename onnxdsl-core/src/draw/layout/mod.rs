//! A layered layout from top to bottom, after Sugiyama.
//!
//! Boxes lie in the even layers. A wire has its label in the layer under its source, and runs on
//! as one trunk that branches just above each reader. Nothing here recurses.

mod layers;
mod order;
mod place;
mod rank;

use super::diagram::{Diagram, End, Wire};
use layers::{Branch, Layers, Role, Track};

/// The least and the most room between two layers. Wires that go far sideways get more.
const LAYER_GAP: (f64, f64) = (9.0, 64.0);
const GAP_PER_ROOT_OF_SIDEWAYS: f64 = 3.6;
/// Room for an arrowhead, which the last bend stays out of.
const APPROACH: f64 = 7.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Size {
    pub(super) width: f64,
    pub(super) height: f64,
}

pub(super) struct Layout {
    pub(super) size: Size,
    /// The top left corner of each item.
    pub(super) corners: Vec<Point>,
    /// One for each wire.
    pub(super) routes: Vec<Route>,
}

pub(super) struct Route {
    /// The middle of the label's left edge.
    pub(super) label: Point,
    pub(super) trunk: Vec<Point>,
    /// For each end: where it leaves the trunk, where it stops bending, and where it arrives.
    pub(super) branches: Vec<[Point; 3]>,
}

/// `items` and `labels` hold the size of each item and of each wire's label.
pub(super) fn lay_out(diagram: &Diagram, items: &[Size], labels: &[Size]) -> Layout {
    let mut layers = Layers::new(diagram, &rank::ranks(diagram), items, labels);
    order::untangle(&mut layers);
    layers.spread_commuting_inputs(diagram);
    let xs = place::positions(&layers);
    let bands = bands(&layers, &xs);
    let band = |vertex: usize| bands[layers.vertices[vertex].layer];
    let top_of = |item: usize| band(item).middle() - items[item].height / 2.0;

    let route = |(wire, track): (&Wire, &Track)| {
        let x = xs[wire.from] + track.exit;
        let bottom = top_of(wire.from) + items[wire.from].height;
        let mut trunk = vec![Point { x, y: bottom }, Point { x, y: band(wire.from).bottom }];
        for &vertex in &track.trunk {
            trunk.extend(
                [band(vertex).top, band(vertex).bottom].map(|y| Point { x: xs[vertex], y }),
            );
        }
        let branch = |(end, branch): (&End, &Branch)| {
            let x = xs[end.to] + layers.entry(branch);
            let fork = Point { x: xs[branch.fork], y: band(branch.fork).bottom };
            [fork, Point { x, y: band(end.to).top - APPROACH }, Point { x, y: top_of(end.to) }]
        };
        let label = Point { x: xs[track.trunk[0]], y: band(track.trunk[0]).middle() };
        Route {
            label,
            trunk,
            branches: wire.ends.iter().zip(&track.branches).map(branch).collect(),
        }
    };
    let corner = |item: usize| Point { x: xs[item] - items[item].width / 2.0, y: top_of(item) };
    let right_edges = layers.vertices.iter().zip(&xs).map(|(vertex, x)| x + vertex.right);
    Layout {
        size: Size {
            width: right_edges.fold(0.0, f64::max),
            height: bands.last().map_or(0.0, |band| band.bottom),
        },
        corners: (0..items.len()).map(corner).collect(),
        routes: diagram.wires.iter().zip(&layers.tracks).map(route).collect(),
    }
}

/// The heights between which a layer lies. Wires cross it straight down.
#[derive(Clone, Copy)]
struct Band {
    top: f64,
    bottom: f64,
}

impl Band {
    fn middle(self) -> f64 {
        self.top.midpoint(self.bottom)
    }
}

fn bands(layers: &Layers, xs: &[f64]) -> Vec<Band> {
    let mut bands: Vec<Band> = Vec::new();
    for row in &layers.rows {
        let vertices = || row.iter().map(|&vertex| &layers.vertices[vertex]);
        let arriving = vertices().flat_map(|vertex| &vertex.above).map(|&at| &layers.segments[at]);
        let sideways = arriving.map(|s| (xs[s.upper] + s.exit - xs[s.lower] - s.entry).abs());
        let gap = (sideways.fold(0.0, f64::max).sqrt() * GAP_PER_ROOT_OF_SIDEWAYS)
            .clamp(LAYER_GAP.0, LAYER_GAP.1);
        let has_boxes = vertices().any(|vertex| vertex.role == Role::Item);
        let gap = gap.round() + if has_boxes { APPROACH } else { 0.0 };
        let top = bands.last().map_or(0.0, |above| above.bottom + gap);
        let height = vertices().map(|vertex| vertex.height).fold(0.0, f64::max);
        bands.push(Band { top, bottom: top + height });
    }
    bands
}
