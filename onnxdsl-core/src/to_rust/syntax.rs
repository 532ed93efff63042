//! The part of Rust's syntax that generated scripts use.

/// A value of the model, or a variable that the script adds.
pub(super) type Id = usize;

/// The longest tuple that is `Values`, and that an `op::` call makes of a list.
pub(super) const MAX_TUPLE: usize = 12;

/// How an expression uses a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    /// A pattern declares it.
    Declared,
    /// Where a script borrows by itself: operators, indices, receivers and `op::` calls.
    Plain,
    /// As `Plain`, but its value must be computed where its `let` stands.
    Pinned,
    /// As an argument that may be a tensor or a reference to one.
    Lent,
    /// As an argument that must be a reference.
    Referenced,
    /// Moved, or else cloned.
    Owned,
}

/// An expression or a pattern.
#[derive(Clone)]
pub(super) enum Expr {
    Text(String),
    Variable(Id, Usage),
    /// A call, tuple, array or macro: what opens it, its items, and what closes it.
    List(String, Vec<Expr>, &'static str),
    /// A receiver, and a method call or index.
    Postfix(Box<Expr>, Box<Expr>),
    Prefix(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// Parts with nothing between them.
    Joined(Vec<Expr>),
    /// A part of an `ix![..]`, where a path needs parentheses.
    Subscript(Box<Expr>),
    Block(Block),
    /// A condition and two blocks.
    If(Box<[Expr; 3]>),
    /// The parameters and a block.
    Closure(Box<[Expr; 2]>),
}

#[derive(Clone, Default)]
pub(super) struct Block {
    pub(super) statements: Vec<Statement>,
    pub(super) result: Option<Box<Expr>>,
}

#[derive(Clone)]
pub(super) struct Statement {
    pub(super) binding: Option<Binding>,
    pub(super) value: Expr,
}

/// What stands between `let` and `=`.
#[derive(Clone)]
pub(super) struct Binding {
    pub(super) pattern: Expr,
    pub(super) kind: LetKind,
    pub(super) ty: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LetKind {
    /// Its value may move to its only use.
    Temporary,
    /// It keeps its statement.
    Lasting,
    Mutable,
}

impl Binding {
    pub(super) fn new(pattern: Expr, kind: LetKind) -> Self {
        Self { pattern, kind, ty: None }
    }
}

pub(super) fn text(text: impl ToString) -> Expr {
    Expr::Text(text.to_string())
}

/// A string literal. Whatever does not print, or changes the direction of text, is escaped.
pub(super) fn quoted(content: &str) -> Expr {
    Expr::Text(format!("{content:?}"))
}

pub(super) fn call(function: impl AsRef<str>, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr::List(format!("{}(", function.as_ref()), arguments.into(), ")")
}

pub(super) fn array(items: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::List("[".into(), items.into_iter().collect(), "]")
}

/// One item stands for itself, and very many make a tuple of tuples.
pub(super) fn tuple(items: impl IntoIterator<Item = Expr>) -> Expr {
    let mut items: Vec<_> = items.into_iter().collect();
    match items.len() {
        1 => items.swap_remove(0),
        ..=MAX_TUPLE => call("", items),
        _ => tuple(items.chunks(MAX_TUPLE).map(|part| tuple(part.to_vec())).collect::<Vec<_>>()),
    }
}

pub(super) fn named(name: &str, value: Expr) -> Expr {
    Expr::Joined(vec![text(format!("{name} = ")), value])
}

pub(super) fn declared(id: Id) -> Expr {
    Expr::Variable(id, Usage::Declared)
}

pub(super) fn pattern(ids: &[Id]) -> Expr {
    tuple(ids.iter().copied().map(declared))
}

impl Expr {
    pub(super) fn method(self, name: impl AsRef<str>, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Postfix(self.into(), call(format!(".{}", name.as_ref()), arguments).into())
    }

    pub(super) fn index(self, index: Self) -> Self {
        Self::Postfix(self.into(), Self::Joined(vec![text("["), index, text("]")]).into())
    }

    pub(super) fn prefixed(self, operator: &'static str) -> Self {
        Self::Prefix(operator, self.into())
    }

    pub(super) fn binary(self, operator: &'static str, right: Self) -> Self {
        Self::Binary(operator, self.into(), right.into())
    }

    /// The parts in the order of the source. A block's statements are not among them.
    pub(super) fn parts(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Text(_) | Self::Variable(..) | Self::Block(_) => Vec::new(),
            Self::List(_, parts, _) | Self::Joined(parts) => parts.iter_mut().collect(),
            Self::Postfix(left, right) | Self::Binary(_, left, right) => vec![left, right],
            Self::Prefix(_, inner) | Self::Subscript(inner) => vec![inner],
            Self::If(parts) => parts.iter_mut().collect(),
            Self::Closure(parts) => parts.iter_mut().collect(),
        }
    }

    /// Calls `visit` on each text, variable and block, in the order of the source.
    pub(super) fn leaves(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        match self {
            Self::Text(_) | Self::Variable(..) | Self::Block(_) => visit(self),
            _ => self.parts().into_iter().for_each(|part| part.leaves(visit)),
        }
    }
}
