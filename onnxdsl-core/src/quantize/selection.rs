//! Decides which tensors are made narrower, and in what way.

use super::layout::Layout;
use super::range::Range;
use super::round::{Blocks, ChannelRules};
use super::source::Tensor;
use super::uses::is_product;
use super::weight::{Forms, Storage, Weight};
use super::{Precision, Reason, constant, products};
use crate::graph::{BlockId, ROOT};

impl Layout {
    /// Gives the storages of each weight, the narrowest first.
    pub(super) fn find_weights(&mut self, block_size: usize) -> Vec<Vec<Storage>> {
        let (graph, mut ladders) = (&self.source.model.graph, Vec::new());
        for tensor in &self.source.tensors {
            let range = Range::of(&tensor.array);
            if let Some(reason) = self.obstacle(tensor, &range) {
                let readers = graph.readers(tensor.value).filter(|_| tensor.uses.is_empty());
                let users = tensor.uses.iter().map(|it| it.node).chain(readers);
                self.reasons.extend(users.map(|node| (node, reason)));
            } else if !tensor.uses.is_empty() {
                let weight = self.weight(tensor, block_size);
                let storages = self.storages(&weight, &range);
                if storages.len() > 1 {
                    self.weights.push(weight);
                    ladders.push(storages);
                }
            }
        }
        ladders
    }

    /// Why a tensor must be stored as it is. In `f16`, one that is no weight follows its readers.
    fn obstacle(&self, tensor: &Tensor, range: &Range) -> Option<Reason> {
        let (graph, is_half) = (self.graph(), self.precision == Precision::F16);
        let users = || tensor.uses.iter().map(|it| it.node).chain(graph.readers(tensor.value));
        if tensor.uses.is_empty() {
            let long_axes = tensor.array.dims().iter().filter(|&&size| size > 1).count();
            let is_quantized = users().all(|it| graph[it].op.is_some_and(|op| op.is_quantized()));
            return (!is_half && !is_quantized && long_axes > 1).then_some(Reason::Unsupported);
        }
        if is_half && tensor.array.dtype().bits() <= Some(16) {
            None
        } else if users().any(|it| self.source.requested.contains(&it)) {
            Some(Reason::Requested)
        } else if constant(graph, tensor.value).is_none() {
            Some(Reason::Overridable)
        } else if users().any(|it| self.exact.near.contains(&it)) {
            Some(Reason::Exact)
        } else if is_half {
            range.obstacle_to_half(1.0)
        } else {
            range.obstacle_to_scaling()
        }
    }

    fn weight(&self, tensor: &Tensor, block_size: usize) -> Weight {
        let (graph, Tensor { value, array, uses }) = (self.graph(), tensor);
        // A table that is also multiplied with gets the channels of the product.
        let products = uses.iter().filter(|it| is_product(graph[it.node].op));
        let channels = products.chain(uses).find_map(|it| it.channels).unwrap_or(0);
        let is_static = self.precision == Precision::Int8Static;
        let is_paired = uses.iter().any(|&at| match self.precision {
            Precision::Int8 => products::gains(graph, array, at),
            _ => is_static && products::is_matrix_product(graph, array, at),
        });
        // A bias gets the scale of its channel, and must fit in 32 bits.
        let least_share = if is_static && !is_paired { 1.0 / 1024.0 } else { 0.0 };
        let blocks = Blocks::of(array.dims(), channels, block_size);
        Weight {
            value: *value,
            array: array.clone(),
            uses: uses.clone(),
            home: self.home(tensor),
            channels,
            blocks,
            importance: self
                .importance(tensor, channels)
                .unwrap_or_else(|| vec![1.0; blocks.matrix[blocks.axis]]),
            rules: ChannelRules { is_paired, least_share },
            forms: Forms::default(),
        }
    }

    /// onnxruntime refuses a model in which a product dequantises a weight from an outer graph.
    fn home(&self, tensor: &Tensor) -> BlockId {
        let graph = self.graph();
        let products =
            tensor.uses.iter().filter(|&&at| products::is_matrix_product(graph, &tensor.array, at));
        let has_all_uses = |&block: &BlockId| {
            graph[tensor.value].uses().iter().all(|&it| graph.block_at(it) == block)
        };
        let block = products.map(|at| graph[at.node].parent()).next().filter(has_all_uses);
        block
            .filter(|_| matches!(self.precision, Precision::Int4 | Precision::Int8Static))
            .unwrap_or(ROOT)
    }

    /// The error of an element counts by the square of what it is multiplied with.
    fn importance(&self, tensor: &Tensor, channels: usize) -> Option<Vec<f32>> {
        /// What a feature counts for that the samples leave at zero, as a share of the mean.
        const LEAST: f64 = 0.02;
        let (graph, ranges) = (self.graph(), self.ranges.as_ref()?);
        let mut sums = vec![0.0; tensor.array.len() / tensor.array.dims()[channels]];
        for &at in &tensor.uses {
            let is_product = products::is_matrix_product(graph, &tensor.array, at)
                && at.channels == Some(channels)
                && !graph.operation(at.node)?.flag("transA");
            let squares =
                ranges.feature_squares(graph[at.node].input(0).filter(|_| is_product)?)?;
            sums.iter_mut().zip(squares).for_each(|(sum, square)| *sum += square);
        }
        let mean = sums.iter().sum::<f64>() / sums.len() as f64;
        mean.is_normal().then(|| sums.iter().map(|sum| (sum / mean + LEAST) as f32).collect())
    }

    fn storages(&self, weight: &Weight, range: &Range) -> Vec<Storage> {
        let narrowest = match self.precision {
            Precision::F16 => Storage::Half,
            Precision::Int8 | Precision::Int8Static => Storage::Int8,
            Precision::Int4 => Storage::Int4,
        };
        let mut storages = vec![Storage::Original];
        for storage in [Storage::Half, Storage::Int8, Storage::Int4] {
            let fits = storage != Storage::Half || range.obstacle_to_half(1.0).is_none();
            let is_worth_it = weight.bytes(storage) < weight.bytes(storages[0])
                || self.precision == Precision::Int8Static && storage == narrowest;
            if storage >= narrowest && fits && is_worth_it {
                storages.insert(0, storage);
            }
        }
        storages
    }
}
