//! Einsum and its equations.

use std::collections::BTreeMap;
use std::fmt;

use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, Shape, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Einsum, einsum)];

/// What an equation calls an axis. The order is that of an implicit output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// `...`, until the ranks say how many axes it stands for.
    Ellipsis,
    /// One of the axes of `...`, counted from the left of the longest.
    Unnamed(usize),
    Letter(char),
}

/// The labels of each input and of the output.
#[derive(Debug)]
pub struct Equation {
    pub inputs: Vec<Vec<Label>>,
    pub output: Vec<Label>,
}

impl Equation {
    pub fn parse(text: &str, input_count: usize) -> Result<Self> {
        let text = text.replace(' ', "");
        let (left, right) = text.split_once("->").map_or((&*text, None), |(l, r)| (l, Some(r)));
        let inputs = left.split(',').map(term).collect::<Result<Vec<_>>>()?;
        let terms = inputs.len();
        ensure!(terms == input_count, "the equation has {terms} terms for {input_count} inputs");
        let mut uses = BTreeMap::from([(Label::Ellipsis, 0)]);
        inputs.iter().flatten().for_each(|&label| *uses.entry(label).or_default() += 1);
        let is_implied = |label: &Label| match label {
            Label::Ellipsis => uses[label] > 0,
            _ => uses[label] == 1,
        };
        let output = match right {
            Some(right) => term(right)?,
            None => uses.keys().copied().filter(is_implied).collect(),
        };
        for (position, label) in output.iter().enumerate() {
            ensure!(uses.contains_key(label), "the output's {label} is in no input");
            ensure!(!output[..position].contains(label), "the output has {label} twice");
        }
        Ok(Self { inputs, output })
    }

    /// The equation with one label for each axis of inputs that have these ranks.
    pub fn for_ranks(&self, ranks: &[usize]) -> Result<Self> {
        let mut spans = Vec::new();
        for (position, (term, &rank)) in self.inputs.iter().zip(ranks).enumerate() {
            let named = term.iter().filter(|&&label| label != Label::Ellipsis).count();
            ensure!(
                rank == named || (rank > named && term.len() > named),
                "input {position} has rank {rank}, but its term names {named} axes"
            );
            spans.push(rank - named);
        }
        let longest = spans.iter().copied().max().unwrap_or(0);
        let spelt_out = |term: &[Label], span: usize| {
            let mut labels = term.to_vec();
            if let Some(at) = term.iter().position(|&label| label == Label::Ellipsis) {
                labels.splice(at..=at, (longest - span..longest).map(Label::Unnamed));
            }
            labels
        };
        let inputs = self.inputs.iter().zip(spans).map(|(term, span)| spelt_out(term, span));
        Ok(Self { inputs: inputs.collect(), output: spelt_out(&self.output, longest) })
    }
}

fn term(text: &str) -> Result<Vec<Label>> {
    let letters = |part: &str| -> Result<Vec<Label>> {
        let is_valid = part.chars().all(|c| c.is_ascii_alphabetic());
        ensure!(is_valid, "the term {text:?} may hold only letters and one `...`");
        Ok(part.chars().map(Label::Letter).collect())
    };
    match text.split_once("...") {
        Some((before, after)) => {
            Ok([letters(before)?, vec![Label::Ellipsis], letters(after)?].concat())
        }
        None => letters(text),
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Letter(letter) => write!(f, "`{letter}`"),
            Self::Unnamed(axis) => write!(f, "axis {axis} of `...`"),
            Self::Ellipsis => f.write_str("`...`"),
        }
    }
}

fn einsum(site: &mut Site<'_>) -> Result<()> {
    let equation = Equation::parse(site.string("equation")?, site.inputs().count())?;
    let mut ranks = Vec::new();
    for (input, term) in site.inputs().zip(&equation.inputs) {
        match input.rank() {
            Some(rank) => ranks.push(rank),
            None if term.contains(&Label::Ellipsis) => return Ok(()),
            None => ranks.push(term.len()),
        }
    }
    let equation = equation.for_ranks(&ranks)?;
    let mut sizes = BTreeMap::<Label, Dim>::new();
    for (input, term) in site.inputs().zip(&equation.inputs) {
        // The axes of a diagonal must be equal. Between inputs, a size of 1 broadcasts.
        let mut own = BTreeMap::<Label, Dim>::new();
        for (axis, &label) in (0..).zip(term) {
            let (known, size) = (own.entry(label).or_default(), input.shape().dim(axis));
            *known = (known.unify(&size))
                .map_err(|_| error!("{label} has the sizes {known} and {size}"))?;
        }
        for (label, size) in own {
            let known = sizes.entry(label).or_insert(Dim::Fixed(1));
            *known = (known.broadcast(&size))
                .ok_or_else(|| error!("{label} has the sizes {known} and {size}"))?;
        }
    }
    site.set_shape(0, equation.output.iter().map(|label| sizes[label].clone()).collect::<Shape>());
    Ok(())
}
