//! Graphs and their nodes.

use super::Parser;
use super::tensor::Stored;
use crate::ir::{Graph, Node, Ports, ValueInfo};
use crate::proto::{check_graph_depth, domain};
use crate::{Name, Result, Type};

impl Parser<'_> {
    pub(super) fn graph(&mut self) -> Result<Graph> {
        let name = self.text.name("the name of a graph")?;
        self.graph_after(name)
    }

    pub(super) fn subgraph(&mut self) -> Result<Graph> {
        self.depth += 1;
        self.text.locate(check_graph_depth(self.depth))?;
        self.graph().inspect(|_| self.depth -= 1)
    }

    /// `(inputs) => (outputs) <weights and types> { nodes }`.
    pub(super) fn graph_after(&mut self, name: Name) -> Result<Graph> {
        let mut graph = Graph { name, ..Graph::default() };
        if !self.text.sees("=>") {
            self.list(["(", ")"], &mut |this| {
                let input = this.declaration()?;
                if this.text.eat("=") {
                    this.initializer(&input, &mut graph)?;
                }
                graph.inputs.push(input);
                Ok(())
            })?;
        }
        self.text.expect("=>")?;
        self.list(["(", ")"], &mut |this| {
            this.declaration().map(|output| graph.outputs.push(output))
        })?;
        self.optional_list(["<", ">"], &mut |this| {
            let declared = this.declaration()?;
            if this.text.eat("=") {
                return this.initializer(&declared, &mut graph);
            }
            graph.value_info.push(declared);
            Ok(())
        })?;
        self.text.expect("{")?;
        while !self.text.eat("}") {
            let node = self.node()?;
            graph.nodes.push(self.keep(node)?);
        }
        Ok(graph)
    }

    /// A name, perhaps after its type. A type's keyword with nothing after it is a name.
    fn declaration(&mut self) -> Result<ValueInfo> {
        let mut ahead = self.text;
        let is_typed = self.sees_type() && {
            ahead.word("a type")?;
            !ahead.sees_any(&[",", ")", ">"])
        };
        let ty = if is_typed { self.ty()? } else { Type::Unknown };
        let start = self.text;
        let name = self.text.name("the name of a value")?;
        if !is_typed && (self.text.sees("[") || self.text.sees_name()) {
            return Err(start.expected("a type such as `float` or `int64`"));
        }
        self.keep(ValueInfo::new(name, ty))
    }

    fn initializer(&mut self, declared: &ValueInfo, graph: &mut Graph) -> Result<()> {
        match self.tensor_after(&declared.ty, declared.name.clone())? {
            Stored::Dense(dense) => graph.initializers.push(self.keep(dense)?),
            Stored::Sparse(sparse) => graph.sparse_initializers.push(self.keep(*sparse)?),
        }
        Ok(())
    }

    /// `[name] outputs = domain.Operator:overload <attributes> (inputs)`. The attributes may come
    /// last instead.
    fn node(&mut self) -> Result<Node> {
        let mut node = Node::default();
        if !self.text.sees_name() && !self.text.sees_any(&["[", "=", ","]) {
            return Err(self.text.expected("a node or `}`"));
        }
        if self.text.eat("[") {
            if !self.text.sees("]") {
                node.name = self.text.name("the name of a node")?;
            }
            self.text.expect("]")?;
        }
        node.outputs = self.ports()?;
        self.text.expect("=")?;
        let (prefix, op_type) = self.text.dotted_names("an operator")?;
        (node.domain, node.op_type) = (domain(&prefix), op_type);
        if self.text.eat(":") {
            node.overload = self.text.name("an overload")?;
        }
        self.attributes(&mut node)?;
        self.text.expect("(")?;
        node.inputs = self.ports()?;
        if !self.text.eat(")") {
            return Err(self.text.expected("the names of values, with `,` between them, and `)`"));
        }
        if node.attributes.is_empty() {
            self.attributes(&mut node)?;
        }
        Ok(node)
    }

    fn attributes(&mut self, node: &mut Node) -> Result<()> {
        let op = node.op();
        self.optional_list(["<", ">"], &mut |this| {
            let name = this.text.name("an attribute")?;
            let attribute = this.attribute_after(name, op)?;
            node.attributes.0.push(this.keep(attribute)?);
            Ok(())
        })
    }

    /// Nothing before a comma is an omitted value. Nothing after the last one is just nothing.
    fn ports(&mut self) -> Result<Ports> {
        let mut ports = Ports::new();
        while self.text.sees_name() || self.text.sees(",") {
            let is_omitted = self.text.sees(",");
            let name = if is_omitted { Name::default() } else { self.text.name("a value")? };
            ports.push(self.keep(name)?);
            if !self.text.eat(",") {
                break;
            }
        }
        Ok(ports)
    }
}
