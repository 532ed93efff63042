//! One weight, and the forms in which it can be stored.

use std::cell::{OnceCell, RefCell};

use super::round::{self, Blocks, ChannelRules, Rounded};
use super::uses::WeightUse;
use crate::graph::{BlockId, Builder, Evaluate, Operand, ValueId, WorkGraph};
use crate::proto::raw_size;
use crate::{Array, DataType, Result, Value, emit};

/// The squared relative error of rounding to `f16`.
pub(super) const HALF_NOISE: f64 = 5e-8;

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Storage {
    Int4,
    Int8,
    /// For a weight whose nodes have gone back to floats. Its scales need not suit integer arithmetic.
    FineInt8,
    Half,
    Original,
}

pub(super) struct Weight {
    pub(super) value: ValueId,
    pub(super) array: Array,
    pub(super) uses: Vec<WeightUse>,
    /// The block that stores its narrow tensors.
    pub(super) home: BlockId,
    /// The axis that has a scale for each position.
    pub(super) channels: usize,
    pub(super) blocks: Blocks,
    /// For each position along its blocks, how much an error there counts.
    pub(super) importance: Vec<f32>,
    pub(super) rules: ChannelRules,
    pub(super) forms: Forms,
}

/// Each is made when it is first needed.
#[derive(Default)]
pub(super) struct Forms {
    int4: OnceCell<Result<Rounded>>,
    int8: OnceCell<Result<Rounded>>,
    fine_int8: OnceCell<Result<Rounded>>,
    half: OnceCell<Result<Rounded>>,
    /// Trials that follow each other store most weights alike.
    restored: RefCell<Option<(Storage, Array)>>,
}

/// The tensors of a [`Rounded`], as a builder takes them.
#[derive(Clone)]
pub(super) struct Parts {
    pub(super) steps: Operand,
    pub(super) scales: Option<Operand>,
    pub(super) zeros: Option<Operand>,
}

impl Weight {
    pub(super) fn dtype(&self, storage: Storage) -> DataType {
        match storage {
            Storage::Int4 => DataType::U4,
            Storage::Int8 | Storage::FineInt8 => DataType::I8,
            Storage::Half => DataType::F16,
            Storage::Original => self.array.dtype(),
        }
    }

    /// With scales of their usual type.
    pub(super) fn bytes(&self, storage: Storage) -> usize {
        let scales = match storage {
            Storage::Int4 => self.blocks.counts().iter().product::<usize>() * 5 / 2,
            Storage::Int8 | Storage::FineInt8 => {
                self.array.dims()[self.channels] * size_of::<f32>()
            }
            Storage::Half | Storage::Original => 0,
        };
        raw_size(self.dtype(storage), self.array.dims()).unwrap_or_default() + scales
    }

    pub(super) fn noise(&self, storage: Storage) -> Result<f64> {
        match storage {
            Storage::Int4 | Storage::Int8 | Storage::FineInt8 => Ok(self.rounded(storage)?.noise),
            Storage::Half => Ok(HALF_NOISE),
            Storage::Original => Ok(0.0),
        }
    }

    /// `storage` is not the original one.
    pub(super) fn rounded(&self, storage: Storage) -> Result<&Rounded> {
        let (Self { array, forms, .. }, noise) = (self, HALF_NOISE);
        let half = |steps| Rounded { steps, scales: None, zeros: None, noise };
        let form = match storage {
            Storage::Int4 => {
                forms.int4.get_or_init(|| round::in_blocks(array, self.blocks, &self.importance))
            }
            Storage::Int8 => {
                forms.int8.get_or_init(|| round::per_channel(array, self.channels, self.rules))
            }
            Storage::FineInt8 => forms
                .fine_int8
                .get_or_init(|| round::per_channel(array, self.channels, ChannelRules::default())),
            _ => forms.half.get_or_init(|| array.cast(DataType::F16).map(half)),
        };
        form.as_ref().map_err(Clone::clone)
    }

