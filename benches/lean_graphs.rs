//! Exports the scripts that `hand_made.py` has a graph for, into the folder that it is given.

use std::path::PathBuf;

use onnxdsl::prelude::*;

type Floats = Tensor<f32>;

#[script]
fn row(
    #[shape(n, m)] mut x: Floats,
    #[shape()] i: &Tensor<i64>,
    #[shape(m)] new: &Floats,
) -> Floats {
    x[i] = new;
    x
}

#[script]
fn rows(#[shape(n, m)] mut x: Floats, #[shape(16, m)] new: &Floats) -> Floats {
    x[8..24] = new;
    x
}

#[script]
fn column(#[shape(n, m)] mut x: Floats, #[shape(n)] new: &Floats) -> Floats {
    x[ix![:, 5]] = new;
    x
}

#[script]
fn shift(#[shape(n, m)] mut x: Floats) -> Floats {
    x[ix![:, 1:]] = x[ix![:, :-1]];
    x
}

#[script]
fn block(#[shape(n, m)] mut x: Floats) -> Floats {
    x[ix![1:-1, 1:-1]] = 0;
    x
}

#[script]
fn wide(#[shape(n, m)] mut x: Floats, #[shape(n, k)] new: &Floats) -> Floats {
    x[ix![:, 1:]] = new;
    x
}

#[script]
fn cache(
    #[shape(batch, 8, n, 64)] mut x: Floats,
    #[shape()] i: &Tensor<i64>,
    #[shape(batch, 8, k, 64)] new: &Floats,
) -> Floats {
    x[ix![:, :, i:i + new.dim(2)]] = new;
    x
}

#[script]
fn push(#[shape(n, 4)] x: &Floats) -> Floats {
    let mut kept = Sequence::new();
    for row in x {
        if row[0] > 0 {
            kept.push(row * 2);
        }
    }
    kept.stack(0)
}

fn main() -> onnxdsl::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("the folder to write to"));
    macro_rules! save {
        ($($name:ident),*) => {$($name::export().save(folder.join(concat!(stringify!($name), ".onnx")))?;)*};
    }
    save!(row, rows, column, shift, block, wide, cache, push);
    Ok(())
}
