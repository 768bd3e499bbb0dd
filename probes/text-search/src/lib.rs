//! The `text-search` probe.

use std::collections::BTreeMap;

use donegate_probe::{
    Error, Finding, Matcher, Result,
    files::{self, Filter},
    options::{Many, Pattern, Selector, Tree},
    text,
};
use heap as _;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

/// Findings point at this many matches. All of them are counted.
const SHOWN: usize = 20;

/// Text occurs in files as often as it should, or not at all.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{ "required": ["text"] }, { "required": ["pattern"] }]))]
struct Options {
    /// Files, folders or globs. Each must hold a file.
    path: Many<Tree>,
    /// What to leave out, in the syntax of `.gitignore`.
    #[serde(default)]
    exclude: Many<Selector>,
    /// The exact text to count.
    #[schemars(length(min = 1))]
    text: Option<String>,
    /// A regex to count. `^` and `$` match at each line.
    pattern: Option<Pattern>,
    /// A matcher on the count. Default: at least 1.
    matches: Option<Matcher>,
    /// Match in any letter case.
    #[serde(default)]
    ignore_case: bool,
    /// Search hidden files and folders too. `.git` is never searched.
    #[serde(default)]
    hidden: bool,
    /// How many text files there must be.
    #[serde(default = "one")]
    min_files: usize,
}

fn one() -> usize {
    1
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let (regex, sought) = compile(&options)?;
    let mut findings = Vec::new();
    let paths = list(&options, &mut findings)?;

    let (mut total, mut binary, mut places) = (0, 0, Vec::new());
    for (path, named) in &paths {
        let bytes = files::read(path)?;
        let pointer = text::lfs_pointer(&bytes);
        if let Some(pointer) = pointer.filter(|_| *named || !has_binary_name(path)) {
            findings.push(Finding::fail("file", "the real file", pointer).in_file(path));
        }
        let Some(text) = decode(bytes, *named).filter(|_| pointer.is_none()) else {
            binary += 1;
            continue;
        };
        for found in regex.find_iter(&text).filter(|found| !found.is_empty() || found.start() < text.len()) {
            total += 1;
            if places.len() < SHOWN {
                let start = text[..found.start()].rfind('\n').map_or(0, |end| end + 1);
                let line = text::excerpt(text[start..].lines().next().unwrap_or_default().trim(), 160);
                places.push(Finding::new("match", true, &sought, line).at_offset(path, &text, found.start()));
            }
        }
    }

    let searched = paths.len() - binary;
    let skipped = if binary > 0 { format!(", and {binary} skipped as binary") } else { String::new() };
    let expected = format!("at least {}", text::count(options.min_files, "text file"));
    findings.push(Finding::new(
        "files",
        searched >= options.min_files,
        expected,
        format!("{searched} searched{skipped}"),
    ));

    let matcher = options.matches.unwrap_or(Matcher::at_least(1)).numeric();
    let passed = matcher.matches(&total.into());
    let listed = if total > SHOWN { format!(", of which the first {SHOWN} follow") } else { String::new() };
    findings.push(Finding::new("matches", passed, format!("{matcher} of {sought}"), format!("{total}{listed}")));
    findings.extend(places.into_iter().map(|place| Finding { passed, expected: format!("{matcher} in all"), ..place }));
    Ok(findings)
}

fn compile(options: &Options) -> Result<(Regex, String)> {
    let (pattern, sought) = match (&options.text, &options.pattern) {
        (Some(text), _) => (regex::escape(&text::unix_lines(text.clone())), format!("{text:?}")),
        (None, Some(pattern)) => (pattern.to_string(), format!("/{pattern}/")),
        (None, None) => return Err(Error::Invalid("set `text` or `pattern`".into())),
    };
    let regex = RegexBuilder::new(&pattern).case_insensitive(options.ignore_case).multi_line(true).build();
    Ok((regex.map_err(|error| Error::Invalid(error.to_string()))?, sought))
}

/// Each file to search, and whether the contract names it outright.
fn list(options: &Options, findings: &mut Vec<Finding>) -> Result<BTreeMap<String, bool>> {
    let filter = Filter {
        exclude: options.exclude.to_strings(),
        skip_hidden: !options.hidden,
        skip_ignored: true,
        files_only: true,
    };
    let mut paths = BTreeMap::new();
    for pattern in options.path.iter() {
        let pattern = pattern.trim_end_matches('/');
        let matched = files::glob_filtered(pattern, &filter)?;
        let named = !pattern.contains('*') && (matched.len() == 1 || pattern.contains('{'));
        let below = files::glob_filtered(&format!("{pattern}/**"), &filter)?;
        if matched.is_empty() && below.is_empty() && options.min_files > 0 {
            findings.push(Finding::fail("path", format!("files at {pattern}"), "missing, empty or all ignored"));
        }
        for path in matched {
            *paths.entry(path).or_default() |= named;
        }
        for path in below {
            paths.entry(path).or_default();
        }
    }
    Ok(paths)
}

/// The search would skip such a file, so its pointer hides nothing.
fn has_binary_name(path: &str) -> bool {
    const EXTENSIONS: &str = "7z a avi avif bin blend bmp bz2 ckpt db dll dylib exe fbx flac gif glb gz h5 ico jar jpeg jpg \
        mkv mov mp3 mp4 npy npz ogg onnx otf parquet pdf pkl png psd pt pth safetensors so sqlite tar tga tif tiff ttf \
        wasm wav webm webp woff woff2 xz zip zst";
    path.rsplit_once('.').is_some_and(|(_, own)| EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(own)))
}

/// `None` for a binary file that a walk came across, which ripgrep skips too.
fn decode(bytes: Vec<u8>, named: bool) -> Option<String> {
    let text = match text::decode(bytes.clone()) {
        Ok(text) => text,
        // Mostly UTF-8 with a stray byte, or a legacy encoding throughout.
        Err(_) => bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().copied().map(char::from));
            text
        }),
    };
    let start = &text.as_bytes()[..text.len().min(8000)];
    (named || memchr::memchr(0, start).is_none()).then(|| text::unix_lines(text))
}

donegate_probe::probe!(check);
