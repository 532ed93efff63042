//! How far down each item lies.

use crate::draw::diagram::Diagram;

/// Each item lies below all that it reads, unless it is part of a cycle.
pub(super) fn ranks(diagram: &Diagram) -> Vec<usize> {
    let count = diagram.items.len();
    let (mut readers, mut read_counts) = (vec![Vec::new(); count], vec![0; count]);
    for wire in &diagram.wires {
        for end in &wire.ends {
            readers[wire.from].push(end.to);
            read_counts[end.to] += 1;
        }
    }
    let (order, mut ranks) = (topological_order(&readers), vec![0; count]);
    for &item in &order {
        for &reader in &readers[item] {
            ranks[reader] = ranks[reader].max(ranks[item] + 1);
        }
    }
    // An item sinks to just above its first reader, if that adds no length to the wires.
    for &item in order.iter().rev() {
        if let Some(first) = readers[item].iter().map(|&reader| ranks[reader]).min()
            && readers[item].len() >= read_counts[item]
        {
            ranks[item] = first - 1;
        }
    }
    ranks
}

/// Each vertex before its successors. Those on a cycle, or after one, are left out.
pub(super) fn topological_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut waiting = vec![0_usize; successors.len()];
    successors.iter().flatten().for_each(|&successor| waiting[successor] += 1);
    let mut order: Vec<usize> = (0..waiting.len()).filter(|&at| waiting[at] == 0).collect();
    let mut done = 0;
    while let Some(&vertex) = order.get(done) {
        done += 1;
        for &successor in &successors[vertex] {
            waiting[successor] -= 1;
            if waiting[successor] == 0 {
                order.push(successor);
            }
        }
    }
    order
}
