//! `host/src` is laid out as docs/architecture.md says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};

use crate::support::checkout;

/// These reach the machinery through the gate alone.
const FRONT_ENDS: [&str; 8] = ["report", "ui", "serve", "hook", "rpc", "mcp", "author", "cli"];
const MACHINERY: [&str; 5] = ["keys", "capability", "sandbox", "ledger", "tick"];

struct File {
    /// From `host/src`.
    path: PathBuf,
    text: String,
}

impl File {
    fn top_module(&self) -> &str {
        self.path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
    }

    /// Every path in it that starts at the crate's root.
    fn paths(&self) -> Vec<Vec<String>> {
        let depth = self.path.iter().count() - usize::from(self.path.ends_with("mod.rs"));
        paths_from_root(self.text.parse().unwrap(), depth)
    }
}

fn files() -> Vec<File> {
    let top = checkout().join("host/src");
    let paths = ignore::Walk::new(&top).map(|entry| entry.unwrap().into_path());
    let sources = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    sources
        .map(|path| File { text: fs::read_to_string(&path).unwrap(), path: path.strip_prefix(&top).unwrap().into() })
        .collect()
}

fn modules() -> Vec<File> {
    files().into_iter().filter(|file| !matches!(file.top_module(), "lib" | "main")).collect()
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

/// `depth` is how many times `super` leads to the root. Macros' arguments are searched too.
fn paths_from_root(tokens: TokenStream, depth: usize) -> Vec<Vec<String>> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut paths = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let rest = &tokens[index..];
        let supers = rest.chunks(3).take_while(|step| is(step.first(), "super") && is(step.get(1), ":")).count();
        if is(rest.first(), "crate") && is(rest.get(1), ":") {
            paths.extend(spelled_out(&rest[3..]));
        } else if supers == depth {
            paths.extend(spelled_out(&rest[3 * supers..]));
        } else if let TokenTree::Group(group) = token {
            let is_module = index >= 2 && is(tokens.get(index - 2), "mod");
            // In `super::{super::a}`, the list is already one step up.
            let climbed = tokens[..index].rchunks_exact(3).take_while(|step| is(step.first(), "super")).count();
            if climbed < depth {
                paths.extend(paths_from_root(group.stream(), depth + usize::from(is_module) - climbed));
            }
        }
    }
    paths
}

/// The paths that these tokens start with: `a::{b, c}` is two.
fn spelled_out(tokens: &[TokenTree]) -> Vec<Vec<String>> {
    match tokens {
        [TokenTree::Group(list), ..] => {
            let items: Vec<TokenTree> = list.stream().into_iter().collect();
            items.split(|token| is(Some(token), ",")).flat_map(spelled_out).collect()
        }
        [name, first, second, rest @ ..] if is(Some(first), ":") && is(Some(second), ":") => {
            spelled_out(rest).into_iter().map(|path| [vec![name.to_string()], path].concat()).collect()
        }
        [name, ..] => vec![vec![name.to_string()]],
        [] => Vec::new(),
    }
}

/// The modules in the order of their table, which is from the bottom up.
fn documented_order() -> Vec<String> {
    let page = fs::read_to_string(checkout().join("docs/architecture.md")).unwrap();
    let (_, table) = page.split_once("| Module | Job |\n|---|---|\n").unwrap();
    let names = table.lines().take_while(|line| !line.is_empty()).map(|row| row.split('`').nth(1).unwrap());
    names.map(|name| name.trim_end_matches('/').trim_end_matches(".rs").into()).collect()
}

#[test]
fn each_module_imports_only_those_below_it_so_there_is_no_cycle() {
    let order = documented_order();
    let rank = |module: &str| order.iter().position(|known| known == module).unwrap_or_else(|| panic!("`{module}`?"));
    // `crate::Tick` is an import of the module that lib.rs takes it from.
    let lib = files().into_iter().find(|file| file.top_module() == "lib").unwrap();
    let homes: BTreeMap<String, String> =
        lib.paths().into_iter().map(|path| (path[path.len() - 1].clone(), path[0].clone())).collect();

    let mut upward = BTreeSet::new();
    for file in modules() {
        for path in file.paths() {
            if rank(homes.get(&path[0]).unwrap_or(&path[0])) > rank(file.top_module()) {
                upward.insert(format!("{} imports {}", file.path.display(), path.join("::")));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn an_import_is_found_however_it_is_written() {
    let text = "use crate::{A, b::{self, C}}; use super::{super::d, sibling}; pub(crate) fn f() { m!($crate::E::f()); }
        mod tests { use super::super::own; use super::super::super::g as h; } // crate::comment";
    let file = File { path: "top/inner.rs".into(), text: text.into() };
    let found: Vec<String> = file.paths().iter().map(|path| path.join("::")).collect();
    assert_eq!(found, ["A", "b::self", "b::C", "d", "E::f", "g"]);
}

#[test]
fn the_front_ends_go_through_the_gate() {
    for file in modules().iter().filter(|file| FRONT_ENDS.contains(&file.top_module())) {
        for path in file.paths() {
            assert!(!MACHINERY.contains(&&*path[0]), "{} imports {}", file.path.display(), path.join("::"));
        }
    }
}

#[test]
fn the_docs_name_every_module_and_few_are_loose_files() {
    let (files, modules) = (files(), modules());
    let present: BTreeSet<&str> = modules.iter().map(File::top_module).collect();
    assert_eq!(present, documented_order().iter().map(String::as_str).collect());
    assert!(files.iter().filter(|file| file.path.iter().count() == 1).count() <= 6);
}

#[test]
fn what_belongs_in_one_place_is_there_alone() {
    let files = files();
    for (pattern, places) in [
        (r"impl Gate \{", &["gate"][..]),
        (r"\bwasmtime\w*::", &["sandbox"]),
        (r"\brusqlite::", &["ledger/sqlite", "capability/sql"]),
        (r"\bsqlx_\w+::", &["capability/sql", "ledger/postgres", "system/database.rs"]),
        (r"Fingerprint::of\(", &["contract/compose.rs", "record/contract.rs", "ledger/rules/tests.rs"]),
        (r"Harness::[A-Z][a-z]", &["hook/harness"]),
        (r"(?:#!?\[|, )(?:allow|expect)\((?:clippy::)?[a-z_]+[,)]", &["system/tls/mod.rs"]),
        (r"\bunsafe [{f]", &["sandbox", "capability/launch", "capability/confine/linux", "main.rs"]),
    ] {
        let regex = regex::Regex::new(pattern).unwrap();
        for file in files.iter().filter(|file| regex.is_match(&file.text)) {
            let is_in_place = places.iter().any(|place| file.path.starts_with(Path::new(place)));
            assert!(is_in_place, "{} has /{pattern}/", file.path.display());
        }
    }
}
