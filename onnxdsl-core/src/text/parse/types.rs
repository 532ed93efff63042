//! Types and shapes.

use super::Parser;
use crate::array::MAX_RANK;
use crate::proto::check_type_depth;
use crate::text::lexical::starts_a_type;
use crate::types::Sizes;
use crate::{DataType, Dim, ErrorKind, Name, Result, Shape, Type};

impl Parser<'_> {
    pub(super) fn sees_type(&self) -> bool {
        self.text.peek_word().is_some_and(starts_a_type)
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: usize) -> Result<Type> {
        self.text.locate(check_type_depth(depth))?;
        let Some(keyword @ ("seq" | "optional" | "map" | "sparse_tensor" | "opaque")) =
            self.text.peek_word()
        else {
            return self.tensor_type(Type::Tensor);
        };
        self.text.expect(keyword)?;
        self.text.expect("(")?;
        let ty = match keyword {
            "seq" => Type::Sequence(self.item_type(depth)?.into()),
            "optional" => Type::Optional(self.item_type(depth)?.into()),
            "sparse_tensor" => self.tensor_type(Type::SparseTensor)?,
            "map" => {
                let key = self.element_type()?;
                self.text.expect(",")?;
                let value = self.item_type(depth)?;
                key.map_or(Type::Unknown, |key| Type::Map(key, value.into()))
            }
            _ => self.opaque_type()?,
        };
        self.text.expect(")")?;
        self.keep(ty)
    }

    fn item_type(&mut self, depth: usize) -> Result<Type> {
        if self.text.sees(")") { Ok(Type::Unknown) } else { self.nested_type(depth + 1) }
    }

    /// A type is unknown as a whole if its element type is.
    fn tensor_type(&mut self, make: fn(DataType, Shape) -> Type) -> Result<Type> {
        let (dtype, shape) = (self.element_type()?, self.shape()?);
        Ok(dtype.map_or(Type::Unknown, |dtype| make(dtype, shape)))
    }

    fn element_type(&mut self) -> Result<Option<DataType>> {
        const WHAT: &str = "a type such as `float` or `int64`";
        let start = self.text;
        match self.text.word(WHAT)? {
            "undefined" => Ok(None),
            word => DataType::from_name(word).map(Some).ok_or_else(|| start.expected(WHAT)),
        }
    }

    /// No brackets mean a scalar, and empty ones an unknown rank.
    fn shape(&mut self) -> Result<Shape> {
        if !self.text.sees("[") {
            return Ok(Shape::scalar());
        }
        let mut sizes = Sizes::new();
        self.list(["[", "]"], &mut |this| {
            if sizes.len() == MAX_RANK {
                let message = format_args!("the rank is above the limit of {MAX_RANK}");
                return Err(this.text.error(message).or_kind(ErrorKind::LimitExceeded));
            }
            this.size().map(|size| sizes.push(size))
        })?;
        Ok(if sizes.is_empty() { Shape::UNKNOWN } else { sizes.into() })
    }

    /// Exporters write a negative size or an empty name for one that they do not know.
    fn size(&mut self) -> Result<Dim> {
        if self.text.eat("?") {
            return Ok(Dim::Unknown);
        }
        if self.text.sees_integer() {
            let size = self.text.integer()?;
            return Ok(if size < 0 { Dim::Unknown } else { Dim::Fixed(size) });
        }
        let name = self.text.name("a size")?;
        Ok(if name.is_empty() { Dim::Unknown } else { Dim::named(name) })
    }

    /// Nothing, `name` or `domain, name`.
    fn opaque_type(&mut self) -> Result<Type> {
        let first = self.opaque_part()?;
        Ok(match self.text.eat(",") {
            true => Type::Opaque { domain: first, name: self.opaque_part()? },
            false => Type::Opaque { domain: Name::default(), name: first },
        })
    }

    fn opaque_part(&mut self) -> Result<Name> {
        if self.text.sees(")") {
            return Ok(Name::default());
        }
        let (prefix, last) = self.text.dotted_names("a name")?;
        Ok(if prefix.is_empty() { last } else { format!("{prefix}.{last}").into() })
    }
}
