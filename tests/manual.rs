//! What the doctests cannot see in the Markdown pages: their links, and how their code is shown.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Page {
    anchors: Vec<String>,
    links: Vec<String>,
    /// The language and the text of each.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (markdown, mut page) = (fs::read_to_string(path).unwrap(), Self::default());
        let (mut text, mut language) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(info) => info.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                _ => {}
            }
        }
        page
    }

    fn rust_blocks(&self) -> impl Iterator<Item = &str> {
        let rust = self.blocks.iter().filter(|(language, _)| language.starts_with("rust"));
        rust.map(|(_, code)| code.as_str())
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |&c: &char| c.is_alphanumeric() || " -_".contains(c);
    heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, Page)> {
    let folders = ["docs", "docs/contributing", "tests/odd_files", "tests/released"];
    let paths = folders.into_iter().flat_map(|folder| files_in(folder, "md"));
    paths.chain(["README.md", "CHANGELOG.md"].map(PathBuf::from)).map(|path| {
        let page = Page::read(&path);
        (path, page)
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|it| it == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page_for_users() {
    let links = Page::read("README.md".as_ref()).links;
    for path in files_in("docs", "md") {
        assert!(links.iter().any(|link| Path::new(link) == path), "{}", path.display());
    }
}

#[test]
fn every_block_of_rust_is_run_and_shown_whole() {
    let doctested = fs::read_to_string("src/private/docs.rs").unwrap();
    for (path, page) in pages() {
        let name = path.display().to_string().replace('\\', "/");
        for (language, _) in &page.blocks {
            let is_run = ["rust", "rust,compile_fail"].contains(&language.as_str());
            let is_rust = language.is_empty() || language.starts_with("rust");
            assert!(is_run || !is_rust, "{name} has a block of `{language}`");
        }
        for code in page.rust_blocks() {
            assert!(doctested.contains(&format!("\"../../{name}\"")), "{name} is no doctest");
            let is_hidden = |line: &&str| line.trim() == "#" || line.trim().starts_with("# ");
            assert_eq!(code.lines().find(is_hidden), None, "in {name}");
        }
    }
}

#[test]
fn the_cookbook_quotes_the_examples_as_they_are() {
    let paths = [files_in("examples/cookbook", "rs"), files_in("examples/models", "rs")].concat();
    let examples: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let cookbook = Page::read("docs/cookbook.md".as_ref());
    assert!(cookbook.rust_blocks().count() >= 5);
    for code in cookbook.rust_blocks() {
        assert!(examples.iter().any(|example| example.contains(code)), "no example has:\n{code}");
    }
}
