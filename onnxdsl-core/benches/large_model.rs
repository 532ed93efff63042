//! Saves a 3 GiB model to the given path, then again over itself, and reports the heap used.
//!
//! `tests/conformance/run_large_model.py` starts this and runs the result in onnxruntime.

mod heap;

use std::path::PathBuf;
use std::time::Instant;

use onnxdsl_core::ir::{Attributes, Graph, Initializer, Model, Node, Opsets, ValueInfo};
use onnxdsl_core::{Array, DataType, Op, Result, Shape, Type, ensure, file};

/// Each table of `uint32` takes 1 GiB.
const SIDE: usize = 1 << 14;
const TABLES: u32 = 3;
const HEAP_LIMIT: usize = 256 << 20;

fn main() -> Result<()> {
    let Some(path) = std::env::args().skip(1).find(|word| !word.starts_with("--")) else {
        println!("large_model writes 6 GiB, so it runs only when given a path for the model");
        return Ok(());
    };
    let path = PathBuf::from(path);
    let model = lookup_tables()?;
    measure("save", || file::save_model(&model, &path))?;
    drop(model);
    let model = measure("load", || file::load_model(&path))?;
    measure("save over itself", || file::save_model(&model, &path))
}

fn measure<T>(label: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let (outcome, heap) = heap::peak_of(work);
    let outcome = outcome?;
    println!("{label}: {:.1?}, {} KiB of heap beyond the weights", start.elapsed(), heap >> 10);
    ensure!(heap < HEAP_LIMIT, "that is above the limit of {} MiB", HEAP_LIMIT >> 20);
    Ok(outcome)
}

/// Output `k` holds rows of a table that counts up from `k`. The last table is a transposed view.
fn lookup_tables() -> Result<Model> {
    let rows = ValueInfo::new("rows", Type::tensor(DataType::I64, Shape::fixed(&[3])));
    let mut graph = Graph { name: "tables".into(), inputs: vec![rows], ..Graph::default() };
    for k in 0..TABLES {
        let table = Array::from_vec(&[SIDE, SIDE], (k..k + (SIDE * SIDE) as u32).collect())?;
        let table = if k == TABLES - 1 { table.permuted(&[1, 0])? } else { table };
        let (name, output) = (format!("table_{k}"), format!("y_{k}"));
        graph.nodes.push(Node::new(Op::Gather, [&*name, "rows"], [&*output], Attributes::NONE));
        graph.initializers.push(Initializer::new(name, table));
        let ty = Type::tensor(DataType::U32, Shape::fixed(&[3, SIDE]));
        graph.outputs.push(ValueInfo::new(output, ty));
    }
    Ok(Model { ir_version: 10, opsets: Opsets(vec![("".into(), 21)]), graph, ..Model::default() })
}