    /// `operand` gets each tensor with a word for its role.
    pub(super) fn parts(
        &self,
        storage: Storage,
        mut operand: impl FnMut(&Array, &str) -> Operand,
    ) -> Result<Parts> {
        let Rounded { steps, scales, zeros, .. } = self.rounded(storage)?;
        Ok(Parts {
            steps: operand(steps, steps.dtype().name()),
            scales: scales.as_ref().map(|scales| operand(scales, "scale")),
            zeros: zeros.as_ref().map(|zeros| operand(zeros, "zero_point")),
        })
    }

    /// Writes what gives the weight its type back. onnxruntime folds these nodes when it loads the
    /// model, which it would not do with a DequantizeLinear.
    pub(super) fn widen(&self, builder: &mut Builder<'_>, parts: &Parts) -> Result<Operand> {
        let wide = match (&parts.scales, &parts.zeros) {
            (Some(scales), Some(zeros)) => {
                self.widen_blocks(builder, [&parts.steps, scales, zeros])?
            }
            (Some(scales), None) => {
                let mut dims = vec![1; self.array.rank() - self.channels];
                dims[0] = self.array.dims()[self.channels];
                let scales = reshaped(builder, scales, &dims)?;
                emit!(builder, Mul(Cast(parts.steps, to = DataType::F32), scales))?
            }
            (None, _) => parts.steps.clone(),
        };
        builder.cast(&wide, self.array.dtype())
    }

    fn widen_blocks(&self, builder: &mut Builder<'_>, parts: [&Operand; 3]) -> Result<Operand> {
        let Blocks { matrix, axis, size } = self.blocks;
        let (counts, size) = (self.blocks.counts(), size.min(matrix[axis]));
        let split = |inner: usize| [&counts[..=axis], &[inner], &counts[axis + 1..]].concat();
        let mut padded = matrix;
        padded[axis] = counts[axis] * size;
        let [steps, scales, zeros] = parts.map(|part| builder.cast(part, DataType::F32));
        let mut steps = steps?;
        if padded != matrix {
            let ends = [0, 1].map(|axis| (padded[axis] - matrix[axis]) as i64);
            steps = emit!(builder, Pad(steps, [0, 0, ends[0], ends[1]]))?;
        }
        let steps = reshaped(builder, &steps, &split(size))?;
        let [scales, zeros] = [scales?, zeros?].map(|it| reshaped(builder, &it, &split(1)));
        let mut wide = emit!(builder, Mul(Sub(steps, zeros?), scales?))?;
        if padded != matrix {
            wide = reshaped(builder, &wide, &padded)?;
            wide = emit!(builder, Slice(wide, [0, 0], matrix.map(|size| size as i64)))?;
        }
        reshaped(builder, &wide, self.array.dims())
    }

    /// What the nodes of [`widen`](Self::widen) compute.
    pub(super) fn restored(&self, storage: Storage, evaluate: Evaluate) -> Result<Array> {
        let mut latest = self.forms.restored.borrow_mut();
        if let Some((_, array)) = latest.as_ref().filter(|(known, _)| *known == storage) {
            return Ok(array.clone());
        }
        let parts = self.parts(storage, |array, _| Operand::from(&Value::from(array.clone())))?;
        let wide =
            self.widen(&mut Builder::computing(&mut WorkGraph::default(), evaluate), &parts)?;
        Ok(latest.insert((storage, wide.data()?.into_tensor()?)).1.clone())
    }
}

/// Does nothing to an operand that has these sizes already.
fn reshaped(builder: &mut Builder<'_>, operand: &Operand, dims: &[usize]) -> Result<Operand> {
    if operand.fact.shape().to_fixed().is_some_and(|own| own[..] == *dims) {
        return Ok(operand.clone());
    }
    emit!(builder, Reshape(operand, Vec::from_iter(dims.iter().map(|&size| size as i64))))
}
