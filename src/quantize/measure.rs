//! Runs models on the samples, and measures how far they are from the original.

use onnxdsl_core::graph::WorkModel;
use onnxdsl_core::quantize::{Ladder, Prepared, Quantizer, Ranges};
use onnxdsl_core::{Arrange, Context, Value as Data, ir, passes};
use onnxdsl_eval::{Plan, RunOptions};

use super::samples::Sample;
use super::search::Trials;
use super::{OutputError, QuantizeOptions};
use crate::model::Distance;
use crate::{Model, Result};

/// A probe runs on as many samples as make this many elements, and at least on one.
const ELEMENTS_OF_A_PROBE: usize = 1 << 22;

pub(super) struct Bench<'a> {
    original: &'a Model,
    options: &'a QuantizeOptions,
    /// Those on which a trial had the largest error come first.
    cases: Vec<Case>,
}

struct Case {
    sample: Sample,
    expected: Vec<Data>,
    /// How many values the original made, and how many elements they had.
    values: u64,
    elements: usize,
    latest_error: f64,
}

impl<'a> Bench<'a> {
    /// Runs the original on each sample. This is the only time that it runs.
    pub(super) fn calibrate(
        original: &'a Model,
        prepared: &Prepared<'_>,
        samples: Vec<Sample>,
        options: &'a QuantizeOptions,
    ) -> Result<(Self, Ranges)> {
        let (probed, mut ranges) = prepared.probed();
        let (plan, count) = (plan_of(probed, original)?, samples.len());
        let mut cases = Vec::new();
        for (done, sample) in samples.into_iter().enumerate() {
            options.report("running the original", done, count);
            let (mut values, mut elements) = (0, 0);
            let mut observer = |node: &ir::Node, _: &str, value: &Data| {
                ranges.observe(node, value);
                values += 1;
                elements += value.as_tensor().map_or(0, |array| array.len());
            };
            let run =
                RunOptions { seed: Some(0), observer: Some(&mut observer), ..Default::default() };
            let expected = plan.run_with(sample.inputs.clone(), run).context(|| &sample.label)?;
            cases.push(Case { sample, expected, values, elements, latest_error: 0.0 });
        }
        Ok((Self { original, options, cases }, ranges))
    }

    pub(super) fn sample_count(&self) -> usize {
        self.cases.len()
    }

    /// The error of each output on its worst sample.
    pub(super) fn measure(&self, model: &Model) -> Result<Vec<OutputError>> {
        let named =
            |output: &ir::ValueInfo| OutputError { name: output.name.to_string(), error: 0.0 };
        let mut outputs = Vec::from_iter(model.ir().graph.outputs.iter().map(named));
        let plan = Plan::with_kernels(model.ir(), model.kernels())?;
        for (done, case) in self.cases.iter().enumerate() {
            self.options.report("measuring the result", done, self.cases.len());
            let errors = case
                .errors(&plan)
                .context(|| format!("the new model fails on {}", case.sample.label))?;
            outputs
                .iter_mut()
                .zip(errors)
                .for_each(|(output, error)| output.error = output.error.max(error));
        }
        Ok(outputs)
    }

    pub(super) fn trials<'b>(
        &'b mut self,
        quantizer: &'b Quantizer<'_>,
    ) -> impl Trials + use<'a, 'b> {
        Runs { bench: self, quantizer }
    }
}

fn plan_of(mut model: WorkModel, original: &Model) -> Result<Plan> {
    passes::normalize(&mut model)?;
    Plan::of(model.graph, original.kernels())
}

impl Case {
    /// One for each output.
    fn errors(&self, plan: &Plan) -> Result<Vec<f64>> {
        // Rounding can keep a loop from ever meeting its condition.
        let trip_limit = Some(1000 + 10 * self.values);
        let options = RunOptions { seed: Some(0), trip_limit, ..Default::default() };
        let found = plan.run_with(self.sample.inputs.clone(), options)?;
        let error = |(expected, found)| {
            let mut distance = Distance::default();
            distance.add(expected, found);
            distance.euclidean()
        };
        Ok(self.expected.iter().zip(&found).map(error).collect())
    }

    /// The original ran on this sample, so a run that fails does so because of its rounding.
    fn error(&self, plan: &Plan) -> f64 {
        self.errors(plan).map_or(f64::INFINITY, |errors| errors.into_iter().fold(0.0, f64::max))
    }
}

struct Runs<'a, 'b> {
    bench: &'b mut Bench<'a>,
    quantizer: &'b Quantizer<'b>,
}

impl Trials for Runs<'_, '_> {
    fn ladders(&self) -> Result<Vec<Ladder>> {
        self.quantizer.ladders()
    }

    fn site_count(&self) -> usize {
        self.quantizer.site_count()
    }

    fn error(&mut self, rungs: &[usize], enough: f64) -> Result<f64> {
        let plan = plan_of(self.quantizer.trial(rungs)?, self.bench.original)?;
        let mut worst = 0.0_f64;
        for case in &mut self.bench.cases {
            case.latest_error = case.error(&plan);
            worst = worst.max(case.latest_error);
            if worst > enough {
                break;
            }
        }
        self.bench.cases.arrange_by(|a, b| b.latest_error.total_cmp(&a.latest_error));
        Ok(worst)
    }

    fn probe(&mut self, rungs: &[usize]) -> Result<f64> {
        let plan = plan_of(self.quantizer.probe(rungs)?, self.bench.original)?;
        let (mut squares, mut elements) = (0.0, 0);
        for case in &self.bench.cases {
            squares += case.error(&plan).powi(2);
            elements += case.elements;
            if elements >= ELEMENTS_OF_A_PROBE {
                break;
            }
        }
        Ok(squares)
    }

    fn report(&self, stage: &'static str, done: usize, total: usize) {
        self.bench.options.report(stage, done, total);
    }
}
