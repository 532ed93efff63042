//! The elements of tensors.

use super::{Parser, Scanner};
use crate::array::element_count;
use crate::ir::{Initializer, SparseInitializer};
use crate::proto::{Place, from_raw, packed_bits, raw_size};
use crate::text::tensor::{DIGEST, SPARSE_INDICES, SPARSE_VALUES};
use crate::{Array, Context, DataType, Dims, Error, Name, Result, Type, bail, error};

pub(super) enum Stored {
    Dense(Initializer),
    Sparse(Box<SparseInitializer>),
}

impl Parser<'_> {
    /// `float[2] name = {1, 2}`, where the name and the `=` are optional.
    pub(super) fn tensor(&mut self) -> Result<Stored> {
        let ty = self.ty()?;
        let name = if self.text.sees_name() { self.text.name("a name")? } else { Name::default() };
        self.text.eat("=");
        self.tensor_after(&ty, name)
    }

    /// Elements in braces, or `["key": "value"]` entries that say where they are.
    pub(super) fn tensor_after(&mut self, ty: &Type, name: Name) -> Result<Stored> {
        let start = self.text;
        let (dtype, dims) = start.locate(concrete(ty))?;
        if !self.text.sees("[") {
            return Ok(Stored::Dense(Initializer::new(name, self.elements(dtype, &dims)?)));
        }
        let entries = self.entries()?;
        let stored = self.described(&entries, dtype, dims, name.clone());
        start.locate(stored.context(|| format!("tensor `{name}`")))
    }

    fn described(
        &self,
        entries: &[(String, String)],
        dtype: DataType,
        dims: Dims,
        name: Name,
    ) -> Result<Stored> {
        let entry = |wanted| entries.iter().find(|(key, _)| key == wanted).map(|(_, text)| text);
        if entry(DIGEST).is_some() {
            return Err(only_a_digest());
        }
        if let (Some(values), Some(indices)) = (entry(SPARSE_VALUES), entry(SPARSE_INDICES)) {
            let values = self.sparse_part(values).context(|| format!("in `{SPARSE_VALUES}`"))?;
            let indices = self.sparse_part(indices).context(|| format!("in `{SPARSE_INDICES}`"))?;
            if values.dtype() != dtype {
                bail!("it is declared as {dtype}, but its values are {}", values.dtype());
            }
            let (values, indices) = (Initializer::new(name, values), Initializer::new("", indices));
            return Ok(Stored::Sparse(SparseInitializer { values, indices, dims }.into()));
        }
        let mut place = Place::default();
        entries.iter().try_for_each(|(key, value)| place.set(key, value.clone()))?;
        let array = self.source.origin.external(dtype, &dims, &place)?;
        Ok(Stored::Dense(Initializer::new(name, array)))
    }

    /// A string that holds a type and its elements.
    fn sparse_part(&self, text: &str) -> Result<Array> {
        let mut inner = Parser { text: Scanner::new(text), source: self.source, depth: 0 };
        let (dtype, dims) = concrete(&inner.ty()?)?;
        if inner.text.sees(DIGEST) {
            return Err(only_a_digest());
        }
        let array = inner.elements(dtype, &dims)?;
        if inner.text.is_at_end() { Ok(array) } else { Err(inner.text.expected("no more")) }
    }

    fn elements(&mut self, dtype: DataType, dims: &[usize]) -> Result<Array> {
        let (start, needed) = (self.text, literal_count(dtype, dims)?);
        if self.text.sees("...") {
            return Err(start.error("`onnx.printer` left these elements out; use the .onnx file"));
        }
        if needed > 0 && !self.text.sees("{") {
            return Err(start.expected("`{`"));
        }
        let (mut strings, mut bytes, mut given) = (Vec::new(), Vec::new(), 0);
        self.optional_list(["{", "}"], &mut |this| {
            given += 1;
            if dtype != DataType::String {
                return number(&mut this.text, dtype, &mut bytes);
            }
            let text = this.text.string()?;
            strings.push(this.keep(text)?);
            Ok(())
        })?;
        if given != needed {
            let note = match packed_bits(dtype) {
                Some(2 | 4) => " (each is a byte of packed elements)",
                _ if dtype.is_complex() => " (two for each element)",
                _ => "",
            };
            let message = format!("{dtype}{dims:?} takes {needed} values{note}, but has {given}");
            return Err(start.error(message));
        }
        start.locate(match packed_bits(dtype) {
            _ if dtype == DataType::String => Array::from_vec(dims, strings),
            Some(2 | 4) => from_raw(dtype, dims, &bytes),
            _ => Array::from_bytes(dtype, dims, &bytes),
        })
    }
}

fn only_a_digest() -> Error {
    error!(
        "this is a golden file, which holds only a digest of the elements; `Model::save` writes \
         a text that can be loaded"
    )
}

fn concrete(ty: &Type) -> Result<(DataType, Dims)> {
    let (Some(dtype), Some(dims)) = (ty.dtype(), ty.shape().to_fixed()) else {
        bail!("elements need a tensor type with fixed sizes, such as `float[2,3]`, not `{ty}`");
    };
    element_count(&dims)?;
    Ok((dtype, dims))
}

fn literal_count(dtype: DataType, dims: &[usize]) -> Result<usize> {
    match packed_bits(dtype) {
        Some(2 | 4) => raw_size(dtype, dims),
        _ => Ok(element_count(dims)? * if dtype.is_complex() { 2 } else { 1 }),
    }
}

/// Appends the little-endian bytes of one literal.
fn number(text: &mut Scanner<'_>, dtype: DataType, bytes: &mut Vec<u8>) -> Result<()> {
    match dtype {
        DataType::F32 | DataType::Complex64 => bytes.extend(text.float::<f32>()?.to_le_bytes()),
        DataType::F64 | DataType::Complex128 => bytes.extend(text.float::<f64>()?.to_le_bytes()),
        DataType::Bool => bytes.push((text.integer()? != 0).into()),
        _ if dtype.is_float() && !text.sees_integer() && text.sees_float() => {
            let what = format_args!("an integer, since a {dtype} is written as its bits");
            return Err(text.expected(what));
        }
        _ => {
            let range = literal_range(dtype);
            let value = text.integer_as(dtype, |value| range.contains(&value).then_some(value))?;
            bytes.extend_from_slice(&value.to_le_bytes()[..dtype.size_in_memory()]);
        }
    }
    Ok(())
}

/// Writers extend a pattern of bits with or without a sign. An integer must be itself.
fn literal_range(dtype: DataType) -> std::ops::Range<i128> {
    let limit = 1 << (8 * dtype.size_in_memory());
    match packed_bits(dtype) {
        Some(6) => 0..1 << 6,
        None if dtype.is_unsigned() => 0..limit,
        None if dtype.is_integer() => -limit / 2..limit / 2,
        _ => -limit / 2..limit,
    }
}
