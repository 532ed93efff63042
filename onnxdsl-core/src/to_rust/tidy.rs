//! From one `let` for each node to what a person would write.

use rustc_hash::FxHashMap;

use super::layout::flat;
use super::names::Pool;
use super::syntax::{Binding, Block, Expr, Id, LetKind, Statement, Usage, text};

/// The most operations in one statement. This also bounds the depth of expressions.
const MAX_OPERATIONS: usize = 5;

fn variables(expr: &mut Expr) -> Vec<(Id, Usage)> {
    let mut found = Vec::new();
    expr.leaves(&mut |leaf| {
        if let Expr::Variable(id, usage) = leaf {
            found.push((*id, *usage));
        }
    });
    found
}

/// Drops the `let`s that nothing reads, and counts the uses of each variable in what remains.
pub(super) fn drop_unused(block: &mut Block, uses: &mut [usize]) {
    fn count(expr: &mut Expr, uses: &mut [usize]) {
        expr.leaves(&mut |leaf| match leaf {
            Expr::Variable(id, usage) if *usage != Usage::Declared => uses[*id] += 1,
            Expr::Block(block) => drop_unused(block, uses),
            _ => {}
        });
    }
    block.result.iter_mut().for_each(|result| count(result, uses));
    block.statements.reverse();
    block.statements.retain_mut(|Statement { binding, value }| {
        let is_needed = binding.as_mut().is_none_or(|binding| {
            variables(&mut binding.pattern).iter().any(|&(id, _)| uses[id] > 0)
        });
        if is_needed {
            count(value, uses);
        }
        is_needed
    });
    block.statements.reverse();
}

/// How much there is to read, outside blocks.
fn operations(expr: &mut Expr) -> usize {
    let own = match expr {
        Expr::Postfix(receiver, link) => match (&**receiver, &**link) {
            (Expr::Variable(..), Expr::List(open, ..)) if open == ".dim(" => 0,
            _ => 1,
        },
        Expr::List(open, ..) => usize::from(open.starts_with("op::") || open.contains(">::")),
        Expr::Prefix(..) | Expr::Binary(..) => 1,
        Expr::Block(_) => return 0,
        _ => 0,
    };
    own + expr.parts().into_iter().map(operations).sum::<usize>()
}

fn has_block(expr: &mut Expr) -> bool {
    matches!(expr, Expr::Block(_)) || expr.parts().into_iter().any(has_block)
}

/// Puts each value that is used once, in its own block, in the place of that use.
pub(super) fn inline(block: &mut Block, uses: &[usize]) {
    let mut inliner = Inliner { uses, kept: Vec::new(), candidates: FxHashMap::default() };
    for mut statement in std::mem::take(&mut block.statements) {
        inliner.fill(&mut statement.value);
        if let Some(Binding { pattern: Expr::Variable(id, _), kind: LetKind::Temporary, ty: None }) =
            statement.binding
            && uses[id] == 1
        {
            inliner.candidates.insert(id, inliner.kept.len());
        }
        inliner.kept.push(Some(statement));
    }
    if let Some(result) = &mut block.result {
        match inliner.kept.pop_if(|last| last.as_mut().is_some_and(|last| returns(last, result))) {
            Some(Some(last)) => **result = last.value,
            _ => inliner.fill(result),
        }
    }
    block.statements = inliner.kept.into_iter().flatten().collect();
}

/// Whether `result` just repeats the statement's pattern.
fn returns(statement: &mut Statement, result: &Expr) -> bool {
    fn repeats(pattern: &Expr, result: &Expr) -> bool {
        match (pattern, result) {
            (Expr::Variable(declared, _), Expr::Variable(used, _)) => declared == used,
            (Expr::List(open, declared, _), Expr::List(same, used, _)) => {
                (open, declared.len()) == (same, used.len())
                    && declared.iter().zip(used).all(|(declared, used)| repeats(declared, used))
            }
            _ => false,
        }
    }
    matches!(&statement.binding, Some(Binding { pattern, ty: None, .. }) if repeats(pattern, result))
}

