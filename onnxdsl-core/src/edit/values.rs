//! What is known of each value of a model, by its name.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::unknown_value;
use super::reading::declarable_type;
use super::{Body, Edit, Trials};
use crate::convert::Belief;
use crate::graph::{Evaluate, ROOT};
use crate::ir::{Model, Node};
use crate::{Arrange, Name, Result, Type, error};

pub struct ValueIndex {
    nodes: Vec<Node>,
    values: FxHashMap<Name, Record>,
}

/// Nodes go by their positions in the index.
struct Record {
    function: Option<Name>,
    ty: Type,
    producer: Option<usize>,
    readers: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Described<'a> {
    pub name: &'a Name,
    pub ty: &'a Type,
    pub producer: Option<&'a Node>,
    readers: &'a [usize],
    nodes: &'a [Node],
}

impl<'a> Described<'a> {
    pub fn readers(self) -> impl ExactSizeIterator<Item = &'a Node> {
        self.readers.iter().map(|&position| &self.nodes[position])
    }
}

impl ValueIndex {
    /// Of several values with one name, the first in the file counts.
    pub fn of(model: &Model, evaluate: Evaluate) -> Result<Self> {
        let mut index = Self { nodes: Vec::new(), values: FxHashMap::default() };
        let mut trials = Trials::new(model, &|_, _| Err(error!("nothing is run")));
        let mut seen = FxHashSet::default();
        Edit::open(model, evaluate)?.for_each_body(Belief::Named, &mut trials, |body| {
            match seen.insert(body.function.cloned()) {
                true => index.add(body),
                false => index.widen(body),
            }
            Ok(())
        })?;
        Ok(index)
    }

    /// `model` is the one that it was made of.
    pub fn get(&self, model: &Model, name: &str) -> Result<Described<'_>> {
        let (name, record) =
            self.values.get_key_value(name).ok_or_else(|| unknown_value(model, name))?;
        let (producer, nodes) =
            (record.producer.map(|position| &self.nodes[position]), &self.nodes[..]);
        Ok(Described { name, ty: &record.ty, producer, readers: &record.readers, nodes })
    }

    fn add(&mut self, body: &Body<'_, '_>) {
        let (graph, nodes) = (&*body.graph, body.graph.nodes_within(ROOT));
        let positions: FxHashMap<_, _> = nodes.iter().copied().zip(self.nodes.len()..).collect();
        self.nodes.extend(nodes.into_iter().map(|node| graph.write_node(node)));
        for value in graph.values_within(ROOT) {
            let mut readers: Vec<_> = graph.readers(value).map(|node| positions[&node]).collect();
            let value = &graph[value];
            let Entry::Vacant(entry) = self.values.entry(value.name().clone()) else { continue };
            readers.arrange();
            readers.dedup();
            let (function, ty) = (body.function.cloned(), declarable_type(&value.fact.ty));
            entry.insert(Record {
                function,
                ty,
                producer: value.producer().map(|it| positions[&it]),
                readers,
            });
        }
    }

    /// A function's value has only the type that holds in every call.
    fn widen(&mut self, body: &Body<'_, '_>) {
        let graph = &*body.graph;
        for value in graph.values_within(ROOT) {
            let record = self.values.get_mut(graph[value].name());
            if let Some(record) =
                record.filter(|it| it.function.as_ref() == body.function && it.ty != Type::Unknown)
            {
                record.ty = record.ty.join(&graph[value].fact.ty).unwrap_or_default();
            }
        }
    }
}
