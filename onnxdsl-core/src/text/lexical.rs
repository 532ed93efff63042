//! How names, strings and floats are spelled.

use std::fmt::{self, Debug, Display, Formatter, Write};

use crate::DataType;

/// Text that cannot steer a terminal or break a line.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| write_visibly(f, c))
    }
}

fn write_visibly(f: &mut Formatter<'_>, c: char) -> fmt::Result {
    let rearranges_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if c.is_control() || rearranges_text {
        write!(f, "{}", c.escape_unicode())
    } else {
        f.write_char(c)
    }
}

/// A string literal. Line breaks and tabs stay, since the syntax has no escape for them.
pub(super) fn string(bytes: &(impl AsRef<[u8]> + ?Sized)) -> impl Display {
    quoted(bytes.as_ref(), &['\n', '\t'])
}

fn quoted(bytes: &[u8], kept: &'static [char]) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        for chunk in bytes.utf8_chunks() {
            chunk.valid().chars().try_for_each(|c| match c {
                '"' | '\\' => write!(f, "\\{c}"),
                c if kept.contains(&c) => f.write_char(c),
                c => write_visibly(f, c),
            })?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{{{byte:02x}}}"))?;
        }
        f.write_char('"')
    })
}

/// A name, quoted unless it is an identifier.
pub(super) fn name(name: &str) -> impl Display {
    quoted_unless(is_identifier(name), name)
}

/// The name of a value, which stands where a type could.
pub(super) fn value_name(name: &str) -> impl Display {
    quoted_unless(is_identifier(name) && !starts_a_type(name), name)
}

/// A domain, such as `ai.onnx.ml`.
pub(super) fn dotted_name(name: &str) -> impl Display {
    quoted_unless(name.split('.').all(is_identifier), name)
}

fn quoted_unless(is_plain: bool, name: &str) -> impl Display {
    fmt::from_fn(move |f| match is_plain {
        true => f.write_str(name),
        false => quoted(name.as_bytes(), &[]).fmt(f),
    })
}

/// The nearest identifier that cannot be taken for another kind of attribute value.
pub(super) fn subgraph_name(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let first_word = plain.split('_').next().unwrap_or_default().to_ascii_lowercase();
    let is_float = matches!(&*first_word, "inf" | "infinity" | "nan");
    if is_float || starts_a_type(&plain) || !is_identifier(&plain) {
        format!("_{plain}")
    } else {
        plain
    }
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn starts_a_type(word: &str) -> bool {
    DataType::from_name(word).is_some()
        || matches!(word, "seq" | "map" | "optional" | "sparse_tensor" | "opaque" | "undefined")
}

/// The shortest text that reads back as `value`, and never as an integer.
pub(super) fn float<T: Into<f64> + Debug + Copy>(value: T) -> impl Display {
    fmt::from_fn(move |f| match value.into().is_nan() {
        true => f.write_str("nan"),
        false => write!(f, "{value:?}"),
    })
}

/// The items with `separator` between them.
pub(super) fn joined<I>(items: I, separator: &'static str) -> impl Display
where
    I: Iterator<Item: Display> + Clone,
{
    fmt::from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(position, item)| {
            write!(f, "{}{item}", if position == 0 { "" } else { separator })
        })
    })
}
