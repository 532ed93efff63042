//! The layout of models, functions, graphs and nodes.

use std::fmt::Display;

use super::Detail;
use super::lexical::{
    dotted_name, float, is_identifier, joined, name, string, subgraph_name, value_name,
};
use super::lines::Lines;
use super::tensor::{write_elements, write_sparse_elements};
use super::types::{TypeText, declaration};
use crate::ir::{
    Attribute, AttributeKind, AttributeValue, Function, Graph, Initializer, Model, Node, Opsets,
    SparseInitializer, ValueInfo,
};
use crate::{Name, Shape, Type};

/// Inputs or outputs that take more characters than this get a line each.
const INLINE_INTERFACE: usize = 80;

pub(super) struct Printer {
    out: Lines,
    detail: Detail,
}

impl Printer {
    pub(super) fn print(detail: Detail, write: impl FnOnce(&mut Self)) -> String {
        let mut printer = Self { out: Lines::default(), detail };
        write(&mut printer);
        printer.out.finish()
    }

    pub(super) fn model(&mut self, model: &Model) {
        let version = if self.detail == Detail::Full { &*model.producer_version } else { "" };
        let metadata = model.notes.metadata.iter();
        let metadata = metadata.map(|(key, value)| format!("{}: {}", string(key), string(value)));
        self.header(&[
            (model.ir_version != 0).then(|| format!("ir_version: {}", model.ir_version)),
            Some(opset_field(&model.opsets)),
            text_field("producer_name", &model.producer_name),
            text_field("producer_version", version),
            text_field("domain", &model.domain),
            (model.model_version != 0).then(|| format!("model_version: {}", model.model_version)),
            text_field("doc_string", &model.notes.doc),
            (metadata.len() > 0).then(|| format!("metadata_props: [{}]", joined(metadata, ", "))),
        ]);
        write!(self.out, "{}", name(&model.graph.name));
        self.graph(&model.graph);
        for function in &model.functions {
            self.out.new_line();
            self.out.new_line();
            self.function(function);
        }
    }

    fn header(&mut self, fields: &[Option<String>]) {
        let fields: Vec<_> = fields.iter().flatten().collect();
        self.block(["<", ">"], &fields, |this, field| write!(this.out, "{field}"));
        self.out.new_line();
    }

    fn function(&mut self, function: &Function) {
        self.header(&[
            text_field("domain", &function.domain),
            text_field("overload", &function.overload),
            Some(opset_field(&function.opsets)),
            text_field("doc_string", &function.body.notes.doc),
        ]);
        write!(self.out, "{}", name(&function.body.name));
        let (required, defaults) = (&function.attribute_names, &function.attribute_defaults);
        if !(required.is_empty() && defaults.is_empty()) {
            write!(self.out, " <{}", joined(required.iter().map(|text| name(text)), ", "));
            let between = if required.is_empty() || defaults.is_empty() { "" } else { ", " };
            self.inline([between, ">"], defaults, Self::attribute);
        }
        self.graph(&function.body);
    }

    /// All that follows a graph's name.
    fn graph(&mut self, graph: &Graph) {
        self.interface(&graph.inputs);
        write!(self.out, " =>");
        self.interface(&graph.outputs);
        self.declarations(graph);
        write!(self.out, " {{");
        self.out.indent();
        for node in &graph.nodes {
            self.out.new_line();
            self.node(node);
        }
        self.out.outdent();
        write!(self.out, "}}");
    }

    fn interface(&mut self, values: &[ValueInfo]) {
        let line = joined(values.iter().map(declaration), ", ").to_string();
        if line.len() <= INLINE_INTERFACE {
            write!(self.out, " ({line})");
        } else {
            self.block([" (", ")"], values, |this, info| write!(this.out, "{}", declaration(info)));
        }
    }

