//! The diagnostics of the macros and of the tensor traits. `TRYBUILD=overwrite` rewrites them.

#[test]
fn mistakes_are_reported_on_the_users_token() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
