//! Tests of weights, and of their names in exported models.

use crate::GraphBuilder;
use crate::prelude::*;

fn sample() -> Weights {
    let mut weights = Weights::new();
    for (name, value) in [("layer.1.bias", 1.0_f32), ("layer.1.scale", 2.0), ("layer.10.bias", 3.0)]
    {
        weights.insert(name, &tensor![value, 0.0]).unwrap();
    }
    weights
}

#[test]
fn a_prefix_takes_whole_parts_of_names() {
    let layer = sample().prefix("").prefix("layer").prefix(1);
    assert_eq!(layer.names().collect::<Vec<_>>(), ["bias", "scale"]);
    assert!(layer.contains("bias") && !layer.contains("layer.1.bias"));
    assert_eq!(layer.dtype("bias"), Some(crate::DataType::F32));
    assert_eq!(layer.get_shaped::<f32>("scale", [2]).unwrap(), tensor![2.0, 0.0]);
}

#[test]
fn gets_share_memory_and_writes_stay_private() {
    let weights = sample();
    let [mut a, b] = [(); 2].map(|()| weights.get::<f32>("layer.1.bias").unwrap());
    assert!(a.array().unwrap().is_same_view(b.array().unwrap()));
    a += 1.0;
    weights.clone().insert("layer.1.bias", &a).unwrap();
    assert_eq!(weights.get::<f32>("layer.1.bias").unwrap(), tensor![1.0, 0.0]);
}

#[test]
fn errors_point_at_the_caller_and_say_what_there_is() {
    let weights = sample();
    let cases = [
        (weights.get::<f32>("layer.1.scael").err(), "did you mean `layer.1.scale`"),
        (weights.get::<f32>("scale").err(), "did you mean `layer.1.scale`?"),
        (
            weights.prefix("a.very.long.prefix").get::<f32>("layer.10.bias").err(),
            "mean `layer.10.bias`?",
        ),
        (weights.get::<f32>("zzz").err(), "they look like `layer.1.bias`"),
        (Weights::new().get::<f32>("w").err(), "no weights at all"),
        (weights.get::<f16>("layer.1.bias").err(), "holds float, not float16"),
        (weights.get_shaped::<f32>("layer.1.bias", [1, 2]).err(), "shape [2], not [1, 2]"),
    ];
    for (error, cause) in cases {
        let error = error.unwrap();
        assert!(error.message().contains(cause), "{error} lacks {cause}");
        assert_eq!(error.location().unwrap().file(), file!());
    }
}

#[test]
fn a_prefixed_view_saves_its_own_names() {
    let folder = tempfile::tempdir().unwrap();
    let [safe, stored, deflated] =
        ["w.safetensors", "a.npz", "b.npz"].map(|name| folder.path().join(name));
    let layer = sample().prefix("layer.10");
    layer.save(&safe).unwrap();
    layer.save_npz(&stored).unwrap();
    layer.save_npz_compressed(&deflated).unwrap();
    for (loaded, path) in [
        (Weights::load(&safe), &safe),
        (Weights::load_npz(&stored), &stored),
        (Weights::load_npz(&deflated), &deflated),
    ] {
        let loaded = loaded.unwrap();
        assert_eq!(format!("{loaded:?}"), r#"{"bias": float[2]}"#);
        assert_eq!(loaded.get::<f32>("bias").unwrap(), tensor![3.0, 0.0]);
        assert!(loaded.get::<f32>("bais").unwrap_err().message().contains(path.to_str().unwrap()));
    }
}

/// The initializers of a model from `x` to `y` that adds each of the tensors.
fn initializers(tensors: &[Tensor<f32>]) -> Vec<String> {
    let define = |graph: &mut GraphBuilder| {
        let x = graph.input::<f32>("x", shape![2]);
        graph.output("y", tensors.iter().fold(x, |sum, tensor| sum + tensor));
    };
    let model = Export::new("sum", define).build().unwrap();
    model.graph().initializer_names().map(String::from).collect()
}

#[test]
fn a_weight_is_stored_once_under_its_full_name() {
    let bias = || sample().prefix("layer.1").get::<f32>("bias").unwrap();
    assert_eq!(initializers(&[tensor![1.0, 0.0], bias(), bias().named("tied")]), ["layer.1.bias"]);
}

#[test]
fn a_taken_name_gets_a_suffix() {
    let names = ["x", "y", "w", "w", "w_0", "", "const_0", "add_0"];
    let tensors: Vec<_> =
        (0_u8..).zip(names).map(|(i, name)| Tensor::scalar(f32::from(i)).named(name)).collect();
    assert_eq!(
        initializers(&tensors),
        ["x_0", "y_0", "w", "w_1", "w_0", "const_1", "const_0", "add_0"]
    );
}

#[test]
fn writes_and_derived_tensors_drop_the_name() {
    let named = |first: f32| tensor![first, 0.0].named("w");
    let (mut added, mut assigned) = (named(1.0), named(2.0));
    added += 1.0;
    assigned.set_at(0, 9.0);
    let derived = [added, assigned, -named(3.0), named(4.0).at(0), named(5.0).at(ix![::-1])];
    assert_eq!(initializers(&derived), ["const_0", "const_1", "const_2", "const_3", "const_4"]);
}
