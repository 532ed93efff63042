//! The nodes that Rust's operators and the methods of tensors say exactly.

use super::literals::{self, element_type, integer, integers, is_number, rust_type};
use super::names::in_op;
use super::syntax::{Expr, Id, Usage, array, call, declared, text};
use super::translator::{Step, Translator};
use crate::{Array, DataType, Op, Result, Type};

/// The attributes that an idiom looks at. Any other one rules it out.
fn understood(op: Op) -> &'static [&'static str] {
    match op {
        Op::Mod => &["fmod"],
        Op::BitShift => &["direction"],
        Op::Cast => &["to"],
        Op::Transpose => &["perm"],
        Op::Reshape => &["allowzero"],
        Op::ConstantOfShape => &["value"],
        Op::SequenceEmpty => &["dtype"],
        Op::Optional => &["type"],
        Op::Split => &["axis", "num_outputs"],
        Op::ConcatFromSequence => &["axis", "new_axis"],
        Op::Softmax | Op::LogSoftmax | Op::Gather => &["axis"],
        _ => &["axis", "keepdims", "noop_with_empty_axes"],
    }
}

fn axes(listed: &[i64]) -> Expr {
    if let [only] = listed { integer(*only) } else { integers(listed) }
}

impl Translator<'_> {
    /// Writes the node and gives its outputs. `None` leaves it to an `op::` call.
    pub(super) fn idiom(&mut self, step: &Step<'_>, results: &[Id]) -> Result<Option<Vec<Id>>> {
        let Some(&result) = results.first().filter(|_| step.sets_only(understood(step.op))) else {
            return Ok(None);
        };
        if let Some(same) = self.unchanged(step, result) {
            return Ok(Some(vec![same]));
        }
        let value = match (step.op, step.input(0)) {
            (Op::Split, _) => return Ok(self.split(step, results)),
            (Op::SequenceEmpty, _) => Some(self.made(result, "new")?),
            (Op::Optional, None) => Some(self.made(result, "none")?),
            _ => (self.size(step, result))
                .or_else(|| self.rust_operator(step))
                .or_else(|| self.elementwise(step, result))
                .or_else(|| self.reduction(step))
                .or_else(|| self.container(step))
                .or_else(|| self.index(step, result))
                .or_else(|| self.arrangement(step)),
        };
        let Some(value) = value else { return Ok(None) };
        self.bind(declared(result), value);
        Ok(Some(results.to_vec()))
    }

    /// The input of a node that passes it on as it is.
    fn unchanged(&self, step: &Step<'_>, result: Id) -> Option<Id> {
        let input = step.input(0)?;
        let is_unchanged = match step.op {
            Op::Identity => true,
            Op::Cast | Op::CastLike => self.dtype(input)? == self.dtype(result)?,
            Op::OptionalGetElement => {
                !matches!(self.values[input].fact.ty, Type::Optional(_) | Type::Unknown)
            }
            _ => false,
        };
        is_unchanged.then_some(input)
    }

    fn method(
        &mut self,
        receiver: Id,
        name: &str,
        arguments: impl Into<Vec<Expr>>,
    ) -> Option<Expr> {
        Some(self.tensor(receiver, Usage::Plain).method(name, arguments))
    }

    fn rust_operator(&mut self, step: &Step<'_>) -> Option<Expr> {
        let (left, operation) = (step.input(0)?, step.operation());
        let dtype = self.dtype(left).filter(|&dtype| {
            is_number(dtype) || matches!(dtype, DataType::Bool | DataType::String)
        })?;
        let operator = match step.op {
            Op::Neg => return Some(self.tensor(left, Usage::Plain).prefixed("-")),
            Op::Not | Op::BitwiseNot => {
                let only_here = self.has_one_reader(self.values[left].original);
                return Some(match self.made_by(left, Op::Equal).filter(|_| only_here) {
                    Some(equal) => self.binary("!=", equal.input(0)?, equal.input(1)?),
                    None => self.tensor(left, Usage::Plain).prefixed("!"),
                });
            }
            Op::Add => "+",
            Op::Sub => "-",
            Op::Mul => "*",
            Op::Div => "/",
            Op::Mod if operation.flag("fmod") == dtype.is_float() => "%",
            Op::And | Op::BitwiseAnd => "&",
            Op::Or | Op::BitwiseOr => "|",
            Op::Xor | Op::BitwiseXor => "^",
            Op::BitShift => {
                operation.choice("direction", &[("LEFT", "<<"), ("RIGHT", ">>")]).ok()?
            }
            Op::Equal => "==",
            Op::Less => "<",
            Op::LessOrEqual => "<=",
            Op::Greater => ">",
            Op::GreaterOrEqual => ">=",
            _ => return None,
        };
        Some(self.binary(operator, left, step.input(1)?))
    }

    fn binary(&mut self, operator: &'static str, left: Id, right: Id) -> Expr {
        let takes_number = self.dtype(left).is_some_and(is_number)
            && !matches!(operator, "&" | "|" | "^" | "<<" | ">>");
        let left = match takes_number && self.values[right].constant.is_none() {
            true => self.operand(left, Usage::Plain),
            false => self.tensor(left, Usage::Plain),
        };
        left.binary(operator, self.operand(right, Usage::Plain))
    }

    fn elementwise(&mut self, step: &Step<'_>, result: Id) -> Option<Expr> {
        use Op::*;
        let input = step.input(0)?;
        if let Cast | CastLike = step.op {
            let to = self.dtype(result)?;
            // The method takes a float to these through `i32`, which wraps one that is out of range.
            let is_narrow = to.is_integer() && to.bits() < Some(8);
            if is_narrow && self.dtype(input).is_none_or(DataType::is_float) {
                return None;
            }
            return Some(literals::cast(self.tensor(input, Usage::Plain), to));
        }
        let dtype = self.dtype(input).filter(|&dtype| is_number(dtype))?;
        let name = match step.op {
            Abs | Sign => return self.method(input, &in_op(step.op.name()), []),
            Sqrt | Exp | Log | Reciprocal | Sin | Cos | Tanh | Erf | Sigmoid | Relu | Gelu
            | Floor | Ceil | Round | IsNaN | IsInf
                if dtype.is_float() =>
            {
                return self.method(input, &in_op(step.op.name()), []);
            }
            Softmax | LogSoftmax => {
                let axis = integer(step.operation().optional_int("axis")?);
                return self.method(input, &in_op(step.op.name()), [axis]);
            }
            MatMul => "matmul",
            Pow => "pow",
            Max => "maximum",
            Min => "minimum",
            _ => return None,
        };
        let [_, Some(other)] = step.inputs[..] else { return None };
        (self.dtype(other) == Some(dtype)).then_some(())?;
        let other = self.operand(other, Usage::Lent);
        self.method(input, name, [other])
    }

    /// The methods take other types through a wider one, so those stay `op::` calls.
    fn reduction(&mut self, step: &Step<'_>) -> Option<Expr> {
        let (input, operation) = (step.input(0)?, step.operation());
        let dtype = self.dtype(input).filter(|&dtype| is_number(dtype))?;
        let name = match step.op {
            _ if !dtype.is_float() && dtype != DataType::I64 => return None,
            Op::ReduceSum => "sum",
            Op::ReduceProd => "product",
            Op::ReduceMax => "max",
            Op::ReduceMin => "min",
            Op::ArgMax => "argmax",
            Op::ArgMin => "argmin",
            Op::ReduceMean if dtype.is_float() => "mean",
            Op::ReduceL2 if dtype.is_float() => "norm",
            _ => return None,
        };
        let listed = match (operation.optional_int("axis"), step.input(1)) {
            (Some(axis), _) => vec![axis],
            (None, Some(listed)) => self.ints(listed)?,
            (None, None) => Vec::new(),
        };
        let listed = match listed[..] {
            [] if operation.flag("noop_with_empty_axes") => return None,
            [] => text(".."),
            _ => axes(&listed),
        };
        let listed = if operation.flag("keepdims") { call("KeepDims", [listed]) } else { listed };
        self.method(input, name, [listed])
    }

    fn arrangement(&mut self, step: &Step<'_>) -> Option<Expr> {
        let (input, operation) = (step.input(0)?, step.operation());
        let argument = match (step.op, step.input(1)) {
            (Op::Shape, _) if self.dtype(input)?.bits().is_none_or(|bits| bits >= 8) => {
                return self.method(input, "shape", []);
            }
            (Op::ConstantOfShape, _) => {
                return self.filled(input, operation.optional_tensor("value"));
            }
            (Op::Transpose, _) => operation.optional_ints("perm").map_or(text(".."), integers),
            (Op::Squeeze, None) => text(".."),
            (Op::Squeeze | Op::Unsqueeze, Some(listed)) => {
                axes(&self.ints(listed).filter(|listed| !listed.is_empty())?)
            }
            (Op::Expand, Some(sizes)) => self.sizes(sizes),
            (Op::Reshape, Some(sizes))
                if operation.flag("allowzero") || self.copies_no_size(input, sizes) =>
            {
                self.sizes(sizes)
            }
            _ => return None,
        };
        self.method(input, &in_op(step.op.name()), [argument])
    }

    fn filled(&mut self, sizes: Id, value: Option<&Array>) -> Option<Expr> {
        let value = value.cloned().unwrap_or_else(|| Array::scalar(0.0_f32));
        let (dtype, ty) = (value.dtype(), element_type(value.dtype()));
        (value.len() == 1 && literals::carrier(dtype) == dtype).then_some(())?;
        let sizes = self.sizes(sizes);
        Some(match value.to_f64s().ok()?[0] {
            number if number.to_bits() == 0 => call(format!("Tensor::<{ty}>::zeros"), [sizes]),
            1.0 => call(format!("Tensor::<{ty}>::ones"), [sizes]),
            _ => {
                let element = literals::elements(&value).ok()?.pop()?;
                call(format!("Tensor::<{ty}>::full"), [sizes, element])
            }
        })
    }

    fn split(&mut self, step: &Step<'_>, results: &[Id]) -> Option<Vec<Id>> {
        let (input, axis) = (step.input(0)?, integer(step.operation().optional_int("axis")?));
        let parts = match step.input(1) {
            Some(sizes) => {
                let sizes = self.sizes(sizes);
                self.method(input, "split_sizes", [sizes, axis])?
            }
            None => self.method(input, "split", [axis])?,
        };
        let names = results.iter().copied().map(declared).chain(std::iter::repeat(text("_")));
        self.bind(array(names.take(step.node.results().len())), parts);
        Some(results.to_vec())
    }

    fn container(&mut self, step: &Step<'_>) -> Option<Expr> {
        let operation = step.operation();
        match (step.op, step.input(0)) {
            (Op::Optional, Some(item)) => Some(self.some(item)),
            (Op::OptionalGetElement, Some(optional)) => self.method(optional, "get", []),
            (Op::OptionalHasElement, Some(id)) if self.is_optional(id) => {
                self.method(id, "is_some", [])
            }
            (Op::OptionalHasElement, item) => {
                Some(literals::tensor(&Array::scalar(item.is_some())))
            }
            (Op::SequenceLength, Some(items)) => self.method(items, "len", []),
            (Op::SequenceAt, Some(items)) => {
                let given = step.input(1)?;
                let position = match self.dtype(given)? {
                    DataType::I64 => self.operand(given, Usage::Plain),
                    _ => literals::cast(self.tensor(given, Usage::Plain), DataType::I64),
                };
                Some(self.tensor(items, Usage::Plain).index(position))
            }
            (Op::ConcatFromSequence, Some(items)) => {
                let name = if operation.flag("new_axis") { "stack" } else { "concat" };
                self.method(items, name, [integer(operation.optional_int("axis")?)])
            }
            _ => None,
        }
    }

    /// A call of a constructor of the value's type, such as `Sequence::<f32>::new()`.
    pub(super) fn made(&self, id: Id, constructor: &str) -> Result<Expr> {
        let ty = rust_type(&self.values[id].fact.ty)?.replacen('<', "::<", 1);
        Ok(text(format!("{ty}::{constructor}()")))
    }

    pub(super) fn some(&mut self, item: Id) -> Expr {
        call("Optional::some", [self.tensor(item, Usage::Referenced)])
    }
}
