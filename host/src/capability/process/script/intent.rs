//! Which failures a script's author expects. Where that is in doubt, a failure counts.

use std::{collections::BTreeSet, slice};

use rable::{ListOperator, Node, NodeKind};

use super::syntax::{self, runs_one_of, words};

const SEARCHES: [&str; 4] = ["grep", "egrep", "fgrep", "rg"];
const QUESTIONS: [&str; 7] = ["[", "test", "pgrep", "which", "type", "hash", "ls"];

#[derive(Default)]
pub(super) struct Intent<'a> {
    /// With `wait`, which `observer.sh` makes one.
    functions: BTreeSet<&'a str>,
    questions: BTreeSet<&'a str>,
    guarded: BTreeSet<&'a str>,
    captured: BTreeSet<&'a str>,
    /// Another shell would get their marks, and not know them.
    pub shares_functions: bool,
    pub kills: bool,
}

impl<'a> Intent<'a> {
    pub fn of(script: &'a str, nodes: &'a [Node]) -> Self {
        let mut intent = Self {
            functions: ["wait"].into(),
            captured: syntax::substituted_programs(script).collect(),
            // By its text, since it is often in a trap's.
            kills: script
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| matches!(word, "kill" | "pkill" | "killall")),
            ..Self::default()
        };
        let mut bodies = Vec::new();
        for node in syntax::descendants(nodes) {
            if let NodeKind::Function { name, body } = &node.kind {
                intent.functions.insert(name);
                bodies.push((name.as_str(), body));
            }
            if let Some(["export" | "declare" | "typeset", flags, ..]) = words(node).as_deref() {
                intent.shares_functions |= flags.starts_with('-') && flags.contains('f');
            }
        }
        // `$(declare -f …)` is no command of the script's own.
        intent.shares_functions |= script.contains("$(declare -f");
        for (name, body) in bodies {
            if let [(only, _)] = syntax::body(body)[..]
                && intent.is_question(only)
            {
                intent.questions.insert(name);
            }
            if !intent.shares_functions && intent.ends_in_guard(body) {
                intent.guarded.insert(name);
            }
        }
        intent
    }

    pub fn calls_function(&self, node: &Node) -> bool {
        let is_function = |name: &str| self.functions.contains(name) || name.contains('$');
        syntax::program(node).is_some_and(is_function)
    }

    /// Whether a `$(…)` calls the function, and so judges what it prints.
    pub fn captures(&self, function: &str) -> bool {
        self.captured.contains(function)
    }

    /// Whether its failure is the answer "no", as in `[ -f .env ] && . ./.env`.
    pub fn is_question(&self, node: &Node) -> bool {
        match &node.kind {
            NodeKind::Pipeline { commands, .. } => {
                commands.last().is_some_and(|last| self.is_question(last))
            }
            NodeKind::Negation { .. }
            | NodeKind::ConditionalExpr { .. }
            | NodeKind::ArithmeticCommand { .. } => true,
            _ => match words(node).as_deref() {
                Some(["command", "-v" | "-V", ..] | ["kill", "-0", ..] | ["cmp", "-s", ..]) => true,
                Some(["git" | "xargs", rest @ ..]) => {
                    let mut operands = rest.iter().filter(|word| !word.starts_with('-'));
                    operands.next().is_some_and(|word| SEARCHES.contains(word))
                }
                Some([name, ..]) if self.functions.contains(name) => self.questions.contains(name),
                Some([name, ..]) => SEARCHES.contains(name) || QUESTIONS.contains(name),
                _ => false,
            },
        }
    }

    /// As `n=$(grep -c TODO notes)` does.
    pub fn assigns_answer(&self, node: &Node) -> bool {
        let assigned = syntax::substitutions(node)
            .last()
            .filter(|_| syntax::only_assigns(node));
        let script = assigned.and_then(syntax::substituted_script);
        script
            .and_then(|script| syntax::parse(script).ok())
            .is_some_and(|nodes| {
                let steps = syntax::steps(&nodes);
                matches!(syntax::chains(&steps).last(), Some([(last, _)]) if self.is_question(last))
            })
    }

    /// Whether a "no" can be its status, as in `([ -f .env ] && cat .env)`, and marks inside it
    /// can see each real failure.
    pub fn ends_in_guard(&self, node: &Node) -> bool {
        if let Some(name) = syntax::program(node) {
            return self.guarded.contains(name);
        }
        let steps = syntax::body(node);
        let is_guard = match syntax::chains(&steps).last() {
            Some([(only, _)]) => self.ends_in_guard(only),
            Some([earlier @ .., _]) => {
                earlier.iter().all(|step| step.1 == ListOperator::And)
                    && self.is_question(earlier[0].0)
            }
            _ => false,
        };
        let may_leave = |node: &Node| {
            self.calls_function(node)
                || runs_one_of(node, &["exit", "return", "exec", "set", "eval"])
        };
        is_guard && !syntax::descendants(slice::from_ref(node)).any(may_leave)
    }
}

