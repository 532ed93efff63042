//! Inference along a graph, node by node.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inferred::first_output;
use super::{Conclusions, Fact, Facts, Inferred, Subgraphs, infer_in_graph};
use crate::ir::{Graph, Node};
use crate::schema::Operation;
use crate::{DataType, Name, Result, Shape, Type, error};

/// What is known of the values of a graph, and of the graphs around it.
///
/// The caller takes it through the nodes in order, so a pass can rewrite them on the way.
#[derive(Default)]
pub struct Scope<'a> {
    facts: FxHashMap<Name, Fact>,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    /// Starts from what `graph` stores and declares. Declarations are believed, as runtimes do.
    pub fn new(graph: &Graph, outer: Option<&'a Scope<'a>>) -> Self {
        let declared = graph.value_info.iter().chain(&graph.outputs);
        let mut facts: FxHashMap<Name, Fact> = declared
            .filter(|info| info.ty != Type::Unknown)
            .map(|info| (info.name.clone(), believed(&info.ty).into()))
            .collect();
        for stored in &graph.initializers {
            facts.insert(stored.name.clone(), stored.array.clone().into());
        }
        for sparse in &graph.sparse_initializers {
            let ty = Type::Tensor(sparse.values.array.dtype(), Shape::fixed(&sparse.dims));
            facts.insert(sparse.values.name.clone(), ty.into());
        }
        // Last, because an initializer that is also an input is only a default.
        for input in &graph.inputs {
            facts.insert(input.name.clone(), input.ty.clone().into());
        }
        Self { facts, outer }
    }

    /// Nothing is known of a name that has not been met.
    pub fn fact(&self, name: &str) -> &Fact {
        self.outwards().find_map(|scope| scope.facts.get(name)).unwrap_or(Fact::nothing())
    }

    /// How many graphs lie around this one.
    pub(super) fn depth(&self) -> usize {
        self.outwards().count() - 1
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// Checks a node of the newest opset, and says what is known of its outputs.
    pub fn infer(&self, node: &Node) -> Result<Facts> {
        self.conclude(node).map(|(outputs, _)| outputs)
    }

    /// What is known inside the body of a Loop, Scan or SequenceMap, unless it breaks its rule.
    pub fn infer_body(&self, node: &Node) -> Option<Inferred> {
        self.conclude(node).ok()?.1.pop().map(|(_, body)| body)
    }

    pub(crate) fn conclude(&self, node: &Node) -> Result<Conclusions> {
        let output_count = node.outputs.len();
        let Some(op) = node.op() else {
            return Ok((Facts::from_elem(Fact::default(), output_count), Vec::new()));
        };
        let inputs: SmallVec<[Option<&Fact>; 4]> =
            node.inputs.iter().map(|name| (!name.is_empty()).then(|| self.fact(name))).collect();
        if node.attributes.has_references() {
            let types = inputs.iter().map(|input| input.map(|fact| &fact.ty));
            let outputs = op.newest().check_types(types, output_count)?;
            return Ok((outputs.map(Fact::from).collect(), Vec::new()));
        }
        let operation = Operation { op, attributes: &node.attributes, output_count };
        let mut inside = ByName { scope: self, operation, kept: Vec::new() };
        Ok((infer_in_graph(operation, &inputs, Some(&mut inside))?, inside.kept))
    }

    /// Adds `fact` to what is known of `name`. It replaces a declaration that contradicts it.
    pub fn record(&mut self, name: &Name, mut fact: Fact) {
        let known = self.facts.entry(name.clone()).or_default();
        if let Ok(both) = fact.ty.unify(&known.ty) {
            fact.ty = both;
        }
        *known = fact;
    }

    /// Takes `ty` in place of whatever is declared of `name`.
    pub fn replace(&mut self, name: &Name, ty: Type) {
        self.facts.insert(name.clone(), ty.into());
    }

    /// Takes the scope through all nodes of its graph, which are sorted and of the newest opset.
    pub fn infer_graph(mut self, graph: &Graph) -> Inferred {
        let mut inferred = Inferred::default();
        for node in &graph.nodes {
            let (facts, subgraphs) = self.conclude(node).unwrap_or_else(|error| {
                inferred.broken_nodes.push(node.blame(error));
                Conclusions::default()
            });
            if let Some(key) = first_output(node) {
                let keyed = subgraphs.into_iter().map(|(name, inner)| (key.clone(), name, inner));
                inferred.subgraphs.extend(keyed);
            }
            let facts = facts.into_iter().chain(std::iter::repeat_with(Fact::default));
            for (name, fact) in node.outputs.iter().zip(facts).filter(|(name, _)| !name.is_empty())
            {
                let declared = self.facts.get(name).map(|declared| &declared.ty);
                if let Some(declared) = declared.filter(|ty| ty.unify(&fact.ty).is_err()) {
                    let error = error!("`{name}` is declared as {declared}, but is {}", fact.ty);
                    inferred.wrong_declarations.push(node.blame(error));
                }
                self.record(name, fact);
            }
        }
        Inferred { facts: self.facts, ..inferred }
    }

    /// Learns what it can of the outputs of a node of the newest opset.
    ///
    /// A node that breaks its rule teaches nothing: it may lie in a branch that is never taken.
    pub fn pass(&mut self, node: &Node) {
        if node.outputs.iter().all(|name| self.facts.get(name).is_some_and(is_complete))
            && node.op_type != "Constant"
        {
            return;
        }
        let mut facts = self.infer(node).unwrap_or_default().into_iter();
        for name in node.outputs.iter().filter(|name| !name.is_empty()) {
            self.record(name, facts.next().unwrap_or_default());
        }
    }
}

