//! If, Loop, Scan and SequenceMap as `if`, `for`, `while` and closures.

use super::names::in_op;
use super::syntax::{
    Binding, Block, Expr, Id, LetKind, Statement, Usage, call, declared, named, pattern, text,
    tuple,
};
use super::translator::{Step, Translator};
use crate::graph::{BlockId, ValueId};
use crate::infer::{Fact, ScanLayout};
use crate::{Array, DataType, Op, Result, Shape, Type, bail, ensure, error};

/// What ends a Loop.
#[derive(Clone, Copy)]
enum Repetition {
    /// A `for` over this many trips, which may `break`.
    Counted { trips: Id, breaks: bool },
    /// A `while` on this variable, and perhaps on a number of trips.
    Conditional { goes_on: Id, trips: Option<Id> },
}

fn headed(head: impl IntoIterator<Item = Expr>, block: Block) -> Expr {
    Expr::Joined(head.into_iter().chain([text(" "), Expr::Block(block)]).collect())
}

fn for_head(counter: Id, trips: Expr) -> Vec<Expr> {
    vec![text("for "), declared(counter), text(" in 0.."), trips]
}

fn plain(id: Id) -> Expr {
    Expr::Variable(id, Usage::Plain)
}

impl<'m> Translator<'m> {
    pub(super) fn control(&mut self, step: &Step<'m>) -> Result<Vec<Id>> {
        let results = step.node.results().iter().map(|&it| self.variable_for(it, Some(step.op)));
        let results: Vec<_> = results.collect();
        match step.op {
            Op::If => self.branch(step, results),
            Op::Loop => self.repeat(step, self.subgraph(step, "body")?, &results),
            Op::Scan => self.scan(step, self.subgraph(step, "body")?, results),
            Op::SequenceMap => self.map(step, self.subgraph(step, "body")?, results),
            other => bail!("a script cannot give {other} a graph"),
        }
    }

    /// The shape rule has checked its numbers of outputs, and of inputs that have no default.
    fn subgraph(&self, step: &Step<'m>, attribute: &str) -> Result<BlockId> {
        let is_valid = step.node.is_control() && !self.broken.contains(&step.id);
        let block = self.graph.subgraph(step.id, attribute).filter(|_| is_valid);
        block.ok_or_else(|| error!("its `{attribute}` is not valid"))
    }

    /// A graph as a block whose result is its outputs.
    fn body(&mut self, body: BlockId, inputs: &[Id]) -> Result<Expr> {
        let block = self.block(|this| {
            let outputs = this.graph(body, inputs)?;
            Ok(Some(this.owned(&outputs)))
        });
        block.map(Expr::Block)
    }

    /// The value that an output is a copy of, or else the output itself.
    fn source(&self, body: BlockId, position: usize) -> ValueId {
        let mut value = self.graph[body].outputs()[position].value();
        while let Some(copy) = self.graph[value].producer().map(|node| &self.graph[node])
            && let Some(copied) =
                copy.input(0).filter(|_| copy.is(Op::Identity) && copy.parent() == body)
        {
            value = copied;
        }
        value
    }

    fn bind_mutable(&mut self, id: Id, value: Expr) {
        self.write(Some(Binding::new(declared(id), LetKind::Mutable)), value);
    }

    fn flag(&self, id: Id) -> Option<bool> {
        self.values[id].constant.as_ref()?.item().ok()
    }

    pub(super) fn is_optional(&self, id: Id) -> bool {
        matches!(self.values[id].fact.ty, Type::Optional(_))
    }

    /// A value for the variable `place`. ONNX lets an item stand for an optional that holds it.
    fn value_for(&mut self, place: Id, value: Id) -> Expr {
        match (self.is_optional(place), self.is_optional(value)) {
            (true, false) => self.some(value),
            (false, true) => plain(value).method("get", []),
            _ => self.tensor(value, Usage::Owned),
        }
    }

    fn branch(&mut self, step: &Step<'m>, results: Vec<Id>) -> Result<Vec<Id>> {
        let condition = step.input(0).ok_or_else(|| error!("it has no condition"))?;
        // The other branch need not be valid for these inputs.
        if let Some(Ok(holds)) = self.values[condition].fact.constant().map(Array::item::<bool>) {
            let taken = self.subgraph(step, if holds { "then_branch" } else { "else_branch" })?;
            return self.graph(taken, &[]);
        }
        let mut arm = |attribute| self.body(self.subgraph(step, attribute)?, &[]);
        let (then, otherwise) = (arm("then_branch")?, arm("else_branch")?);
        let condition = self.tensor(condition, Usage::Plain);
        self.bind(pattern(&results), Expr::If([condition, then, otherwise].into()));
        Ok(results)
    }

