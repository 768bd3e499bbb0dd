//! What an embedder can do with the library alone. This is a test binary of its own, so that
//! it also builds and runs with `--no-default-features`.

// Well below the default, so that our futures leave a caller room to nest them in its own.
#![recursion_limit = "96"]

use std::{
    collections::BTreeMap,
    fs,
    panic::{RefUnwindSafe, UnwindSafe},
    path::Path,
    sync::Mutex,
    time::Duration,
};

use donegate::{
    Cancel, Capability, Check, Contract, Error, Gate, ItemState, Standing, TickFilter, Verdict, Verifier, block_on,
};
use tempfile::TempDir;

const CONTRACT: &str = "name = 'fix'\nprotect = ['test.sh']\nvars = { pinned = 'a' }
    [check.tests]\nprobe = 'command'\nrun = ['sh', 'test.sh', '${pinned}', '${open}']";

struct Workspace {
    scratch: TempDir,
    contract: Contract,
    gate: Gate,
}

impl Workspace {
    /// Its one check passes while the file `answer` says 42.
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let project = scratch.path().join("project");
        fs::create_dir(&project).unwrap();
        for (name, text) in [("done.toml", CONTRACT), ("test.sh", "grep -q 42 answer"), ("answer", "42")] {
            fs::write(project.join(name), text).unwrap();
        }
        let gate = Gate::builder().home(scratch.path().join("state")).open().unwrap();
        Self { contract: Contract::load(project).unwrap(), gate, scratch }
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.contract.root().join(name), text).unwrap();
    }

    fn as_identity(&self, name: &str) -> Gate {
        Gate::builder().home(self.scratch.path().join("state")).identity(name).open().unwrap()
    }

    fn tick(&self) -> donegate::Tick {
        self.gate.tick(&self.contract).var("open", "b").run_blocking().unwrap()
    }
}

fn vars(name: &str, value: &str) -> BTreeMap<String, String> {
    [(name.into(), value.into())].into()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: donegate::Result<T>, words: &str) {
    assert!(matches!(&result, Err(Error::Refused(why)) if why.contains(words)), "{result:?}");
}

#[test]
fn status_follows_the_work() {
    let work = Workspace::new();
    let status = |value| block_on(work.gate.status(&work.contract, vars("open", value))).unwrap();
    assert_eq!(status("b").standing(), Standing::NeverRun);
    let tick = work.tick();
    assert_eq!((status("b").standing(), status("b").last().unwrap().id()), (Standing::Done, tick.id()));
    assert_eq!(status("other").standing(), Standing::Stale);
    work.write("answer", "41");
    assert_eq!((status("b").standing(), status("b").changed()), (Standing::Stale, &["answer changed".to_owned()][..]));
    assert!(!work.tick().is_done());
    assert_eq!(status("b").standing(), Standing::NotDone);
}

#[test]
fn an_approval_pins_what_was_proposed_until_it_is_revoked() {
    let work = Workspace::new();
    let (gate, path) = (&work.gate, work.contract.path());
    assert_refused(gate.approved(path), "not approved");

    let proposal = block_on(gate.propose(&work.contract, BTreeMap::new())).unwrap();
    assert_eq!((proposal.vars(), proposal.open_variables()), (&vars("pinned", "a"), vec!["open"]));
    assert_eq!(proposal.protected().collect::<Vec<_>>(), ["test.sh"]);
    assert!(matches!(proposal.grants().next(), Some(("tests", Capability::Run, grant)) if grant.contains("test.sh a")));
    work.write("test.sh", "true");
    gate.approve(proposal).unwrap();

    let approved = || gate.approved(path).unwrap();
    assert_refused(approved().verify(), "test.sh changed");
    assert_refused(approved().tick(vars("open", "b")).unwrap().run_blocking(), "test.sh changed");
    work.write("test.sh", "grep -q 42 answer");
    assert!(approved().tick(vars("open", "b")).unwrap().run_blocking().unwrap().is_done());
    assert_eq!(block_on(approved().status(vars("open", "b"))).unwrap().standing(), Standing::Done);
    assert!(matches!(approved().tick(vars("pinned", "z")), Err(Error::Usage(_))));

    work.write("done.toml", &format!("{CONTRACT}\n# edited"));
    assert_refused(gate.approved(path), "has changed");
    fs::remove_file(path).unwrap();
    assert_eq!(gate.governing(work.contract.root()).unwrap(), std::slice::from_ref(path));
    gate.revoke(&Contract::locate(work.contract.root()).unwrap()).unwrap();
    assert_eq!(gate.governing(work.contract.root()).unwrap(), []);
}

