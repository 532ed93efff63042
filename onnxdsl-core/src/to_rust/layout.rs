//! Parentheses, line breaks and indentation, in the manner of rustfmt.

use super::syntax::{Block, Expr, LetKind, Statement, text};

const WIDTH: usize = 100;
const INDENT: usize = 4;
/// Literals up to this long share their lines when a list is broken.
const SHORT_ITEM: usize = 16;

const COMPARISON: u8 = 2;
const SHIFT: u8 = 6;
const PREFIX: u8 = 9;
const POSTFIX: u8 = 10;

fn binding_power(operator: &str) -> u8 {
    match operator {
        "*" | "/" | "%" => 8,
        "+" | "-" => 7,
        "<<" | ">>" => SHIFT,
        "&" => 5,
        "^" => 4,
        "|" => 3,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => COMPARISON,
        "&&" => 1,
        _ => 0,
    }
}

fn enclose(expr: &mut Expr) {
    *expr = Expr::Joined(vec![text("("), std::mem::replace(expr, text("")), text(")")]);
}

fn enclose_below(power: u8, expr: &mut Expr) {
    let own = match expr {
        Expr::Binary(operator, ..) => binding_power(operator),
        Expr::Prefix(..) => PREFIX,
        _ => POSTFIX,
    };
    if own < power {
        enclose(expr);
    }
}

/// Adds the parentheses that keep the tree's meaning, and those that clarify bit operations.
pub(super) fn parenthesize(expr: &mut Expr) {
    expr.parts().into_iter().for_each(parenthesize);
    match expr {
        Expr::Postfix(operand, _) | Expr::Prefix(_, operand) => enclose_below(POSTFIX, operand),
        Expr::Binary(operator, left, right) => {
            let power = binding_power(operator);
            let repeats = matches!(**left, Expr::Binary(inner, ..) if inner == *operator);
            let (before, after) = match power {
                COMPARISON => (SHIFT + 1, SHIFT + 1),
                3..=SHIFT => (if repeats { power } else { PREFIX }, PREFIX),
                _ => (power, power + 1),
            };
            enclose_below(before, left);
            enclose_below(after, right);
        }
        Expr::Subscript(inner) if flat(inner).is_none_or(|line| line.contains(':')) => {
            enclose(inner);
        }
        Expr::Block(block) => {
            let values = block.statements.iter_mut().map(|statement| &mut statement.value);
            values.chain(block.result.as_deref_mut()).for_each(parenthesize);
        }
        _ => {}
    }
}

/// The result of a block that has nothing else.
fn only_result(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Block(block) if block.statements.is_empty() => block.result.as_deref(),
        _ => None,
    }
}

/// The expression on one line, unless it holds statements.
pub(super) fn flat(expr: &Expr) -> Option<String> {
    let all = |parts: &[Expr]| parts.iter().map(flat).collect::<Option<Vec<_>>>();
    Some(match expr {
        Expr::Text(text) => text.clone(),
        Expr::Variable(..) => unreachable!("variables are named before the layout"),
        Expr::List(open, items, close) => format!("{open}{}{close}", all(items)?.join(", ")),
        Expr::Postfix(receiver, link) => flat(receiver)? + &flat(link)?,
        Expr::Prefix(operator, operand) => format!("{operator}{}", flat(operand)?),
        Expr::Binary(operator, a, b) => format!("{} {operator} {}", flat(a)?, flat(b)?),
        Expr::Joined(parts) => all(parts)?.concat(),
        Expr::Subscript(inner) => flat(inner)?,
        Expr::Block(_) => {
            let result = only_result(expr).filter(|result| !matches!(result, Expr::If(_)))?;
            format!("{{ {} }}", flat(result)?)
        }
        Expr::If(parts) => {
            let [condition, then, otherwise] = &**parts;
            format!("if {} {} else {}", flat(condition)?, flat(then)?, flat(otherwise)?)
        }
        Expr::Closure(parts) => {
            format!("|{}| {}", flat(&parts[0])?, flat(only_result(&parts[1])?)?)
        }
    })
}

/// Source text under construction.
#[derive(Default)]
pub(super) struct Page {
    text: String,
    indent: usize,
}

impl Page {
    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn push(&mut self, text: &str) {
        self.text += text;
    }