struct ByName<'a> {
    scope: &'a Scope<'a>,
    operation: Operation<'a>,
    kept: Vec<(&'static str, Inferred)>,
}

impl Subgraphs for ByName<'_> {
    fn arity(&self, attribute: &str) -> Option<(usize, usize)> {
        let graph = self.operation.optional_graph(attribute)?;
        Some((graph.required_inputs().count(), graph.outputs.len()))
    }

    fn infer(
        &mut self,
        attribute: &str,
        inputs: &[Type],
        carried: std::ops::Range<usize>,
    ) -> Vec<Fact> {
        let body = self.operation.optional_graph(attribute).expect("its arity was checked");
        let mut scope = Scope::new(body, Some(self.scope));
        for (position, (input, ty)) in body.required_inputs().zip(inputs).enumerate() {
            if carried.contains(&position) {
                scope.replace(&input.name, input.ty.without_shapes());
            }
            scope.record(&input.name, ty.clone().into());
        }
        let inferred = scope.infer_graph(body);
        let output =
            |name: &str| inferred.facts.get(name).unwrap_or_else(|| self.scope.fact(name)).clone();
        let outputs = body.outputs.iter().map(|info| output(&info.name)).collect();
        let name = self.operation.op.newest().attribute(attribute).expect("it is standard").name;
        self.kept.retain(|(earlier, _)| *earlier != name);
        self.kept.push((name, inferred));
        outputs
    }

    fn keeps_condition(&self) -> bool {
        let body = self.operation.optional_graph("body").expect("its arity was checked");
        let (before, after) = (body.required_inputs().nth(1), &body.outputs[0].name);
        let is_before = |name: &Name| before.is_some_and(|input| input.name == *name);
        let maker = body.nodes.iter().find(|node| node.outputs.contains(after));
        is_before(after)
            || maker.is_some_and(|node| match node.constant_value() {
                Some(flag) => flag.item() == Ok(true),
                None => node.op_type == "Identity" && node.inputs.first().is_some_and(is_before),
            })
    }

    fn depth(&self) -> usize {
        self.scope.depth()
    }
}

/// No runtime checks the shapes declared for the items of a sequence, and files get them wrong.
fn believed(declared: &Type) -> Type {
    match declared {
        Type::Sequence(_) => declared.without_shapes(),
        Type::Optional(item) => Type::Optional(believed(item).into()),
        _ => declared.clone(),
    }
}

/// Whether a declaration spares inference. It cannot give the elements of a list of sizes.
fn is_complete(declared: &Fact) -> bool {
    declared.rank().is_some_and(|rank| rank > 1 || declared.dtype() != Some(DataType::I64))
}
