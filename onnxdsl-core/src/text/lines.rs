//! Indented text with comments at the ends of lines.

use std::fmt::{Arguments, Write};

const INDENT: &str = "  ";

#[derive(Default)]
pub(super) struct Lines {
    text: String,
    depth: usize,
    /// Held back until the line ends, since a comment runs to there.
    comments: Vec<String>,
}

impl Lines {
    /// Makes `write!` work, with no result to check.
    pub(super) fn write_fmt(&mut self, arguments: Arguments<'_>) {
        self.text.write_fmt(arguments).expect("a string takes any text");
    }

    pub(super) fn comment(&mut self, comment: String) {
        self.comments.push(comment);
    }

    pub(super) fn new_line(&mut self) {
        if !self.comments.is_empty() {
            let comments = std::mem::take(&mut self.comments).join("; ");
            write!(self, "  # {comments}");
        }
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(INDENT, self.depth));
    }

    /// Indents the lines that start from now on.
    pub(super) fn indent(&mut self) {
        self.depth += 1;
    }

    /// Undoes [`indent`](Self::indent), and starts a line.
    pub(super) fn outdent(&mut self) {
        self.depth -= 1;
        self.new_line();
    }

    /// Starts the item at `position` of a list that has a line for each.
    pub(super) fn item_line(&mut self, position: usize) {
        if position > 0 {
            self.text.push(',');
        }
        self.new_line();
    }

    pub(super) fn finish(mut self) -> String {
        self.new_line();
        self.text
    }
}
