//! Attention and rotary embeddings, against their definitions in plain loops.

use onnxdsl::nn::{
    Activation, Attention, GatedMlp, KeyValueCache, Linear, RmsNorm, Rotary, causal_mask,
};
use onnxdsl::prelude::*;
use onnxdsl::testing::assert_close;

use crate::support::assert_mentions;

const HEADS: usize = 4;
const SIZE: usize = 4;
const WIDTH: usize = 3;

type Rows = Vec<Vec<f32>>;

fn numbers(dims: [usize; 2], seed: usize) -> Tensor<f32> {
    let all = (0..dims[0] * dims[1]).map(|at| ((at * at + seed) as f32).sin());
    all.collect::<Tensor<f32>>().reshape(dims)
}

fn attention(key_value_heads: usize) -> Attention {
    let layer = |dims, seed| Linear::new(numbers(dims, seed), None).unwrap();
    let [query, key, value] = [(HEADS, 1), (key_value_heads, 2), (key_value_heads, 3)]
        .map(|(heads, seed)| layer([heads * SIZE, WIDTH], seed));
    Attention::new(query, key, value, layer([WIDTH, HEADS * SIZE], 4), HEADS).unwrap()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn projected(layer: &Linear, rows: &Rows) -> Rows {
    let weight = layer.weight().to_vec();
    rows.iter().map(|row| weight.chunks(row.len()).map(|it| dot(it, row)).collect()).collect()
}

fn turn(rows: &mut Rows, is_interleaved: bool) {
    for (position, row) in rows.iter_mut().enumerate() {
        for (head, pair) in (0..row.len() / SIZE).flat_map(|head| [(head, 0), (head, 1)]) {
            let both = if is_interleaved { [2 * pair, 2 * pair + 1] } else { [pair, pair + 2] };
            let [a, b] = both.map(|at| head * SIZE + at);
            let (sine, cosine) = (position as f32 * [1.0, 0.1][pair]).sin_cos();
            (row[a], row[b]) = (row[a] * cosine - row[b] * sine, row[a] * sine + row[b] * cosine);
        }
    }
}

/// With `rotary`, each query also sees only the positions up to its own.
fn by_definition(
    layer: &Attention,
    x: &Tensor<f32>,
    source: &Tensor<f32>,
    rotary: Option<bool>,
) -> Tensor<f32> {
    let [x, source] = [x, source].map(|it| it.rows().map(|row| row.to_vec()).collect::<Rows>());
    let (mut queries, mut keys) = (projected(layer.query(), &x), projected(layer.key(), &source));
    if let Some(is_interleaved) = rotary {
        turn(&mut queries, is_interleaved);
        turn(&mut keys, is_interleaved);
    }
    let values = projected(layer.value(), &source);
    let mix = |position: usize, element: usize| {
        let head = element / SIZE;
        let shared = head / (HEADS / layer.key_value_heads()) * SIZE;
        let query = &queries[position][head * SIZE..][..SIZE];
        let seen = keys.iter().take(rotary.map_or(usize::MAX, |_| position + 1));
        let weights = Vec::from_iter(seen.map(|key| (dot(query, &key[shared..]) / 2.0).exp()));
        let column = Vec::from_iter(values.iter().map(|value| value[shared + element % SIZE]));
        dot(&weights, &column) / weights.iter().sum::<f32>()
    };
    let mixed = (0..x.len()).map(|at| (0..HEADS * SIZE).map(|it| mix(at, it)).collect()).collect();
    projected(layer.output(), &mixed).into_iter().map(Tensor::from).collect()
}

#[test]
fn decoding_in_two_steps_gives_causal_attention_with_rotary_positions() {
    #[script]
    fn decode(
        #[shape(1, n, 3)] x: &Tensor<f32>,
        layer: &Attention,
        rotary: &Rotary,
    ) -> [Tensor<f32>; 2] {
        let (n, mut cache) = (x.dim(1), layer.empty_cache(1));
        let positions = Tensor::<i64>::arange(0, &n, 1).unsqueeze(0);
        let whole = layer.forward(x, Some(&causal_mask(&n, &n)), Some(&rotary.at(&positions)));
        let steps = [ix![:, :2], ix![:, 2:]].map(|part| {
            let (new, turn) = (x[part], rotary.at(positions[part]));
            let mask = causal_mask(new.dim(1), new.dim(1) + cache.keys.dim(2));
            layer.forward_cached(new, Some(&mask), Some(&turn), &mut cache)
        });
        [whole[0], Tensor::concat(steps, 1)[0]]
    }
    let x = numbers([5, WIDTH], 9);
    for (key_value_heads, is_interleaved) in [(4, false), (2, false), (2, true), (1, true)] {
        let layer = attention(key_value_heads);
        let rotary = Rotary::new(SIZE, 100.0).unwrap().interleaved(is_interleaved);
        for result in decode::verify(&x.unsqueeze(0), &layer, &rotary) {
            assert_close(&result, &by_definition(&layer, &x, &x, Some(is_interleaved)));
        }
    }
}

#[test]
fn cross_attention_reads_the_other_sequence() {
    #[script]
    fn cross(
        #[shape(b, n, 3)] x: &Tensor<f32>,
        #[input] memory: &KeyValueCache,
        layer: &Attention,
    ) -> Tensor<f32> {
        layer.forward_cross(x, memory, None)
    }
    let (layer, x, source) = (attention(2), numbers([2, WIDTH], 5), numbers([6, WIDTH], 6));
    let result = cross::verify(&x.unsqueeze(0), &layer.memory(source.unsqueeze(0)), &layer);
    assert_close(&result.at(0), &by_definition(&layer, &x, &source, None));
}

#[test]
fn a_gated_mlp_and_a_norm_in_half_precision() {
    #[script]
    fn block(
        #[shape(n, 2)] x: &Tensor<f16>,
        norm: &RmsNorm<f16>,
        mlp: &GatedMlp<f16>,
    ) -> Tensor<f32> {
        mlp.forward(norm.forward(x)).cast()
    }
    let mut stored = Weights::new();
    stored.insert("norm.weight", &tensor![1.0_f64, 2.0]).unwrap();
    stored.insert("mlp.gate_proj.weight", &tensor![[1.0_f32, 0.0]]).unwrap();
    stored.insert("mlp.up_proj.weight", &tensor![[0.0_f32, 1.0]].cast::<bf16>()).unwrap();
    stored.insert("mlp.down_proj.weight", &tensor![[0.5_f32]]).unwrap();
    let norm = RmsNorm::load(&stored.prefix("norm").cast::<f16>(), 0.0).unwrap();
    let mlp = GatedMlp::load(&stored.cast::<f16>().prefix("mlp")).unwrap();
    // The squares of these overflow `f16`. The layers then give the activation of 1.
    let x = tensor![[1000.0_f32, 1000.0]].cast();
    use Activation::{Gelu, GeluTanh, Relu, Silu};
    for (activation, expected) in [(Silu, 0.7311), (Gelu, 0.8413), (GeluTanh, 0.8412), (Relu, 1.0)]
    {
        let result = block::verify(&x, &norm, &mlp.clone().activation(activation)).item();
        assert!((result - expected).abs() < 1e-3, "{activation:?} gives {result}");
    }
    assert_mentions(block::export(&norm, &mlp).build().unwrap(), &["mlp.up_proj.weight.T"]);
    assert_mentions(
        RmsNorm::<f32>::load(&stored.prefix("norm"), 0.0).unwrap_err(),
        &["Weights::cast"],
    );
}

#[test]
fn layers_that_do_not_fit_are_refused() {
    let layer = |outputs, inputs| Linear::new(numbers([outputs, inputs], 0), None).unwrap();
    for (keys, values, joined, heads) in [
        (4, 4, 8, 0),
        (4, 4, 8, 3),
        (3, 3, 8, 4),
        (6, 6, 8, 4),
        (0, 0, 8, 4),
        (4, 2, 8, 4),
        (4, 4, 7, 4),
    ] {
        Attention::new(layer(8, 2), layer(keys, 2), layer(values, 2), layer(2, joined), heads)
            .unwrap_err();
    }
    assert_mentions(
        GatedMlp::new(layer(4, 2), layer(4, 2), layer(2, 3)).unwrap_err(),
        &["do not fit"],
    );
    assert_mentions(
        Linear::new(tensor![1.0_f32], None).unwrap_err(),
        &["the weight has the shape [1]"],
    );
    assert_mentions(
        Linear::new(numbers([2, 3], 0), Some(tensor![1.0])).unwrap_err(),
        &["bias", "[2]"],
    );
    for (size, base) in [(3, 10.0), (0, 10.0), (4, 0.0), (4, f64::NAN)] {
        assert_mentions(Rotary::new(size, base).unwrap_err(), &["rotary"]);
    }
}
