//! Another implementation of protobuf reads what is written.

use onnx_protobuf::ModelProto;
use onnx_protobuf::attribute_proto::AttributeType;
use protobuf::Message;

use super::*;
use crate::proto::encode_model;

#[test]
fn another_decoder_finds_the_same_model() {
    let model = ModelProto::parse_from_bytes(&encode_model(&full_model()).unwrap()).unwrap();
    assert_eq!((model.ir_version, model.model_version), (10, -3));
    assert_eq!((&*model.producer_name, &*model.doc_string), ("producer", "model"));
    assert_eq!((&*model.opset_import[1].domain, model.opset_import[1].version), ("local", 1));
    assert_eq!((&*model.metadata_props[0].key, &*model.metadata_props[0].value), ("key", "model"));
    assert_eq!(model.functions[0].node[0].op_type, "Neg");
    assert_eq!(model.functions[0].attribute, ["alpha"]);

    let weight = &model.graph.initializer[0];
    assert_eq!((&*weight.name, &*weight.dims, weight.data_type), ("w", &[2, 1][..], 1));
    assert_eq!(weight.raw_data, [0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0]);
    assert_eq!(model.graph.sparse_initializer[0].dims, [2, 2]);

    let dims = &model.graph.input[0].type_.tensor_type().shape.dim;
    assert_eq!(dims[0].dim_param(), "n");
    assert!(dims[1].has_dim_value() && dims[1].dim_value() == 0);
    assert!(dims[2].value.is_none());
    let has_shape = |at: usize| model.graph.value_info[at].type_.tensor_type().shape.is_some();
    assert!(has_shape(0) && !has_shape(1), "a scalar has a shape, and an unknown rank has none");

    let node = &model.graph.node[0];
    assert_eq!((&*node.name, &*node.domain, &*node.op_type), ("/a b:0", "local", "F"));
    assert_eq!(node.input, ["x", "", "w"]);
    assert_eq!(node.attribute[4].g.node[0].op_type, "If");
    assert_eq!(node.attribute[5].floats, [0.5, f32::INFINITY]);
    assert_eq!(node.attribute[6].ints, [i64::MIN, -1, 300]);
    assert_eq!(node.attribute[7].type_.enum_value(), Ok(AttributeType::INTS));
    assert_eq!(node.attribute[9].tensors[0].string_data, ["é".as_bytes(), b""]);
    assert_eq!(node.attribute[15].ref_attr_name, "alpha");
}
