//! Compiles and runs the code in the README and under `docs/`.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(#[doc = include_str!($path)] mod $name {})*};
}

pages! {
    readme: "../../README.md",
    architecture: "../../docs/contributing/architecture.md",
    command: "../../docs/command.md",
    converting: "../../docs/converting.md",
    cookbook: "../../docs/cookbook.md",
    drawing: "../../docs/drawing.md",
    editing: "../../docs/editing.md",
    errors: "../../docs/errors.md",
    files: "../../docs/files.md",
    from_python: "../../docs/from-python.md",
    indexing: "../../docs/indexing.md",
    language: "../../docs/language.md",
    operators: "../../docs/operators.md",
    optimizing: "../../docs/optimizing.md",
    quantizing: "../../docs/quantizing.md",
    running: "../../docs/running.md",
    runtimes: "../../docs/runtimes.md",
    setup: "../../docs/setup.md",
    tensors: "../../docs/tensors.md",
    testing: "../../docs/testing.md",
    tutorial: "../../docs/tutorial.md",
    to_rust: "../../docs/to-rust.md",
    weights: "../../docs/weights.md",
}
