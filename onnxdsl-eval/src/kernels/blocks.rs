//! Moves between the channels of an image and square blocks of its pixels.

use onnxdsl_core::{Op, Result};

use crate::call::{Call, Kernel, Outputs, one, unless_empty};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::DepthToSpace, |call| unless_empty(call, depth_to_space)),
    (Op::SpaceToDepth, |call| unless_empty(call, space_to_depth)),
];

fn depth_to_space(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, side, dims) = (call.input(0)?, call.int("blocksize")? as usize, call.output_dims(0)?);
    let (batch, depth, height, width) = (dims[0], dims[1], x.dims()[2], x.dims()[3]);
    let (split, order) = match call.string("mode")? {
        "CRD" => ([batch, depth, side, side, height, width], [0, 1, 4, 2, 5, 3]),
        _ => ([batch, side, side, depth, height, width], [0, 3, 4, 1, 5, 2]),
    };
    one(x.reshaped(&split)?.permuted(&order)?.reshaped(&dims)?)
}

fn space_to_depth(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, side, dims) = (call.input(0)?, call.int("blocksize")? as usize, call.output_dims(0)?);
    let split = [dims[0], x.dims()[1], dims[2], side, dims[3], side];
    let order = match call.string("mode")? {
        "CRD" => [0, 1, 3, 5, 2, 4],
        _ => [0, 3, 5, 1, 2, 4],
    };
    one(x.reshaped(&split)?.permuted(&order)?.reshaped(&dims)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn blocks() {
        check(&[
            "DepthToSpace<blocksize = 2>(int8[1, 8, 1, 1] {0, 1, 2, 3, 4, 5, 6, 7}) = int8[1, 2, 2, 2] {0, 2, 4, 6, 1, 3, 5, 7}",
            "SpaceToDepth<blocksize = 2>(int8[1, 2, 2, 2] {0, 2, 4, 6, 1, 3, 5, 7}) = int8[1, 8, 1, 1] {0, 1, 2, 3, 4, 5, 6, 7}",
            "SpaceToDepth<blocksize = 2, mode = CRD>(string[1, 1, 2, 4] {a, b, c, d, e, f, g, h}) = string[1, 4, 1, 2] {a, c, b, d, e, g, f, h}",
            "DepthToSpace<blocksize = 2>(float[n, 4*c, h, 3]) = float[n, c, 2*h, 6]",
            "DepthToSpace<blocksize = 2>(float[1, 6, 1, 1]) ! no multiple of 4",
            "SpaceToDepth<blocksize = 0>(float[1, 1, 2, 2]) ! `blocksize` is 0",
            "SpaceToDepth<blocksize = 2, mode = RCD>(float[1, 1, 2, 2]) ! the choices are",
        ]);
    }
}
