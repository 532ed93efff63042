//! Rewrites entries of the lists of sizes that nodes read, and mends Resize and Slice with that.

use super::Size;
use super::follower::Follower;
use super::search::Question;
use crate::convert::Target;
use crate::edit::Meaning;
use crate::graph::{Builder, Label, NodeId, Operand, ValueId, WorkGraph};
use crate::infer::resized_axes;
use crate::ir::AttributeValue;
use crate::{Array, DataType, Dim, Op, Result, attributes, bail, emit, ensure, error};

/// What takes the place of one entry.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Entry {
    Number(i64),
    /// The product of changing sizes, times the first number and divided by the second.
    Product(Vec<Size>, i64, i64),
}

impl Follower<'_, '_> {
    /// Lets `write` add nodes before `node`, in the model's opset.
    pub(super) fn write_before<R>(
        &self,
        graph: &mut WorkGraph,
        node: NodeId,
        write: impl FnOnce(&mut Builder<'_>) -> Result<R>,
    ) -> Result<R> {
        let values = graph[node].results().first().map(|&result| graph[result].name().clone());
        let label = Label { node: graph[node].name.clone(), values, origin: None };
        let (place, target) = (graph.before(node), Target::at(self.before.opset));
        write(&mut Builder::new(graph, place).labelled(label).converting(&target))
    }

    pub(super) fn set_input(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        position: usize,
        new: ValueId,
    ) {
        self.released.extend(graph[node].input(position));
        self.mended.push(node);
        graph.set_input(node, position, new);
    }

    /// Changes some entries of the list that `node` reads at `position`.
    pub(super) fn set_entries(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        position: usize,
        entries: &[(usize, Entry)],
    ) -> Result<()> {
        if let Some(list) = graph[node].input(position).filter(|_| !entries.is_empty()) {
            let new = self.edited_list(graph, node, list, entries)?;
            self.set_input(graph, node, position, new);
        }
        Ok(())
    }

    /// A copy of `list` with some other entries, for nodes from `node` on.
    pub(super) fn edited_list(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        list: ValueId,
        entries: &[(usize, Entry)],
    ) -> Result<ValueId> {
        let unknown = || error!("the length of `{}` is not known", graph[list].name());
        let (now, dtype) =
            graph[list].fact.sizes().zip(graph[list].fact.dtype()).ok_or_else(unknown)?;
        let is_own = self.before.graph.has(list);
        let was = is_own.then(|| self.before.graph[list].fact.sizes()).flatten();
        // A number that differs from the old one was computed from the probe.
        let kept = |at: usize| {
            let is_constant = graph[list].stored_constant().is_some()
                || was.as_ref().is_some_and(|it| it.get(at) == now.get(at));
            now[at].fixed().filter(|_| is_constant).map(Entry::Number)
        };
        let given = |at: usize| {
            entries.iter().find(|(position, _)| *position == at).map(|(_, it)| it.clone())
        };
        let all: Vec<_> = (0..now.len()).map(|at| given(at).or_else(|| kept(at))).collect();
        let number = |entry: &Option<Entry>| {
            if let Some(Entry::Number(it)) = entry { Some(*it) } else { None }
        };
        if let Some(numbers) = all.iter().map(number).collect::<Option<Vec<_>>>() {
            let (array, name) = (Array::vector(numbers).cast(dtype)?, graph[list].name().clone());
            return Ok(self.constants.get(graph, &array, Some(name)));
        }
        let list = graph.operand(list);
        self.write_before(graph, node, |builder| {
            let mut part = |(at, entry): (i64, &Option<Entry>)| match entry {
                Some(entry) => self.entry(builder, entry).and_then(|it| builder.cast(&it, dtype)),
                None => emit!(builder, Gather(list, [at])),
            };
            let parts = (0..).zip(&all).map(&mut part).collect::<Result<Vec<_>>>()?;
            let joined =
                builder.apply_with(Op::Concat, &Vec::from_iter(&parts), &attributes!(axis = 0))?;
            Ok(joined.value.expect("the builder writes"))
        })
    }

    /// A list of one element.
    pub(super) fn entry(&self, builder: &mut Builder<'_>, entry: &Entry) -> Result<Operand> {
        let (sizes, times, over) = match entry {
            Entry::Number(number) => return builder.ints(&[*number]),
            Entry::Product(sizes, times, over) => (sizes, *times, *over),
        };
        let mut product = None;
        for size in sizes {
            let graph = &*builder.graph;
            let source = graph
                .outwards(builder.block())
                .find_map(|it| self.sources.get(&(size.clone(), it)));
            let &(value, axis) =
                source.ok_or_else(|| error!("no value that it can read has the new size"))?;
            let (source, axis) = (graph.operand(value), axis as i64);
            let factor = emit!(builder, Gather(Shape(source), [axis]))?;
            product = Some(if product.is_some() {
                emit!(builder, Mul(product, factor))?
            } else {
                factor
            });
        }
        let mut product = product.ok_or_else(|| error!("no size changes"))?;
        let (times, over) = if times % over == 0 { (times / over, 1) } else { (times, over) };
        if times != 1 {
            product = emit!(builder, Mul(product, times))?;
        }
        if over == 1 { Ok(product) } else { emit!(builder, Div(product, over)) }
    }

    /// The entry for a size that was `old`, and that grows in step with each of `sizes`.
    pub(super) fn scaled_entry(&self, old: &Dim, sizes: Vec<Size>) -> Result<Entry> {
        let Size { old: was, new: is } = Size::product(sizes.iter());
        let Some((times, over)) = old.fixed().zip(was.fixed().filter(|&was| was > 0)) else {
            bail!("a size of its result depends on sizes that are not known");
        };
        let stays_fixed = self.before.changes.iter().all(|change| change.wanted.fixed().is_some());
        Ok(match (is * times).exact_div(&was).fixed().filter(|_| stays_fixed) {
            Some(number) => Entry::Number(number),
            None => Entry::Product(sizes, times, over),
        })
    }

    /// The entries of a list that have one value in the old graph and in the probe.
    pub(super) fn baked_entries(
        &self,
        graph: &WorkGraph,
        node: NodeId,
        position: usize,
    ) -> Vec<Option<i64>> {
        let [was, is] = [self.before.graph, graph]
            .map(|it| it.input_fact(node, position).sizes().unwrap_or_default());
        is.iter()
            .enumerate()
            .map(|(at, size)| size.fixed().filter(|_| was.get(at) == Some(size)))
            .collect()
    }

    /// A size that Resize keeps stays kept. A multiple may be meant as one, or as a fixed target.
    pub(super) fn follow_resize(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        meaning: &Meaning,
    ) -> Result<()> {
        const SIZES: usize = 3;
        let Some(input) = self.input_sizes(graph, node, 0) else { return Ok(()) };
        let axes = resized_axes(&meaning.operation(), input.len())?;
        let baked = self.baked_entries(graph, node, SIZES).into_iter().zip(axes).enumerate();
        let (mut kept, mut scaled) = (Vec::new(), Vec::new());
        for (at, (wanted, axis)) in baked.filter(|(_, (_, axis))| input[*axis].changes()) {
            let (size, Some(wanted)) = (&input[axis], wanted.map(Dim::Fixed)) else { continue };
            let list = if wanted == size.old { &mut kept } else { &mut scaled };
            list.push((
                at,
                wanted.exact_div(&size.old) != Dim::Unknown,
                self.scaled_entry(&wanted, vec![size.clone()]),
            ));
        }
        if !scaled.is_empty() {
            let old_result = self.old_result(node).clone();
            let is_first =
                self.choices.pick(node, Question { input, old_result, about: 0 }, 2) == 0;
            if is_first == scaled.iter().all(|(_, is_multiple, _)| *is_multiple) {
                kept.extend(scaled);
            }
        }
        let entries =
            kept.into_iter().map(|(at, _, entry)| Ok((at, entry?))).collect::<Result<Vec<_>>>()?;
        self.set_entries(graph, node, SIZES, &entries)
    }

    /// A Slice that took a whole axis still does. Another that ends at the old size is in doubt.
    pub(super) fn follow_slice(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        meaning: &Meaning,
    ) -> Result<()> {
        const ENDS: usize = 2;
        let was = Meaning::of(self.before.graph, node).and_then(|old| old.slices());
        let (Some(input), Some(was), Some(slices)) =
            (self.input_sizes(graph, node, 0), was, meaning.slices())
        else {
            return Ok(());
        };
        let mut entries = Vec::new();
        for (at, (slice, was)) in slices.iter().zip(&was).enumerate() {
            let Some(old) = input[slice.axis].old.fixed().filter(|_| input[slice.axis].changes())
            else {
                continue;
            };
            let ends_there = slice.step > 0 && slice.end == Some(old) && was.end == slice.end;
            let starts_there =
                slice.step < 0 && slice.start == Some(old - 1) && was.start == slice.start;
            let is_whole = ends_there && slice.start == Some(0);
            ensure!(
                is_whole || !(ends_there || starts_there),
                "its bounds on axis {} reach the old size {old}, and may count from either end",
                slice.axis
            );
            entries.extend(is_whole.then_some((at, Entry::Number(i32::MAX.into()))));
        }
        if let Some(AttributeValue::Ints(ends)) =
            graph[node].attributes.get("ends").filter(|_| !entries.is_empty())
        {
            let mut ends = ends.clone();
            entries.iter().for_each(|(at, _)| ends[*at] = i64::MAX);
            graph[node].attributes.set("ends", ends);
            self.mended.push(node);
            return Ok(());
        }
        if meaning.input(ENDS).is_some_and(|ends| ends.fact.dtype() == Some(DataType::I64)) {
            entries.iter_mut().for_each(|(_, end)| *end = Entry::Number(i64::MAX));
        }
        self.set_entries(graph, node, ENDS, &entries)
    }
}
