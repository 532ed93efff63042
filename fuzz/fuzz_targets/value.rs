//! Any bytes are refused, or give a tensor or value that is the same after saving and loading it.

#![no_main]

use onnxdsl_core::proto::{self, Memory};
use onnxdsl_core::{DataType, Shape, Type};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(tensor) = proto::decode_tensor(bytes, &Memory) {
        let saved = proto::encode_tensor(&tensor).unwrap();
        assert_eq!(proto::decode_tensor(&saved, &Memory).unwrap(), tensor);
    }
    let item = || Type::tensor(DataType::F32, Shape::UNKNOWN).into();
    for ty in [Type::Sequence(item()), Type::Optional(item()), Type::Map(DataType::I64, item())] {
        if let Ok((name, value)) = proto::decode_value(bytes, &ty, &Memory) {
            let saved = proto::lay_out_value(&value, &name).unwrap().into_vec().unwrap();
            assert_eq!(proto::decode_value(&saved, &ty, &Memory).unwrap(), (name, value));
        }
    }
});
