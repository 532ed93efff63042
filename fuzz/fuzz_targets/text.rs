//! Any text is refused, or gives a model whose own text is read back as it was printed,
//! and that can be checked, rewritten and run without a panic.

#![no_main]

use onnxdsl_core::proto::Memory;
use onnxdsl_core::text;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = text::parse_from(bytes, &Memory) {
        let printed = text::print(&model);
        assert_eq!(text::print(&text::parse(&printed).unwrap()), printed);
        onnxdsl_fuzz::exercise(&model);
    }
});
