//! The crate's modules depend one way.

use std::fs;
use std::path::Path;

/// Each module with the items that the crate's root re-exports from it. It uses only those before.
const LAYERS: [&str; 23] = [
    "element DataType Element",
    "types Dim Dims Shape Type",
    "array Array",
    "value Value",
    "schema Op",
    "ir attributes",
    "proto",
    "text",
    "file",
    "infer",
    "graph",
    "expand emit",
    "convert",
    "passes",
    "compare",
    "golden",
    "check",
    "edit",
    "rewrite",
    "fuse",
    "quantize",
    "draw",
    "to_rust",
];

/// The code at `path` or under it, without comments and tests.
fn source(path: &Path) -> String {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return String::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| source(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("mod tests {").next().unwrap();
    code.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The first segments of the paths that start at the crate's root.
fn mentions(code: &str) -> impl Iterator<Item = &str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn no_module_uses_a_later_one() {
    for (position, layer) in LAYERS.iter().enumerate() {
        let module = layer.split(' ').next().unwrap();
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
        let code = source(&if path.is_dir() { path } else { path.with_extension("rs") });
        let later: Vec<_> = LAYERS[position + 1..].iter().flat_map(|it| it.split(' ')).collect();
        assert_eq!(mentions(&code).find(|name| later.contains(name)), None, "in `{module}`");
    }
}
