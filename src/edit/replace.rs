//! Puts what a script makes in the place of nodes.

use std::cell::RefCell;
use std::fmt;

use onnxdsl_core::edit::{Edit, Replaced};
use onnxdsl_core::graph::WorkModel;
use onnxdsl_core::infer::Fact;
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Context, Type, error, passes};
use onnxdsl_eval::CustomKernel;

use super::{at_callers_line, run_part};
use crate::op::Attributes;
use crate::trace::{Handle, OrRaise, at_caller, retyped};
use crate::values::{Source, assemble};
use crate::{DataType, Export, FromValues, Model, Node, Result, Tensor, Values};

/// A node that [`Model::replace_nodes`] offers for replacement.
pub struct OldNode<'a> {
    replaced: &'a Replaced,
    /// `None` for an omitted one.
    inputs: Vec<Option<Handle>>,
}

impl Model {
    /// This model with each node of `operator` replaced by what `make` computes from its inputs.
    /// `make` is traced as a script is. It gives the node's outputs, or `None` to leave the node.
    ///
    /// `operator` is a name such as `Gelu`, for any domain, or one such as `com.microsoft.Gelu`.
    /// The new nodes are written in the model's opset. If they are seen to give other results on
    /// seeded inputs, the new model has a [warning](Self::warnings).
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "lab": 1]>
    ///     custom (float[n] x) => (float[n] y) { y = lab.Scale <by = 3.0> (x) }
    /// "#
    /// .parse()?;
    /// let portable = model.replace_nodes("lab.Scale", |node| {
    ///     Some(node.input::<Tensor<f32>>(0) * node.attributes().float("by")?)
    /// })?;
    /// assert_eq!(portable.run::<Tensor<f32>>(tensor![2.0_f32])?, tensor![6.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the operator is unknown, on a mistake in `make`, if what it gives has other types or
    /// shapes than the node's outputs, or if the opset cannot express it.
    #[track_caller]
    pub fn replace_nodes<O: Values>(
        &self,
        operator: &str,
        mut make: impl FnMut(&OldNode<'_>) -> Option<O>,
    ) -> Result<Self> {
        let mut boxed = |node: &OldNode<'_>| Some(Box::new(make(node)?) as Box<dyn Values>);
        at_callers_line(self.replace_with(operator, &mut boxed))
    }

    fn replace_with(&self, operator: &str, make: Make<'_, '_>) -> Result<Self> {
        let kernels = RefCell::new(self.kernels().to_vec());
        let run = |part, inputs| run_part(part, inputs, &kernels.borrow());
        let mut trace = |replaced: &Replaced| traced(replaced, make, &mut kernels.borrow_mut());
        let edit = Edit::open(self.ir(), onnxdsl_eval::execute)?;
        let edited = edit.replace_nodes(operator, &run, &mut trace)?;
        Ok(Self::of_edit(edited, kernels.into_inner()))
    }
}

type Make<'m, 'o> = &'m mut dyn FnMut(&OldNode<'_>) -> Option<Box<dyn Values + 'o>>;

fn traced(
    replaced: &Replaced,
    make: Make<'_, '_>,
    kernels: &mut Vec<CustomKernel>,
) -> Result<Option<WorkModel>> {
    let mut is_kept = false;
    let export = Export::new("replacement", |graph| {
        let input = |(position, fact): (usize, &Option<Fact>)| {
            Some(
                graph
                    .add_input(&format!("input_{position}"), fact.as_ref()?.ty.without_names())
                    .or_raise(),
            )
        };
        let inputs = replaced.inputs.iter().enumerate().map(input).collect();
        match make(&OldNode { replaced, inputs }) {
            Some(outputs) => graph.output("output", &*outputs),
            None => {
                is_kept = true;
                graph.output("unused", Tensor::scalar(0_i64));
            }
        }
    });
    let model = export.opset(NEWEST_OPSET).build_unplaced()?;
    if is_kept {
        return Ok(None);
    }
    kernels.extend_from_slice(model.kernels());
    passes::normalized(model.ir()).map(Some)
}

impl<'a> OldNode<'a> {
    /// The node as the model has it, with its name, domain and the names of its inputs and outputs.
    pub fn node(&self) -> Node<'a> {
        Node(&self.replaced.node)
    }

    /// Its attributes, as its own opset spells them. For a known operator, one that the node leaves
    /// out has its default here.
    pub fn attributes(&self) -> Attributes<'a> {
        self.node().attributes()
    }

    /// The input at `position`, such as a `Tensor<f32>`. It is a mistake if there is none, or if it
    /// has another type.
    #[track_caller]
    pub fn input<V: FromValues>(&self, position: usize) -> V {
        let input = self.optional_input(position);
        at_caller(|| input.ok_or_else(|| error!("it has no input {position}")))
    }

    /// Like [`input`](Self::input), for one that the node may omit.
    #[track_caller]
    pub fn optional_input<V: FromValues>(&self, position: usize) -> Option<V> {
        let handle = self.inputs.get(position)?.clone()?;
        at_caller(|| {
            assemble(vec![with_type::<V>(handle)?])
                .context(|| format!("input {position}"))
                .map(Some)
        })
    }

    /// The data of the input at `position`, if that is a constant. It is a mistake if it has another type.
    #[track_caller]
    pub fn constant<V: FromValues>(&self, position: usize) -> Option<V> {
        let array = self.fact(position)?.constant()?.clone();
        at_caller(|| assemble(vec![array.into()]).context(|| format!("input {position}")).map(Some))
    }

    /// The element type of the input at `position`, if that is known to be a tensor.
    pub fn dtype(&self, position: usize) -> Option<DataType> {
        self.fact(position)?.dtype()
    }

    fn fact(&self, position: usize) -> Option<&Fact> {
        self.replaced.inputs.get(position)?.as_ref()
    }
}

/// What an unknown operator gives may have no type. It is then taken to be what is asked for.
fn with_type<V: FromValues>(handle: Handle) -> Result<Handle> {
    struct Retyped(Option<Handle>);

    impl Source for Retyped {
        fn next(&mut self, expected: Type) -> Result<Handle> {
            let handle = self.0.take().ok_or_else(|| error!("it is one value"))?;
            Ok(self.0.insert(retyped(&handle, expected)?).clone())
        }

        fn has_more(&mut self, taken: usize) -> Result<bool> {
            Ok(taken == 0)
        }
    }

    if *handle.ty() != Type::Unknown {
        return Ok(handle);
    }
    let mut source = Retyped(Some(handle));
    V::assemble(&mut source)?;
    source.0.ok_or_else(|| error!("it is one value"))
}

impl fmt::Debug for OldNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node().fmt(f)
    }
}
