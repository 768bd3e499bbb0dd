//! Putting a mark after each command whose failure a script could lose.
//!
//! A mark leaves `$?`, `$_` and the line numbers as they were. `observer.sh` defines them.

use std::{collections::BTreeSet, slice};

use rable::{ListOperator, Node, NodeKind};

use super::syntax::{self, Step};

pub(super) struct Marked {
    pub text: String,
    /// A mark has the index of its site.
    pub sites: Vec<Site>,
}

pub(super) struct Site {
    pub fate: Fate,
    pub command: String,
    /// The last command, if it is a pipe.
    pub pipe_end: Option<String>,
    /// For each of its commands, whether only a failure to start counts.
    pub may_fail: Vec<bool>,
}

/// What the script does with a command's status.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// It becomes the status of what the command is in.
    Kept,
    /// Nothing looks at it.
    Dropped,
    /// By `if`, `!`, `||`, `$?` and the like.
    Tested,
    /// The script says that it may fail, as with `|| true`.
    Waived,
    /// The script reads `PIPESTATUS`, which a mark would change.
    Inspected,
}

/// Who judges the output of the text that is being marked.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Check,
    /// As in `n=$(grep -r TODO . | wc -l)`. A question's "no" is then no failure.
    Variable,
    /// As in `[ $(…) = 0 ]`. The command has judged it, if its programs could start.
    Command,
}

impl Marked {
    /// The error says what could not be read.
    pub fn new(script: &str) -> Result<Self, String> {
        let has_extglob = script.contains("extglob");
        let nodes = rable::parse(script, has_extglob)
            .map_err(|error| format!("line {}: {}", error.line(), error.message()))?;
        let functions = syntax::descendants(&nodes).filter_map(|node| match &node.kind {
            NodeKind::Function { name, .. } => Some(name.as_str()),
            _ => None,
        });
        let facts = Facts {
            functions: functions.chain(["wait"]).collect(),
            substituted: syntax::substituted(script).collect(),
            kills: syntax::kills(script),
            has_extglob,
        };
        let mut sites = Vec::new();
        let text = Marker::new(script, Reader::Check, &facts, &mut sites)
            .run(&nodes)
            .ok_or("its steps cannot be told apart")?;
        Ok(Self { text, sites })
    }
}

/// About the whole script.
struct Facts<'a> {
    functions: BTreeSet<&'a str>,
    substituted: BTreeSet<&'a str>,
    kills: bool,
    has_extglob: bool,
}

/// Copies the script, or a `$(…)` in it, from start to end, and adds marks on the way.
struct Marker<'a> {
    /// The parser counts in characters.
    source: Vec<char>,
    copied: usize,
    text: String,
    reader: Reader,
    facts: &'a Facts<'a>,
    sites: &'a mut Vec<Site>,
}

impl<'a> Marker<'a> {
    fn new(source: &str, reader: Reader, facts: &'a Facts<'a>, sites: &'a mut Vec<Site>) -> Self {
        Self {
            source: source.chars().collect(),
            copied: 0,
            text: String::new(),
            reader,
            facts,
            sites,
        }
    }

    /// `None` if a word has changed: a mark in the wrong place could make a command do harm.
    fn run(mut self, nodes: &[Node]) -> Option<String> {
        self.list(nodes, Fate::Kept);
        self.insert(self.source.len(), "");
        let marked = rable::parse(&self.text, self.facts.has_extglob).ok()?;
        let mut kept = syntax::plain_words(&marked);
        let is_whole = syntax::plain_words(nodes).all(|word| kept.any(|kept| kept == word));
        is_whole.then_some(self.text)
    }

    fn list(&mut self, list: &[Node], fate: Fate) {
        let steps = syntax::steps(list);
        let is_joined = |step: &Step<'_>| matches!(step.1, ListOperator::And | ListOperator::Or);
        let mut chains = steps.split_inclusive(|step| !is_joined(step)).peekable();
        while let Some(chain) = chains.next() {
            let next = chains.peek().map(|next| next[0].0);
            match (chain[chain.len() - 1].1, next) {
                (ListOperator::Background, _) => self.job(chain),
                (_, Some(next)) => self.chain(chain, self.reading(next).unwrap_or(Fate::Dropped)),
                (_, None) => self.chain(chain, fate),
            }
        }
    }

