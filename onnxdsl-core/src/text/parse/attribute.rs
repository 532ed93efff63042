//! Attributes, whose kind is written out or shows in their value.

use super::Parser;
use super::tensor::Stored;
use crate::ir::{
    Attribute, AttributeKind as Kind, AttributeValue as Value, Initializer, Notes,
    SparseInitializer,
};
use crate::text::printer::kind_name;
use crate::text::tensor::SPARSE_VALUES;
use crate::{Name, Op, Result};

/// Each kind of single value, with the kind of a list of them.
const LISTS: [(Kind, Kind); 7] = [
    (Kind::Float, Kind::Floats),
    (Kind::Int, Kind::Ints),
    (Kind::String, Kind::Strings),
    (Kind::Tensor, Kind::Tensors),
    (Kind::SparseTensor, Kind::SparseTensors),
    (Kind::Graph, Kind::Graphs),
    (Kind::TypeProto, Kind::TypeProtos),
];

impl Parser<'_> {
    /// `: kind = value`, where the kind is optional. `op` is the operator that takes it.
    pub(super) fn attribute_after(&mut self, name: Name, op: Option<Op>) -> Result<Attribute> {
        let written = if self.text.eat(":") { Some(self.kind()?) } else { None };
        self.text.expect("=")?;
        let start = self.text;
        let value = if self.text.eat("@") {
            let kind = written.or_else(|| kind_in_schema(op?, &name));
            let remedy = "this reference needs its kind, as in `alpha: float = @alpha`";
            let kind = kind.ok_or_else(|| start.error(remedy))?;
            Value::Reference(self.text.name("an attribute of the function")?, kind)
        } else {
            let kind = written.map_or_else(|| self.apparent_kind(), Ok)?;
            self.value(if self.text.sees("[") { list_of(kind) } else { kind })?
        };
        Ok(Attribute { name, value, notes: Notes::default() })
    }

    fn kind(&mut self) -> Result<Kind> {
        const WHAT: &str = "a kind of attribute, such as `int` or `floats`";
        let start = self.text;
        let word = self.text.word(WHAT)?;
        let kind = Kind::ALL.iter().copied().find(|&kind| kind_name(kind) == word);
        kind.ok_or_else(|| start.expected(WHAT))
    }

    /// The kind of the value here, or of the first item of the list here.
    fn apparent_kind(&self) -> Result<Kind> {
        let mut ahead = Parser { ..*self };
        if ahead.text.eat("[") && ahead.text.sees("]") {
            return Err(self.text.error("an empty list needs its kind, as in `axes: ints = []`"));
        }
        if ahead.sees_type() {
            return ahead.kind_after_type();
        }
        let first = ahead.text;
        if first.sees_integer() {
            return Ok(Kind::Int);
        }
        if first.sees_float() {
            return Ok(Kind::Float);
        }
        if first.sees("\"") {
            ahead.text.bytes()?;
        } else {
            ahead.text.word("a value")?;
        }
        match ahead.text.sees_any(&["(", "=>"]) {
            true => Ok(Kind::Graph),
            false if first.sees("\"") => Ok(Kind::String),
            false => {
                Err(first.expected("a number, a string in double quotes, a tensor or a graph"))
            }
        }
    }

    /// Reads up to the elements of a tensor, if it is one.
    fn kind_after_type(&mut self) -> Result<Kind> {
        self.ty()?;
        if self.text.sees_name() {
            self.text.name("a name")?;
        } else if !self.text.sees_any(&["{", "=", "[", "..."]) {
            return Ok(Kind::TypeProto);
        }
        self.text.eat("=");
        let is_sparse = self.text.eat("[") && self.text.string()? == SPARSE_VALUES;
        Ok(if is_sparse { Kind::SparseTensor } else { Kind::Tensor })
    }

    fn value(&mut self, kind: Kind) -> Result<Value> {
        Ok(match kind {
            Kind::Float => Value::Float(self.text.float()?),
            Kind::Int => Value::Int(self.text.integer()?),
            Kind::String => Value::String(self.text.bytes()?),
            Kind::Tensor => Value::Tensor(self.dense().and_then(|dense| self.keep(dense))?.into()),
            Kind::SparseTensor => Value::SparseTensor(self.sparse()?.into()),
            Kind::Graph => Value::Graph(self.subgraph().and_then(|graph| self.keep(graph))?.into()),
            Kind::TypeProto => Value::TypeProto(self.ty()?.into()),
            Kind::Floats => Value::Floats(self.list_of(|this| this.text.float())?),
            Kind::Ints => Value::Ints(self.list_of(|this| this.text.integer())?),
            Kind::Strings => Value::Strings(self.list_of(|this| this.text.bytes())?),
            Kind::Tensors => Value::Tensors(self.list_of(Self::dense)?),
            Kind::SparseTensors => Value::SparseTensors(self.list_of(Self::sparse)?),
            Kind::Graphs => Value::Graphs(self.list_of(Self::subgraph)?),
            Kind::TypeProtos => Value::TypeProtos(self.list_of(Self::ty)?),
        })
    }

    fn dense(&mut self) -> Result<Initializer> {
        let start = self.text;
        match self.tensor()? {
            Stored::Dense(dense) => Ok(dense),
            Stored::Sparse(_) => Err(start.error("expected a dense tensor, found a sparse one")),
        }
    }

    fn sparse(&mut self) -> Result<SparseInitializer> {
        let start = self.text;
        match self.tensor()? {
            Stored::Sparse(sparse) => Ok(*sparse),
            Stored::Dense(_) => Err(start.error("expected a sparse tensor, found a dense one")),
        }
    }
}

fn kind_in_schema(op: Op, name: &str) -> Option<Kind> {
    op.versions().iter().find_map(|schema| Some(schema.attribute(name)?.kind))
}

fn list_of(kind: Kind) -> Kind {
    LISTS.iter().find(|(single, _)| *single == kind).map_or(kind, |&(_, list)| list)
}
