//! What changes during one run.

use onnxdsl_core::{Result, Value, ensure};

use super::memory::Meter;
use super::options::{Observer, RunOptions};
use crate::weights::Weights;

pub(super) struct Run<'a> {
    /// The frames of the graphs that are running, and between them what their loops hold on to.
    pub(super) stack: Vec<Option<Value>>,
    pub(super) meter: Option<Meter>,
    pub(super) observer: Option<Observer<'a>>,
    trips: u64,
    trip_limit: u64,
}

impl<'a> Run<'a> {
    pub(super) fn new(options: RunOptions<'a>, weights: &Weights) -> Self {
        Self {
            stack: Vec::new(),
            meter: options.memory_limit.map(|limit| Meter::new(limit, weights)),
            observer: options.observer,
            trips: 0,
            trip_limit: options.trip_limit.unwrap_or(u64::MAX),
        }
    }

    pub(super) fn start_trip(&mut self) -> Result<()> {
        ensure!(
            self.trips < self.trip_limit,
            LimitExceeded,
            "the run has reached its limit of {} trips",
            self.trips
        );
        self.trips += 1;
        Ok(())
    }

    /// Fails unless `bytes` more fit beside the stack.
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.meter.as_mut().map_or(Ok(()), |meter| meter.reserve(bytes, &self.stack))
    }

    /// Lets the meter see values that a loop keeps between its trips, until the loop's step ends.
    pub(super) fn hold(&mut self, values: &[Value]) {
        if self.meter.is_some() {
            self.stack.extend(values.iter().cloned().map(Some));
        }
    }
}