    /// How a command reads the status before it. To print it is not to test it.
    fn reading(&self, command: &Node) -> Option<Fate> {
        let opening = syntax::opening(command);
        let text = self.text(opening);
        if text.contains("PIPESTATUS") {
            return Some(Fate::Inspected);
        }
        let is_read = text.contains("$?") || text.contains("${?}");
        (is_read && !syntax::runs_one_of(opening, &["echo", "printf"])).then_some(Fate::Tested)
    }

    /// Pipelines that `&&` and `||` join.
    fn chain(&mut self, chain: &[Step<'_>], fate: Fate) {
        let Some((&(last, _), earlier)) = chain.split_last() else {
            return;
        };
        // `build && test; more` loses a failure of the build too.
        let is_lost = fate == Fate::Dropped && !earlier.is_empty() && !syntax::steers(last);
        let mut fates = vec![fate];
        // What runs if this one fails.
        let mut handler = None;
        for (&(pipeline, operator), &(next, _)) in earlier.iter().zip(&chain[1..]).rev() {
            if operator == ListOperator::Or {
                handler = Some(next);
            }
            fates.push(match handler {
                _ if self.reading(next) == Some(Fate::Inspected) => Fate::Inspected,
                Some(handler) if syntax::runs_one_of(handler, &["true", ":", "echo"]) => {
                    Fate::Waived
                }
                None if is_lost && !syntax::is_question(pipeline) => Fate::Dropped,
                _ => Fate::Tested,
            });
        }
        for (&(pipeline, _), fate) in chain.iter().zip(fates.into_iter().rev()) {
            self.pipeline(pipeline, fate);
        }
    }

    /// Its status is known only once the script waits for it.
    fn job(&mut self, chain: &[Step<'_>]) {
        let (first, last) = (chain[0].0, chain[chain.len() - 1].0);
        match chain {
            // With a mark, `kill $!` would end a shell and not the pipe's last command.
            [_] if self.facts.kills => self.inside(first, Fate::Kept),
            _ => self.chain(chain, Fate::Kept),
        }
        let mut rest = self.end(last)..self.source.len();
        let Some(ampersand) = rest.find(|&index| self.source[index] == '&') else {
            return;
        };
        let site = self.add(Site {
            fate: Fate::Dropped,
            command: self.source[first.span.start..=ampersand].iter().collect(),
            pipe_end: None,
            may_fail: vec![self.may_fail(last)],
        });
        self.insert(ampersand + 1, &format!(" {}; ", mark("job", site)));
    }

    fn pipeline(&mut self, node: &Node, fate: Fate) {
        let is_pipe = matches!(node.kind, NodeKind::Pipeline { .. });
        match (&node.kind, fate, syntax::compound_redirects(node)) {
            // That `! a | b` fails says that the pipe did not, so it is no scope.
            (NodeKind::Negation { .. }, Fate::Tested, _)
            | (NodeKind::Function { .. }, ..)
            | (_, Fate::Inspected, _) => self.inside(node, Fate::Kept),
            (NodeKind::Time { pipeline, .. }, ..) => self.pipeline(pipeline, fate),
            (_, Fate::Dropped, Some([])) => self.inside(node, Fate::Dropped),
            (_, Fate::Dropped, Some([redirect, ..])) => self.redirected(node, redirect),
            (_, Fate::Tested | Fate::Waived, _) if self.may_hold_marks(node) => {
                self.scope(node, fate);
            }
            _ if fate == Fate::Dropped || is_pipe && fate != Fate::Waived => {
                let site = self.open(node, fate);
                self.inside(node, Fate::Kept);
                self.close(node, site);
            }
            _ => self.inside(node, Fate::Kept),
        }
    }

    /// Whether a failure inside it counts depends on how it ends, so notes say that they are in it.
    fn scope(&mut self, node: &Node, fate: Fate) {
        let site = self.open(node, fate);
        self.insert(node.span.start, &format!("{}; ", mark("enter", site)));
        self.inside(node, Fate::Kept);
        self.close(node, site);
    }

    /// `while …; done < file` has a failure of its own only if the file cannot be opened.
    fn redirected(&mut self, node: &Node, redirect: &Node) {
        let site = self.open(node, Fate::Dropped);
        self.insert(node.span.start, "{ ");
        self.inside(node, Fate::Dropped);
        // The span leaves out the `2` of `2>`, and the name of `{name}>`.
        let before = self.source[..redirect.span.start].iter().rev();
        let descriptor = match &redirect.kind {
            NodeKind::Redirect {
                varfd: Some(name), ..
            } => name.len() + 2,
            _ => before.take_while(|c| c.is_ascii_digit()).count(),
        };
        let ran = format!("; {}; }} ", mark("ran", site));
        self.insert(redirect.span.start - descriptor, &ran);
        self.close(node, site);
    }

    /// `fate` is that of the commands which can be the node's last.
    fn inside(&mut self, node: &Node, fate: Fate) {
        if let NodeKind::Function { name, body } = &node.kind
            && self.facts.substituted.contains(name.as_str())
        {
            // The script judges what `$(…)` prints.
            let captured = " { ((!BASH_SUBSHELL)) || local _dg_captured=1; ";
            self.insert(body.span.start, captured);
            self.inside(body, Fate::Kept);
            self.insert(self.end(body), "; } ");
            return;
        }
        // Each level would be parsed again for each one around it.
        if self.reader == Reader::Check {
            for word in syntax::substitutions(node) {
                self.substitution(word);
            }
        }
        for (index, child) in syntax::children(node).into_iter().enumerate() {
            let fate = match (&node.kind, index) {
                (NodeKind::Negation { .. }, _)
                | (NodeKind::If { .. } | NodeKind::While { .. } | NodeKind::Until { .. }, 0) => {
                    Fate::Tested
                }
                // The next round takes the place of a round's status.
                (
                    NodeKind::While { .. }
                    | NodeKind::Until { .. }
                    | NodeKind::For { .. }
                    | NodeKind::ForArith { .. },
                    _,
                ) => Fate::Dropped,
                _ => fate,
            };
            self.list(slice::from_ref(child), fate);
        }
    }

    fn substitution(&mut self, word: &Node) {
        let text = self.text(word);
        let Some((opener, script, closer)) = syntax::split_substitution(&text) else {
            return;
        };
        // It is two, as in `$(a)$(b)`.
        let Ok(nodes) = rable::parse(script, self.facts.has_extglob) else {
            return;
        };
        let reader = if opener.contains('=') {
            Reader::Variable
        } else {
            Reader::Command
        };
        if let Some(marked) = Marker::new(script, reader, self.facts, self.sites).run(&nodes) {
            self.insert(word.span.start, &[opener, &marked, closer].concat());
            self.copied = self.end(word);
        }
    }

    fn may_hold_marks(&self, node: &Node) -> bool {
        if syntax::substitutions(node).next().is_some() {
            return true;
        }
        if let NodeKind::Pipeline { commands, .. } = &node.kind {
            return commands.iter().any(|command| self.may_hold_marks(command));
        }
        match syntax::words(node).as_deref() {
            Some([program, ..]) => self.facts.functions.contains(program) || program.contains('$'),
            _ => !syntax::children(node).is_empty(),
        }
    }

    fn may_fail(&self, node: &Node) -> bool {
        match self.reader {
            Reader::Check => false,
            Reader::Variable => syntax::is_question(node) || syntax::hides_errors(node),
            Reader::Command => true,
        }
    }

    fn open(&mut self, node: &Node, fate: Fate) -> usize {
        self.insert(node.span.start, " { ");
        let commands = match &node.kind {
            NodeKind::Pipeline { commands, .. } => commands,
            _ => slice::from_ref(node),
        };
        let pipe_end = commands[1..].last().map(|last| self.text(last));
        self.add(Site {
            fate,
            command: self.text(node),
            pipe_end,
            may_fail: commands.iter().map(|node| self.may_fail(node)).collect(),
        })
    }

    fn close(&mut self, node: &Node, site: usize) {
        self.insert(self.end(node), &format!(" ; {}; }} ", mark("saw", site)));
    }

    fn add(&mut self, site: Site) -> usize {
        self.sites.push(site);
        self.sites.len() - 1
    }

    fn end(&self, node: &Node) -> usize {
        syntax::end(node, &self.source)
    }

    fn text(&self, node: &Node) -> String {
        let text = self.source.get(node.span.start..self.end(node));
        text.unwrap_or_default().iter().collect()
    }

    fn insert(&mut self, position: usize, text: &str) {
        if let Some(passed) = self.source.get(self.copied..position) {
            self.text.extend(passed);
            self.copied = position;
        }
        self.text.push_str(text);
    }
}

/// Before `&&`, the status that it passes on sets off neither `set -e` nor an `ERR` trap.
/// The redirect hides it from `set -x`.
fn mark(name: &str, site: usize) -> String {
    format!("{{ _dg_{name} {site} \"$_\" && : \"$_\"; }} 2>/dev/null")
}
