//! Checks a use of an operator against its schema.

use smallvec::SmallVec;

use super::{Arity, Parameter, Schema};
use crate::{Result, Shape, Type, ensure};

impl Schema {
    /// Checks the number and types of the inputs and the number of outputs. Gives each output's
    /// type, with no shape, as far as the schema decides it.
    pub fn check_types<'a>(
        &'static self,
        inputs: impl ExactSizeIterator<Item = Option<&'a Type>>,
        output_count: usize,
    ) -> Result<impl Iterator<Item = Type>> {
        check_count(self.inputs, inputs.len(), "inputs")?;
        check_count(self.outputs, output_count, "outputs")?;
        let mut bound = SmallVec::<[Option<&Type>; 8]>::from_elem(None, self.constraints.len());
        for (position, ty) in inputs.enumerate() {
            let parameter = self.input(position).expect("the count was checked");
            let (name, allowed) = (parameter.name, &self.constraints[parameter.constraint]);
            let Some(ty) = ty else {
                ensure!(may_be_omitted(parameter), "input `{name}` is missing");
                continue;
            };
            ensure!(allowed.allows(ty), "input `{name}` cannot be {ty}; it takes {allowed}");
            if shares_type(parameter) && *ty != Type::Unknown {
                let first = *bound[parameter.constraint].get_or_insert(ty);
                ensure!(same_elements(first, ty), "{first} and {ty} must have one type");
            }
        }
        Ok((0..output_count).map(move |position| {
            let parameter = self.output(position).expect("the count was checked");
            match bound[parameter.constraint].filter(|_| shares_type(parameter)) {
                Some(ty) => ty.without_shapes(),
                None => (self.constraints[parameter.constraint].only_dtype())
                    .map_or(Type::Unknown, |dtype| Type::Tensor(dtype, Shape::UNKNOWN)),
            }
        }))
    }
}

fn shares_type(parameter: &Parameter) -> bool {
    !matches!(parameter.arity, Arity::Variadic { one_type: false, .. })
}

fn may_be_omitted(parameter: &Parameter) -> bool {
    parameter.arity == Arity::Optional
}

fn same_elements(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Tensor(a, _), Type::Tensor(b, _)) => a == b,
        _ => a.join(b).is_ok(),
    }
}

fn check_count(parameters: &[Parameter], count: usize, what: &str) -> Result<()> {
    let required = parameters.iter().rposition(|p| !may_be_omitted(p)).map_or(0, |last| last + 1);
    let (least, most) = match parameters.last().map(|last| last.arity) {
        Some(Arity::Variadic { at_least: 0, .. }) => {
            return check_count(&parameters[..required - 1], count.min(required - 1), what);
        }
        Some(Arity::Variadic { at_least, .. }) => (required - 1 + at_least, usize::MAX),
        _ => (required, parameters.len()),
    };
    ensure!(count >= least, "{count} {what} are too few; it has at least {least}");
    ensure!(count <= most, "{count} {what} are too many; it has at most {most}");
    Ok(())
}
