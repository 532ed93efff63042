//! Runs the cases of `judge_methods.py`: eagerly, and as an export in the evaluator.
//!
//! A line of input has a case's path, its method, element type and opset, and the shape that each
//! argument is declared with, or `-` for a constant. The arguments are in `<path>.npz`. This writes
//! `<path>.onnx`, `<path>.eager.npz` and `<path>.evaluator.npz`, or a `.txt` with the error instead.

use std::cell::RefCell;
use std::{fs, io};

use onnxdsl::prelude::*;
use onnxdsl::{Axes, GraphBuilder, MelFilters, MelScale, Padding, Result, Value, attempt};

struct Arguments<'a> {
    stored: &'a Weights,
    shapes: &'a [&'a str],
    graph: Option<RefCell<&'a mut GraphBuilder>>,
}

/// Whether axes are kept, and then the axes; `None` for all.
struct AnyAxes(bool, Option<Vec<i64>>);

impl Axes for AnyAxes {
    fn listed(&self) -> Option<Vec<i64>> {
        self.1.clone()
    }

    fn are_kept(&self) -> bool {
        self.0
    }
}

impl Arguments<'_> {
    fn get<T: Element>(&self, at: usize) -> Tensor<T> {
        match (&self.graph, self.shapes[at]) {
            (None, _) | (_, "-") => self.host(at),
            (Some(graph), shape) => {
                graph.borrow_mut().input(&format!("a{at}"), shape.parse().unwrap())
            }
        }
    }

    fn host<T: Element>(&self, at: usize) -> Tensor<T> {
        self.stored.get(format_args!("a{at}")).unwrap()
    }

    fn ints(&self, at: usize) -> Tensor<i64> {
        self.get(at)
    }

    fn axis(&self, at: usize) -> i64 {
        self.host(at).item()
    }

    /// The first two elements say whether the axes are kept, and whether they are all.
    fn axes(&self, at: usize) -> AnyAxes {
        let code = self.host::<i64>(at).to_vec();
        AnyAxes(code[0] == 1, (code[1] == 0).then(|| code[2..].to_vec()))
    }

    fn widths(&self, at: usize) -> Vec<(Tensor<i64>, Tensor<i64>)> {
        let (all, count) = (self.ints(at), self.host::<i64>(at).dims()[0]);
        (0..count).map(|axis| (all.at(ix![axis, 0]), all.at(ix![axis, 1]))).collect()
    }

    fn sizes(&self, at: usize) -> Vec<Tensor<i64>> {
        let all = self.ints(at);
        (0..self.host::<i64>(at).len()).map(|axis| all.at(axis)).collect()
    }
}

macro_rules! methods {
    ($($table:ident<$T:ident: $bound:ident>($x:ident, $a:ident) {
        $($name:ident => $($result:expr),+;)*
    })*) => {$(
        fn $table<$T: $bound>(name: &str, $a: &Arguments<'_>) -> Option<Vec<Value>> {
            let $x = || $a.get::<$T>(0);
            match name {
                $(stringify!($name) => Some([$($result.into_values()),+].concat()),)*
                _ => None,
            }
        }
    )*};
}

trait IntoValues {
    fn into_values(self) -> Vec<Value>;
}

impl<T: Element> IntoValues for Tensor<T> {
    fn into_values(self) -> Vec<Value> {
        vec![self.into()]
    }
}

impl<T: Element, const N: usize> IntoValues for [Tensor<T>; N] {
    fn into_values(self) -> Vec<Value> {
        self.map(Value::from).into()
    }
}

impl<T: Element> IntoValues for (Tensor<T>, Tensor<i64>) {
    fn into_values(self) -> Vec<Value> {
        vec![self.0.into(), self.1.into()]
    }
}

impl IntoValues for Vec<Value> {
    fn into_values(self) -> Self {
        self
    }
}

const PADDINGS: [Padding; 9] = [
    Padding::Edge,
    Padding::Reflect,
    Padding::Symmetric,
    Padding::Wrap,
    Padding::LinearRamp,
    Padding::Maximum,
    Padding::Minimum,
    Padding::Mean,
    Padding::Median,
];

