//! Pieces of messages.

use super::clean;

/// A list in a message names this many of its items.
const SHOWN: usize = 5;

/// The known name that this one is most likely a slip for.
pub(crate) fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let nearest = known
        .into_iter()
        .min_by_key(|other| distance(name, other))?;
    (distance(name, nearest) <= 2.max(name.len() / 3)).then_some(nearest)
}

fn distance(one: &str, other: &str) -> usize {
    let [one, other] = [one, other].map(|name| name.to_lowercase().replace('-', "_"));
    strsim::damerau_levenshtein(&one, &other)
}

/// A hint for a name that is not among the known ones.
pub(crate) fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match closest(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "there is none to choose from".into(),
        None => format!("the choices are {}", clean(&known.join(", "), 600)),
    }
}

/// A number with its noun: `1 file`, `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of a list, and a count of the rest.
pub(crate) fn summarise(items: &[String]) -> String {
    if items.len() <= SHOWN {
        return items.join(", ");
    }
    format!(
        "{} and {} more",
        items[..SHOWN].join(", "),
        items.len() - SHOWN
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_gets_a_guess_and_anything_else_the_choices() {
        let known = ["secret_headers", "retry"];
        assert_eq!(
            suggest("Secret-Header", known),
            "did you mean `secret_headers`?"
        );
        assert_eq!(
            suggest("colour", known),
            "the choices are secret_headers, retry"
        );
        assert_eq!(suggest("colour", []), "there is none to choose from");
    }

    #[test]
    fn a_long_list_is_cut_with_a_count() {
        let items = ["a", "b", "c", "d", "e", "f"].map(String::from);
        assert_eq!(summarise(&items[..5]), "a, b, c, d, e");
        assert_eq!(summarise(&items), "a, b, c, d, e and 1 more");
    }
}
