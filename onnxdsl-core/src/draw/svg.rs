//! A picture as an SVG document. Text from the model enters only through [`Label::xml`].

use std::fmt::{self, Display, Formatter};

use super::diagram::{Diagram, DiagramItem, Kind, Wire};
use super::family::Family;
use super::label::Label;
use super::layout::{Point, Route, Size};
use super::scene::{
    DETAIL_FONT, INSET, ItemBox, LABEL_INDENT, Panel, ROW_HEIGHT, ROWS_MARGIN, TITLE_FONT,
    TITLE_HEIGHT, arrange,
};

const FONTS: &str = "ui-monospace,'SF Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace";
const RADIUS: f64 = 6.0;
const ARROW: Size = Size { width: 7.0, height: 7.0 };

/// Panels are opaque, so the picture can be read on any page in either theme.
struct Theme {
    panel: &'static str,
    border: &'static str,
    card: &'static str,
    text: &'static str,
    faint_text: &'static str,
    wire: &'static str,
    input: &'static str,
    output: &'static str,
}

const LIGHT: Theme = Theme {
    panel: "#f8f9fb",
    border: "#d3d9e0",
    card: "#ffffff",
    text: "#1f2630",
    faint_text: "#5a6572",
    wire: "#7c8794",
    input: "#dcefe2",
    output: "#dde8fa",
};

const DARK: Theme = Theme {
    panel: "#161b22",
    border: "#3a434e",
    card: "#232a33",
    text: "#e8edf3",
    faint_text: "#a3aebb",
    wire: "#8591a0",
    input: "#1d4230",
    output: "#203a61",
};

