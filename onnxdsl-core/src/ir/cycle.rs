//! Finds a cycle among nodes or functions.

/// A vertex that lies on a cycle, given where the edges of each vertex lead.
pub(crate) fn find_cycle(edges: &[Vec<usize>]) -> Option<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        OnPath,
        Done,
    }
    let mut states = vec![State::Unseen; edges.len()];
    for root in 0..edges.len() {
        let mut path = vec![(root, edges[root].iter())];
        while let Some((vertex, targets)) = path.last_mut() {
            states[*vertex] = State::OnPath;
            match targets.find(|&&target| states[target] != State::Done) {
                Some(&target) if states[target] == State::OnPath => return Some(target),
                Some(&target) => path.push((target, edges[target].iter())),
                None => {
                    states[*vertex] = State::Done;
                    path.pop();
                }
            }
        }
    }
    None
}
