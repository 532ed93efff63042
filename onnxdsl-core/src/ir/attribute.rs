//! The attributes of a node.

use super::{Graph, Initializer, Notes, SparseInitializer};
use crate::schema::{Absent, AttributeKind, Schema};
use crate::{Array, DataType, Name, Result, Type, bail, ensure, error};

macro_rules! attribute_values {
    ($($variant:ident($payload:ty),)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum AttributeValue {
            $($variant($payload),)*
            /// In a function's body: the value of the function's attribute with this name.
            Reference(Name, AttributeKind),
        }

        impl AttributeKind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl AttributeValue {
            pub fn kind(&self) -> AttributeKind {
                match self {
                    $(Self::$variant(_) => AttributeKind::$variant,)*
                    Self::Reference(_, kind) => *kind,
                }
            }
        }
    };
}

// Strings are bytes: some runtimes keep binary data in them.
attribute_values! {
    Float(f32),
    Int(i64),
    String(Vec<u8>),
    Tensor(Box<Initializer>),
    Graph(Box<Graph>),
    Floats(Vec<f32>),
    Ints(Vec<i64>),
    Strings(Vec<Vec<u8>>),
    Tensors(Vec<Initializer>),
    Graphs(Vec<Graph>),
    SparseTensor(Box<SparseInitializer>),
    SparseTensors(Vec<SparseInitializer>),
    TypeProto(Box<Type>),
    TypeProtos(Vec<Type>),
}

impl AttributeValue {
    pub fn graphs(&self) -> &[Graph] {
        match self {
            Self::Graph(graph) => std::slice::from_ref(graph),
            Self::Graphs(graphs) => graphs,
            _ => &[],
        }
    }

    /// The tensor that a dense attribute of Constant stands for.
    pub fn to_constant(&self) -> Result<Array> {
        let text = |bytes: &Vec<u8>| {
            String::from_utf8(bytes.clone()).map_err(|_| error!("a string is not valid UTF-8"))
        };
        Ok(match self {
            Self::Tensor(tensor) => tensor.array.clone(),
            Self::Float(value) => Array::scalar(*value),
            Self::Floats(values) => Array::vector(&values[..]),
            Self::Int(value) => Array::scalar(*value),
            Self::Ints(values) => Array::vector(&values[..]),
            Self::String(bytes) => Array::scalar(text(bytes)?),
            Self::Strings(texts) => {
                Array::vector(texts.iter().map(text).collect::<Result<Vec<_>>>()?)
            }
            _ => bail!("its attribute holds no value"),
        })
    }
}

macro_rules! conversions {
    ($($value:ident: $from:ty => $variant:ident($payload:expr),)*) => {$(
        impl From<$from> for AttributeValue {
            fn from($value: $from) -> Self {
                Self::$variant($payload)
            }
        }
    )*};
}

conversions! {
    value: f32 => Float(value),
    value: i64 => Int(value),
    flag: bool => Int(flag.into()),
    dtype: DataType => Int(dtype.code().into()),
    text: &str => String(text.into()),
    array: Array => Tensor(Box::new(Initializer::new("", array))),
    graph: Graph => Graph(Box::new(graph)),
    values: Vec<f32> => Floats(values),
    values: Vec<i64> => Ints(values),
    values: &[i64] => Ints(values.to_vec()),
    texts: &[&str] => Strings(texts.iter().map(|&text| text.into()).collect()),
    ty: Type => TypeProto(Box::new(ty)),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: Name,
    pub value: AttributeValue,
    pub notes: Notes,
}

impl Attribute {
    /// Whether it is a tool's note to itself, which checkers and runtimes pass over.
    pub fn is_private(&self) -> bool {
        self.name.starts_with("__")
    }

    /// Whether it only repeats what its absence means under `schema`.
    pub fn is_default_of(&self, schema: &Schema) -> bool {
        let default = schema.attribute(&self.name).and_then(|spec| spec.absent.value());
        match (&self.value, default) {
            (AttributeValue::Float(given), Some(AttributeValue::Float(default))) => {
                given.to_bits() == default.to_bits()
            }
            (given, default) => Some(given) == default.as_ref(),
        }
    }
}

impl Absent {
    /// The default, if there is one.
    pub fn value(self) -> Option<AttributeValue> {
        Some(match self {
            Self::Required | Self::Unset => return None,
            Self::Int(value) => value.into(),
            Self::Float(value) => value.into(),
            Self::String(text) => text.into(),
            Self::Ints(values) => values.into(),
            Self::Floats(values) => values.to_vec().into(),
            Self::Strings(texts) => texts.into(),
        })
    }
}

/// Attributes in the order of the file. [`attributes!`](crate::attributes) makes them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub const NONE: Self = Self(Vec::new());

    pub fn get(&self, name: &str) -> Option<&AttributeValue> {
        self.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    pub fn set(&mut self, name: &str, value: impl Into<AttributeValue>) {
        self.set_value(name, value.into());
    }

    fn set_value(&mut self, name: &str, value: AttributeValue) {
        match self.0.iter_mut().find(|attribute| attribute.name == name) {
            Some(attribute) => attribute.value = value,
            None => self.0.push(Attribute { name: name.into(), value, notes: Notes::default() }),
        }
    }

    /// Adds those that are left out and that have a default under `schema`.
    pub fn add_defaults(&mut self, schema: &Schema) {
        for spec in schema.attributes {
            if let Some(default) = spec.absent.value().filter(|_| self.get(spec.name).is_none()) {
                self.set_value(spec.name, default);
            }
        }
    }

    /// Whether one takes its value from the enclosing function's caller.
    pub fn has_references(&self) -> bool {
        self.iter().any(|given| matches!(given.value, AttributeValue::Reference(..)))
    }

    pub fn remove(&mut self, name: &str) -> Option<AttributeValue> {
        let position = self.iter().position(|attribute| attribute.name == name)?;
        Some(self.0.remove(position).value)
    }
}

impl Schema {
    /// Checks that each attribute exists and has the right kind, and that none is missing.
    pub fn check_attributes(&self, attributes: &Attributes) -> Result<()> {
        for attribute in attributes.iter().filter(|attribute| !attribute.is_private()) {
            let (name, kind) = (&attribute.name, attribute.value.kind());
            let Some(spec) = self.attribute(name) else {
                bail!("there is no attribute `{name}`");
            };
            ensure!(spec.kind == kind, "attribute `{name}` takes {:?}, not {kind:?}", spec.kind);
        }
        for spec in self.attributes.iter().filter(|spec| spec.absent == Absent::Required) {
            ensure!(attributes.get(spec.name).is_some(), "attribute `{}` is missing", spec.name);
        }
        Ok(())
    }
}

impl std::ops::Deref for Attributes {
    type Target = [Attribute];

    fn deref(&self) -> &[Attribute] {
        &self.0
    }
}

impl std::ops::DerefMut for Attributes {
    fn deref_mut(&mut self) -> &mut [Attribute] {
        &mut self.0
    }
}

/// [`Attributes`] from `name = value` pairs.
#[macro_export]
macro_rules! attributes {
    () => { $crate::ir::Attributes::NONE };
    ($($name:ident = $value:expr),+ $(,)?) => {{
        let mut attributes = $crate::ir::Attributes::NONE;
        $(attributes.set(stringify!($name), $value);)+
        attributes
    }};
}