struct Inliner<'a> {
    uses: &'a [usize],
    kept: Vec<Option<Statement>>,
    /// The positions in `kept` of the variables that are used once.
    candidates: FxHashMap<Id, usize>,
}

impl Inliner<'_> {
    fn fill(&mut self, expr: &mut Expr) {
        let (mut total, is_whole) = (operations(expr), matches!(expr, Expr::Variable(..)));
        expr.leaves(&mut |leaf| match *leaf {
            Expr::Block(ref mut block) => inline(block, self.uses),
            Expr::Variable(id, usage) if !matches!(usage, Usage::Declared | Usage::Pinned) => {
                let Some(&position) = self.candidates.get(&id) else { return };
                let Some(Statement { value, .. }) = self.kept[position].take_if(|definition| {
                    let added = operations(&mut definition.value);
                    let fits = added == 0 || total + added <= MAX_OPERATIONS;
                    let moves = is_whole || fits && !has_block(&mut definition.value);
                    total += if moves { added } else { 0 };
                    moves
                }) else {
                    return;
                };
                *leaf = if usage == Usage::Referenced { value.prefixed("&") } else { value };
            }
            _ => {}
        });
    }
}

/// Names the variables, and decides where they are borrowed, moved or cloned.
///
/// It goes through the source in order. A name is used again once its variable has no more uses.
pub(super) struct Namer<'a> {
    hints: &'a [String],
    uses_left: Vec<usize>,
    /// Each variable's name and the depth of its block. The parameters, which are references, have 0.
    variables: FxHashMap<Id, (String, usize)>,
    names: Pool,
    depth: usize,
}

impl<'a> Namer<'a> {
    pub(super) fn new(hints: &'a [String], uses: Vec<usize>) -> Self {
        let (variables, names) = Default::default();
        Self { hints, uses_left: uses, variables, names, depth: 0 }
    }

    pub(super) fn declare_as(&mut self, id: Id, name: &str) {
        if self.uses_left[id] > 0 {
            self.variables.insert(id, (self.names.lend(name), self.depth));
        }
    }

    pub(super) fn block(&mut self, block: &mut Block) {
        self.depth += 1;
        for Statement { binding, value } in &mut block.statements {
            self.expr(value);
            binding.iter_mut().for_each(|binding| self.expr(&mut binding.pattern));
            if binding.is_none() {
                shorten_assignment(value);
            }
        }
        block.result.iter_mut().for_each(|result| self.expr(result));
        self.depth -= 1;
    }

    fn expr(&mut self, expr: &mut Expr) {
        expr.leaves(&mut |leaf| match *leaf {
            Expr::Block(ref mut block) => self.block(block),
            Expr::Variable(id, Usage::Declared) => *leaf = self.declare(id),
            Expr::Variable(id, usage) => *leaf = self.mention(id, usage),
            _ => {}
        });
    }

    fn declare(&mut self, id: Id) -> Expr {
        self.declare_as(id, &self.hints[id]);
        text(self.variables.get(&id).map_or("_", |(name, _)| name))
    }

    fn mention(&mut self, id: Id, usage: Usage) -> Expr {
        self.uses_left[id] -= 1;
        let (name, depth) = &self.variables[&id];
        if self.uses_left[id] == 0 {
            self.names.take_back(name);
        }
        let can_move = *depth == self.depth && self.uses_left[id] == 0;
        match usage {
            Usage::Lent | Usage::Referenced if *depth > 0 => text(name).prefixed("&"),
            Usage::Owned if !can_move => text(name).method("clone", []),
            _ => text(name),
        }
    }
}

/// `x = x + y` becomes `x += y`.
fn shorten_assignment(statement: &mut Expr) {
    let Expr::Binary("=", place, value) = statement else { return };
    let Expr::Binary(operator, left, right) = &**value else { return };
    let compound = ["+=", "-=", "*=", "/="].into_iter().find(|short| &short[..1] == *operator);
    if let Some(compound) = compound.filter(|_| flat(place) == flat(left)) {
        *statement = (**place).clone().binary(compound, (**right).clone());
    }
}
