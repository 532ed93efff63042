//! Making tensors, reading and writing their data, and values of any type.

use std::hash::{BuildHasher, RandomState};

use onnxdsl::ndarray::{Array2, ShapeBuilder};
use onnxdsl::prelude::*;
use onnxdsl::{DataType, Layout, Value, attempt};

use crate::support::{assert_mentions, grid};

fn by_column() -> Tensor<i32> {
    Array2::from_shape_vec((2, 3).f(), vec![0, 3, 1, 4, 2, 5]).unwrap().into()
}

#[test]
fn sizes_mix_host_numbers_and_graph_values() {
    #[script]
    fn made(#[shape(n, 3)] x: &Tensor<i32>) -> [Tensor<i32>; 5] {
        let n = x.dim(0);
        [
            Tensor::full((1, &n), 7),
            Tensor::ones(x.shape()) + x.zeros_like(),
            Tensor::eye(&n),
            Tensor::arange(0, n.cast::<i32>(), 1),
            x.reshape((-1, n)),
        ]
    }
    let expected = [
        tensor![[7, 7]],
        tensor![[1, 1, 1], [1, 1, 1]],
        tensor![[1, 0], [0, 1]],
        tensor![0, 1],
        tensor![[0, 1], [2, 3], [4, 5]],
    ];
    assert_eq!(made::verify(&by_column()), expected);
    assert_eq!(Tensor::<u8>::ones(()), Tensor::scalar(1));
    assert_mentions(attempt(|| Tensor::<u8>::zeros([-1])).unwrap_err(), &["negative size"]);
}

#[test]
fn large_constructed_tensors_stay_out_of_the_file() {
    #[script]
    fn large(#[shape(2000, 2000)] x: &Tensor<f32>) -> Tensor<f32> {
        let ramp = Tensor::<f32>::arange(0, 2000, 1);
        x.zeros_like()
            + Tensor::<f32>::ones([2000, 2000])
            + Tensor::<f32>::eye(2000)
            + ramp.to_diagonal(0)
    }
    assert!(large::export().build().unwrap().to_bytes().unwrap().len() < 4000);
}

#[test]
fn positions_count_by_row_in_any_layout() {
    let x = by_column();
    assert_eq!((x.len(), x.len_from(-1), x.len_from(2), x.is_scalar()), (6, 3, 1, false));
    assert_eq!((x.get([1, 0]), x.get_flat(1), x.position(&4)), (Some(&3), Some(&1), Some(4)));
    assert_eq!((x.get([0, 3]), x.get([0]), x.get_flat(6)), (None, None, None));
    assert_eq!((x.as_slice(), x.contains(&6)), (None, false));
    let mut copy = [9; 6];
    x.copy_to_slice(&mut copy);
    assert_eq!(copy, [0, 1, 2, 3, 4, 5]);
    assert_eq!(x.to_row_major().as_slice(), Some(&copy[..]));
    assert_mentions(attempt(|| x.copy_to_slice(&mut [0])).unwrap_err(), &["has 6", "has 1"]);
}

#[test]
fn writes_never_show_through_another_handle() {
    let x = grid();
    let mut flat = x.reshape([-1]);
    assert_eq!(flat.view().as_ptr(), x.view().as_ptr());
    flat.set([1], 50);
    assert_eq!((flat.get([1]), &x), (Some(&50), &grid()));
    let mut corner = x.at(ix![:1, :2]);
    corner.fill(7);
    assert_eq!((corner, x), (tensor![[7, 7]], grid()));
    assert_mentions(attempt(|| grid().set([4, 0], 0)).unwrap_err(), &["[4, 0]", "[4, 3]"]);
}

#[test]
fn ndarray_takes_the_memory_back_in_either_order() {
    for (x, layout) in [(grid(), Layout::RowMajor), (by_column(), Layout::ColumnMajor)] {
        assert_eq!(x.layout(), layout);
        let (address, copy) = (x.view().as_ptr(), x.view().to_owned());
        let array = x.into_ndarray();
        assert_eq!((array.as_ptr(), &array), (address, &copy));
    }
    assert_eq!(grid().at(ix![::2]).layout(), Layout::Strided);
    assert_eq!(Tensor::<f32>::zeros([2, 3]).strides(), [3, 1]);
}

#[test]
fn floats_compare_and_hash_by_value() {
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(tensor![0.0_f32]), hasher.hash_one(tensor![-0.0_f32]));
    assert_ne!(hasher.hash_one(tensor![1, 2]), hasher.hash_one(tensor![[1, 2]]));
    assert_mentions(tensor![f32::NAN].compare(&tensor![1.0]).unwrap_err(), &["NaN"]);
}

#[test]
fn a_graph_value_has_no_data() {
    let reads: [fn(&mut Tensor<i32>); 5] = [
        |x| _ = x.get([0]),
        |x| x.fill(0),
        |x| _ = x.iter(),
        |x| _ = x.compare(x),
        |x| _ = RandomState::new().hash_one(x),
    ];
    for read in reads {
        let export = Export::new("reads", |graph| read(&mut graph.input("x", shape![2])));
        assert_mentions(export.build().unwrap_err(), &["has no data"]);
    }
}

#[test]
fn a_model_runs_on_values_of_a_type_learnt_at_run_time() -> onnxdsl::Result<()> {
    #[script]
    fn double(#[shape(n)] x: &Tensor<i16>) -> Tensor<i16> {
        x * 2
    }
    let input = Value::from_bytes(DataType::I16, [2], &[1, 0, 255, 255])?;
    let output: Value = double::export().build()?.run(&input)?;
    assert_eq!((output.dtype(), output.dims()), (Some(DataType::I16), Some(&[2][..])));
    assert_eq!(output.to_bytes()?, [2, 0, 254, 255]);
    assert_eq!(Tensor::try_from(output.cast(DataType::F32)?), Ok(tensor![2.0_f32, -2.0]));
    assert_mentions(output.downcast::<Tensor<u8>>().unwrap_err(), &["uint8", "int16[2]"]);
    assert_mentions(Value::from_bytes(DataType::I4, [1], &[16]).unwrap_err(), &["low 4 bits"]);

    let untyped = Export::new("untyped", |graph| drop(graph.input_of::<Value>("x", shape![])));
    assert_mentions(untyped.build().unwrap_err(), &["needs a type"]);
    Ok(())
}

#[test]
fn values_hold_sequences_optionals_and_maps() -> onnxdsl::Result<()> {
    let sequence = Value::sequence(DataType::I32, [tensor![1].into(), tensor![2, 3].into()])?;
    assert_eq!(sequence.as_sequence().unwrap()[1].downcast(), Ok(tensor![2, 3]));
    assert_eq!(Value::some(sequence.clone())?.to_string(), "Some([[1], [2, 3]])");
    assert!(matches!(Value::none_like(sequence).as_optional(), Some(None)));
    assert_eq!(Value::map(tensor![4_i64, 5], tensor![0.5, 1.0])?.to_string(), "{4: 0.5, 5: 1.0}");
    assert!(Value::sequence(DataType::F32, [tensor![1].into()]).is_err());
    assert!(Value::map(tensor![1], tensor![1, 2]).is_err());
    Ok(())
}