    fn repeat(&mut self, step: &Step<'m>, body: BlockId, results: &[Id]) -> Result<Vec<Id>> {
        let initial: Vec<Id> = step.inputs.iter().skip(2).flatten().copied().collect();
        let (mut inputs, carried) = (self.parameters(body), initial.len());
        ensure!(inputs.len() == carried + 2, "its body does not fit its inputs and outputs");

        let mut variables = Vec::new();
        for (position, &first) in initial.iter().enumerate() {
            let state = inputs[position + 2];
            if Some(self.source(body, position + 1)) == self.values[state].original {
                inputs[position + 2] = first;
                continue;
            }
            let first = self.value_for(state, first);
            self.bind_mutable(state, first);
            variables.push((state, position + 1));
        }
        let rows = results[carried..].iter().map(|&stack| self.rows_of(stack));
        let rows = rows.collect::<Result<Vec<_>>>()?;

        let (counter, repetition) = (inputs[0], self.repetition(step, body, inputs[1])?);
        let mut counts = false;
        let head = match repetition {
            Repetition::Counted { trips, .. } => {
                inputs[1] = self.constant("", Array::scalar(true));
                let count = self.tensor(trips, Usage::Plain);
                let is_vector = self.rank(trips).is_some_and(|rank| rank > 0);
                for_head(
                    counter,
                    if is_vector { count.method("reshape", [tuple([])]) } else { count },
                )
            }
            Repetition::Conditional { goes_on, trips } => {
                variables.push((goes_on, 0));
                counts = trips.is_some()
                    || !self.graph[self.graph[body].parameters()[0]].uses().is_empty();
                if counts {
                    self.bind_mutable(counter, text("Tensor::scalar(0_i64)"));
                }
                self.values[goes_on].hint = "goes_on".into();
                let mut condition = plain(goes_on);
                if let Some(trips) = trips {
                    let has_trips = plain(counter).binary("<", self.operand(trips, Usage::Pinned));
                    condition = condition.binary("&&", has_trips);
                }
                vec![text("while "), condition]
            }
        };

        let block = self.block(|this| {
            let outputs = this.graph(body, &inputs)?;
            this.push_rows(&rows, &outputs[carried + 1..]);
            let breaks = matches!(repetition, Repetition::Counted { breaks: true, .. });
            let goes_on = this.variable("goes_on", None, Fact::default());
            let condition = this.tensor(outputs[0], Usage::Owned);
            this.bind(declared(goes_on), condition);
            // One assignment, since each new value is computed from the old ones.
            let values = variables.iter().map(|&(state, at)| this.value_for(state, outputs[at]));
            let values = values.collect::<Vec<_>>();
            if !values.is_empty() {
                let places = tuple(variables.iter().map(|&(state, _)| plain(state)));
                this.write(None, places.binary("=", tuple(values)));
            }
            if counts {
                this.write(None, plain(counter).binary("+=", text(1)));
            }
            if breaks {
                let statements = vec![Statement { binding: None, value: text("break") }];
                let stops = Expr::Variable(goes_on, Usage::Pinned).prefixed("!");
                this.write(None, headed([text("if "), stops], Block { statements, result: None }));
            }
            Ok(None)
        })?;
        self.write(None, headed(head, block));

        let mut outputs = Vec::new();
        for (&state, &result) in inputs[2..].iter().zip(results) {
            let is_unknown = self.values[result].fact.ty == Type::Unknown;
            if is_unknown || self.is_optional(state) == self.is_optional(result) {
                outputs.push(state);
            } else {
                let value = self.value_for(result, state);
                self.bind(declared(result), value);
                outputs.push(result);
            }
        }
        for (&rows, &stack) in rows.iter().zip(&results[carried..]) {
            self.bind(declared(stack), plain(rows).method("stack", [text(0)]));
            outputs.push(stack);
        }
        Ok(outputs)
    }

