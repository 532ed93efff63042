//! The size and place of everything in a picture.
//!
//! All text is monospaced, so its width is known without a font.

use super::diagram::{Diagram, DiagramItem, Kind};
use super::label::Label;
use super::layout::{Layout, Point, Size, lay_out};

pub(super) const TITLE_FONT: f64 = 13.0;
pub(super) const DETAIL_FONT: f64 = 11.0;
/// The width of a character over the font's size, for the widest of the usual fonts.
const ADVANCE: f64 = 0.61;

pub(super) const TITLE_HEIGHT: f64 = 26.0;
pub(super) const ROW_HEIGHT: f64 = 15.0;
/// Above the first row and below the last.
pub(super) const ROWS_MARGIN: f64 = 4.0;
/// Between text and the side of its box, and around the panels in a box.
pub(super) const INSET: f64 = 10.0;
/// Between a wire and its label.
pub(super) const LABEL_INDENT: f64 = 6.0;
const KEY_TO_VALUE: f64 = 16.0;
const PANEL_MARGIN: f64 = 16.0;
const MIN_WIDTH: f64 = 56.0;
/// Functions fill columns as high as the main graph, or as this.
const MIN_COLUMN_HEIGHT: f64 = 900.0;

/// A diagram in a frame, under its title.
pub(super) struct Panel<'a> {
    pub(super) diagram: &'a Diagram,
    /// Within the picture, or within the box that holds it.
    pub(super) corner: Point,
    pub(super) size: Size,
    pub(super) layout: Layout,
    /// One for each item.
    pub(super) boxes: Vec<ItemBox<'a>>,
}

pub(super) struct ItemBox<'a> {
    pub(super) size: Size,
    /// How much of the width is for text. Only panels make a box wider.
    pub(super) text_width: f64,
    pub(super) panels: Vec<Panel<'a>>,
}

/// The size of the whole picture, and its panels.
pub(super) fn arrange(diagrams: &[Diagram]) -> (Size, Vec<Panel<'_>>) {
    let mut panels: Vec<Panel<'_>> = diagrams.iter().map(Panel::new).collect();
    let limit = panels.first().map_or(0.0, |main| main.size.height).max(MIN_COLUMN_HEIGHT);
    let (mut whole, mut next) = (Size::default(), Point { x: 1.0, y: 1.0 });
    for (position, panel) in panels.iter_mut().enumerate() {
        if position == 1 || position > 1 && next.y + panel.size.height > limit {
            next = Point { x: whole.width + PANEL_MARGIN, y: 1.0 };
        }
        panel.corner = next;
        whole.width = whole.width.max(next.x + panel.size.width + 1.0);
        whole.height = whole.height.max(next.y + panel.size.height + 1.0);
        next.y += panel.size.height + PANEL_MARGIN;
    }
    (whole, panels)
}

impl<'a> Panel<'a> {
    fn new(diagram: &'a Diagram) -> Self {
        let boxes: Vec<_> = diagram.items.iter().map(ItemBox::new).collect();
        let items: Vec<Size> = boxes.iter().map(|item| item.size).collect();
        let labels: Vec<Size> = diagram.wires.iter().map(|wire| label_size(&wire.label)).collect();
        let layout = lay_out(diagram, &items, &labels);
        let width = layout.size.width.max(width_of(&diagram.title, DETAIL_FONT));
        let size = Size {
            width: width.ceil() + 2.0 * PANEL_MARGIN,
            height: TITLE_HEIGHT + ROWS_MARGIN + layout.size.height + PANEL_MARGIN,
        };
        Self { diagram, corner: Point::default(), size, layout, boxes }
    }

    /// Where the layout starts within the frame.
    pub(super) fn origin(&self) -> Point {
        Point { x: (self.size.width - self.layout.size.width) / 2.0, y: TITLE_HEIGHT + ROWS_MARGIN }
    }
}

impl<'a> ItemBox<'a> {
    fn new(item: &'a DiagramItem) -> Self {
        let ends = if matches!(item.kind, Kind::Node(_)) { 0.0 } else { INSET };
        let rows = item.rows.iter().map(|row| {
            width_of(&row.key, DETAIL_FONT) + KEY_TO_VALUE + width_of(&row.value, DETAIL_FONT)
        });
        let text = rows.fold(width_of(&item.title, TITLE_FONT) + ends, f64::max);
        let mut size = Size { width: (text + 2.0 * INSET).max(MIN_WIDTH), height: TITLE_HEIGHT };
        if !item.rows.is_empty() {
            size.height += item.rows.len() as f64 * ROW_HEIGHT + 2.0 * ROWS_MARGIN;
        }
        let text_width = size.width;
        let mut panels: Vec<_> = item.bodies.iter().map(Panel::new).collect();
        if let Some(tallest) = panels.iter().map(|panel| panel.size.height).reduce(f64::max) {
            let needed = INSET + panels.iter().map(|panel| panel.size.width + INSET).sum::<f64>();
            let spare = (size.width - needed).max(0.0) / panels.len() as f64;
            let y = size.height + if item.rows.is_empty() { INSET } else { 0.0 };
            let mut x = INSET;
            for panel in &mut panels {
                panel.corner = Point { x, y };
                panel.size = Size { width: panel.size.width + spare, height: tallest };
                x += panel.size.width + INSET;
            }
            size = Size { width: x, height: y + tallest + INSET };
        }
        Self { size, text_width, panels }
    }
}

fn label_size(label: &Label) -> Size {
    if label.is_empty() {
        return Size::default();
    }
    Size { width: LABEL_INDENT + width_of(label, DETAIL_FONT), height: DETAIL_FONT + 1.0 }
}

fn width_of(label: &Label, font: f64) -> f64 {
    (label.columns() as f64 * font * ADVANCE).ceil()
}
