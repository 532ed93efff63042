//! Puts items on two sides so that the fewest groups have members on both: a minimum cut.

use std::collections::VecDeque;

/// The two items whose side is fixed.
pub(super) const WIDE: usize = 0;
pub(super) const NARROW: usize = 1;

/// Says of each item whether it is on the side of [`WIDE`]. Of the best answers, this is the one
/// with the fewest such items.
pub(super) fn wide_side(items: usize, groups: impl Iterator<Item = Vec<usize>>) -> Vec<bool> {
    let mut network = Network { outgoing: vec![Vec::new(); items], edges: Vec::new() };
    for members in groups {
        let (entry, exit) = (network.outgoing.len(), network.outgoing.len() + 1);
        network.outgoing.resize(exit + 1, Vec::new());
        network.connect(entry, exit, 1);
        for member in members {
            network.connect(member, entry, u32::MAX);
            network.connect(exit, member, u32::MAX);
        }
    }
    loop {
        let depths = network.depths();
        if depths[NARROW].is_none() {
            return depths[..items].iter().map(Option::is_some).collect();
        }
        network.fill_shortest_paths(&depths);
    }
}

/// For Dinic's algorithm. The edges `2k` and `2k + 1` are each other's reverse.
struct Network {
    outgoing: Vec<Vec<usize>>,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    room: u32,
}

impl Network {
    fn connect(&mut self, from: usize, to: usize, room: u32) {
        for (from, edge) in [(from, Edge { to, room }), (to, Edge { to: from, room: 0 })] {
            self.outgoing[from].push(self.edges.len());
            self.edges.push(edge);
        }
    }

    /// How many edges with room each vertex is from [`WIDE`].
    fn depths(&self) -> Vec<Option<usize>> {
        let mut depths = vec![None; self.outgoing.len()];
        let mut queue = VecDeque::from([(WIDE, 0)]);
        depths[WIDE] = Some(0);
        while let Some((vertex, depth)) = queue.pop_front() {
            for Edge { to, room } in self.outgoing[vertex].iter().map(|&edge| self.edges[edge]) {
                if room > 0 && depths[to].is_none() {
                    depths[to] = Some(depth + 1);
                    queue.push_back((to, depth + 1));
                }
            }
        }
        depths
    }

    /// Every path crosses a group, so it carries one unit.
    fn fill_shortest_paths(&mut self, depths: &[Option<usize>]) {
        let (mut tried, mut path) = (vec![0; self.outgoing.len()], Vec::<usize>::new());
        loop {
            let vertex = path.last().map_or(WIDE, |&edge| self.edges[edge].to);
            if vertex == NARROW {
                for edge in path.drain(..) {
                    self.edges[edge].room -= 1;
                    self.edges[edge ^ 1].room += 1;
                }
            } else if let Some(&edge) = self.outgoing[vertex].get(tried[vertex]) {
                let Edge { to, room } = self.edges[edge];
                let is_open = tried[to] < self.outgoing[to].len();
                match room > 0 && is_open && depths[to] == Some(path.len() + 1) {
                    true => path.push(edge),
                    false => tried[vertex] += 1,
                }
            } else if path.pop().is_none() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_trying_every_answer() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let items = random.usize(2..10);
            let mut group =
                || Vec::from_iter((0..random.usize(1..4)).map(|_| random.usize(..items)));
            let groups = Vec::from_iter((0..12).map(|_| group()));
            let cost = |is_wide: &Vec<bool>| {
                let is_split =
                    |group: &&Vec<usize>| group.iter().any(|&it| is_wide[it] != is_wide[group[0]]);
                (groups.iter().filter(is_split).count(), is_wide.iter().filter(|&&it| it).count())
            };
            let answer =
                |bits: usize| Vec::from_iter((0..items).map(|at| (bits << 2 | 1) >> at & 1 == 1));
            let best = (0..1 << (items - 2)).map(answer).min_by_key(cost);
            assert_eq!(Some(wide_side(items, groups.iter().cloned())), best, "{groups:?}");
        }
    }
}
