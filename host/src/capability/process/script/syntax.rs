//! Questions about a parsed script.

use rable::{ListOperator, Node, NodeKind};

/// A pipeline, and the operator after it.
pub(super) type Step<'a> = (&'a Node, ListOperator);

pub(super) fn parse(script: &str) -> rable::Result<Vec<Node>> {
    rable::parse(script, script.contains("extglob"))
}

/// The pipelines of a list, in order. The parser nests them in pairs.
pub(super) fn steps(list: &[Node]) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    let mut pending: Vec<Step<'_>> = list
        .iter()
        .rev()
        .map(|node| (node, ListOperator::Semi))
        .collect();
    while let Some((node, after)) = pending.pop() {
        match &node.kind {
            NodeKind::List { items } => {
                let items = items.iter().rev();
                pending.extend(items.map(|item| (&item.command, item.operator.unwrap_or(after))));
            }
            NodeKind::Empty | NodeKind::Comment { .. } => {}
            _ => steps.push((node, after)),
        }
    }
    steps
}

/// The runs of pipelines that `&&` and `||` join.
pub(super) fn chains<'a>(steps: &'a [Step<'a>]) -> impl Iterator<Item = &'a [Step<'a>]> {
    steps.split_inclusive(|step| !matches!(step.1, ListOperator::And | ListOperator::Or))
}

/// The steps of a group or a loop that has no redirects.
pub(super) fn body(node: &Node) -> Vec<Step<'_>> {
    let is_plain = match &node.kind {
        NodeKind::Subshell { redirects, .. } | NodeKind::BraceGroup { redirects, .. } => {
            redirects.is_empty()
        }
        _ => is_loop(node) && compound_redirects(node).is_some_and(<[Node]>::is_empty),
    };
    let body = children(node).pop().filter(|_| is_plain);
    body.map(std::slice::from_ref).map_or_else(Vec::new, steps)
}

/// The commands of a pipe. Any other node has none.
pub(super) fn pipe(node: &Node) -> &[Node] {
    match &node.kind {
        NodeKind::Pipeline { commands, .. } => commands,
        _ => &[],
    }
}

pub(super) fn is_loop(node: &Node) -> bool {
    matches!(
        node.kind,
        NodeKind::While { .. }
            | NodeKind::Until { .. }
            | NodeKind::For { .. }
            | NodeKind::ForArith { .. }
    )
}

/// The commands and lists that are directly inside a node, in order.
pub(super) fn children(node: &Node) -> Vec<&Node> {
    match &node.kind {
        NodeKind::List { items } => items.iter().map(|item| &item.command).collect(),
        NodeKind::Pipeline { commands, .. } => commands.iter().collect(),
        NodeKind::Negation { pipeline } | NodeKind::Time { pipeline, .. } => vec![pipeline],
        NodeKind::If {
            condition,
            then_body,
            else_body,
            ..
        } => [condition, then_body]
            .into_iter()
            .chain(else_body)
            .map(|node| &**node)
            .collect(),
        NodeKind::While {
            condition, body, ..
        }
        | NodeKind::Until {
            condition, body, ..
        } => vec![condition, body],
        NodeKind::For { body, .. }
        | NodeKind::ForArith { body, .. }
        | NodeKind::Select { body, .. }
        | NodeKind::Function { body, .. }
        | NodeKind::Subshell { body, .. }
        | NodeKind::BraceGroup { body, .. } => vec![body],
        NodeKind::Case { patterns, .. } => patterns.iter().flat_map(|arm| &arm.body).collect(),
        _ => Vec::new(),
    }
}

/// Each node, and each command inside one.
pub(super) fn descendants(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    let mut pending: Vec<&Node> = nodes.iter().collect();
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(children(node));
        Some(node)
    })
}

/// A simple command's assignments, words and redirects.
pub(super) fn parts(node: &Node) -> impl Iterator<Item = &Node> {
    let lists = match &node.kind {
        NodeKind::Command {
            assignments,
            words,
            redirects,
        } => vec![assignments, words, redirects],
        _ => Vec::new(),
    };
    lists.into_iter().flatten()
}

/// The words of a simple command that are one `$(…)`, or assign one.
pub(super) fn substitutions(node: &Node) -> impl Iterator<Item = &Node> {
    parts(node).filter(|part| is_substitution(part))
}

/// The other parts of every simple command, in a form that does not tell where they stand.
pub(super) fn plain_words(nodes: &[Node]) -> impl Iterator<Item = String> {
    descendants(nodes)
        .flat_map(parts)
        .filter(|part| !is_substitution(part))
        .map(Node::to_string)
}

fn is_substitution(word: &Node) -> bool {
    substituted_script(word).is_some()
}

pub(super) fn substituted_script(word: &Node) -> Option<&str> {
    match &word.kind {
        NodeKind::Word { value, .. } => Some(split_substitution(value)?.1),
        _ => None,
    }
}