/// What `set` has said so far, in the order of the text.
#[derive(Clone, Copy, Default)]
pub(super) struct Waivers {
    pub lists: bool,
    pub pipes: bool,
}

impl Waivers {
    /// Where a script may have gone either of two ways, a waiver holds only if it does on both.
    pub fn narrow_to(&mut self, other: Self) {
        self.lists &= other.lists;
        self.pipes &= other.pipes;
    }

    pub fn follow(&mut self, node: &Node) {
        let Some(words) = words(node).filter(|words| words.first() == Some(&"set")) else {
            return;
        };
        let mut is_off = false;
        for word in words {
            if word.starts_with(['+', '-']) {
                is_off = word.starts_with('+');
            }
            match word {
                "pipefail" => self.pipes = is_off,
                _ if word == "errexit" || word.starts_with(['+', '-']) && word.contains('e') => {
                    self.lists = is_off;
                }
                _ => {}
            }
        }
    }
}

/// As `rm out 2>/dev/null` does, where there may be nothing to do.
pub(super) fn tidies(node: &Node) -> bool {
    let programs = ["rm", "rmdir", "mkdir", "kill", "pkill", "killall"];
    runs_one_of(node, &programs) && hides_errors(node)
}

/// Whether a failure that leads to it is fine, as with `|| true`.
pub(super) fn waives(handler: &Node) -> bool {
    runs_one_of(handler, &["true", ":", "echo"]) || exits_well(handler)
}

/// Whether it acts on an answer, as the end of `curl "$url" && break` or `… && up=1` does.
pub(super) fn steers(node: &Node) -> bool {
    match (&node.kind, &syntax::body(node)[..]) {
        (NodeKind::BraceGroup { .. }, steps) => {
            matches!(syntax::chains(steps).last(), Some([(last, _)]) if steers(last))
        }
        _ => {
            let steering = ["break", "continue", "exit", "return", "false", "export"];
            let does_work = syntax::substitutions(node).next().is_some();
            !does_work && (syntax::only_assigns(node) || runs_one_of(node, &steering))
        }
    }
}

/// Whether it is a loop that may be waiting for something to start working.
pub(super) fn retries(node: &Node) -> bool {
    let leaves = |node: &Node| runs_one_of(node, &["break", "return"]) || exits_well(node);
    match &node.kind {
        NodeKind::Until { .. } => true,
        NodeKind::While { condition, .. }
            if !runs_one_of(syntax::opening(condition), &["read"]) =>
        {
            true
        }
        _ => syntax::is_loop(node) && syntax::descendants(slice::from_ref(node)).any(leaves),
    }
}

fn exits_well(node: &Node) -> bool {
    words(node).is_some_and(|words| words == ["exit", "0"])
}

/// Whoever redirects a command's errors expects some.
pub(super) fn hides_errors(node: &Node) -> bool {
    syntax::parts(node)
        .any(|part| matches!(&part.kind, NodeKind::Redirect { fd: 2, op, .. } if !op.contains('&')))
}

/// Whether it may close its input before the end.
pub(super) fn stops_reading(node: &Node) -> bool {
    let is_early = |flag: &&str| {
        matches!(*flag, "--quiet" | "--silent")
            || flag.starts_with("--max-count")
            || flag.starts_with('-') && !flag.starts_with("--") && flag.contains(['q', 'm', 'l'])
    };
    let quits = |script: &&str| {
        let script = script.trim_end_matches(['\'', '"', '}', ';', ' ']);
        script.ends_with('q') || script.contains("q;")
    };
    match words(node).as_deref() {
        Some(["head" | "read", ..]) => true,
        Some(["sed", rest @ ..]) => rest.iter().any(quits),
        Some(["awk", rest @ ..]) => rest.iter().any(|script| script.contains("exit")),
        Some([name, rest @ ..]) => SEARCHES.contains(name) && rest.iter().any(is_early),
        _ => false,
    }
}
