//! What a call gives to the body of a function.

use super::{NodeId, ROOT, WorkGraph};
use crate::infer::Fact;
use crate::ir::{AttributeKind, AttributeValue, Attributes, Function};

#[derive(Clone, Default)]
pub struct Call {
    /// `None` for an omitted one.
    pub arguments: Vec<Option<Fact>>,
    /// The defaults included. `None` if the caller is not known.
    attributes: Option<Attributes>,
}

impl Call {
    /// What `node` gives to `function`, where `self` is the call of the body in which it lies.
    pub fn inner(&self, graph: &WorkGraph, node: NodeId, function: &Function) -> Self {
        let mut attributes = graph[node].attributes.clone();
        self.bind(&mut attributes);
        let defaults = function.attribute_defaults.iter();
        let defaults = defaults.filter(|it| attributes.get(&it.name).is_none());
        attributes.0.extend(Vec::from_iter(defaults.cloned()));
        let argument = |position| Some(graph[graph[node].input(position)?].fact.clone());
        let arguments = (0..function.body.inputs.len()).map(argument).collect();
        Self { arguments, attributes: Some(attributes) }
    }

    pub fn has_caller(&self) -> bool {
        self.attributes.is_some()
    }

    /// A call of which only the element types and ranks of the arguments are known.
    pub fn without_sizes(&self) -> Self {
        let general = |argument: &Option<Fact>| Some(argument.as_ref()?.ty.without_sizes().into());
        Self { arguments: self.arguments.iter().map(general).collect(), ..self.clone() }
    }

    /// Gives references the caller's values, and drops those that have none. Graphs stay references.
    pub fn bind(&self, attributes: &mut Attributes) {
        let Some(given) = &self.attributes else { return };
        attributes.0.retain_mut(|attribute| match &attribute.value {
            AttributeValue::Reference(_, AttributeKind::Graph | AttributeKind::Graphs) => true,
            AttributeValue::Reference(name, _) => {
                given.get(name).map(|value| attribute.value = value.clone()).is_some()
            }
            _ => true,
        });
    }

    /// Makes the nodes of `body` omit the arguments that this call omits.
    pub fn omit_arguments(&self, body: &mut WorkGraph) {
        for (parameter, argument) in body.parameters_of(ROOT).into_iter().zip(&self.arguments) {
            if argument.is_none() {
                body[parameter].uses.clone().into_iter().for_each(|site| body.redirect(site, None));
            }
        }
    }
}