methods! {
    of_elements<T: Element>(x, a) {
        broadcast_to => x().broadcast_to(a.sizes(1));
        count_nonzero => x().count_nonzero(a.axes(1));
        fftshift => x().fftshift(a.axes(1));
        flip => x().flip(a.axes(1));
        full_like => x().full_like(a.host(1).item());
        ifftshift => x().ifftshift(a.axes(1));
        isin => x().isin(a.get(1));
        meshgrid => Tensor::meshgrid([x(), a.get(1), a.get(2)]);
        meshgrid_ij => Tensor::meshgrid_ij([x(), a.get(1), a.get(2)]);
        move_axis => x().move_axis(a.axis(1), a.axis(2));
        nonzero => x().nonzero();
        one_hot => a.get::<i32>(0).one_hot::<T>(a.ints(1));
        ones_like => x().ones_like();
        pad => x().pad(a.widths(1), a.get(2));
        pad_with => x().pad_with(a.widths(1), PADDINGS[a.axis(2) as usize]);
        put_along_axis => {
            let mut x = x();
            x.put_along_axis(a.ints(1), a.get(2), a.axis(3));
            x
        };
        repeat => x().repeat(a.ints(1), a.axes(2));
        roll => x().roll(a.ints(1), a.axes(2));
        select => a.get::<bool>(2).select(x(), a.get(1));
        sliding_windows => x().sliding_windows(a.ints(1), a.axis(2));
        sliding_windows_by => x().sliding_windows_by(a.ints(1), a.ints(3), a.axis(2));
        take => x().take(a.ints(1), a.axes(2));
        take_along_axis => x().take_along_axis(a.ints(1), a.axis(2));
        tile => x().tile(a.sizes(1));
        unique => x().unique();
        unique_all => {
            let (values, first, inverse, counts) = x().unique_all();
            vec![values.into(), first.into(), inverse.into(), Value::from(counts)]
        };
        unique_counts => x().unique_counts();
        unique_inverse => x().unique_inverse();
        unstack => x().unstack::<2>(a.axis(1));
    }
    of_numbers<T: Number>(x, a) {
        argsort => x().argsort(a.axes(1));
        argsort_descending => x().argsort_descending(a.axes(1));
        cumprod => x().cumprod(a.axes(1));
        cumsum => x().cumsum(a.axes(1));
        diff => x().diff(a.axis(1));
        matrix_power => x().matrix_power(a.axis(1) as u32);
        outer => x().outer(a.get(1));
        remainder => x().remainder(a.get(1));
        searchsorted => x().searchsorted(a.get(1));
        searchsorted_right => x().searchsorted_right(a.get(1));
        sort => x().sort(a.axes(1));
        sort_descending => x().sort_descending(a.axes(1));
        square => x().square();
        tensordot => x().tensordot(a.get(1), a.axes(2), a.axes(3));
        top_k => x().top_k(a.ints(1), a.axis(2));
        trace => x().trace(a.axis(1));
        vecdot => x().vecdot(a.get(1), a.axis(2));
    }
    of_integers<T: Integer>(x, a) {
        bincount => x().bincount(a.ints(1));
        bincount_weighted => x().bincount_weighted(a.get::<f32>(2), a.ints(1));
    }
    of_floats<T: Float>(x, a) {
        acos => x().acos();
        acosh => x().acosh();
        asin => x().asin();
        asinh => x().asinh();
        atan => x().atan();
        atan2 => x().atan2(a.get(1));
        atanh => x().atanh();
        copysign => x().copysign(a.get(1));
        cosh => x().cosh();
        cross => x().cross(a.get(1), a.axis(2));
        det => x().det();
        expm1 => x().expm1();
        fft => x().fft(a.axes(1));
        fftfreq => Tensor::fftfreq(a.ints(1), x());
        hypot => x().hypot(a.get(1));
        ifft => x().ifft(a.axes(1));
        interp => x().interp(a.get(1), a.get(2));
        irfft => x().irfft(a.ints(2), a.axes(1));
        is_finite => x().is_finite();
        linspace => Tensor::linspace(x(), a.get(1), a.ints(2));
        log10 => x().log10();
        log1p => x().log1p();
        log2 => x().log2();
        logaddexp => x().logaddexp(a.get(1));
        logsumexp => x().logsumexp(a.axes(1));
        median => x().median(a.axes(1));
        mel_filters => mel_filters::<T>(&a.host(0).to_vec());
        nan_to_num => x().nan_to_num();
        nan_to_num_with => x().nan_to_num_with(a.get(1), a.get(2), a.get(3));
        nextafter => x().nextafter(a.get(1));
        quantile => x().quantile(a.get(2), a.axes(1));
        rfft => x().rfft(a.axes(1));
        rfftfreq => Tensor::rfftfreq(a.ints(1), x());
        rsqrt => x().rsqrt();
        signbit => x().signbit();
        silu => x().silu();
        sinh => x().sinh();
        std => x().std(a.axes(1));
        std_with => x().std_with(a.host::<f64>(2).item(), a.axes(1));
        tan => x().tan();
        trunc => x().trunc();
        var => x().var(a.axes(1));
        var_with => x().var_with(a.host::<f64>(2).item(), a.axes(1));
        vector_norm => x().vector_norm(a.host::<f64>(2).item(), a.axes(1));
    }
}

