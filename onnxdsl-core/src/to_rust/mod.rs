//! Writes a model as the source of a script.
//!
//! The `translator` makes a statement of each node, through `idioms`, `calls` and `control`.
//! Then `tidy` joins and names them, and `layout` breaks the lines.

mod calls;
mod constants;
mod control;
mod idioms;
mod indexing;
mod interface;
mod layout;
mod literals;
mod names;
mod sizes;
mod syntax;
mod tidy;
mod translator;

use self::interface::{Interface, tensor_in};
use self::syntax::{Expr, call};
use self::translator::Translator;
use crate::file::NamedArrays;
use crate::graph::{ROOT, WorkGraph, WorkModel};
use crate::schema::DEFAULT_OPSET;
use crate::{Result, ensure, ir, passes};

/// How every source starts. Sources on users' disks are known by it, so it cannot change.
pub const MARK: &str = "// Written by `onnxdsl to-rust`.";

/// The source of a script that computes the same, and the large constants that it reads by name.
pub fn script(original: &ir::Model) -> Result<(String, NamedArrays)> {
    let mut model = WorkModel::import(original.clone())?;
    model.graph.freeze_defaults(|_| true);
    passes::normalize(&mut model)?;
    let graph = &mut model.graph;
    // The bodies that came out of functions can have defaults too.
    graph.freeze_defaults(|_| true);
    ensure!(!graph[ROOT].outputs().is_empty(), "the model has no outputs");
    passes::remove_dead_code(graph);
    forget_shapes(graph);
    let mistakes = graph.infer_or_fail()?;

    let graph = &*graph;
    let mut translator = Translator::new(graph, &mistakes);
    let inputs = translator.parameters(ROOT);
    let mut results = Vec::new();
    let mut body = translator.block(|this| {
        let outputs = this.graph(ROOT, &inputs)?;
        results.extend(outputs.iter().map(|&id| this.values[id].fact.ty.clone()));
        Ok(Some(this.owned(&outputs)))
    })?;

    let mut uses = vec![0; translator.values.len()];
    tidy::drop_unused(&mut body, &mut uses);
    let read = translator.weights.into_iter().filter(|(_, (id, _))| uses[*id] > 0);
    let weights: NamedArrays = read.map(|(name, (_, array))| (name, array)).collect();
    let interface =
        Interface::of(&original.graph, &results, |position| uses[inputs[position]] > 0)?;
    tidy::inline(&mut body, &uses);
    let hints: Vec<_> = translator.values.into_iter().map(|value| value.hint).collect();
    let mut namer = tidy::Namer::new(&hints, uses);
    inputs.iter().zip(&interface.parameters).for_each(|(&id, name)| namer.declare_as(id, name));
    namer.block(&mut body);
    if !weights.is_empty() {
        body.result = body.result.map(|result| call("Ok", [*result]).into());
    }
    let mut body = Expr::Block(body);
    layout::parenthesize(&mut body);

    let mut page = layout::Page::default();
    let doc =
        if original.notes.doc.is_empty() { &original.graph.notes.doc } else { &original.notes.doc };
    let opset = original.opsets.get("").filter(|&opset| opset > DEFAULT_OPSET);
    interface.write(&mut page, doc, opset, !weights.is_empty());
    page.broken(&body, 0);
    page.new_line();
    Ok((page.finish(), weights))
}

/// Keeps the shapes that the script declares for its inputs. An export will know no others, so no
/// idiom may rely on them.
fn forget_shapes(graph: &mut WorkGraph) {
    graph.edit_declarations(|ty, input_of| {
        if input_of == Some(ROOT) && tensor_in(ty).dtype().is_some() {
            ty.without_placeholders()
        } else {
            ty.without_shapes()
        }
    });
}
