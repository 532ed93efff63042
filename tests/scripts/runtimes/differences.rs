//! The rows of the table in `docs/runtimes.md`.

use onnxdsl::prelude::*;
use onnxdsl::{attempt, f16};

use super::vector;
use crate::support::{assert_mentions, int};

type Script<T, U> = fn(&Tensor<T>) -> Tensor<U>;

fn model_of<T: Element, U: Element>(script: Script<T, U>, x: &Tensor<T>) -> Export<'static> {
    let shape = if x.rank() == 1 { shape![n] } else { shape![m, n] };
    Export::new("case", move |graph| {
        let x = graph.input("x", shape);
        graph.output("y", script(&x));
    })
}

/// The eager result and onnxruntime's.
fn both<T: Element, U: Element>(script: Script<T, U>, x: &Tensor<T>) -> [Tensor<U>; 2] {
    [script(x), model_of(script, x).build().unwrap().run_in_onnxruntime(x).unwrap()]
}

/// As text, NaN equals itself and the two zeros differ.
fn text<T: Element>(tensor: Tensor<T>) -> String {
    format!("{:?}", tensor.to_vec())
}

macro_rules! rows {
    ($($name:ident($x:ident: $T:ty = $input:expr) -> $U:ty
        $case:block gives $ours:literal, but $theirs:literal
        $(, while $remedy:block gives $agreed:literal)?;
    )+) => {$(
        #[test]
        fn $name() {
            #[script]
            fn case($x: &Tensor<$T>) -> Tensor<$U> $case
            let input: Tensor<$T> = $input;
            assert_eq!(both(case, &input).map(text), [$ours, $theirs]);
            $(
                #[script]
                fn remedy($x: &Tensor<$T>) -> Tensor<$U> $remedy
                assert_eq!(both(remedy, &input).map(text), [$agreed; 2]);
            )?
        }
    )+};
}

