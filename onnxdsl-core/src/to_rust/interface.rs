//! All that stands before a script's body: comments, attributes, parameters and the result's type.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MARK;
use super::layout::{Page, flat};
use super::literals::rust_type;
use super::names::{Pool, identifier, is_identifier};
use super::syntax::{Expr, array, call, named, text, tuple};
use crate::ir::{Graph, ValueInfo};
use crate::{Context, Dim, Name, Result, Shape, Type, ensure};

pub(super) struct Interface {
    pub(super) function: String,
    /// The name of each input's parameter.
    pub(super) parameters: Vec<String>,
    declarations: Vec<Expr>,
    outputs: Vec<Expr>,
    result: Expr,
}

/// The identifiers for named sizes. Two names never share one.
#[derive(Default)]
struct SizeNames {
    identifiers: FxHashMap<Name, String>,
    /// Those that more than one axis has.
    shared: FxHashSet<Name>,
}

impl SizeNames {
    fn of(graph: &Graph) -> Self {
        let infos = graph.required_inputs().chain(&graph.outputs);
        let types: Vec<_> = infos.map(|info| info.ty.without_placeholders()).collect();
        let shapes = || types.iter().map(|ty| tensor_in(ty).shape());
        let names = || shapes().filter_map(|shape| shape.dims()).flatten().filter_map(Dim::name);
        let mut pool = Pool::without(names().map(Name::as_str));
        let Self { mut identifiers, mut shared } = Self::default();
        for name in names() {
            shared.extend(identifiers.contains_key(name).then(|| name.clone()));
            identifiers.entry(name.clone()).or_insert_with(|| {
                if is_identifier(name) {
                    return name.to_string();
                }
                pool.lend(&identifier(name, "size"))
            });
        }
        Self { identifiers, shared }
    }

    fn sizes(&self, ty: &Type) -> Option<Vec<Expr>> {
        let size = |dim: &Dim| match (dim.fixed(), dim.name()) {
            (Some(size @ 0..), _) => text(size),
            (_, Some(name)) if self.identifiers.contains_key(name) => text(&self.identifiers[name]),
            _ => text("_"),
        };
        Some(ty.shape().dims()?.iter().map(size).collect())
    }

    /// A file's declaration may be stale, and a script's is checked. So an output keeps the sizes
    /// that are proven, and the names that claim nothing.
    fn of_output(&self, declared: &Type, proven: &Type) -> Option<Vec<Expr>> {
        let rank = declared.shape().rank()?;
        if proven.shape().rank().is_some_and(|found| found != rank) {
            return self.sizes(proven);
        }
        let size = |axis: usize| {
            let [claimed, found] = [declared, proven].map(|ty| ty.shape().dim(axis as i64));
            let claims_nothing = claimed.name().is_some_and(|name| !self.shared.contains(name));
            if claims_nothing || claimed == Dim::Unknown { claimed } else { found }
        };
        self.sizes(&Type::tensor(declared.dtype()?, Shape::from_iter((0..rank).map(size))))
    }
}

pub(super) fn tensor_in(ty: &Type) -> &Type {
    if let Type::Optional(item) = ty { item } else { ty }
}

impl Interface {
    /// `graph` has the declared types, and `results` those that the script's outputs have.
    pub(super) fn of(
        graph: &Graph,
        results: &[Type],
        is_read: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let mut seen = FxHashSet::default();
        for ValueInfo { name, .. } in graph.required_inputs().chain(&graph.outputs) {
            ensure!(!name.is_empty(), "an input or output has no name");
            ensure!(
                seen.insert(name),
                "`{name}` names two inputs or outputs, which a script cannot"
            );
        }
        let function = match graph.name.as_str() {
            "main" | "main_graph" | "torch_jit" | "torch-jit-export" | "tf2onnx" => "model".into(),
            name => identifier(name, "model"),
        };
        let (size_names, mut pool) = (SizeNames::of(graph), Pool::without([&*function]));
        let (mut parameters, mut declarations) = (Vec::new(), Vec::new());
        for (position, ValueInfo { name, ty, .. }) in graph.required_inputs().enumerate() {
            let parameter = pool.lend(&identifier(name, "input"));
            let mut parts = Vec::new();
            if parameter != *name {
                parts.push(text(format!("#[input(name = {name:?})] ")));
            }
            match size_names.sizes(tensor_in(ty)) {
                Some(sizes) => parts.push(Expr::List("#[shape(".into(), sizes, ")] ")),
                // Checking a shape reads the parameter, so rustc does not warn of it.
                None if !is_read(position) => parts.push(text("#[shape(..)] ")),
                None => {}
            }
            let ty = rust_type(ty).context(|| format!("input `{name}`"))?;
            parts.push(text(format!("{parameter}: &{ty}")));
            declarations.push(Expr::Joined(parts));
            parameters.push(parameter);
        }

        let (mut outputs, mut types) = (Vec::new(), Vec::new());
        for (ValueInfo { name, ty: declared, .. }, ty) in graph.outputs.iter().zip(results) {
            let written = if is_identifier(name) { name.to_string() } else { format!("{name:?}") };
            outputs.push(match size_names.of_output(declared, ty) {
                Some(sizes) => named(&written, array(sizes)),
                None => Expr::Text(written),
            });
            types.push(Expr::Text(match ty {
                Type::Sequence(item) if matches!(**item, Type::Map(..)) => "onnxdsl::Value".into(),
                _ => rust_type(ty).context(|| format!("output `{name}`"))?,
            }));
        }
        Ok(Self { function, parameters, declarations, outputs, result: tuple(types) })
    }

    /// `opset` is the one to export with, unless the default will do.
    pub(super) fn write(
        mut self,
        page: &mut Page,
        doc: &str,
        opset: Option<i64>,
        has_weights: bool,
    ) {
        let function = self.function;
        let argument = if has_weights { "&Weights::load(path)?" } else { "" };
        let opset = opset.map(|opset| format!(".opset({opset})")).unwrap_or_default();
        page.push(&format!("{MARK} To make the model again:\n"));
        page.push(&format!("// {function}::export({argument}){opset}.save(\"model.onnx\")?\n\n"));
        page.push("use onnxdsl::prelude::*;\n\n");
        for line in doc_lines(doc) {
            page.push(format!("/// {line}").trim_end());
            page.new_line();
        }
        page.expr(&Expr::List("#[script(outputs(".into(), self.outputs, "))]"), 0);
        page.new_line();
        if has_weights {
            self.declarations.push(text("weights: &Weights"));
            self.result = Expr::Joined(vec![text("onnxdsl::Result<"), self.result, text(">")]);
        }
        let result = flat(&self.result).unwrap_or_default();
        page.expr(
            &call(format!("pub fn {function}"), self.declarations),
            result.len() + " ->  {".len(),
        );
        page.push(" -> ");
        page.expr(&self.result, 2);
        page.push(" ");
    }
}

/// Anything but plain prose goes into a block of text, or rustdoc might run it as a test.
fn doc_lines(doc: &str) -> Vec<String> {
    let printable = |letter: char| match letter {
        '"' | '\'' | '\\' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    let lines = doc.trim().lines().map(|line| line.chars().map(printable).collect::<String>());
    let mut lines: Vec<_> = lines.collect();
    let is_markup = |line: &String| {
        line.starts_with(' ')
            || ["```", "~~~", "   ", "<", "[", "://"].iter().any(|mark| line.contains(mark))
    };
    if lines.iter().any(is_markup) {
        let longest = doc.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        lines.insert(0, format!("{fence}text"));
        lines.push(fence);
    }
    lines
}