    pub(super) fn new_line(&mut self) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n(' ', self.indent));
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.indent += INDENT;
        write(self);
        self.indent -= INDENT;
    }

    fn fits(&self, length: usize) -> bool {
        let line = self.text.rsplit('\n').next().unwrap_or_default();
        line.len() + length <= WIDTH
    }

    /// `tail` is the length of what must follow on the same line.
    pub(super) fn expr(&mut self, expr: &Expr, tail: usize) {
        match flat(expr).filter(|line| self.fits(line.len() + tail)) {
            Some(line) => self.push(&line),
            None => self.broken(expr, tail),
        }
    }

    pub(super) fn broken(&mut self, expr: &Expr, tail: usize) {
        match expr {
            Expr::Text(_) | Expr::Variable(..) => self.push(&flat(expr).unwrap_or_default()),
            Expr::List(open, items, close) => self.list(open, items, close, tail),
            Expr::Postfix(..) => self.chain(expr, tail),
            Expr::Prefix(operator, operand) => {
                self.push(operator);
                self.expr(operand, tail);
            }
            Expr::Binary("=", place, value) => {
                self.expr(place, 2);
                self.assigned(value);
            }
            Expr::Binary(operator, left, right) => {
                let power = binding_power(operator);
                match &**left {
                    Expr::Binary(inner, ..) if binding_power(inner) == power => {
                        self.broken(left, 0);
                    }
                    _ => self.expr(left, 0),
                }
                self.indented(|page| {
                    page.new_line();
                    page.push(&format!("{operator} "));
                    page.expr(right, tail);
                });
            }
            Expr::Joined(parts) => parts.iter().for_each(|part| self.expr(part, tail + 2)),
            Expr::Subscript(inner) => self.expr(inner, tail),
            Expr::Block(block) => self.block(block),
            Expr::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                self.push("if ");
                self.expr(condition, 2);
                self.push(" ");
                self.broken(then, 0);
                self.push(" else ");
                let next = only_result(otherwise).filter(|next| matches!(next, Expr::If(_)));
                self.broken(next.unwrap_or(otherwise), tail);
            }
            Expr::Closure(parts) => {
                self.push(&format!("|{}| ", flat(&parts[0]).unwrap_or_default()));
                self.broken(&parts[1], tail);
            }
        }
    }

    fn list(&mut self, open: &str, items: &[Expr], close: &str, tail: usize) {
        self.push(open);
        let Some((last, leading)) = items.split_last() else { return self.push(close) };
        let start: Option<String> = leading.iter().map(|item| Some(flat(item)? + ", ")).collect();
        let overflows = match last {
            Expr::Closure(_) => true,
            Expr::List(..) | Expr::If(_) => leading.is_empty() && open.ends_with('('),
            _ => false,
        };
        if let Some(start) = start.filter(|start| overflows && self.fits(start.len() + WIDTH / 4)) {
            self.push(&start);
            self.broken(last, tail + close.len());
            return self.push(close);
        }
        let is_short = |item: &Expr| matches!(item, Expr::Text(text) if text.len() <= SHORT_ITEM);
        let fills = close == "]" && items.iter().all(is_short);
        self.indented(|page| {
            for (position, item) in items.iter().enumerate() {
                match item {
                    Expr::Text(text) if fills && position > 0 && page.fits(text.len() + 2) => {
                        page.push(" ");
                    }
                    _ => page.new_line(),
                }
                page.expr(item, 1);
                page.push(",");
            }
        });
        self.new_line();
        self.push(close);
    }

    fn chain(&mut self, mut receiver: &Expr, tail: usize) {
        let mut links = Vec::new();
        while let Expr::Postfix(inner, link) = receiver {
            links.push(&**link);
            receiver = inner;
        }
        links.reverse();
        // An index stays on the line of what it indexes.
        let tail_of = |rest: &[&Expr]| {
            let indices = rest.iter().take_while(|link| !matches!(link, Expr::List(..)));
            indices.filter_map(|index| flat(index)).map(|index| index.len()).sum::<usize>() + tail
        };
        let start = self.text.len();
        self.expr(receiver, tail_of(&links));
        if let ([link], Expr::Text(_)) = (&links[..], receiver) {
            return self.expr(link, tail);
        }
        let write_links = |page: &mut Self| {
            for (position, link) in links.iter().enumerate() {
                if let Expr::List(..) = link {
                    page.new_line();
                }
                page.expr(link, tail_of(&links[position + 1..]));
            }
        };
        if self.text[start..].contains('\n') {
            write_links(self)
        } else {
            self.indented(write_links)
        }
    }

    /// A value that fits on a line of its own goes there, rather than being broken.
    fn assigned(&mut self, value: &Expr) {
        self.push(" =");
        let moves =
            |line: &String| !self.fits(line.len() + 2) && self.indent + INDENT + line.len() < WIDTH;
        match flat(value).filter(moves) {
            Some(line) => self.indented(|page| {
                page.new_line();
                page.push(&line);
            }),
            None => {
                self.push(" ");
                self.expr(value, 1);
            }
        }
    }

    fn block(&mut self, block: &Block) {
        self.push("{");
        self.indented(|page| {
            for statement in &block.statements {
                page.new_line();
                page.statement(statement);
            }
            if let Some(result) = &block.result {
                page.new_line();
                page.expr(result, 0);
            }
        });
        self.new_line();
        self.push("}");
    }

    fn statement(&mut self, Statement { binding, value }: &Statement) {
        match (binding, value) {
            (Some(binding), _) => {
                self.push(if binding.kind == LetKind::Mutable { "let mut " } else { "let " });
                self.expr(&binding.pattern, 2);
                if let Some(ty) = &binding.ty {
                    self.push(": ");
                    self.expr(ty, 2);
                }
                self.assigned(value);
            }
            (None, Expr::Joined(parts)) if matches!(parts.last(), Some(Expr::Block(_))) => {
                return self.expr(value, 0);
            }
            (None, _) => self.expr(value, 1),
        }
        self.push(";");
    }
}