rows! {
    mean_of_nothing(x: f32 = Tensor::zeros([0])) -> f32
        { x.mean(..) } gives "[NaN]", but "[0.0]",
        while { x.sum(..) / x.dim(0).cast::<f32>() } gives "[NaN]";
    max_of_nan(x: f32 = tensor![1.0, f32::NAN, 2.0]) -> f32
        { x.max(..) } gives "[NaN]", but "[2.0]",
        while { op::where_(x.is_nan().any(..), f32::NAN, x.max(..)) } gives "[NaN]";
    argmax_of_nan(x: f32 = tensor![1.0, f32::NAN, 2.0]) -> i64
        { x.argmax(0) } gives "[1]", but "[2]",
        while { op::where_(x.is_nan(), f32::INFINITY, x).argmax(0) } gives "[1]";
    equality_in_f16(x: f16 = tensor![2048].cast()) -> bool
        { x + 1 == x } gives "[true]", but "[false]",
        while { x.cast::<f32>() + 1 == x.cast::<f32>() } gives "[false]";
    large_sum(x: i64 = tensor![(1 << 53) + 1, 2]) -> i64
        { x.sum(..) } gives "[9007199254740995]", but "[9007199254740994]",
        while { x.matmul(Tensor::ones(x.shape())) } gives "[9007199254740995]";
    large_product(x: i32 = tensor![i32::MAX, i32::MAX]) -> i32
        { x.product(..) } gives "[1]", but "[0]",
        while {
            let mut product = Tensor::scalar(1);
            for factor in x {
                product *= factor;
            }
            product
        } gives "[1]";
    long_sum(x: f32 = Tensor::full([1_000_000, 2], 0.1)) -> f32
        { x.sum(0)[0].round() } gives "[100000.0]", but "[100958.0]",
        while { x.cast::<f64>().sum(0)[0].cast() } gives "[100000.0]";
    large_norm(x: f32 = tensor![3e30, 4e30]) -> f32
        { (x.norm(..) / 1e30).round() } gives "[5.0]", but "[inf]",
        while { (x.cast::<f64>().norm(..) / 1e30).round().cast() } gives "[5.0]";
    tail_of_sigmoid(x: f32 = tensor![-20.0]) -> f32
        { (x.sigmoid() * 1e9).round() } gives "[2.0]", but "[0.0]",
        while { (1 / (1 + (-x).exp()) * 1e9).round() } gives "[2.0]";
    log_softmax_of_nan(x: f64 = tensor![0.0, f64::NAN]) -> f32
        { x.log_softmax(0).cast() } gives "[NaN, NaN]", but "[46.0517, NaN]",
        while { x.softmax(0).log().cast() } gives "[NaN, NaN]";
    negative_zero(x: f32 = tensor![-0.0]) -> f32
        { op::where_(x < 1, x, 1) } gives "[-0.0]", but "[0.0]";
    cast_out_of_range(x: f32 = tensor![f32::NAN, f32::INFINITY]) -> i64
        { x.cast() } gives "[0, 9223372036854775807]", but "[-9223372036854775808, -9223372036854775808]",
        while { op::where_(x.is_nan(), 0, x).clip(-100, 100).cast() } gives "[0, 100]";
    cast_near_a_tie(x: f64 = tensor![1.0 + 0.5_f64.powi(11) + 0.5_f64.powi(30)]) -> f16
        { x.cast() } gives "[1.0009766]", but "[1.0]",
        while { x.cast::<f32>().cast() } gives "[1.0]";
    cast_to_a_string(x: f32 = tensor![1e10]) -> String
        { x.cast() } gives r#"["10000000000"]"#, but r#"["1e+10"]"#,
        while { x.cast::<i64>().cast() } gives r#"["10000000000"]"#;
    cast_from_a_string(x: String = tensor!["1e3".to_owned()]) -> i32
        { x.cast() } gives "[1000]", but "[1]",
        while { x.cast::<f64>().round().cast() } gives "[1000]";
    explicit_pow(x: i64 = tensor![3]) -> i64
        { op::pow(x, 39) } gives "[4052555153018976267]", but "[4052555153018976256]",
        while { x.pow(39) } gives "[4052555153018976267]";
    explicit_range(x: f32 = tensor![10_000.0]) -> f32
        { op::range(0, x[0], 0.1)[-1] } gives "[9999.9]", but "[9998.457]",
        while { Tensor::<f32>::arange(0, x[0], 0.1)[-1] } gives "[9999.9]";
    explicit_div(x: i64 = tensor![2]) -> i64
        { op::div(1, x) * x } gives "[0]", but "[1]",
        while { (1 / x) * x } gives "[0]";
    explicit_slice(x: i64 = vector(0..3)) -> i64
        { op::slice(x, -1, i64::MAX, steps = -1) } gives "[]", but "[2, 1, 0]",
        while { x[ix![-1:{i64::MAX}:-1]] } gives "[]";
    explicit_clip(x: f32 = tensor![f32::INFINITY]) -> f32
        { op::clip(x, min = 0) } gives "[inf]", but "[3.4028235e38]",
        while { x.maximum(0) } gives "[inf]";
    resize_of_bytes(x: u8 = tensor![[0, 255]]) -> u8
        { op::resize(x, sizes = [1, 4], mode = "linear") } gives "[0, 64, 191, 255]", but "[0, 63, 191, 255]",
        while { op::resize(x.cast::<f32>(), sizes = [1, 4], mode = "linear").round().cast() } gives "[0, 64, 191, 255]";
}

#[test]
fn some_mistakes_with_no_elements_give_no_elements() {
    let x = Tensor::<i64>::zeros([0, 0]);
    let scripts: [Script<i64, i64>; 2] = [|x| x.reshape((x.dim(1), -1)), |x| x.argmax(0)];
    for script in scripts {
        assert!(attempt(|| script(&x)).is_err());
        let model = model_of(script, &x).build().unwrap();
        assert_eq!(model.run_in_onnxruntime::<Tensor<i64>>(&x).unwrap().to_vec(), []);
    }
}

