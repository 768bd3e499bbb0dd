//! Putting a mark after each command whose failure a script could lose.
//!
//! A mark leaves `$?`, `$_` and the line numbers as they were. `observer.sh` defines them.

use std::{collections::HashMap, mem, slice};

use rable::{ListOperator, Node, NodeKind};

use super::{
    intent::{self, Intent, Waivers},
    site::{Context, Fate, Reader, Site},
    syntax::{self, Step},
};

pub(super) struct Marked {
    pub text: String,
    /// A mark has the index of its site.
    pub sites: Vec<Site>,
}

impl Marked {
    /// The error says what could not be read.
    pub fn new(script: &str) -> Result<Self, String> {
        let nodes = syntax::parse(script)
            .map_err(|error| format!("line {}: {}", error.line(), error.message()))?;
        let (intent, mut sites) = (Intent::of(script, &nodes), Vec::new());
        let text = Marker::new(script, Context::new(&intent), &mut sites)
            .run(&nodes, Fate::Kept)
            .ok_or("its steps cannot be told apart")?;
        Ok(Self { text, sites })
    }
}

/// Copies the script, or a `$(…)` in it, from start to end, and adds marks on the way.
struct Marker<'a> {
    /// The parser counts in characters.
    source: Vec<char>,
    copied: usize,
    text: String,
    context: Context<'a>,
    sites: &'a mut Vec<Site>,
    /// By function, the waivers before its body and after it.
    function_waivers: HashMap<String, (Waivers, Waivers)>,
}

impl<'a> Marker<'a> {
    fn new(source: &str, context: Context<'a>, sites: &'a mut Vec<Site>) -> Self {
        Self {
            source: source.chars().collect(),
            copied: 0,
            text: String::new(),
            context,
            sites,
            function_waivers: HashMap::new(),
        }
    }

    /// `None` if a word has changed: a mark in the wrong place could make a command do harm.
    fn run(mut self, nodes: &[Node], fate: Fate) -> Option<String> {
        self.list(nodes, fate);
        self.insert(self.source.len(), "");
        let marked = syntax::parse(&self.text).ok()?;
        let mut kept = syntax::plain_words(&marked);
        let is_whole = syntax::plain_words(nodes).all(|word| kept.any(|kept| kept == word));
        is_whole.then_some(self.text)
    }

    fn list(&mut self, list: &[Node], fate: Fate) {
        let steps = syntax::steps(list);
        let mut chains = syntax::chains(&steps).peekable();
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
        if matches!(opening.kind, NodeKind::Function { .. })
            || syntax::runs_one_of(opening, &["trap"])
        {
            return None;
        }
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
        let is_lost = fate == Fate::Dropped && !earlier.is_empty() && !intent::steers(last);
        let mut fates = vec![fate];
        // What runs if this one fails.
        let mut handler = None;
        for (&(pipeline, operator), &(next, _)) in earlier.iter().zip(&chain[1..]).rev() {
            if operator == ListOperator::Or {
                handler = Some(next);
            }
            fates.push(match handler {
                _ if self.reading(next) == Some(Fate::Inspected) => Fate::Inspected,
                Some(handler) if intent::waives(handler) => Fate::Waived,
                None if is_lost && !self.context.intent.is_question(pipeline) => Fate::Dropped,
                _ => Fate::Tested,
            });
        }
        // Otherwise a step that is left out follows a failure, which counts.
        let may_skip = handler.is_some()
            || earlier
                .iter()
                .any(|step| self.context.intent.is_question(step.0));
        let mut after_first = None;
        for (&(pipeline, _), fate) in chain.iter().zip(fates.into_iter().rev()) {
            self.pipeline(pipeline, fate);
            let sure = *after_first.get_or_insert(self.context.waivers);
            if may_skip {
                self.context.waivers.narrow_to(sure);
            }
        }
    }

