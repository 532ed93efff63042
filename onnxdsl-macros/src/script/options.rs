//! What stands between the parentheses of `#[script(..)]`.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Ident, LitStr, Result, Token, bracketed, parenthesized, token};

use crate::shape::Shape;

#[derive(Default)]
pub(super) struct Options {
    pub(super) outputs: Vec<Output>,
    /// Set if the script becomes a function of the model.
    pub(super) function_domain: Option<LitStr>,
    pub(super) allows_host_state: bool,
    /// What joins the parts of the names of inputs and outputs.
    pub(super) separator: Option<LitStr>,
}

pub(super) struct Output {
    pub(super) name: LitStr,
    pub(super) shape: Option<Shape>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (mut options, mut function) = (Self::default(), None);
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "outputs" if input.peek(token::Paren) => options.parse_outputs(input)?,
                "outputs" => bail!(key, "write `outputs(name, other = [batch, 10])`"),
                "allow" => options.allows_host_state = parse_allowance(input).map(|()| true)?,
                "separator" => {
                    input.parse::<Token![=]>()?;
                    options.separator = Some(input.parse()?);
                }
                "function" => function = Some(key),
                "domain" => options.function_domain = Some(parse_domain(input)?),
                _ => bail!(
                    &key,
                    "unknown option `{key}`; the options are `outputs(..)`, `separator = \"..\"`, `function`, `domain = \"..\"` and `allow(host_state)`"
                ),
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        match (function, &options.function_domain) {
            (Some(key), None) => {
                bail!(key, "a function needs a domain; add `domain = \"my.domain\"`")
            }
            (None, Some(domain)) => {
                bail!(domain, "only a function has a domain; add `function`")
            }
            _ => Ok(options),
        }
    }
}

fn parse_allowance(input: ParseStream<'_>) -> Result<()> {
    let list;
    parenthesized!(list in input);
    match list.parse::<Ident>()? {
        name if name == "host_state" => Ok(()),
        other => bail!(other, "the only warning to allow is `host_state`"),
    }
}

fn parse_domain(input: ParseStream<'_>) -> Result<LitStr> {
    input.parse::<Token![=]>()?;
    let domain: LitStr = input.parse()?;
    if domain.value().is_empty() || domain.value().starts_with("ai.onnx") {
        bail!(domain, "this domain is the standard's; choose one of your own");
    }
    Ok(domain)
}

impl Options {
    fn parse_outputs(&mut self, input: ParseStream<'_>) -> Result<()> {
        let list;
        parenthesized!(list in input);
        for output in list.parse_terminated(Output::parse, Token![,])? {
            if self.outputs.iter().any(|earlier| earlier.name.value() == output.name.value()) {
                bail!(&output.name, "two outputs have this name; rename one");
            }
            self.outputs.push(output);
        }
        Ok(())
    }
}

impl Parse for Output {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name = if input.peek(LitStr) {
            input.parse()?
        } else {
            let name = Ident::parse_any(input)?;
            LitStr::new(&name.unraw().to_string(), name.span())
        };
        if input.parse::<Option<Token![=]>>()?.is_none() {
            return Ok(Self { name, shape: None });
        }
        if !input.peek(token::Bracket) {
            return Err(input.error("an output's shape goes in brackets: `name = [batch, 10]`"));
        }
        let sizes;
        bracketed!(sizes in input);
        Ok(Self { name, shape: Some(sizes.parse()?) })
    }
}
