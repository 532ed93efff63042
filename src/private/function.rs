//! What `#[script(function)]` puts round a function's body.

use onnxdsl_core::ir::{Graph, NoteFields};
use onnxdsl_core::{Type, ensure};
use smol_str::format_smolstr;

use super::script::{doc_string, named_outputs};
use crate::trace::{self, DeclaredSizes, Definition, at_caller};
use crate::values::{AttrType, Flattened, Setting, replace_handles};
use crate::{Attr, FromValues, Shape};

/// One call. Eagerly, and where functions are inlined, it only fills in defaults.
pub struct FunctionCall {
    definition: Option<Definition>,
    /// What the declared size names stand for in this call.
    sizes: DeclaredSizes,
}

impl FunctionCall {
    #[track_caller]
    pub fn enter(name: &'static str, domain: &str, doc_comment: &[&str]) -> Self {
        let definition = at_caller(|| trace::enter_function(name)).then(|| {
            let mut definition = Definition::default();
            let notes = NoteFields { doc: doc_string(doc_comment), ..NoteFields::default() }.into();
            definition.function.body = Graph { name: name.into(), notes, ..Graph::default() };
            definition.function.domain = domain.into();
            definition
        });
        Self { definition, sizes: DeclaredSizes::of(format_smolstr!("the function `{name}`")) }
    }

    /// What the body sees in place of an argument.
    #[track_caller]
    pub fn input<V: FromValues>(&mut self, name: &str, declared: Shape, mut argument: V) -> V {
        let Some(definition) = &mut self.definition else { return argument };
        at_caller(|| {
            let (flattened, mut inputs) = (Flattened::of(&argument)?, Vec::new());
            for (position, (path, handle)) in flattened.leaves.iter().enumerate() {
                let shape = &flattened.declared_shape(position).unwrap_or(&declared).0;
                let name = format_smolstr!("{name}{path}");
                trace::in_caller(|| self.sizes.check(&name, shape, handle))?;
                inputs.push(trace::input(handle.ty().map_shapes(&mut |_| shape.clone()).into())?);
                definition.interface.inputs.push(name);
                definition.arguments.push(Some(handle.clone()));
            }
            replace_handles(&mut argument, inputs);
            Ok(argument)
        })
    }

    #[track_caller]
    pub fn attribute<T: AttrType>(
        &mut self,
        name: &'static str,
        default: Attr<T>,
        given: Attr<T>,
    ) -> Attr<T> {
        let [is_given, has_default] =
            [&given, &default].map(|attr| !matches!(attr.0, Setting::Omitted));
        at_caller(|| {
            ensure!(
                is_given || has_default,
                "attribute `{name}` is omitted, but has no `#[default(..)]`"
            );
            let Some(definition) = &mut self.definition else {
                return Ok(if is_given { given } else { default });
            };
            let depth = trace::function_depth();
            if is_given {
                definition.attributes.set(name, given.to_value_at(depth - 1)?);
            }
            if has_default {
                definition.function.attribute_defaults.set(name, default.to_value()?);
            } else {
                definition.function.attribute_names.push(name.into());
            }
            Ok(Attr(Setting::Reference { name, depth }))
        })
    }

    /// What the caller sees in place of the body's result.
    #[track_caller]
    pub fn finish<V: FromValues>(mut self, declared: &[(&str, Shape)], mut result: V) -> V {
        let Some(definition) = &mut self.definition else { return result };
        at_caller(|| {
            for (mut name, handle, _) in named_outputs(Flattened::of(&result)?, declared)? {
                while definition.interface.inputs.iter().any(|input| *input == name) {
                    name.push('_');
                }
                let ty: Type = handle.ty().into_owned();
                definition.results.push(ty.map_shapes(&mut |shape| self.sizes.resolve(shape)));
                definition.interface.outputs.push((name.into(), handle, ty));
            }
            Ok(())
        });
        let definition = self.definition.take().expect("it was just used");
        replace_handles(&mut result, at_caller(|| trace::call_function(definition)));
        result
    }
}

impl Drop for FunctionCall {
    fn drop(&mut self) {
        if self.definition.is_some() {
            trace::abandon_function();
        }
    }
}
