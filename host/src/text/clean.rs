//! Making someone else's text safe to show.

/// At most `max` characters, and none that moves a cursor or reorders a line.
pub(crate) fn clean(text: &str, max: usize) -> String {
    let mut shown = text
        .chars()
        .map(|c| if c == '\t' { ' ' } else { c })
        .filter(|&c| c == '\n' || !is_hidden(c));
    let mut cleaned: String = shown.by_ref().take(max).collect();
    if shown.next().is_some() {
        cleaned.push('…');
    }
    cleaned
}

pub(crate) fn one_line(text: &str) -> String {
    clean(text, 4096).replace('\n', " ")
}

/// On one line, and never cut short: the end of a command may be the part that matters.
pub(crate) fn whole_line(text: &str) -> String {
    clean(text, usize::MAX).replace('\n', " ")
}

/// An argv list as a shell would take it. Control characters show as escapes.
pub(crate) fn show_argv(argv: &[String]) -> String {
    let shown: Vec<String> = argv
        .iter()
        .map(|argument| show_argument(argument))
        .collect();
    shown.join(" ")
}

fn show_argument(argument: &str) -> String {
    match shlex::try_quote(argument) {
        Ok(quoted) if one_line(argument) == argument => quoted.into_owned(),
        _ => format!("{argument:?}"),
    }
}

fn is_hidden(c: char) -> bool {
    let reorders = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let breaks_line = matches!(c, '\u{2028}' | '\u{2029}');
    let has_no_glyph = matches!(c, '\u{FFFE}' | '\u{FFFF}' | '\u{E0000}'..='\u{E007F}');
    c.is_control() || reorders || breaks_line || has_no_glyph
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_steers_a_terminal_is_kept() {
        let text = "a\x1b[2Jb\r\u{202E}c\u{E0041}\td\ne";
        assert_eq!(clean(text, 100), "a[2Jbc d\ne");
        assert_eq!(one_line(text), "a[2Jbc d e");
    }

    #[test]
    fn a_cut_is_marked_and_counts_characters() {
        assert_eq!(clean("ééé", 3), "ééé");
        assert_eq!(clean("éééé", 3), "ééé…");
    }

    #[test]
    fn a_shown_command_splits_into_the_same_arguments() {
        let argv = ["echo", "two words", "it's", "$HOME", ""].map(String::from);
        assert_eq!(shlex::split(&show_argv(&argv)).unwrap(), argv);
        assert_eq!(show_argv(&["a\nb".into()]), r#""a\nb""#);
    }
}