fn mel_filters<T: Float>(settings: &[u32]) -> Tensor<T> {
    let &[rate, size, bands, lowest, highest, is_htk, is_normalized] = settings else {
        panic!("there are seven settings")
    };
    MelFilters::new(rate, size as usize, bands as usize)
        .frequencies(lowest, highest)
        .scale(if is_htk == 1 { MelScale::Htk } else { MelScale::Slaney })
        .normalized(is_normalized == 1)
        .to_tensor()
}

fn call(name: &str, dtype: &str, a: &Arguments<'_>) -> Vec<Value> {
    macro_rules! by_type {
        ($($text:literal: $T:ty = $($table:ident)|*;)*) => {
            match dtype {
                $($text => of_elements::<$T>(name, a)$(.or_else(|| $table::<$T>(name, a)))*,)*
                _ => None,
            }
        };
    }
    let results = by_type! {
        "bool": bool = ;
        "str": String = ;
        "int8": i8 = of_numbers | of_integers;
        "int16": i16 = of_numbers | of_integers;
        "int32": i32 = of_numbers | of_integers;
        "int64": i64 = of_numbers | of_integers;
        "uint8": u8 = of_numbers | of_integers;
        "uint16": u16 = of_numbers | of_integers;
        "uint32": u32 = of_numbers | of_integers;
        "uint64": u64 = of_numbers | of_integers;
        "float16": f16 = of_numbers | of_floats;
        "float32": f32 = of_numbers | of_floats;
        "float64": f64 = of_numbers | of_floats;
    };
    results.unwrap_or_else(|| panic!("there is no `{name}` for {dtype}"))
}

fn report(path: String, results: Result<Vec<Value>>) -> Result<()> {
    let mut named = Weights::new();
    match results {
        Ok(results) => {
            (0..).zip(&results).try_for_each(|(at, value)| named.insert_value(at, value))?;
            named.save_npz(path + ".npz")
        }
        Err(error) => Ok(fs::write(path + ".txt", error.message())?),
    }
}

fn main() -> Result<()> {
    for line in io::stdin().lines() {
        let line = line?;
        let words: Vec<&str> = line.split(' ').collect();
        let [path, name, dtype, opset, shapes @ ..] = &words[..] else {
            panic!("bad line: {line}")
        };
        let stored = &Weights::load_npz(format!("{path}.npz"))?;
        let eager = attempt(|| call(name, dtype, &Arguments { stored, shapes, graph: None }));
        report(format!("{path}.eager"), eager)?;

        let export = Export::new(name, |graph| {
            let arguments = Arguments { stored, shapes, graph: Some(RefCell::new(graph)) };
            let results = call(name, dtype, &arguments);
            graph.output("result", results);
        });
        let run = |model: Model| {
            model.save(format!("{path}.onnx"))?;
            let inputs = model.graph().inputs().map(|input| stored.get_value(input.name()));
            model.run(inputs.collect::<Result<Vec<_>>>()?)
        };
        let model = export.opset(opset.parse().unwrap()).build();
        report(format!("{path}.evaluator"), model.and_then(run))?;
    }
    Ok(())
}