pub(super) fn render(diagrams: &[Diagram]) -> String {
    let (Size { width, height }, panels) = arrange(diagrams);
    let (width, height) = (width.ceil(), height.ceil());
    let document = fmt::from_fn(|f| {
        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" class="onnx" width="{width}" "#)?;
        writeln!(f, r#"height="{height}" viewBox="0 0 {width} {height}">"#)?;
        write_style(f)?;
        panels.iter().try_for_each(|panel| write_panel(f, panel))?;
        writeln!(f, "</svg>")
    });
    document.to_string()
}

fn write_style(f: &mut Formatter<'_>) -> fmt::Result {
    writeln!(
        f,
        "<style>
.onnx text{{font-family:{FONTS};font-size:{DETAIL_FONT}px;white-space:pre}}
.onnx .name,.onnx .op{{font-size:{TITLE_FONT}px;font-weight:600;text-anchor:middle}}
.onnx .op{{fill:#fff}}
.onnx .heading{{font-weight:600}}
.onnx .end{{text-anchor:end}}
.onnx .wire{{fill:none;stroke-width:1.25}}
.onnx .dashed,.onnx .outer{{stroke-dasharray:4 3}}"
    )?;
    for (family, colour) in Family::COLOURS {
        writeln!(f, ".onnx .{family:?}{{fill:{colour};stroke:{colour}}}")?;
    }
    write_theme(f, &LIGHT)?;
    writeln!(f, "@media (prefers-color-scheme:dark){{")?;
    write_theme(f, &DARK)?;
    writeln!(f, "}}\n</style>")
}

fn write_theme(f: &mut Formatter<'_>, theme: &Theme) -> fmt::Result {
    let Theme { panel, border, card, text, faint_text, wire, input, output } = theme;
    writeln!(
        f,
        ".onnx .panel{{fill:{panel};stroke:{border}}}
.onnx .card{{fill:{card}}}
.onnx .name,.onnx .value{{fill:{text}}}
.onnx .heading,.onnx .key,.onnx .type{{fill:{faint_text}}}
.onnx .wire{{stroke:{wire}}}
.onnx .arrow{{fill:{wire}}}
.onnx .input{{fill:{input};stroke:{wire}}}
.onnx .output{{fill:{output};stroke:{wire}}}
.onnx .outer{{fill:{card};stroke:{wire}}}"
    )
}

fn write_panel(f: &mut Formatter<'_>, panel: &Panel<'_>) -> fmt::Result {
    let Panel { diagram, layout, .. } = panel;
    open_group(f, panel.corner)?;
    write_rectangle(f, "panel", panel.size, RADIUS)?;
    write_text(f, "heading", Point { x: INSET, y: TITLE_HEIGHT / 2.0 }, &diagram.title)?;
    open_group(f, panel.origin())?;
    for (wire, route) in diagram.wires.iter().zip(&layout.routes) {
        write_wire(f, wire, route)?;
    }
    for ((item, item_box), corner) in diagram.items.iter().zip(&panel.boxes).zip(&layout.corners) {
        open_group(f, *corner)?;
        write_item(f, item, item_box)?;
        writeln!(f, "</g>")?;
    }
    writeln!(f, "</g></g>")
}

fn write_item(f: &mut Formatter<'_>, item: &DiagramItem, item_box: &ItemBox<'_>) -> fmt::Result {
    let size = item_box.size;
    let middle = Point { x: size.width / 2.0, y: TITLE_HEIGHT / 2.0 };
    write!(f, "<title>{}</title>", item.tooltip.xml())?;
    let class = match item.kind {
        Kind::Input => "input",
        Kind::Output => "output",
        Kind::Outer => "outer",
        Kind::Node(family) => {
            write_card(f, family, size)?;
            write_text(f, "op", middle, &item.title)?;
            write_rows(f, item, item_box.text_width)?;
            return item_box.panels.iter().try_for_each(|panel| write_panel(f, panel));
        }
    };
    write_rectangle(f, class, size, size.height / 2.0)?;
    write_text(f, "name", middle, &item.title)
}

/// A coloured title bar, over a plain body if there is more to show.
fn write_card(f: &mut Formatter<'_>, family: Family, size: Size) -> fmt::Result {
    if size.height <= TITLE_HEIGHT {
        return write_rectangle(f, format_args!("{family:?}"), size, RADIUS);
    }
    write_rectangle(f, format_args!("{family:?} card"), size, RADIUS)?;
    let (r, top) = (RADIUS, rounded(size.width - 2.0 * RADIUS));
    write!(f, r#"<path class="{family:?}" d="M0 {TITLE_HEIGHT}V{r}a{r} {r} 0 0 1 {r} -{r}"#)?;
    write!(f, r#"h{top}a{r} {r} 0 0 1 {r} {r}V{TITLE_HEIGHT}z"/>"#)
}

fn write_rows(f: &mut Formatter<'_>, item: &DiagramItem, width: f64) -> fmt::Result {
    item.rows.iter().enumerate().try_for_each(|(position, row)| {
        let y = TITLE_HEIGHT + ROWS_MARGIN + (position as f64 + 0.5) * ROW_HEIGHT;
        write_text(f, "key", Point { x: INSET, y }, &row.key)?;
        write_text(f, "value end", Point { x: width - INSET, y }, &row.value)
    })
}

fn write_wire(f: &mut Formatter<'_>, wire: &Wire, route: &Route) -> fmt::Result {
    write!(f, "<g><title>{}</title>", wire.tooltip.xml())?;
    let class = |is_dashed| if is_dashed { "wire dashed" } else { "wire" };
    write_curve(f, class(wire.ends.iter().all(|end| end.is_captured)), &route.trunk)?;
    for (end, &[fork, turn, tip]) in wire.ends.iter().zip(&route.branches) {
        let base = Point { y: tip.y - ARROW.height, ..tip };
        write_curve(f, class(end.is_captured), &[fork, turn, base])?;
        let (half, Size { width, height }) = (ARROW.width / 2.0, ARROW);
        write!(f, r#"<path class="arrow" d="M{}l-{half} -{height}h{width}z"/>"#, pair(tip))?;
    }
    write_text(f, "type", Point { x: route.label.x + LABEL_INDENT, ..route.label }, &wire.label)?;
    writeln!(f, "</g>")
}

/// A line that heads straight down at each of its points.
fn write_curve(f: &mut Formatter<'_>, class: &str, points: &[Point]) -> fmt::Result {
    let is_straight = |a: Point, b: Point| rounded(a.x) == rounded(b.x);
    write!(f, r#"<path class="{class}" d="M{}"#, pair(points[0]))?;
    for (position, &[from, to]) in points.array_windows().enumerate() {
        let y = from.y.midpoint(to.y);
        if !is_straight(from, to) {
            write!(f, "C{} {} {}", pair(Point { y, ..from }), pair(Point { y, ..to }), pair(to))?;
        } else if points.get(position + 2).is_none_or(|&next| !is_straight(to, next)) {
            write!(f, "V{}", rounded(to.y))?;
        }
    }
    write!(f, r#""/>"#)
}

/// `at` is halfway up the text.
fn write_text(f: &mut Formatter<'_>, class: &str, at: Point, text: &Label) -> fmt::Result {
    const MIDDLE_TO_BASELINE: f64 = 4.0;
    if text.is_empty() {
        return Ok(());
    }
    let (x, y) = (rounded(at.x), rounded(at.y + MIDDLE_TO_BASELINE));
    write!(f, r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#, text.xml())
}

fn write_rectangle(f: &mut Formatter<'_>, class: impl Display, size: Size, r: f64) -> fmt::Result {
    let (width, height) = (rounded(size.width), rounded(size.height));
    write!(f, r#"<rect class="{class}" width="{width}" height="{height}" rx="{r}"/>"#)
}

fn open_group(f: &mut Formatter<'_>, origin: Point) -> fmt::Result {
    write!(f, r#"<g transform="translate({})">"#, pair(origin))
}

fn pair(point: Point) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{} {}", rounded(point.x), rounded(point.y)))
}

fn rounded(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}
