//! Operators on text.

use onnxdsl_core::{Array, Op, Result, ensure};
use rustc_hash::FxHashSet;

use super::spatial::filled;
use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::zip;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::RegexFullMatch, regex_full_match),
    (Op::StringConcat, |call| zip(call, |a: &String, b: &String| [&a[..], b].concat())),
    (Op::StringNormalizer, normalize),
    (Op::StringSplit, split),
];

fn normalize(call: &mut Call<'_>) -> Result<Outputs> {
    type Recase = fn(&str) -> String;
    let choices: [(_, Recase); 3] =
        [("NONE", str::to_owned), ("LOWER", str::to_lowercase), ("UPPER", str::to_uppercase)];
    let recase = call.choice("case_change_action", &choices)?;
    let fold: Recase =
        if call.flag("is_case_sensitive") { str::to_owned } else { str::to_lowercase };
    let locale = call.optional_string("locale").unwrap_or_default();
    // In these languages, `i` and `I` are not a pair.
    let is_turkic = matches!(locale.split(['_', '-', '.']).next(), Some("tr" | "az"));
    ensure!(!is_turkic, Unsupported, "the cases of the locale {locale:?} are not supported");

    let stopwords: FxHashSet<String> =
        call.optional_strings("stopwords").into_iter().flatten().map(fold).collect();
    let (texts, rank) = (call.input(0)?.values::<String>()?, call.input(0)?.rank());
    let kept = texts.iter().filter(|text| !stopwords.contains(&fold(text)));
    let mut kept: Vec<String> = kept.map(|text| recase(text)).collect();
    if kept.is_empty() {
        kept.push(String::new());
    }
    one(Array::from_vec(&[1, kept.len()][2 - rank..], kept)?)
}

fn split(call: &mut Call<'_>) -> Result<Outputs> {
    let (texts, dims) = (call.input(0)?.values::<String>()?, call.input(0)?.dims());
    let delimiter = call.optional_string("delimiter").unwrap_or_default();
    let splits = call.optional_int("maxsplit").and_then(|count| usize::try_from(count).ok());
    let limit = splits.map_or(usize::MAX, |count| count + 1);
    let rows: Vec<Vec<&str>> = (texts.iter())
        .map(|text| match delimiter {
            "" => words(text, limit),
            _ => text.splitn(limit, delimiter).collect(),
        })
        .collect();
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let padded_dims = [dims, &[width]].concat();
    let mut padded = filled(String::new(), &padded_dims)?;
    for (cells, row) in padded.chunks_exact_mut(width.max(1)).zip(&rows) {
        cells.iter_mut().zip(row).for_each(|(cell, part)| cell.push_str(part));
    }
    let counts = Array::from_vec(dims, rows.iter().map(|row| row.len() as i64).collect())?;
    Ok([Array::from_vec(&padded_dims, padded)?, counts].into_iter().map(Into::into).collect())
}

/// At most `limit` parts between runs of white space, of which the last holds what remains.
fn words(text: &str, limit: usize) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let cut = rest.split_once(char::is_whitespace).filter(|_| words.len() + 1 < limit);
        let (word, after) = cut.unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

#[cfg(not(feature = "regex"))]
fn regex_full_match(_: &mut Call<'_>) -> Result<Outputs> {
    onnxdsl_core::bail!(
        Unsupported,
        "matching regular expressions needs the feature `regex` of onnxdsl"
    )
}

#[cfg(feature = "regex")]
fn regex_full_match(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, given) = (call.input(0)?, call.string("pattern")?);
    let compile = |pattern: &str| {
        let invalid = |cause: regex::Error| {
            onnxdsl_core::error!("`pattern` is {given:?}: {cause}").caused_by(cause)
        };
        regex::Regex::new(pattern).map_err(invalid)
    };
    // Alone first, since a stray parenthesis could pair with those of the anchors.
    let pattern = with_ascii_classes(given);
    let whole = compile(&pattern).and_then(|_| compile(&format!(r"\A(?:{pattern})\z")))?;
    let matches = input.values::<String>()?.iter().map(|text| whole.is_match(text)).collect();
    one(Array::from_vec(input.dims(), matches)?)
}

/// ONNX prescribes the syntax of RE2, in which `\d` and its kin know only ASCII.
#[cfg(feature = "regex")]
fn with_ascii_classes(pattern: &str) -> String {
    let (mut translated, mut chars) = (String::new(), pattern.chars());
    while let Some(next) = chars.next() {
        let escaped = if next == '\\' { chars.next() } else { None };
        match escaped {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('s') => translated.push_str(r"[\t\n\f\r ]"),
            Some('S') => translated.push_str(r"[^\t\n\f\r ]"),
            Some('w') => translated.push_str("[[:word:]]"),
            Some('W') => translated.push_str("[[:^word:]]"),
            Some('b') => translated.push_str(r"(?-u:\b)"),
            Some('B') => translated.push_str(r"(?-u:\B)"),
            Some(bracket @ ('<' | '>')) => translated.push(bracket),
            _ => translated.extend([next].into_iter().chain(escaped)),
        }
    }
    translated
}

#[cfg(test)]
mod tests {
    use super::words;
    use crate::cases::check;

    #[test]
    fn texts_are_joined_and_normalised() {
        check(&[
            "StringConcat(string[2, 1] {a, b}, string[2] {x, é}) = string[2, 2] {ax, aé, bx, bé}",
            "StringNormalizer<stopwords = [the], case_change_action = UPPER>(string[1, 2] {The, café}) = string[1, 1] {CAFÉ}",
            "StringNormalizer<stopwords = [the], is_case_sensitive = 1>(string[2] {The, the}) = string[1] {The}",
            "StringNormalizer(string[3]) = string[3]",
            "StringNormalizer(string[2, 3]) ! a vector or one row",
            "StringNormalizer<locale = tr_TR>(string[1] {I}) ! \"tr_TR\"",
        ]);
    }

    #[test]
    fn the_last_part_holds_what_remains() {
        check(&[
            "StringSplit<delimiter = --, maxsplit = 1>(string[2] {a--b--c, d--e}) = string[2, 2] {a, b--c, d, e}, int64[2] {2, 2}",
            "StringSplit(string[0] {}) = string[0, 0] {}, int64[0] {}",
            "StringSplit(string[n]) = string[n, ?], int64[n]",
        ]);
        assert_eq!(words(" a \t b  c ", usize::MAX), ["a", "b", "c"]);
        assert_eq!(words(" a \t b  c ", 2), ["a", "b  c"]);
        assert!(words("  ", 2).is_empty());
    }

    #[test]
    fn a_pattern_must_match_the_whole_text() {
        check(if cfg!(feature = "regex") {
            &[
                "RegexFullMatch<pattern = a|ab>(string[3] {a, ab, abc}) = bool[3] {1, 1, 0}",
                r"RegexFullMatch<pattern = [\d_]+.>(string[2] {1_é, ٣x}) = bool[2] {1, 0}",
                "RegexFullMatch<pattern = *>(string[] {a}) ! `pattern` is \"*\"",
            ]
        } else {
            &["RegexFullMatch<pattern = a>(string[] {a}) ! the feature `regex`"][..]
        });
    }
}
