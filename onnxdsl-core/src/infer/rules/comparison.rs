//! Elementwise comparisons.

use super::arithmetic::on_sizes;
use crate::infer::Rule;
use crate::{Dim, Op};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Equal, |site| on_sizes(site, equal)),
    (Op::Greater, |site| on_sizes(site, |a, b| exceeds_by(a, b, 1))),
    (Op::GreaterOrEqual, |site| on_sizes(site, |a, b| exceeds_by(a, b, 0))),
    (Op::Less, |site| on_sizes(site, |a, b| exceeds_by(b, a, 1))),
    (Op::LessOrEqual, |site| on_sizes(site, |a, b| exceeds_by(b, a, 0))),
];

fn equal(a: &Dim, b: &Dim) -> Dim {
    [exceeds_by(a, b, 0), exceeds_by(b, a, 0)].iter().product()
}

/// Whether `a - b >= margin`: 1, 0 or unknown.
fn exceeds_by(a: &Dim, b: &Dim, margin: i64) -> Dim {
    if (a - b).is_at_least(margin) {
        Dim::Fixed(1)
    } else if (b - a).is_at_least(1 - margin) {
        Dim::Fixed(0)
    } else {
        Dim::Unknown
    }
}
