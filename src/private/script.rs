//! What `#[script]` puts round a function's body, and what `f::export` calls.

use std::fmt::Display;

use onnxdsl_core::types::SizeBindings;
use onnxdsl_core::{Context, Dim, Name, ensure, error};

use crate::failure::{OrRaise, at_caller};
use crate::handle::Handle;
use crate::values::Flattened;
use crate::{Export, GraphBuilder, Result, Shape, Values, trace};

/// One size in a declared shape.
pub struct Size(Dim);

impl Size {
    pub fn named(name: &'static str) -> Self {
        Self(Dim::named(Name::new_static(name)))
    }

    pub fn anonymous() -> Self {
        Self(Dim::Unknown)
    }

    #[track_caller]
    pub fn fixed(size: impl TryInto<i64> + Display + Copy) -> Self {
        let valid = size.try_into().ok().filter(|size| *size >= 0);
        Self(Dim::Fixed(valid.ok_or_else(|| error!("{size} cannot be a size")).or_raise()))
    }
}

pub fn shape<const N: usize>(sizes: [Size; N]) -> Shape {
    Shape(sizes.map(|size| size.0).into())
}

pub fn unknown_rank() -> Shape {
    Shape(onnxdsl_core::Shape::UNKNOWN)
}

/// One running call of a script. Its size names mean one size each until it ends.
pub struct Call {
    script: &'static str,
    sizes: SizeBindings,
    is_traced: bool,
}

impl Call {
    pub fn enter(script: &'static str) -> Self {
        Self { script, sizes: SizeBindings::default(), is_traced: trace::enter_script(script) }
    }

    #[track_caller]
    pub fn check_input(&mut self, name: &str, value: &dyn Values, declared: Shape) {
        let check = |handle: Handle| self.check(format_args!("input `{name}`"), &handle, &declared);
        Flattened::of(value).and_then(|value| value.into_handles().try_for_each(check)).or_raise();
    }

    #[track_caller]
    pub fn check_outputs(&mut self, result: &dyn Values, declared: &[(&str, Shape)]) {
        // A script that returns an error has no outputs to check.
        let Ok(result) = Flattened::of(result) else { return };
        for (handle, (name, shape)) in result.into_handles().zip(declared) {
            self.check(format_args!("output `{name}`"), &handle, shape).or_raise();
        }
    }

    fn check(&mut self, what: impl Display, handle: &Handle, declared: &Shape) -> Result<()> {
        self.sizes
            .bind(&declared.0, &handle.shape())
            .context(|| format!("{what} of `{}`", self.script))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.is_traced {
            trace::leave_script();
        }
    }
}

/// Runs a body whose every `return` must pass through a check.
pub fn run<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[track_caller]
pub fn export<'a>(
    name: &str,
    doc_comment: &[&str],
    define: impl FnOnce(&mut GraphBuilder) + 'a,
) -> Export<'a> {
    let lines: Vec<_> =
        doc_comment.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    Export::new(name, define).doc(lines.join("\n").trim())
}

#[track_caller]
pub fn declare_outputs(graph: &mut GraphBuilder, declared: &[(&str, Shape)], result: &dyn Values) {
    if declared.is_empty() {
        return graph.output("output", result);
    }
    at_caller(|| {
        let handles = Flattened::of(result)?.into_handles();
        let (named, returned) = (declared.len(), handles.len());
        ensure!(
            named == returned,
            "`outputs(..)` names {named} outputs, but the script returns {returned}"
        );
        handles
            .zip(declared)
            .try_for_each(|(handle, (name, shape))| graph.add_output(name, handle, &shape.0))
    });
}
