//! Elementwise arithmetic on broadcast operands.

use onnxdsl_core::{Array, Op, Result, dispatch};

use super::{Kernel, one};
use crate::Outputs;
use crate::call::Call;

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::Add, add)];

fn add(call: &mut Call<'_>) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    let (a, b) = (call.input(0)?.broadcast_to(&dims)?, call.input(1)?.broadcast_to(&dims)?);
    dispatch!(a.dtype(), T in [floats] => {
        let (a, b) = (a.values::<T>()?, b.values::<T>()?);
        one(Array::from_vec(&dims, a.iter().zip(&*b).map(|(a, b)| a + b).collect())?)
    })
}