    /// Its status is known only once the script waits for it.
    fn job(&mut self, chain: &[Step<'_>]) {
        let (first, last) = (chain[0].0, chain[chain.len() - 1].0);
        let waivers = self.context.waivers;
        let was_in_job = mem::replace(&mut self.context.is_in_job, true);
        match (syntax::pipe(first), chain) {
            // With a mark around the whole, `kill $!` would end a shell and not the last command.
            ([earlier @ .., end], [_]) if self.context.intent.kills => {
                // The parser makes up a node for the `2>&1` in `|&`.
                for command in earlier.iter().filter(|node| !node.span.is_empty()) {
                    self.pipeline(command, Fate::Dropped);
                }
                self.inside(end, Fate::Kept);
            }
            _ => self.chain(chain, Fate::Kept),
        }
        self.context.is_in_job = was_in_job;
        self.context.waivers = waivers;
        let mut rest = self.end(last)..self.source.len();
        let Some(ampersand) = rest.find(|&index| self.source[index] == '&') else {
            return;
        };
        let site = self.add(Site {
            fate: Fate::Dropped,
            command: self.source[first.span.start..=ampersand].iter().collect(),
            pipe_end: None,
            counts: vec![self.context.counts_last(last)],
            closes_early: false,
            may_be_killed: self.context.intent.kills,
        });
        self.insert(ampersand + 1, &format!(" {}; ", mark("job", site)));
    }

    fn pipeline(&mut self, node: &Node, fate: Fate) {
        self.context.waivers.follow(node);
        self.follow_call(node);
        let is_pipe = !syntax::pipe(node).is_empty();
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

    /// A `set` in a function holds for the rest of the script only once the function is called.
    fn follow_call(&mut self, node: &Node) {
        let called = syntax::program(node).and_then(|name| self.function_waivers.get(name));
        let Some(&(before, after)) = called else {
            return;
        };
        if after.lists != before.lists {
            self.context.waivers.lists = after.lists;
        }
        if after.pipes != before.pipes {
            self.context.waivers.pipes = after.pipes;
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
        let waivers = self.context.waivers;
        if let NodeKind::Function { name, body } = &node.kind {
            self.function(name, body);
            let after = mem::replace(&mut self.context.waivers, waivers);
            self.function_waivers.insert(name.clone(), (waivers, after));
            return;
        }
        // Each level would be parsed again for each one around it.
        if self.context.reader == Reader::Check {
            for word in syntax::substitutions(node) {
                self.substitution(word, syntax::only_assigns(node));
            }
        }
        let is_retrying = self.context.is_retrying || intent::retries(node);
        let was_retrying = mem::replace(&mut self.context.is_retrying, is_retrying);
        // The next round takes the place of a round's status.
        let is_lost = syntax::is_loop(node) || self.context.intent.ends_in_guard(node);
        let may_skip_parts = syntax::is_loop(node)
            || matches!(node.kind, NodeKind::If { .. } | NodeKind::Case { .. });
        let mut after_any = waivers;
        for (index, child) in syntax::children(node).into_iter().enumerate() {
            let fate = match (&node.kind, index) {
                (NodeKind::Negation { .. }, _)
                | (NodeKind::If { .. } | NodeKind::While { .. } | NodeKind::Until { .. }, 0) => {
                    Fate::Tested
                }
                _ if is_lost => Fate::Dropped,
                _ => fate,
            };
            self.list(slice::from_ref(child), fate);
            // A `set` ends with its shell, and each command of a pipe has its own.
            if matches!(node.kind, NodeKind::Subshell { .. }) || syntax::pipe(node).len() > 1 {
                self.context.waivers = waivers;
            } else if may_skip_parts {
                after_any.narrow_to(mem::replace(&mut self.context.waivers, waivers));
            }
        }
        if may_skip_parts {
            self.context.waivers = after_any;
        }
        self.context.is_retrying = was_retrying;
    }

    fn function(&mut self, name: &str, body: &Node) {
        if self.context.intent.shares_functions {
            return;
        }
        if !self.context.intent.captures(name) {
            return self.inside(body, Fate::Kept);
        }
        let captured = " { ((!BASH_SUBSHELL)) || local _dg_captured=1; ";
        self.insert(body.span.start, captured);
        self.inside(body, Fate::Kept);
        self.insert(self.end(body), "; } ");
    }

    /// Its status is kept only by a command that does nothing but assign it.
    fn substitution(&mut self, word: &Node, is_kept: bool) {
        let text = self.text(word);
        let Some((opener, script, closer)) = syntax::split_substitution(&text) else {
            return;
        };
        // It is two, as in `$(a)$(b)`.
        let Ok(nodes) = syntax::parse(script) else {
            return;
        };
        let reader = if opener.contains('=') {
            Reader::Variable
        } else {
            Reader::Command
        };
        let fate = if is_kept || nodes.last().is_some_and(intent::hides_errors) {
            Fate::Kept
        } else {
            Fate::Dropped
        };
        let context = Context {
            reader,
            ..self.context
        };
        if let Some(marked) = Marker::new(script, context, self.sites).run(&nodes, fate) {
            self.insert(word.span.start, &[opener, &marked, closer].concat());
            self.copied = self.end(word);
        }
    }

    fn may_hold_marks(&self, node: &Node) -> bool {
        match &node.kind {
            NodeKind::Pipeline { commands, .. } => {
                commands.iter().any(|command| self.may_hold_marks(command))
            }
            NodeKind::Command { .. } => {
                self.context.intent.calls_function(node)
                    || syntax::substitutions(node).next().is_some()
            }
            _ => !syntax::children(node).is_empty(),
        }
    }

    fn open(&mut self, node: &Node, fate: Fate) -> usize {
        self.insert(node.span.start, " { ");
        let pipe = syntax::pipe(node);
        let (last, earlier) = pipe.split_last().unwrap_or((node, &[]));
        let counts = earlier
            .iter()
            .map(|node| self.context.counts_before(node, last));
        self.add(Site {
            fate,
            command: self.text(node),
            pipe_end: pipe.last().map(|last| self.text(last)),
            counts: counts.chain([self.context.counts_last(last)]).collect(),
            closes_early: pipe.iter().skip(1).any(intent::stops_reading),
            may_be_killed: self.context.may_be_killed(node),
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
