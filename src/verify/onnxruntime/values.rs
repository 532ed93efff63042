//! Copies values to and from onnxruntime.

use onnxdsl_core::{Array, DataType, Shape, Type, Value};
use ort::memory::Allocator;
use ort::value::{
    DynTensor, DynTensorValueType, DynValue, Sequence, Tensor, TensorElementType, ValueType,
};

use super::session::{Failure, unsupported};

const ELEMENT_TYPES: &[(DataType, TensorElementType)] = &[
    (DataType::Bool, TensorElementType::Bool),
    (DataType::String, TensorElementType::String),
    (DataType::I8, TensorElementType::Int8),
    (DataType::I16, TensorElementType::Int16),
    (DataType::I32, TensorElementType::Int32),
    (DataType::I64, TensorElementType::Int64),
    (DataType::U8, TensorElementType::Uint8),
    (DataType::U16, TensorElementType::Uint16),
    (DataType::U32, TensorElementType::Uint32),
    (DataType::U64, TensorElementType::Uint64),
    (DataType::F16, TensorElementType::Float16),
    (DataType::BF16, TensorElementType::Bfloat16),
    (DataType::F32, TensorElementType::Float32),
    (DataType::F64, TensorElementType::Float64),
    (DataType::F8E4M3FN, TensorElementType::Float8E4M3FN),
    (DataType::F8E4M3FNUZ, TensorElementType::Float8E4M3FNUZ),
    (DataType::F8E5M2, TensorElementType::Float8E5M2),
    (DataType::F8E5M2FNUZ, TensorElementType::Float8E5M2FNUZ),
];

/// Tensors and sequences of them can cross.
pub(super) fn check_type(ty: &Type) -> Result<(), Failure> {
    match ty {
        Type::Unknown => Ok(()),
        Type::Tensor(dtype, _) => their_type(*dtype).map(drop),
        Type::Sequence(item) if item.dtype().is_some() => check_type(item),
        other => Err(unsupported(other)),
    }
}

fn their_type(dtype: DataType) -> Result<TensorElementType, Failure> {
    let found = ELEMENT_TYPES.iter().find(|(ours, _)| *ours == dtype);
    found.map(|&(_, theirs)| theirs).ok_or_else(|| unsupported(dtype))
}

fn our_type(ty: &ValueType) -> Result<DataType, Failure> {
    let found = ELEMENT_TYPES.iter().find(|(_, theirs)| Some(*theirs) == ty.tensor_type());
    found.map(|&(ours, _)| ours).ok_or_else(|| unsupported(ty))
}

pub(super) fn to_ort(value: &Value) -> Result<DynValue, Failure> {
    match value {
        Value::Tensor(array) => Ok(tensor_to_ort(array)?.into_dyn()),
        Value::Sequence { items, .. } if items.is_empty() => Err(unsupported("an empty sequence")),
        Value::Sequence { items, .. } => {
            let items = items.iter().map(|item| tensor_to_ort(item.as_tensor()?));
            Ok(Sequence::new(items.collect::<Result<Vec<_>, _>>()?)?.into_dyn())
        }
        other => Err(unsupported(other.ty())),
    }
}

fn tensor_to_ort(array: &Array) -> Result<DynTensor, Failure> {
    let dims: Vec<i64> = array.dims().iter().map(|&size| size as i64).collect();
    let dense = array.to_dense();
    let Some(bytes) = dense.dense_bytes() else {
        return Ok(Tensor::from_string_array((dims, &*dense.values::<String>()?))?.upcast());
    };
    let mut tensor = DynTensor::new(&Allocator::default(), their_type(array.dtype())?, dims)?;
    if !bytes.is_empty() {
        // SAFETY: the new tensor is dense, in CPU memory, and has the sizes and the element width
        // of `bytes`. The binding has no safe access that is not generic over the element type.
        unsafe { tensor.data_ptr_mut().cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
    }
    Ok(tensor)
}

pub(super) fn from_ort(value: &DynValue) -> Result<Value, Failure> {
    if let ValueType::Sequence(item) = value.dtype() {
        let item_type = Type::tensor(our_type(item)?, Shape::UNKNOWN);
        let items = value.try_extract_sequence::<DynTensorValueType>()?;
        let items = items.iter().map(tensor_from_ort).collect::<Result<_, _>>()?;
        return Ok(Value::sequence(&item_type, items));
    }
    let tensor = value.view().downcast::<DynTensorValueType>();
    tensor_from_ort(&*tensor.map_err(|_| unsupported(value.dtype()))?)
}

fn tensor_from_ort(tensor: &DynTensor) -> Result<Value, Failure> {
    let dtype = our_type(tensor.dtype())?;
    let dims: Vec<usize> = tensor.shape().iter().map(|&size| size as usize).collect();
    let length = dims.iter().product::<usize>() * dtype.size_in_memory();
    let array = if length == 0 {
        Array::zeros(dtype, &dims)
    } else if dtype == DataType::String {
        Array::from_vec(&dims, tensor.try_extract_strings()?.1)
    } else {
        // SAFETY: the session runs on the CPU, where a tensor is dense and its elements are as
        // wide as ours. `tensor` outlives the slice.
        let bytes = unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast::<u8>(), length) };
        Array::from_bytes(dtype, &dims, bytes)
    };
    Ok(array?.into())
}
