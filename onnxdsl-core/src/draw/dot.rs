//! A picture in the language of Graphviz. Text from the model enters only through
//! [`Label::dot`](super::label::Label::dot), inside quotes.

use std::fmt::{self, Formatter};

use super::diagram::{Diagram, DiagramItem, Kind};

const PREAMBLE: &str = r##"digraph model {
graph [compound=true, bgcolor="#f8f9fb", color="#d3d9e0", style=rounded, labeljust=l, fontname=monospace, fontsize=11, ranksep=0.3]
node [shape=box, style="rounded,filled", color="#7c8794", fontname=monospace, fontsize=11, height=0.3]
edge [color="#7c8794", fontcolor="#5a6572", fontname=monospace, fontsize=10, arrowsize=0.7]"##;

pub(super) fn render(diagrams: &[Diagram]) -> String {
    let document = fmt::from_fn(|f| {
        writeln!(f, "{PREAMBLE}")?;
        for (position, diagram) in diagrams.iter().enumerate() {
            write_diagram(f, diagram, &format!("g{position}"))?;
        }
        writeln!(f, "}}")
    });
    document.to_string()
}

/// Its items are called `{id}_0`, `{id}_1` and so on.
fn write_diagram(f: &mut Formatter<'_>, diagram: &Diagram, id: &str) -> fmt::Result {
    writeln!(f, "subgraph cluster_{id} {{")?;
    writeln!(f, r##"label="{}"; color="#d3d9e0""##, diagram.title.dot())?;
    for (position, item) in diagram.items.iter().enumerate() {
        match item.bodies.is_empty() {
            true => write_item(f, item, &format!("{id}_{position}"))?,
            false => write_holder(f, item, &format!("{id}_{position}"))?,
        }
    }
    let mut operand_counts = vec![0; diagram.items.len()];
    let ends = diagram.wires.iter().flat_map(|wire| &wire.ends);
    ends.filter(|end| !end.is_captured).for_each(|end| operand_counts[end.to] += 1);
    for wire in &diagram.wires {
        let (from, label, tooltip) = (wire.from, wire.label.dot(), wire.tooltip.dot());
        for end in &wire.ends {
            match diagram.items[from].bodies.is_empty() {
                true => write!(f, "{id}_{from} -> {id}_{} [", end.to)?,
                false => {
                    write!(f, "{id}_{from}_end -> {id}_{} [ltail=cluster_{id}_{from}, ", end.to)?
                }
            }
            if end.is_captured {
                write!(f, "style=dashed, ")?;
            } else if operand_counts[end.to] > 1 && !diagram.items[end.to].commutes {
                // Graphviz does not keep the operands in order.
                write!(f, "headlabel={}, ", end.position)?;
            }
            writeln!(f, r#"label=" {label}", tooltip="{tooltip}"]"#)?;
        }
    }
    writeln!(f, "}}")
}

fn write_item(f: &mut Formatter<'_>, item: &DiagramItem, id: &str) -> fmt::Result {
    write!(f, r#"{id} [label="{}"#, item.title.dot())?;
    for (position, row) in item.rows.iter().enumerate() {
        let start = if position == 0 { "\\n" } else { "" };
        write!(f, "{start}{}  {}\\l", row.key.dot(), row.value.dot())?;
    }
    write!(f, r#"", tooltip="{}", "#, item.tooltip.dot())?;
    match item.kind {
        Kind::Input => writeln!(f, r##"fillcolor="#dcefe2"]"##),
        Kind::Output => writeln!(f, r##"fillcolor="#dde8fa"]"##),
        Kind::Outer => writeln!(f, r#"style="rounded,dashed"]"#),
        Kind::Node(family) => {
            writeln!(f, r#"color="{0}", fillcolor="{0}", fontcolor=white]"#, family.colour())
        }
    }
}

/// A node with subgraphs. Hidden edges keep them between it and the point that its results leave.
fn write_holder(f: &mut Formatter<'_>, item: &DiagramItem, id: &str) -> fmt::Result {
    writeln!(f, "subgraph cluster_{id} {{")?;
    if let Kind::Node(family) = item.kind {
        writeln!(f, r#"label=""; color="{}""#, family.colour())?;
    }
    write_item(f, item, id)?;
    writeln!(f, "{id}_end [shape=point, style=invis, height=0]")?;
    for (position, body) in item.bodies.iter().enumerate() {
        write_diagram(f, body, &format!("{id}_{position}"))?;
        for (inner, DiagramItem { kind, .. }) in body.items.iter().enumerate() {
            match kind {
                Kind::Input | Kind::Outer => {
                    writeln!(f, "{id} -> {id}_{position}_{inner} [style=invis]")?;
                }
                Kind::Output => writeln!(f, "{id}_{position}_{inner} -> {id}_end [style=invis]")?,
                Kind::Node(_) => {}
            }
        }
    }
    writeln!(f, "}}")
}
