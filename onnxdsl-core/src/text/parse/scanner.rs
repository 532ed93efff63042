//! Words, numbers, strings and punctuation, and errors that say where they are.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use crate::{Error, Name, Result, error};

/// An error quotes no more characters than this.
const QUOTED_CHARS: usize = 40;

/// A place in a text. It always rests on a token, or at the end. A copy looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
    /// How the first line ends. What converted that also converted the breaks inside strings.
    line_end: &'static str,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let first_break = &text[text.find(['\n', '\r']).unwrap_or(text.len())..];
        let line_end = ["\r\n", "\r"].into_iter().find(|end| first_break.starts_with(end));
        let mut scanner = Self { text, rest: text, line_end: line_end.unwrap_or("\n") };
        scanner.advance(0);
        scanner
    }

    /// The place just after `text`.
    pub(super) fn at_end_of(text: &'a str) -> Self {
        Self { rest: "", ..Self::new(text) }
    }

    /// Takes `length` bytes, then the spaces and comments after them.
    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, mut rest) = self.rest.split_at(length);
        loop {
            rest = rest.trim_start();
            let Some(comment) = rest.strip_prefix('#') else { break };
            rest = &comment[comment.find(['\n', '\r']).unwrap_or(comment.len())..];
        }
        self.rest = rest;
        taken
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn sees(&self, token: &str) -> bool {
        self.rest.starts_with(token)
    }

    pub(super) fn sees_any(&self, tokens: &[&str]) -> bool {
        tokens.iter().any(|token| self.sees(token))
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let is_there = self.sees(token);
        if is_there {
            self.advance(token.len());
        }
        is_there
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    /// The identifier here, if there is one.
    pub(super) fn peek_word(&self) -> Option<&'a str> {
        let end = self.rest.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_');
        let word = &self.rest[..end.unwrap_or(self.rest.len())];
        word.starts_with(|first: char| !first.is_ascii_digit()).then_some(word)
    }

    pub(super) fn word(&mut self, what: &str) -> Result<&'a str> {
        let word = self.peek_word().ok_or_else(|| self.expected(what))?;
        Ok(self.advance(word.len()))
    }

    pub(super) fn sees_name(&self) -> bool {
        self.sees("\"") || self.peek_word().is_some()
    }

    /// An identifier, or any text in quotes.
    pub(super) fn name(&mut self, what: &str) -> Result<Name> {
        if self.sees("\"") { self.string().map(Name::from) } else { self.word(what).map(Name::new) }
    }

    /// Names joined by dots, such as `ai.onnx.ml`.
    pub(super) fn dotted_names(&mut self, what: &str) -> Result<(String, Name)> {
        let (mut prefix, mut last) = (String::new(), self.name(what)?);
        while self.eat(".") {
            prefix.extend([if prefix.is_empty() { "" } else { "." }, &last]);
            last = self.name(what)?;
        }
        Ok((prefix, last))
    }

    /// All that could belong to a number here, so that `1.5f` is refused as a whole.
    pub(super) fn peek_number(&self) -> &'a str {
        let belongs = |byte: u8| byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte);
        &self.rest[..self.rest.bytes().position(|byte| !belongs(byte)).unwrap_or(self.rest.len())]
    }

    pub(super) fn sees_integer(&self) -> bool {
        let number = self.peek_number();
        let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    }

    pub(super) fn sees_float(&self) -> bool {
        self.peek_number().parse::<f64>().is_ok()
    }

    /// An integer that `convert` accepts. `target` names what it is for.
    pub(super) fn integer_as<T>(
        &mut self,
        target: impl Display,
        convert: impl FnOnce(i128) -> Option<T>,
    ) -> Result<T> {
        if !self.sees_integer() {
            return Err(self.expected("an integer"));
        }
        let number = self.peek_number();
        let value = number.parse().ok().and_then(convert).ok_or_else(|| self.too_large(target))?;
        self.advance(number.len());
        Ok(value)
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        self.integer_as("int64", |value| value.try_into().ok())
    }

    pub(super) fn float<T: FromStr + Into<f64> + Copy>(&mut self) -> Result<T> {
        let number = self.peek_number();
        let value: T = number.parse().map_err(|_| self.expected("a number"))?;
        if value.into().is_infinite() && number.contains(|c: char| c.is_ascii_digit()) {
            return Err(self.too_large(format_args!("a float of {} bits", 8 * size_of::<T>())));
        }
        self.advance(number.len());
        Ok(value)
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let start = *self;
        String::from_utf8(self.bytes()?).map_err(|_| start.error("this string must be UTF-8"))
    }

    /// A string that may hold any bytes.
    pub(super) fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut rest = self.rest.strip_prefix('"').ok_or_else(|| self.expected("a string"))?;
        let mut bytes = Vec::new();
        loop {
            let end = rest.find(['"', '\\']).ok_or_else(|| self.error("this string never ends"))?;
            bytes.extend_from_slice(self.with_plain_line_ends(&rest[..end]).as_bytes());
            let (is_closed, after) = (rest[end..].starts_with('"'), &rest[end + 1..]);
            if is_closed {
                self.advance(self.rest.len() - after.len());
                return Ok(bytes);
            }
            rest = unescape(after, &mut bytes);
        }
    }

    fn with_plain_line_ends(&self, text: &'a str) -> Cow<'a, str> {
        if self.line_end == "\n" { text.into() } else { text.replace(self.line_end, "\n").into() }
    }

    fn too_large(&self, target: impl Display) -> Error {
        self.error(format_args!("{} does not fit in {target}", self.found()))
    }

    pub(super) fn expected(&self, what: impl Display) -> Error {
        self.error(format_args!("expected {what}, found {}", self.found()))
    }

    fn found(&self) -> String {
        match (self.peek_number(), self.rest.chars().next()) {
            (_, None) => "the end of the text".into(),
            (_, Some('"')) => "a string".into(),
            ("", Some(first)) if first.is_ascii_graphic() => format!("`{first}`"),
            ("", Some(first)) => format!("{first:?} (U+{:04X})", u32::from(first)),
            (token, _) => format!("`{token:.QUOTED_CHARS$}`"),
        }
    }

    #[cold]
    pub(super) fn error(&self, message: impl Display) -> Error {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let line_break = if self.line_end == "\r" { '\r' } else { '\n' };
        let line = 1 + before.matches(line_break).count();
        let column = 1 + before.chars().rev().take_while(|&c| c != line_break).count();
        error!("line {line}, column {column}: {message}")
    }

    /// Puts this place on an error that has none.
    pub(super) fn locate<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.reworded(self.error(error.message()).message().into()))
    }
}

/// Reads what follows a backslash, and returns the rest. Apart from the printer's `\u{1b}` and
/// `\x{ff}`, a character stands for itself, as in `onnx.parser`: `\n` is the letter `n`.
fn unescape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> &'a str {
    let coded = |opening: &str| {
        let inside = text.strip_prefix(opening)?;
        let (digits, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_hexdigit())?);
        Some((u32::from_str_radix(digits, 16).ok()?, rest.strip_prefix('}')?))
    };
    if let Some((code, rest)) = coded("x{")
        && let Ok(byte) = u8::try_from(code)
    {
        bytes.push(byte);
        return rest;
    }
    let mut chars = text.chars();
    let (meant, rest) = match coded("u{").map(|(code, rest)| (char::from_u32(code), rest)) {
        Some((Some(meant), rest)) => (Some(meant), rest),
        _ => (chars.next(), chars.as_str()),
    };
    if let Some(meant) = meant {
        bytes.extend_from_slice(meant.encode_utf8(&mut [0; 4]).as_bytes());
    }
    rest
}