#[test]
fn a_relative_folder_is_governed_even_when_it_is_gone() {
    let work = Workspace::new();
    // No other test here has a relative path.
    std::env::set_current_dir(work.contract.root()).unwrap();
    let governing = work.gate.governing("gone/too");
    std::env::set_current_dir("/").unwrap();
    assert_eq!(governing.unwrap(), std::slice::from_ref(work.contract.path()));
}

#[test]
fn a_contract_in_code_cannot_be_pinned() {
    let work = Workspace::new();
    let check = Check::new("tests", "command").with("run", ["true"]);
    let contract = Contract::builder("in-code", work.contract.root()).check(check).build().unwrap();
    let proposed = block_on(work.gate.propose(&contract, BTreeMap::new()));
    assert!(matches!(&proposed, Err(Error::Usage(why)) if why.contains("save it")), "{proposed:?}");
}

#[test]
fn history_is_filtered_and_audited() {
    let work = Workspace::new();
    let done = work.tick();
    work.write("answer", "41");
    let failed = work.as_identity("other").tick(&work.contract).var("open", "b").run_blocking().unwrap();
    let elsewhere = Contract::locate(Path::new("/other.toml")).unwrap();
    for (filter, wanted) in [
        (TickFilter::new(), vec![&failed, &done]),
        (TickFilter::new().limit(1), vec![&failed]),
        (TickFilter::new().contract("fix").verdict(Verdict::Done), vec![&done]),
        (TickFilter::new().path(work.contract.path()).unmet("tests"), vec![&failed]),
        (TickFilter::new().signer("Other").max_age(Duration::MAX), vec![&failed]),
        (TickFilter::new().path(&elsewhere), vec![]),
    ] {
        let found = work.gate.history(&filter).unwrap();
        assert!(found.iter().map(|tick| tick.id()).eq(wanted.iter().map(|tick| tick.id())), "{filter:?}");
    }
    assert_eq!(work.gate.find_tick(&done.id()[..12]).unwrap().receipt(), done.receipt());
    assert_eq!(work.gate.audit(work.gate.trusted_keys().unwrap(), &[failed]).unwrap(), 2);
    assert_refused(work.gate.audit([work.gate.public_key().unwrap()], &[]), "entry 2");
}

#[test]
fn a_bundle_replays_on_another_gate_without_the_work() {
    let work = Workspace::new();
    let (tick, bundle) = block_on(work.gate.tick(&work.contract).var("open", "b").nonce("n").run_bundled()).unwrap();
    let verifier = Verifier::new([work.gate.public_key().unwrap()]);
    drop(work);

    static COMPILED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let home = tempfile::tempdir().unwrap();
    let gate = Gate::builder().home(home.path()).open().unwrap().with_progress(|progress| {
        if let donegate::Progress::Compiled { probe, .. } = progress {
            COMPILED.lock().unwrap().push(probe.into());
        }
    });
    let replay = block_on(gate.replay(&bundle, &verifier)).unwrap();
    assert!(replay.tick().is_done() && replay.tick().id() == tick.id() && replay.is_confirmed("tests"));
    assert_eq!(*COMPILED.lock().unwrap(), ["command"]);
    assert_refused(block_on(gate.replay(&bundle, &verifier.nonce("other"))), "nonce");
    assert_refused(block_on(gate.replay(&bundle, &Verifier::new([gate.public_key().unwrap()]))), "no trusted key");
}

#[test]
fn an_item_is_closed_only_by_someone_other_than_its_fixer() {
    let work = Workspace::new();
    let (fixer, verifier) = (work.as_identity("fixer"), work.as_identity("verifier"));
    let close = |gate: &Gate| block_on(gate.close_item("BUG-7", &Cancel::new())).unwrap();
    block_on(work.gate.open_item("BUG-7", "Off by one", &work.contract, vars("open", "b"))).unwrap();
    fixer.resolve_item("BUG-7", Some("The range left out its end")).unwrap();
    assert_refused(close(&fixer).result, "a fixer cannot verify");
    assert_eq!(work.gate.items().unwrap()[0].state(), ItemState::Resolved);

    let closing = close(&verifier);
    closing.result.unwrap();
    let item = work.gate.item("BUG-7").unwrap().unwrap();
    assert_eq!((item.state(), item.fixer(), item.verifier()), (ItemState::Closed, Some("fixer"), Some("verifier")));
    assert_eq!((item.proof().unwrap().id(), item.refused()), (closing.tick.unwrap().id(), 1));
    assert!(work.gate.item("BUG-8").unwrap().is_none());
}

/// A program may rely on these, so a release must keep them.
const _: () = {
    const fn is_shareable<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    is_shareable::<(Gate, donegate::GateBuilder, Contract, Check, donegate::Tick, Verifier, Cancel, Error)>();
};
