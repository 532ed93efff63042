//! Horizontal positions, by the method of Brandes and Köpf.
//!
//! Vertices are stacked into straight columns and packed, once from each corner of the picture.
//! Each then takes the median of its four positions.

use super::layers::{Layers, Role, Segment};
use super::order::{CORNERS, Side};
use super::rank::topological_order;

const BETWEEN_ITEMS: f64 = 28.0;
const BESIDE_WIRE: f64 = 16.0;

/// The position of each vertex. The leftmost reaches to 0.
pub(super) fn positions(layers: &Layers) -> Vec<f64> {
    let bent = bent_segments(layers);
    let candidates = CORNERS.map(|(side, mirrored)| {
        let corner = Corner::new(layers, side, mirrored);
        let xs = corner.pack(&corner.columns(&bent));
        (extent(layers, &xs), xs)
    });
    let extents = candidates.iter().map(|(extent, _)| *extent);
    let narrowest = extents.min_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0))).unwrap_or_default();
    let median = |vertex: usize| {
        let mut four: [f64; 4] = std::array::from_fn(|at| {
            let ((left, right), xs) = &candidates[at];
            xs[vertex] + if CORNERS[at].1 { narrowest.1 - right } else { narrowest.0 - left }
        });
        four.sort_by(f64::total_cmp);
        four[1].midpoint(four[2])
    };
    let xs: Vec<f64> = (0..layers.vertices.len()).map(median).collect();
    let (left, _) = extent(layers, &xs);
    xs.into_iter().map(|x| x - left).collect()
}

fn extent(layers: &Layers, xs: &[f64]) -> (f64, f64) {
    let sides = layers.vertices.iter().zip(xs).map(|(v, x)| (x - v.left, x + v.right));
    sides.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
}

/// For each segment, whether it gives way so that a more important one can be straight.
fn bent_segments(layers: &Layers) -> Vec<bool> {
    let mut bent = side_roads(layers);
    let places = layers.places();
    let is_pass = |vertex: usize| layers.vertices[vertex].role == Role::Pass;
    // A long wire stays straight, and what crosses it bends.
    for row in &layers.rows {
        let arriving: Vec<usize> =
            row.iter().flat_map(|&vertex| &layers.vertices[vertex].above).copied().collect();
        let mut mark = |segments: &mut dyn Iterator<Item = &usize>, sign: isize| {
            let mut furthest = isize::MIN;
            for &at in segments {
                let Segment { upper, lower, .. } = layers.segments[at];
                let place = sign * places[upper] as isize;
                if is_pass(upper) && is_pass(lower) {
                    furthest = furthest.max(place);
                } else if place < furthest {
                    bent[at] = true;
                }
            }
        };
        mark(&mut arriving.iter(), 1);
        mark(&mut arriving.iter().rev(), -1);
    }
    bent
}

/// A skip connection leaves and joins the main path from the side, as a branch does its trunk.
fn side_roads(layers: &Layers) -> Vec<bool> {
    let role = |vertex: usize| layers.vertices[vertex].role;
    let meeting = |side: Side, wanted: Role| -> Vec<bool> {
        let is_wanted = |&at: &usize| role(side.end(&layers.segments[at]).0) == wanted;
        let meets = |vertex| side.segments(layers, vertex).iter().any(is_wanted);
        (0..layers.vertices.len()).map(meets).collect()
    };
    let above_item = meeting(Side::Below, Role::Item);
    let above_pass = meeting(Side::Below, Role::Pass);
    let below_label = meeting(Side::Above, Role::Label);
    let is_side_road = |&Segment { upper, lower, .. }: &Segment| match (role(upper), role(lower)) {
        (Role::Label, Role::Pass) => above_item[upper],
        (Role::Pass, Role::Item) => below_label[lower] || above_pass[upper],
        _ => false,
    };
    layers.segments.iter().map(is_side_road).collect()
}

/// The layers as seen from one corner.
struct Corner<'a> {
    layers: &'a Layers,
    side: Side,
    mirrored: bool,
    rows: Vec<Vec<usize>>,
}

impl<'a> Corner<'a> {
    fn new(layers: &'a Layers, side: Side, mirrored: bool) -> Self {
        let mut rows = layers.rows.clone();
        if side == Side::Below {
            rows.reverse();
        }
        if mirrored {
            rows.iter_mut().for_each(|row| row.reverse());
        }
        Self { layers, side, mirrored, rows }
    }

    /// The first vertex of each vertex's column. A vertex joins its median neighbour if it can.
    fn columns(&self, bent: &[bool]) -> Vec<usize> {
        let mut heads: Vec<usize> = (0..self.layers.vertices.len()).collect();
        let mut places = vec![0; heads.len()];
        for row in &self.rows {
            let mut first_free = 0;
            for (place, &vertex) in row.iter().enumerate() {
                places[vertex] = place;
                let straight =
                    self.side.segments(self.layers, vertex).iter().filter(|&&at| !bent[at]);
                let mut neighbours: Vec<usize> =
                    straight.map(|&at| self.side.end(&self.layers.segments[at]).0).collect();
                neighbours.sort_unstable_by_key(|&neighbour| places[neighbour]);
                let count = neighbours.len();
                let medians = neighbours.get(count.saturating_sub(1) / 2..=count / 2);
                if let Some(&free) =
                    medians.into_iter().flatten().find(|&&n| places[n] >= first_free)
                {
                    (heads[vertex], first_free) = (heads[free], places[free] + 1);
                }
            }
        }
        heads
    }

    /// Pushes the columns towards the corner, then lets each close up on those that follow it.
    fn pack(&self, heads: &[usize]) -> Vec<f64> {
        let (mut followers, mut distances) = (vec![vec![]; heads.len()], vec![vec![]; heads.len()]);
        for pair in self.rows.iter().flat_map(|row| row.windows(2)) {
            followers[heads[pair[0]]].push(heads[pair[1]]);
            distances[heads[pair[0]]].push(self.distance(pair[0], pair[1]));
        }
        let (order, mut xs) = (topological_order(&followers), vec![0.0_f64; heads.len()]);
        let after = |column: usize| followers[column].iter().zip(&distances[column]);
        for &column in &order {
            for (&follower, distance) in after(column) {
                xs[follower] = xs[follower].max(xs[column] + distance);
            }
        }
        for &column in order.iter().rev() {
            let limits = after(column).map(|(&follower, distance)| xs[follower] - distance);
            xs[column] = limits.reduce(f64::min).unwrap_or(xs[column]);
        }
        heads.iter().map(|&head| if self.mirrored { -xs[head] } else { xs[head] }).collect()
    }

    /// The least distance between the positions of two neighbours in a row.
    fn distance(&self, first: usize, second: usize) -> f64 {
        let pair = if self.mirrored { [second, first] } else { [first, second] };
        let [left, right] = pair.map(|vertex| &self.layers.vertices[vertex]);
        let are_items = left.role == Role::Item && right.role == Role::Item;
        left.right + right.left + if are_items { BETWEEN_ITEMS } else { BESIDE_WIRE }
    }
}
