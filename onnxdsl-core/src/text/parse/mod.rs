//! From text to the IR, by recursive descent. Nothing is allocated for a size that the text only
//! claims.

mod attribute;
mod graph;
mod scanner;
mod tensor;
#[cfg(test)]
mod tests;
mod types;

use scanner::Scanner;

use crate::ir::{Function, Graph, Model, Notes, Opsets, ValueInfo};
use crate::proto::{Memory, Origin, Source, domain};
use crate::{Context, ErrorKind, Result, Type, ensure};

/// The model that `text` describes. Syntax errors give their line and column.
pub fn parse(text: &str) -> Result<Model> {
    parse_text(text, &Memory).or_kind(ErrorKind::InvalidModel)
}

/// Like [`parse`], for the bytes of a file that may name data files.
pub fn parse_from(bytes: &[u8], origin: &dyn Origin) -> Result<Model> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        Scanner::at_end_of(&valid)
            .error("this is not UTF-8 text; save the file as UTF-8")
            .caused_by(error)
    });
    text.and_then(|text| parse_text(text, origin)).or_kind(ErrorKind::InvalidModel)
}

fn parse_text(text: &str, origin: &dyn Origin) -> Result<Model> {
    let source = &Source::new(text.as_bytes(), origin)?;
    let mut parser = Parser { text: Scanner::new(text), source, depth: 0 };
    ensure!(!parser.text.is_at_end(), "it is empty, so it holds no model");
    let model = parser.model()?;
    model.ensure_acyclic()?;
    Ok(model)
}

struct Parser<'a> {
    text: Scanner<'a>,
    source: &'a Source<'a>,
    /// How many subgraphs are open.
    depth: usize,
}

impl Parser<'_> {
    fn model(&mut self) -> Result<Model> {
        let mut model = Model::default();
        self.header(&mut |this, key| {
            match key {
                "ir_version" => model.ir_version = this.text.integer()?,
                "opset_import" => this.opsets(&mut model.opsets)?,
                "producer_name" => model.producer_name = this.text.string()?,
                "producer_version" => model.producer_version = this.text.string()?,
                "domain" => model.domain = this.text.string()?,
                "model_version" => model.model_version = this.text.integer()?,
                "doc_string" => this.doc(&mut model.notes)?,
                "metadata_props" => {
                    for entry in this.entries()? {
                        model.notes.metadata.push(entry);
                    }
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        model.graph = self.graph()?;
        while !self.text.is_at_end() {
            let function = self.function()?;
            model.functions.push(self.keep(function)?);
        }
        Ok(model)
    }

    fn function(&mut self) -> Result<Function> {
        let (mut function, mut notes) = (Function::default(), Notes::default());
        self.header(&mut |this, key| {
            match key {
                "domain" => function.domain = domain(&this.text.string()?),
                "overload" => function.overload = this.text.string()?.into(),
                "opset_import" => this.opsets(&mut function.opsets)?,
                "doc_string" => this.doc(&mut notes)?,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let start = self.text;
        let name = self.text.name("a function or the end of the text")?;
        self.optional_list(["<", ">"], &mut |this| {
            let name = this.text.name("an attribute")?;
            if this.text.sees_any(&[":", "="]) {
                let default = this.attribute_after(name, None)?;
                function.attribute_defaults.0.push(this.keep(default)?);
            } else {
                function.attribute_names.push(this.keep(name)?);
            }
            Ok(())
        })?;
        function.body = Graph { notes, ..self.graph_after(name)? };
        if function.body.initializer_names().next().is_some() {
            return Err(start.error("a function cannot have initializers; use Constant nodes"));
        }
        move_types_to_value_info(&mut function.body);
        Ok(function)
    }

    /// `<key: value, ..>`, if it is there. `field` reads a value, or says that its key is unknown.
    fn header(&mut self, field: &mut dyn FnMut(&mut Self, &str) -> Result<bool>) -> Result<()> {
        self.optional_list(["<", ">"], &mut |this| {
            let start = this.text;
            let key = this.text.word("a field such as `opset_import`")?;
            this.text.expect(":")?;
            match field(this, key)? {
                true => Ok(()),
                false => Err(start.expected("a field such as `opset_import`")),
            }
        })
    }

    fn doc(&mut self, notes: &mut Notes) -> Result<()> {
        let doc = self.text.string()?;
        // Empty notes stay unallocated, as they do in a model from bytes.
        if notes.doc != doc {
            notes.doc = doc;
        }
        Ok(())
    }

    fn opsets(&mut self, opsets: &mut Opsets) -> Result<()> {
        opsets.0.extend(self.list_of(|this| {
            let domain = domain(&this.text.string()?);
            this.text.expect(":")?;
            Ok((domain, this.text.integer()?))
        })?);
        Ok(())
    }

    /// `["key": "value", ..]`.
    fn entries(&mut self) -> Result<Vec<(String, String)>> {
        self.list_of(|this| {
            let key = this.text.string()?;
            this.text.expect(":")?;
            Ok((key, this.text.string()?))
        })
    }

    /// `[item, ..]`.
    fn list_of<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.list(["[", "]"], &mut |this| {
            let next = item(this)?;
            items.push(this.keep(next)?);
            Ok(())
        })?;
        Ok(items)
    }

    /// Calls `item` on each of the items between two brackets.
    fn list(&mut self, [open, close]: [&str; 2], item: &mut ReadItem<'_, Self>) -> Result<()> {
        self.text.expect(open)?;
        if self.text.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.text.eat(close) {
                return Ok(());
            }
            if !self.text.eat(",") {
                return Err(self.text.expected(format_args!("`,` or `{close}`")));
            }
        }
    }

    fn optional_list(&mut self, brackets: [&str; 2], item: &mut ReadItem<'_, Self>) -> Result<()> {
        if self.text.sees(brackets[0]) { self.list(brackets, item) } else { Ok(()) }
    }

    /// Accounts for the memory of a part that is about to be stored.
    fn keep<T>(&self, part: T) -> Result<T> {
        self.text.locate(self.source.keep(part))
    }
}

type ReadItem<'a, P> = dyn FnMut(&mut P) -> Result<()> + 'a;

/// In a file, a function's inputs and outputs are bare names.
fn move_types_to_value_info(body: &mut Graph) {
    let typed = body.inputs.iter_mut().chain(&mut body.outputs);
    let typed = typed.filter(|info| info.ty != Type::Unknown);
    let moved = typed.map(|info| ValueInfo::new(info.name.clone(), std::mem::take(&mut info.ty)));
    body.value_info.splice(..0, moved);
}
