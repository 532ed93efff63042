//! Values as text for people.

mod cells;

use std::fmt::{self, Write};

use self::cells::Cell;
use crate::{Array, Result, Value};

/// A tensor with more elements than this shows only the ends of its long axes.
const MOST_ELEMENTS: usize = 1000;
const ITEMS_AT_EACH_END: usize = 3;
const LINE_WIDTH: usize = 75;

/// A tensor in aligned rows, as NumPy prints it. Any other value, and any with `{:#}`, takes one line.
pub fn write_value(value: &Value, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match value {
        Value::Tensor(array) if !f.alternate() && array.rank() > 0 => {
            let (rows, cells) = Rows::of(array)?;
            let texts = cells::aligned(&cells, array.dtype(), f.precision());
            rows.write_aligned(&texts, array.rank(), 1, f)
        }
        _ => write_inline(value, f),
    }
}

/// The elements on one line.
pub fn write_inline(value: &Value, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match value {
        Value::Tensor(array) => {
            let (rows, cells) = Rows::of(array)?;
            rows.write_inline(&cells, f)
        }
        Value::Sequence { items, .. } => write_list("[]", items.iter(), write_inline, f),
        Value::Optional { item: None, .. } => f.write_str("None"),
        Value::Optional { item: Some(item), .. } => {
            write!(f, "Some({})", fmt::from_fn(|f| write_inline(item, f)))
        }
        Value::Map(map) => {
            let write_entry = |entry, f: &mut fmt::Formatter<'_>| {
                let part = |array: &Array| array.at(0, entry).map(Value::from).or(Err(fmt::Error));
                write_inline(&part(&map.0)?, f)?;
                f.write_str(": ")?;
                write_inline(&part(&map.1)?, f)
            };
            write_list("{}", 0..map.0.len(), write_entry, f)
        }
    }
}

fn write_list<I>(
    brackets: &str,
    items: impl Iterator<Item = I>,
    write_item: impl Fn(I, &mut fmt::Formatter<'_>) -> fmt::Result,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let (open, close) = brackets.split_at(1);
    f.write_str(open)?;
    for (position, item) in items.enumerate() {
        f.write_str(if position == 0 { "" } else { ", " })?;
        write_item(item, f)?;
    }
    f.write_str(close)
}

/// The part of a tensor that is shown.
enum Rows {
    /// A position in the list of cells.
    Cell(usize),
    Omitted,
    Nested(Vec<Rows>),
}

impl Rows {
    fn of(array: &Array) -> Result<(Self, Vec<Cell>), fmt::Error> {
        let mut cells = Vec::new();
        let rows = Self::collect(array, array.len() > MOST_ELEMENTS, &mut cells);
        Ok((rows.or(Err(fmt::Error))?, cells))
    }

    fn collect(array: &Array, shorten: bool, cells: &mut Vec<Cell>) -> Result<Self> {
        let Some(&size) = array.dims().first() else {
            cells.push(Cell::of(array)?);
            return Ok(Self::Cell(cells.len() - 1));
        };
        let mut rows = Vec::new();
        let mut position = 0;
        while position < size && !array.is_empty() {
            if shorten && position == ITEMS_AT_EACH_END && size > 2 * ITEMS_AT_EACH_END {
                rows.push(Self::Omitted);
                position = size - ITEMS_AT_EACH_END;
            }
            rows.push(Self::collect(&array.at(0, position)?, shorten, cells)?);
            position += 1;
        }
        Ok(Self::Nested(rows))
    }

    fn write_inline(&self, cells: &[Cell], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cell(position) => fmt::Display::fmt(&cells[*position], f),
            Self::Omitted => f.write_str("..."),
            Self::Nested(rows) => {
                write_list("[]", rows.iter(), |row, f| row.write_inline(cells, f), f)
            }
        }
    }

    /// `depth` counts the open brackets, this one included.
    fn write_aligned(
        &self,
        texts: &[String],
        rank: usize,
        depth: usize,
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        let Self::Nested(rows) = self else { return f.write_str(self.word(texts)) };
        f.write_char('[')?;
        if depth == rank {
            write_wrapped(rows.iter().map(|cell| cell.word(texts)), rank, f)?;
        } else {
            for (position, row) in rows.iter().enumerate() {
                if position > 0 {
                    write!(f, "{}{:depth$}", "\n".repeat(rank - depth), "")?;
                }
                row.write_aligned(texts, rank, depth + 1, f)?;
            }
        }
        f.write_char(']')
    }

    fn word<'a>(&self, texts: &'a [String]) -> &'a str {
        match self {
            Self::Cell(position) => &texts[*position],
            _ => "...",
        }
    }
}

/// Writes an innermost row, and leaves room on each line for `rank` brackets at both ends.
fn write_wrapped<'a>(
    words: impl Iterator<Item = &'a str>,
    rank: usize,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let mut line = String::new();
    for word in words {
        if !line.is_empty() {
            line.push(' ');
            if line.chars().chain(word.chars()).count() + 2 * rank > LINE_WIDTH {
                write!(f, "{}\n{:rank$}", line.trim_end(), "")?;
                line.clear();
            }
        }
        line += word;
    }
    f.write_str(&line)
}
