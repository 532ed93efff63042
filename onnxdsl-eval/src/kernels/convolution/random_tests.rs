//! Random convolutions beside the sum that defines them. Their numbers are whole, so all is exact.

use fastrand::Rng;
use onnxdsl_core::DataType::{F32, F64, I8, U8};
use onnxdsl_core::{Array, Op, Result, attributes};

use crate::cases::noise;
use crate::kernels::spatial::apply;

#[test]
fn any_padding_strides_dilations_and_groups() -> Result<()> {
    let random = &mut Rng::with_seed(1);
    for _ in 0..150 {
        let mut pair = |choices: &[usize]| [(); 2].map(|()| *random.choice(choices).unwrap());
        let (kernel, strides, dilations) =
            (pair(&[1, 2, 3]), pair(&[1, 1, 2, 9]), pair(&[1, 1, 2, 7]));
        let (before, after, spare) = (pair(&[0, 0, 1, 8]), pair(&[0, 1, 11]), pair(&[0, 1, 4]));
        let ([batch, groups], [channels, _], [filters, _]) =
            (pair(&[1, 2]), pair(&[1, 3, 5]), pair(&[1, 5, 18]));
        let size = [0, 1].map(|k| {
            ((kernel[k] - 1) * dilations[k]).saturating_sub(before[k] + after[k]) + 1 + spare[k]
        });
        let types = [(); 2].map(|()| random.choice([U8, I8]).unwrap());
        let x = noise(random, types[0], &[batch, groups * channels, size[0], size[1]]);
        let w = noise(random, types[1], &[groups * filters, channels, kernel[0], kernel[1]]);
        let (x_zero, w_zeros) =
            (noise(random, types[0], &[]), noise(random, types[1], &[groups * filters]));
        let list = |sizes: &[usize]| Vec::from_iter(sizes.iter().map(|&it| it as i64));
        let pads = list(&[before, after].concat());
        let attributes = attributes!(
            group = groups as i64,
            strides = list(&strides),
            dilations = list(&dilations),
            pads = pads
        );

        let centred = |bytes: &Array, zeros: Array| {
            apply(Op::Sub, &attributes!(), [bytes.cast(F64)?, zeros.cast(F64)?])
        };
        let wide = [
            centred(&x, x_zero.clone())?,
            centred(&w, w_zeros.reshaped(&[groups * filters, 1, 1, 1])?)?,
        ];
        let found = apply(Op::ConvInteger, &attributes, [x, w, x_zero, w_zeros])?;
        let (x, w) = (wide[0].view::<f64>()?, wide[1].view::<f64>()?);
        let expected = ndarray::ArrayD::from_shape_fn(found.dims(), |at| {
            let term = |channel: usize, tap: [usize; 2]| {
                let [row, column] = [0, 1].map(|k| {
                    (at[2 + k] * strides[k] + tap[k] * dilations[k]).wrapping_sub(before[k])
                });
                let element = x.get([at[0], at[1] / filters * channels + channel, row, column]);
                element.unwrap_or(&0.0) * w[[at[1], channel, tap[0], tap[1]]]
            };
            ndarray::indices([channels, kernel[0], kernel[1]])
                .into_iter()
                .map(|(c, i, j)| term(c, [i, j]))
                .sum::<f64>()
        });
        let expected = Vec::from_iter(expected);
        assert_eq!(found.to_f64s()?, expected, "{attributes:?}");
        for dtype in [F32, F64] {
            let found = apply(Op::Conv, &attributes, [wide[0].cast(dtype)?, wide[1].cast(dtype)?])?;
            assert_eq!(found.to_f64s()?, expected, "{dtype} {attributes:?}");
        }
    }
    Ok(())
}

#[test]
fn padding_that_no_window_reads_takes_no_memory() -> Result<()> {
    const FAR: i64 = 1 << 30;
    let attributes = attributes!(pads = vec![FAR; 4], strides = vec![FAR; 2]);
    let [x, w] = [2_f32, 3.0].map(|it| Array::scalar(it).broadcast_to(&[1, 2, 1, 1]));
    let found = apply(Op::Conv, &attributes, [x?, w?])?;
    assert_eq!(found.into_vec::<f32>()?, [0.0, 0.0, 0.0, 0.0, 12.0, 0.0, 0.0, 0.0, 0.0]);
    Ok(())
}
