//! Text from a model, made fit to show.

use std::fmt::{self, Display, Formatter, Write};

use crate::text::Escaped;

/// One line of bounded length, with no character that XML forbids or that rearranges text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Label(String);

impl Label {
    const SHORT: usize = 56;
    const LONG: usize = 200;

    /// For the picture itself.
    pub(super) fn short(text: impl Display) -> Self {
        Self::new(&text.to_string(), Self::SHORT)
    }

    /// For tooltips.
    pub(super) fn long(text: impl Display) -> Self {
        Self::new(&text.to_string(), Self::LONG)
    }

    fn new(text: &str, limit: usize) -> Self {
        // The first cut bounds the work, and the second the length once escapes are spelled out.
        let visible = Escaped(&cut(text, limit)).to_string();
        Self(cut(&visible, limit).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The width in a monospaced font. From Hangul on, a character is taken to be a wide one.
    pub(super) fn columns(&self) -> usize {
        self.0.chars().map(|c| if c < '\u{1100}' || c == '…' { 1 } else { 2 }).sum()
    }

    /// As the content of an XML element.
    pub(super) fn xml(&self) -> impl Display {
        fmt::from_fn(move |f| self.0.chars().try_for_each(|c| write_markup(f, c)))
    }

    /// As part of a quoted string of DOT, in which Graphviz expands entities too.
    pub(super) fn dot(&self) -> impl Display {
        fmt::from_fn(move |f| {
            self.0.chars().try_for_each(|c| match c {
                '\\' => f.write_str("\\\\"),
                c => write_markup(f, c),
            })
        })
    }
}

/// Cuts from the middle, since names often share their start or their end.
fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let end: Vec<char> = text.chars().rev().take(limit / 2 - 1).collect();
    text.chars().take(limit / 2).chain(['…']).chain(end.into_iter().rev()).collect()
}

fn write_markup(f: &mut Formatter<'_>, c: char) -> fmt::Result {
    match c {
        '<' => f.write_str("&lt;"),
        '>' => f.write_str("&gt;"),
        '&' => f.write_str("&amp;"),
        '"' => f.write_str("&quot;"),
        c => f.write_char(c),
    }
}
