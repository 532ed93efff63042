//! The few Python literals that a `.npy` header is made of.

use crate::{Error, Result, error};

/// The text that is still to be read.
pub(super) struct Literals<'a>(pub(super) &'a str);

impl<'a> Literals<'a> {
    /// Skips `token` if it comes next.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        if self.0.trim().is_empty() { Ok(()) } else { Err(self.expected("the end")) }
    }

    /// Calls `item` for each of the items, which commas separate, between two brackets.
    pub(super) fn items(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    pub(super) fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let parts = quote.and_then(|quote| self.0.split_once(quote));
        let (text, rest) = parts.ok_or_else(|| self.expected("a string"))?;
        self.0 = rest;
        Ok(text)
    }

    pub(super) fn bool(&mut self) -> Result<bool> {
        if self.eat("True") { Ok(true) } else { self.expect("False").map(|()| false) }
    }

    pub(super) fn size(&mut self) -> Result<usize> {
        let text = self.0.trim_start();
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let size = text[..text.len() - rest.len()].parse().map_err(|_| self.expected("a size"))?;
        // Python 2 marked long integers.
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        Ok(size)
    }

    fn expected(&self, what: &str) -> Error {
        error!("the header is malformed: expected {what} at `{:.24}`", self.0.trim())
    }
}