/// Such as `name="$(`, the script, and `)"`.
pub(super) fn split_substitution(word: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = word.split_once("$(")?;
    let closer = if before.ends_with('"') { ")\"" } else { ")" };
    let script = rest.strip_suffix(closer)?;
    let name = before.strip_suffix('"').unwrap_or(before);
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_whole = name.is_empty() || name.strip_suffix('=').is_some_and(is_name);
    // `$((` is arithmetic, and `$(<file)` no command.
    let is_script = !script.starts_with('(') && !script.trim_start().starts_with('<');
    // Bash 5.2 loses a `;` that follows a here-document in `$(…)`.
    (is_whole && is_script && !script.contains("<<"))
        .then(|| (&word[..before.len() + 2], script, closer))
}

/// Whether it may be a pipe or a list that can lose a failure.
pub(super) fn has_steps(script: &str) -> bool {
    script
        .trim()
        .replace("&&", "")
        .contains(['|', ';', '\n', '&'])
}

/// How deep `$(…)` and the like are nested, if quotes hold no stray brackets.
pub(super) fn substitution_depth(script: &str) -> usize {
    let (mut open, mut deepest) = (vec![0], 0);
    for pair in script.as_bytes().windows(2) {
        let depth = open.last().copied().unwrap_or_default();
        match pair {
            [b'$' | b'<' | b'>', b'('] => open.push(depth + 1),
            [_, b'('] => open.push(depth),
            [_, b')'] => drop(open.pop()),
            _ => deepest = deepest.max(depth),
        }
    }
    deepest
}

/// Where a node ends. Its span falls short by what the parser dropped from its last word:
/// continued lines, and the spacing of an array.
pub(super) fn end(node: &Node, source: &[char]) -> usize {
    let last = match &node.kind {
        NodeKind::Word { value, .. } => return end_of_word(value, node.span.start, source),
        // The target of `>&` is not kept as it was written.
        NodeKind::Redirect { op, target, .. } if !op.contains(">&") && !op.contains("<&") => {
            return match &target.kind {
                NodeKind::Word { value, .. } => {
                    end_of_word(value, node.span.start + op.len(), source)
                }
                _ => node.span.end,
            };
        }
        NodeKind::Command { .. } => parts(node).max_by_key(|part| part.span.start),
        NodeKind::Subshell { redirects, .. } => redirects.last(),
        NodeKind::Pipeline { .. } | NodeKind::Negation { .. } | NodeKind::Time { .. } => {
            children(node).pop()
        }
        _ => compound_redirects(node).and_then(<[Node]>::last),
    };
    let last = last.filter(|last| !last.span.is_empty());
    last.map_or(0, |last| end(last, source)).max(node.span.end)
}

fn end_of_word(word: &str, start: usize, source: &[char]) -> usize {
    let mut rest = start..source.len();
    for wanted in word.chars().filter(|c| !c.is_whitespace()) {
        rest.find(|&index| source[index] == wanted);
    }
    rest.start
}

/// What is expanded first, and so can read the status of the command before.
pub(super) fn opening(mut node: &Node) -> &Node {
    loop {
        node = match (&node.kind, children(node).first()) {
            (NodeKind::Case { word, .. }, _) => return word,
            (NodeKind::Function { .. }, _) | (_, None) => return node,
            (_, Some(first)) => first,
        };
    }
}

/// The redirects of a compound command that runs in the script's own shell. `None` for any other.
pub(super) fn compound_redirects(node: &Node) -> Option<&[Node]> {
    match &node.kind {
        NodeKind::If { redirects, .. }
        | NodeKind::While { redirects, .. }
        | NodeKind::Until { redirects, .. }
        | NodeKind::For { redirects, .. }
        | NodeKind::ForArith { redirects, .. }
        | NodeKind::Select { redirects, .. }
        | NodeKind::Case { redirects, .. }
        | NodeKind::BraceGroup { redirects, .. } => Some(redirects),
        _ => None,
    }
}

/// The words of a simple command, as they are written. It has none if it only sets variables.
pub(super) fn words(node: &Node) -> Option<Vec<&str>> {
    let NodeKind::Command { words, .. } = &node.kind else {
        return None;
    };
    let words = words.iter().filter_map(|word| match &word.kind {
        NodeKind::Word { value, .. } => Some(value.as_str()),
        _ => None,
    });
    Some(words.collect())
}

pub(super) fn program(node: &Node) -> Option<&str> {
    words(node)?.first().copied()
}

pub(super) fn runs_one_of(node: &Node, programs: &[&str]) -> bool {
    program(node).is_some_and(|name| programs.contains(&name))
}

pub(super) fn only_assigns(node: &Node) -> bool {
    words(node).is_some_and(|words| words.is_empty())
}

/// The programs on the first line of each `$(…)` and the like, going by the text.
pub(super) fn substituted_programs(script: &str) -> impl Iterator<Item = &str> {
    let opened = ["$(", "<("].map(|opener| script.split(opener).skip(1));
    let quoted = script.split('`').skip(1).step_by(2);
    let scripts = opened.into_iter().flatten().chain(quoted);
    scripts
        .flat_map(|rest| rest.split([')', '\n']).take(1))
        .flat_map(|line| line.split(['|', ';', '&']))
        .filter_map(|command| command.split_whitespace().next())
}
