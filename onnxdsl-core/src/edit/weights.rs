//! Reads and replaces the tensors that a model stores, wherever they are.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::{Edit, Edited};
use crate::file::NamedArrays;
use crate::graph::Evaluate;
use crate::ir::{AttributeValue, Graph, Initializer, Model, Node, Operation, SparseInitializer};
use crate::{Array, Dim, Name, Op, Result, Type, attributes, ensure, error, suggest};

/// A value that a graph stores.
struct Stored<'a> {
    /// The position of its graph in a walk through the model.
    graph: usize,
    graph_name: &'a Name,
    name: &'a Name,
    contents: Contents<'a>,
}

enum Contents<'a> {
    Dense(Array),
    Sparse(&'a SparseInitializer),
}

/// Every weight under its key. A sparse one is made dense, unless there is no memory for that.
pub fn weights_of(model: &Model, evaluate: Evaluate) -> NamedArrays {
    let dense = |sparse: &SparseInitializer| {
        let attributes =
            attributes![sparse_value = AttributeValue::SparseTensor(sparse.clone().into())];
        let constant = Operation { op: Op::Constant, attributes: &attributes, output_count: 1 };
        evaluate(constant, &mut []).ok()?.pop()?.into_tensor().ok()
    };
    let entry = |(key, stored): (Name, Stored<'_>)| match stored.contents {
        Contents::Dense(array) => Some((key, array)),
        Contents::Sparse(sparse) => Some((key, dense(sparse)?)),
    };
    by_key(model).into_iter().filter_map(entry).collect()
}

/// The model with these arrays in place of the weights that have their keys.
pub fn with_weights(model: &Model, arrays: &NamedArrays, evaluate: Evaluate) -> Result<Edited> {
    let all = by_key(model);
    let index: FxHashMap<_, _> = all.iter().map(|(key, stored)| (key.as_str(), stored)).collect();
    let (mut changes, mut old_sizes) = (FxHashMap::default(), FxHashSet::default());
    for (key, array) in arrays {
        // An archive cannot keep the slash with which PyTorch starts its names.
        let found = index.get(&**key).or_else(|| index.get(&*format!("/{key}")));
        let stored = found.ok_or_else(|| {
            let hint = suggest::hint("weights", key, all.iter().map(|(key, _)| key));
            error!("the model has no weight `{key}`{hint}")
        })?;
        let (dtype, dims) = match &stored.contents {
            Contents::Dense(old) => (old.dtype(), old.dims()),
            Contents::Sparse(old) => (old.values.array.dtype(), &old.dims[..]),
        };
        let given = array.dtype();
        ensure!(
            given == dtype,
            "the weight `{key}` holds {dtype}, but the new one {given}; cast it"
        );
        let differing =
            dims.iter().enumerate().filter(|&(axis, it)| array.dims().get(axis) != Some(it));
        old_sizes.extend(differing.map(|(_, &size)| Dim::Fixed(size as i64)));
        changes.insert((stored.graph, stored.name.clone()), array);
    }
    let (mut changed, mut position) = (model.clone(), 0);
    for root in changed.roots_mut() {
        root.walk_mut(&mut |graph| {
            replace_in(graph, |name| changes.get(&(position, name.clone())).copied());
            position += 1;
        });
    }
    let mut edit = Edit::of_changed(model, &changed, evaluate)?;
    edit.redeclare(|size| old_sizes.contains(size.declared))?;
    if !old_sizes.is_empty() {
        edit.forget_sizes_in_functions();
    }
    edit.finish()
}

/// A weight's key is its name. Where several have one name, those outside the main graph have
/// their graph's name before it, and if need be a number after it.
fn by_key(model: &Model) -> Vec<(Name, Stored<'_>)> {
    let (mut all, mut position) = (Vec::new(), 0);
    for root in model.roots() {
        root.walk(&mut |graph| {
            let stored = |(name, contents)| Stored {
                graph: position,
                graph_name: &graph.name,
                name,
                contents,
            };
            all.extend(contents_of(graph).map(stored));
            position += 1;
        });
    }
    let mut counts = FxHashMap::<Name, usize>::default();
    all.iter().for_each(|stored| *counts.entry(stored.name.clone()).or_default() += 1);
    let mut repeats = FxHashMap::<Name, usize>::default();
    let key = |stored: &Stored<'_>| {
        if stored.graph == 0 || counts[stored.name] == 1 {
            return stored.name.clone();
        }
        let stem = format_smolstr!("{}/{}", stored.graph_name, stored.name);
        let count = repeats.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let key = if *count == 1 { stem.clone() } else { format_smolstr!("{stem}#{count}") };
            if !counts.contains_key(&key) {
                return key;
            }
        }
    };
    let keys: Vec<_> = all.iter().map(key).collect();
    keys.into_iter().zip(all).collect()
}

fn contents_of(graph: &Graph) -> impl Iterator<Item = (&Name, Contents<'_>)> {
    let dense = graph.initializers.iter().map(|it| (&it.name, Contents::Dense(it.array.clone())));
    let sparse = graph.sparse_initializers.iter().map(|it| (&it.values.name, Contents::Sparse(it)));
    dense.chain(sparse).chain(graph.nodes.iter().filter_map(constant))
}

fn constant(node: &Node) -> Option<(&Name, Contents<'_>)> {
    let name = node.outputs.first().filter(|_| node.op_type == Op::Constant.name())?;
    match node.attributes.get("sparse_value") {
        Some(AttributeValue::SparseTensor(sparse)) => Some((name, Contents::Sparse(sparse))),
        _ => Some((name, Contents::Dense(node.constant_value()?))),
    }
}

fn replace_in<'a>(graph: &mut Graph, new: impl Fn(&Name) -> Option<&'a Array>) {
    for sparse in take(&mut graph.sparse_initializers) {
        match new(&sparse.values.name) {
            Some(_) => graph.initializers.push(sparse.values),
            None => graph.sparse_initializers.push(sparse),
        }
    }
    for Initializer { name, array, .. } in &mut graph.initializers {
        new(name).into_iter().for_each(|new| *array = new.clone());
    }
    for node in &mut graph.nodes {
        if let Some(array) = node.outputs.first().and_then(&new) {
            node.attributes = attributes![value = array.clone()];
        }
    }
    for info in graph.inputs.iter_mut().chain(&mut graph.value_info) {
        let contradicts = |ty: &Type| info.ty.unify(ty).is_err();
        if let Some(ty) = new(&info.name).map(Array::ty).filter(contradicts) {
            info.ty = ty;
        }
    }
}