    fn declarations(&mut self, graph: &Graph) {
        enum Entry<'a> {
            Dense(&'a Initializer),
            Sparse(&'a SparseInitializer),
            Typed(&'a ValueInfo),
        }
        let entries: Vec<_> = (graph.initializers.iter().map(Entry::Dense))
            .chain(graph.sparse_initializers.iter().map(Entry::Sparse))
            .chain(graph.value_info.iter().map(Entry::Typed))
            .collect();
        if entries.is_empty() {
            return;
        }
        self.out.new_line();
        self.block(["<", ">"], &entries, |this, entry| match entry {
            Entry::Dense(Initializer { name, array, .. }) => {
                write!(this.out, "{} {} = ", TypeText(&array.ty()), value_name(name));
                write_elements(&mut this.out, array, this.detail);
            }
            Entry::Sparse(sparse) => {
                let name = value_name(&sparse.values.name);
                write!(this.out, "{} {name} = ", TypeText(&dense_type(sparse)));
                write_sparse_elements(&mut this.out, sparse, this.detail);
            }
            Entry::Typed(info) => write!(this.out, "{}", declaration(info)),
        });
    }

    pub(super) fn node(&mut self, node: &Node) {
        if !node.name.is_empty() {
            write!(self.out, "[{}] ", name(&node.name));
        }
        write!(self.out, "{} = ", ports(&node.outputs));
        if !node.domain.is_empty() {
            write!(self.out, "{}.", dotted_name(&node.domain));
        }
        write!(self.out, "{}", name(&node.op_type));
        if !node.overload.is_empty() {
            write!(self.out, ":{}", name(&node.overload));
        }
        // Subgraphs are long, so they come after the inputs.
        let has_subgraphs = node.subgraphs().next().is_some();
        if !has_subgraphs && !node.attributes.is_empty() {
            self.inline([" <", ">"], &node.attributes, Self::attribute);
        }
        write!(self.out, " ({})", ports(&node.inputs));
        if has_subgraphs {
            self.block([" <", ">"], &node.attributes, Self::attribute);
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        use AttributeValue as V;
        const LIST: [&str; 2] = ["[", "]"];
        write!(self.out, "{}", name(&attribute.name));
        if needs_kind(&attribute.value) {
            write!(self.out, ": {}", kind_name(attribute.value.kind()));
        }
        write!(self.out, " = ");
        match &attribute.value {
            V::Reference(target, _) => write!(self.out, "@{}", name(target)),
            V::Float(value) => write!(self.out, "{}", float(*value)),
            V::Int(value) => write!(self.out, "{value}"),
            V::String(bytes) => write!(self.out, "{}", string(bytes)),
            V::Tensor(tensor) => self.tensor(tensor),
            V::SparseTensor(sparse) => self.sparse_tensor(sparse),
            V::Graph(graph) => self.subgraph(graph),
            V::TypeProto(ty) => write!(self.out, "{}", TypeText(ty)),
            V::Floats(all) => {
                write!(self.out, "[{}]", joined(all.iter().copied().map(float), ", "))
            }
            V::Ints(all) => write!(self.out, "[{}]", joined(all.iter(), ", ")),
            V::Strings(all) => write!(self.out, "[{}]", joined(all.iter().map(string), ", ")),
            V::Tensors(all) => self.inline(LIST, all, Self::tensor),
            V::SparseTensors(all) => self.inline(LIST, all, Self::sparse_tensor),
            V::Graphs(all) => self.block(LIST, all, Self::subgraph),
            V::TypeProtos(all) => write!(self.out, "[{}]", joined(all.iter().map(TypeText), ", ")),
        }
    }

    fn subgraph(&mut self, graph: &Graph) {
        write!(self.out, "{}", subgraph_name(&graph.name));
        self.graph(graph);
    }

    fn tensor(&mut self, tensor: &Initializer) {
        self.tensor_head(&tensor.array.ty(), &tensor.name);
        write_elements(&mut self.out, &tensor.array, self.detail);
    }

    fn sparse_tensor(&mut self, sparse: &SparseInitializer) {
        self.tensor_head(&dense_type(sparse), &sparse.values.name);
        write_sparse_elements(&mut self.out, sparse, self.detail);
    }

    fn tensor_head(&mut self, ty: &Type, name: &str) {
        write!(self.out, "{} ", TypeText(ty));
        if is_identifier(name) {
            write!(self.out, "{name} ");
        }
        write!(self.out, "= ");
    }

    /// A list on the current line.
    fn inline<T>(&mut self, [open, close]: [&str; 2], items: &[T], write: fn(&mut Self, &T)) {
        write!(self.out, "{open}");
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                write!(self.out, ", ");
            }
            write(self, item);
        }
        write!(self.out, "{close}");
    }

    /// A list with an indented line for each item.
    fn block<T>(&mut self, [open, close]: [&str; 2], items: &[T], write: fn(&mut Self, &T)) {
        write!(self.out, "{open}");
        self.out.indent();
        for (position, item) in items.iter().enumerate() {
            self.out.item_line(position);
            write(self, item);
        }
        self.out.outdent();
        write!(self.out, "{close}");
    }
}

fn text_field(key: &str, text: &str) -> Option<String> {
    (!text.is_empty()).then(|| format!("{key}: {}", string(text)))
}

fn opset_field(opsets: &Opsets) -> String {
    let imports = opsets.0.iter();
    let imports = imports.map(|(domain, version)| format!("{}: {version}", string(&**domain)));
    format!("opset_import: [{}]", joined(imports, ", "))
}

fn ports(names: &[Name]) -> impl Display {
    joined(names.iter().map(|name| value_name(name)), ", ")
}

fn dense_type(sparse: &SparseInitializer) -> Type {
    Type::tensor(sparse.values.array.dtype(), Shape::fixed(&sparse.dims))
}

/// Whether a parser could not tell the kind from the value.
fn needs_kind(value: &AttributeValue) -> bool {
    use AttributeValue as V;
    match value {
        V::Floats(all) => all.is_empty(),
        V::Ints(all) => all.is_empty(),
        V::Strings(all) => all.is_empty(),
        V::SparseTensors(all) => all.is_empty(),
        V::Reference(..) | V::Tensors(_) | V::Graphs(_) | V::TypeProtos(_) => true,
        _ => false,
    }
}

pub(super) fn kind_name(kind: AttributeKind) -> &'static str {
    match kind {
        AttributeKind::Float => "float",
        AttributeKind::Int => "int",
        AttributeKind::String => "string",
        AttributeKind::Tensor => "tensor",
        AttributeKind::Graph => "graph",
        AttributeKind::SparseTensor => "sparse_tensor",
        AttributeKind::TypeProto => "type_proto",
        AttributeKind::Floats => "floats",
        AttributeKind::Ints => "ints",
        AttributeKind::Strings => "strings",
        AttributeKind::Tensors => "tensors",
        AttributeKind::Graphs => "graphs",
        AttributeKind::SparseTensors => "sparse_tensors",
        AttributeKind::TypeProtos => "type_protos",
    }
}
