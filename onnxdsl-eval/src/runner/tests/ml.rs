//! Models keep, gain or change their import of `ai.onnx.ml` as their nodes need.

use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::{Attributes, Model, Node, ValueInfo};
use onnxdsl_core::schema::ML_DOMAIN;
use onnxdsl_core::{Array, Op, Result, attributes};

use super::{model, run};

/// Applies the operators one after another to `x0`.
fn chain(imported: Option<i64>, x: &Array, steps: &[(Op, Attributes)]) -> Model {
    let name = |k: usize| format!("x{k}");
    let node = |(k, (op, attributes)): (usize, &(Op, Attributes))| {
        Node::new(*op, [name(k)], [name(k + 1)], attributes.clone())
    };
    let nodes = steps.iter().enumerate().map(node).collect();
    let mut model = model(13, vec![ValueInfo::new("x0", x.ty())], nodes, &[&name(steps.len())]);
    model.opsets.0.extend(imported.map(|opset| (ML_DOMAIN.into(), opset)));
    model
}

fn settled(imported: Option<i64>, steps: &[(Op, Attributes)]) -> Result<Option<i64>> {
    let mut model = chain(imported, &Array::vector([0_f32]), steps);
    to_opset(&mut model, 21).map(|()| model.opsets.get(ML_DOMAIN))
}

#[test]
fn the_import_fits_the_nodes() {
    let [scaler, old_trees, new_trees] =
        [Op::Scaler, Op::TreeEnsembleRegressor, Op::TreeEnsemble].map(|op| [(op, attributes!())]);
    assert_eq!(settled(None, &[(Op::Identity, attributes!())]).unwrap(), None);
    assert_eq!(settled(None, &scaler).unwrap(), Some(1));
    assert_eq!(settled(Some(3), &scaler).unwrap(), Some(3));
    assert_eq!(settled(None, &new_trees).unwrap(), Some(5));
    assert_eq!(settled(Some(5), &old_trees).unwrap(), Some(4));
    let encoder = [(Op::LabelEncoder, attributes!(keys_tensor = Array::vector([0_f32])))];
    assert_eq!(settled(Some(2), &encoder).unwrap(), Some(4));
    assert!(settled(Some(6), &scaler).unwrap_err().message().contains("known ones are 1 to 5"));
    let both = [old_trees, new_trees].concat();
    assert!(settled(None, &both).unwrap_err().message().contains("together"));
}

#[test]
fn the_first_label_encoder_translates_both_ways() {
    let encoder = (Op::LabelEncoder, attributes!(classes_strings = &["a", "b"][..]));
    let x = Array::vector(["b", "c"].map(String::from));
    let there_and_back = chain(Some(1), &x, &[encoder.clone(), encoder]);
    let expected = Array::vector(["b", "_Unused"].map(String::from));
    assert_eq!(run(&there_and_back, [("x0", x)]).unwrap(), [expected]);
}
