//! Matches what a caller gives to what a model declares.

use onnxdsl_core::graph::{ROOT, Weight, WorkGraph};
use onnxdsl_core::types::SizeBindings;
use onnxdsl_core::{Array, Context, Name, Result, Type, Value, bail, ensure, error};
use rustc_hash::FxHashMap;

use crate::kernels::densified;

#[derive(Debug)]
pub(super) struct Inputs {
    declared: Vec<Input>,
    positions: FxHashMap<Name, usize>,
}

#[derive(Debug)]
struct Input {
    name: Name,
    ty: Type,
    default: Option<Array>,
}

impl Inputs {
    pub(super) fn of(graph: &WorkGraph) -> Result<Self> {
        let declared = graph[ROOT].parameters().iter().map(|&value| {
            let (name, ty) =
                (graph[value].name().clone(), graph[value].declared.without_placeholders());
            let default = graph[value].weight().map(|weight| match weight {
                Weight::Dense(dense) => Ok(dense.array.clone()),
                Weight::Sparse(sparse) => densified(sparse).context(|| format!("input `{name}`")),
            });
            Ok(Input { default: default.transpose()?, name, ty })
        });
        let declared = declared.collect::<Result<Vec<_>>>()?;
        let positions = declared.iter().map(|input| input.name.clone()).zip(0..).collect();
        Ok(Self { declared, positions })
    }

    /// Checks `given`, and puts it in the order of the declarations with the defaults filled in.
    pub(super) fn arrange(&self, given: Vec<(Name, Value)>) -> Result<Vec<Value>> {
        let mut values = vec![None; self.declared.len()];
        for (name, value) in given {
            let Some(&position) = self.positions.get(&name) else {
                bail!("the model has no input `{name}`; it needs {}", self.required_names());
            };
            ensure!(values[position].replace(value).is_none(), "input `{name}` is given twice");
        }
        let mut sizes = SizeBindings::default();
        let settle = |(Input { name, ty, default }, value): (&Input, Option<Value>)| match value {
            Some(value) => {
                check(ty, &value, &mut sizes).context(|| format!("input `{name}`")).map(|()| value)
            }
            None => default.clone().map(Value::from).ok_or_else(|| {
                error!("input `{name}` is missing; the model needs {}", self.required_names())
            }),
        };
        self.declared.iter().zip(values).map(settle).collect()
    }

    fn required_names(&self) -> String {
        let required = self.declared.iter().filter(|input| input.default.is_none());
        let names: Vec<_> = required.map(|input| format!("`{}`", input.name)).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }
}

fn check(declared: &Type, value: &Value, sizes: &mut SizeBindings) -> Result<()> {
    let found = value.ty();
    ensure!(declared.join(&found).is_ok(), "expected {declared}, found {found}");
    match (declared, value) {
        (Type::Tensor(_, shape), _) => sizes.bind(shape, found.shape()),
        (Type::Optional(declared), Value::Optional { item: Some(item), .. }) => {
            check(declared, item, sizes)
        }
        // Files use a name for a size that differs from item to item.
        (Type::Sequence(declared), Value::Sequence { items, .. }) => {
            items.iter().enumerate().try_for_each(|(index, item)| {
                check(declared, item, &mut SizeBindings::default())
                    .context(|| format!("item {index}"))
            })
        }
        _ => Ok(()),
    }
}
