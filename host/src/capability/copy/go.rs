//! `go test` says nothing of a test that it skips, unless it has `-v`. A probe may run only the
//! command that was granted, so it cannot add the flag itself.

use regex::Regex;

pub(super) fn show_skips(argv: &mut Vec<String>) {
    if let [shell, flag, script, ..] = &mut argv[..]
        && shell == "sh"
        && flag == "-c"
        && script.contains("go ")
    {
        let call = r"(?m)((?:^|[;&|(])\s*(?:\w+=\S*\s+)*go +test)($|[\s;&|)])";
        let call = Regex::new(call).expect("a valid regex");
        *script = call.replace_all(script, "$1 -v$2").into();
        return;
    }
    let is_call = |pair: &[String]| pair[0].rsplit('/').next() == Some("go") && pair[1] == "test";
    if let Some(index) = argv.windows(2).position(is_call) {
        argv.insert(index + 2, "-v".into());
    }
}