#[script]
fn seeded(x: &Tensor<f32>) -> Tensor<f32> {
    op::random_uniform_like(x, seed = 1)
}

#[test]
fn a_seed_gives_other_numbers() {
    let [ours, theirs] = both(seeded, &Tensor::zeros([4]));
    assert_ne!(ours, theirs);
}

#[test]
fn subgraphs_that_are_alike_draw_alike() {
    #[script]
    fn draw_if_positive(x: &Tensor<f32>) -> Tensor<f32> {
        if x[0] > 0 { op::random_uniform_like(x) } else { x.clone() }
    }
    #[script]
    fn draws_repeat(x: &Tensor<f32>) -> Tensor<bool> {
        (draw_if_positive(x) == draw_if_positive(x)).all(..)
    }
    assert_eq!(both(draws_repeat, &Tensor::ones([4])).map(|it| it.item()), [false, true]);
}

#[test]
fn a_seed_in_a_loop_draws_anew() {
    #[script]
    fn draws_repeat(x: &Tensor<f32>) -> Tensor<bool> {
        let (_, draws) = op::loop_(2, int(0), |_, state| (Tensor::scalar(true), state, seeded(x)));
        (draws[0] == draws[1]).all(..)
    }
    assert_eq!(both(draws_repeat, &Tensor::ones([4])).map(|it| it.item()), [true, false]);
}

#[test]
fn a_transform_of_400_floats_is_less_precise() {
    // A whole number of turns of a cosine has a single peak, of half the length.
    let x = (Tensor::<f64>::arange(0, 400, 1) * (std::f64::consts::TAU * 190.0 / 400.0)).cos();
    let mut exact = Tensor::<f32>::zeros([201, 2]);
    exact.set([190, 0], 200.0);
    let errors = |script: Script<f32, f32>| {
        both(script, &x.cast()).map(|found| (found - &exact).abs().max(..).item() / 200.0)
    };
    let [ours, theirs] = errors(|x| x.rfft(0));
    assert!(ours < 1e-6 && theirs > 1e-5, "{ours} and {theirs}");
    assert!(errors(|x| x.cast::<f64>().rfft(0).cast()).iter().all(|&error| error < 1e-6));
}

#[test]
fn nothing_is_drawn_from_opset_22_on() {
    let x = Tensor::zeros([4]);
    for script in [seeded, |x: &Tensor<f32>| op::bernoulli(x)] {
        for opset in [22, 28] {
            let model = model_of(script, &x).opset(opset).build().unwrap();
            let error = model.run_in_onnxruntime::<Tensor<f32>>(&x).unwrap_err();
            assert_mentions(error, &["Could not find an implementation for RandomUniformLike"]);
        }
    }
}

#[test]
fn a_check_loses_its_message_under_a_constant_argument() {
    #[script(function, domain = "test")]
    fn guarded(is_strict: &Tensor<bool>, x: &Tensor<f32>) -> Tensor<f32> {
        if is_strict {
            assert!(x > 0, "not positive");
        }
        x.sqrt()
    }
    let x = tensor![-1.0];
    let export = || model_of(|x| guarded(&Tensor::scalar(true), x), &x);
    let [kept, inlined] = [false, true].map(|it| export().inline_functions(it).build().unwrap());
    let failure = |model: &Model| model.run_in_onnxruntime::<Tensor<f32>>(&x).unwrap_err();
    assert_mentions(kept.run::<Tensor<f32>>(&x).unwrap_err(), &["not positive"]);
    assert_mentions(failure(&kept), &["out of data bounds"]);
    assert!(!failure(&kept).message().contains("not positive"));
    assert_mentions(failure(&inlined), &["not positive"]);
}