    /// `goes_on` is the body's second input, which gets its variable here if it needs one.
    fn repetition(&mut self, step: &Step<'m>, body: BlockId, goes_on: Id) -> Result<Repetition> {
        let (trips, first) = (step.input(0), step.input(1));
        let next = self.source(body, 0);
        let stays_true = Some(next) == self.values[goes_on].original
            || self.graph[next].fact.constant().is_some_and(|flag| flag.item() == Ok(true));
        match (trips, first) {
            (None, None) => bail!("it has neither a trip count nor a condition, so it never ends"),
            // With no condition among the inputs, the body's is ignored.
            (Some(trips), None) => Ok(Repetition::Counted { trips, breaks: false }),
            (Some(trips), Some(first)) if self.flag(first) == Some(true) => {
                Ok(Repetition::Counted { trips, breaks: !stays_true })
            }
            (_, Some(first)) => {
                let first = self.tensor(first, Usage::Owned);
                self.bind_mutable(goes_on, first);
                Ok(Repetition::Conditional { goes_on, trips })
            }
        }
    }

    /// An empty sequence, for the rows of a scan output.
    fn rows_of(&mut self, stack: Id) -> Result<Id> {
        let dtype =
            self.dtype(stack).ok_or_else(|| error!("the type of a scan output is unknown"))?;
        let ty = Type::Sequence(Type::Tensor(dtype, Shape::UNKNOWN).into());
        let rows = self.variable(&self.values[stack].name.clone(), Some(Op::Loop), ty.into());
        self.bind_mutable(rows, self.made(rows, "new")?);
        Ok(rows)
    }

    fn push_rows(&mut self, sequences: &[Id], rows: &[Id]) {
        for (&sequence, &row) in sequences.iter().zip(rows) {
            let row = self.tensor(row, Usage::Lent);
            self.write(None, plain(sequence).method("push", [row]));
        }
    }

    fn scan(&mut self, step: &Step<'m>, body: BlockId, results: Vec<Id>) -> Result<Vec<Id>> {
        let inputs: Vec<Id> = step.inputs.iter().flatten().copied().collect();
        let parameters = self.parameters(body);
        ensure!(parameters.len() == inputs.len(), "its body does not fit its inputs and outputs");
        let states = ScanLayout::of(&step.operation(), inputs.len())?.state_count;
        let block = self.block(|this| {
            let outputs = this.graph(body, &parameters)?;
            Ok(Some(tuple([this.owned(&outputs[..states]), this.owned(&outputs[states..])])))
        })?;
        let (state, rows) = parameters.split_at(states);
        let head = Expr::Joined(vec![pattern(state), text(", "), pattern(rows)]);
        let mut argument = |group: &[Id]| match *group {
            [only] => self.tensor(only, Usage::Plain),
            _ => self.owned(group),
        };
        let closure = Expr::Closure([head, Expr::Block(block)].into());
        let mut arguments = vec![argument(&inputs[..states]), argument(&inputs[states..]), closure];
        for attribute in step.attributes().filter(|attribute| attribute.name.starts_with("scan_")) {
            arguments.push(named(&in_op(&attribute.name), self.attribute(attribute)?));
        }
        let names = tuple([pattern(&results[..states]), pattern(&results[states..])]);
        self.bind(names, call("op::scan", arguments));
        Ok(results)
    }

    /// A closure for one sequence in and one out, and otherwise a `for` over their positions.
    fn map(&mut self, step: &Step<'m>, body: BlockId, results: Vec<Id>) -> Result<Vec<Id>> {
        let inputs: Vec<Id> = step.inputs.iter().flatten().copied().collect();
        let (mut items, mut sequences) = (self.parameters(body), Vec::new());
        ensure!(items.len() == inputs.len(), "its body does not fit its inputs");
        for (item, &input) in items.iter_mut().zip(&inputs) {
            match self.values[input].fact.ty {
                Type::Tensor(..) => *item = input,
                _ => sequences.push((*item, input)),
            }
        }
        if let ([(item, sequence)], [result]) = (&sequences[..], &results[..]) {
            let closure = Expr::Closure([declared(*item), self.body(body, &items)?].into());
            self.bind(declared(*result), call("op::sequence_map", [plain(*sequence), closure]));
            return Ok(results);
        }
        for &result in &results {
            self.bind_mutable(result, self.made(result, "new")?);
        }
        let position =
            self.variable("i", None, Type::Tensor(DataType::I64, Shape::scalar()).into());
        let block = self.block(|this| {
            for &(item, sequence) in &sequences {
                this.bind(declared(item), plain(sequence).index(plain(position)));
            }
            let outputs = this.graph(body, &items)?;
            this.push_rows(&results, &outputs);
            Ok(None)
        })?;
        self.write(None, headed(for_head(position, plain(inputs[0]).method("len", [])), block));
        Ok(results)
    }
}
