//! Every short history of an item, then every next step by every signer, with
//! every kind of proof: the rules and each store's triggers must give the same answer.

use std::collections::BTreeSet;

use ed25519_dalek::SigningKey;
use strum::VariantArray;

use super::Violation;
use crate::{
    CheckResult, ContractPath, Result, Status, TickId, Verdict,
    keys::{Key, Trust},
    ledger::{HOME, Ledger, NewEntry, Tables, append, check_step, next_link},
    record::{
        CheckName, ContractId, Digest, Fingerprint, Identity, ItemRecord, Outcome, Pins, ProbeId,
        ResolvedCheck, ResultId, Step, StepKind, Subjects, VerdictRecord,
    },
    system::{State, random},
};

/// The one way in which a closure's tick falls short, if any.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
enum Proof {
    Sound,
    RedGreen,
    Absent,
    NotRecorded,
    BySomeoneElse,
    OtherNonce,
    OtherPath,
    OtherText,
    Failed,
    OnlyOptional,
    CustomProbe,
    NoCommand,
}

fn key(name: &str, secret: u8) -> Key {
    Key::new(
        Identity::parse(name).unwrap(),
        SigningKey::from_bytes(&[secret; 32]),
    )
}

fn contract(path: &str, text: &str) -> ContractId {
    ContractId {
        name: "c".into(),
        path: ContractPath::new(path.into()),
        fingerprint: Fingerprint::of(Digest::of(text), &[].into()),
    }
}

fn result(tick: &TickId, probe: &str, required: bool) -> CheckResult {
    let digest = Digest::of("");
    CheckResult {
        base: None,
        confinement: None,
        each: None,
        warnings: Vec::new(),
        tick: tick.clone(),
        name: CheckName::parse(probe).unwrap(),
        required,
        probe: ProbeId {
            name: probe.into(),
            builtin: true,
            sha256: digest,
        },
        outcome: Outcome {
            status: Status::Pass,
            ..Outcome::not_run("")
        },
        resolved: ResolvedCheck::default(),
        fuel: 0,
        duration_us: 0,
        runs: 1,
        evidence: digest,
    }
}

struct Bench<'a> {
    ledger: &'a Ledger,
    trust: &'a Trust,
    item: String,
    last_fix: Option<Digest>,
}

impl Bench<'_> {
    fn record_proof(&self, tables: &Tables<'_>, proof: Proof, verifier: &Key) -> Option<TickId> {
        let id = TickId::new(random().unwrap());
        let mut results = [
            result(&id, "file-parse", true),
            result(&id, "command", true),
        ];
        let mut contract = contract("/done.toml", "");
        let mut nonce = self.last_fix;
        let (mut signer, stranger) = (verifier, key("stranger", 9));
        match proof {
            Proof::Sound => {}
            Proof::RedGreen => results[1].probe.name = "red-green".into(),
            Proof::Absent => return None,
            Proof::NotRecorded => return Some(id),
            Proof::BySomeoneElse => signer = &stranger,
            Proof::OtherNonce => nonce = Some(Digest::of("earlier")),
            Proof::OtherPath => contract = self::contract("/other.toml", ""),
            Proof::OtherText => contract = self::contract("/done.toml", "edited"),
            Proof::Failed => results[0].outcome.status = Status::Fail,
            Proof::OnlyOptional => results[1].required = false,
            Proof::CustomProbe => results[1].probe.builtin = false,
            Proof::NoCommand => results[1].probe.name = "quotes".into(),
        }
        let signed = results.each_ref().map(|result| signer.sign(result));
        let link = next_link(&tables.head(HOME).unwrap(), signer);
        let sequence = link.sequence;
        let listed = results
            .iter()
            .zip(&signed)
            .map(|(result, signed)| ResultId::new(result, signed));
        let verdict = signer.sign(&VerdictRecord {
            origin: Default::default(),
            protected: None,
            files: None,
            tick: id.clone(),
            verdict: Verdict::of(&results, &Subjects::default()),
            nonce: nonce.map(String::from),
            root: "/".into(),
            contract,
            vars: [].into(),
            derived: [].into(),
            surveys: Vec::new(),
            tasks: Vec::new(),
            subjects: Subjects::default(),
            link,
            checks: listed.collect(),
        });
        let entry = NewEntry {
            sequence,
            signed: &verdict,
            results: signed.iter().collect(),
        };
        tables.append(HOME, &[entry]).unwrap();
        Some(id)
    }

    fn step(&self, kind: StepKind, signer: &Key, proof: Proof) -> Step {
        match kind {
            StepKind::Open => {
                let contract = contract("/done.toml", "");
                let pins = Pins {
                    contract: contract.fingerprint,
                    files: [].into(),
                    members: Vec::new(),
                    vars: [].into(),
                    probes: [].into(),
                    protected: [].into(),
                };
                Step::Open {
                    title: "t".into(),
                    contract,
                    pins,
                }
            }
            StepKind::Resolve => Step::Resolve { root_cause: None },
            StepKind::Close => Step::Close {
                proof: self
                    .ledger
                    .write(|tables| Ok(self.record_proof(tables, proof, signer)))
                    .unwrap(),
            },
            StepKind::Refuse => Step::Refuse {
                attempt: "close".into(),
                why: "no".into(),
                proof: None,
            },
        }
    }

    fn ask_triggers(&mut self, step: Step, signer: &Key) -> Result<()> {
        let record = |link| ItemRecord {
            item: self.item.clone(),
            step: step.clone(),
            link,
        };
        let head = self.ledger.write(|tables| {
            append(tables, signer, record, |_| None)?;
            tables.head(HOME)
        })?;
        if step.kind() == StepKind::Resolve {
            self.last_fix = head.digest.parse().ok();
        }
        Ok(())
    }

    /// The refusal that both give, if any.
    fn take(&mut self, kind: StepKind, signer: &Key, proof: Proof) -> Option<String> {
        let step = self.step(kind, signer, proof);
        let by_rules = self
            .ledger
            .with_tables(|tables| {
                check_step(tables, &self.item, &step, signer, || Ok(self.trust.clone()))
            })
            .err()
            .map(|error| error.to_string());
        let by_triggers = self
            .ask_triggers(step, signer)
            .err()
            .map(|error| error.to_string());
        assert_eq!(by_rules, by_triggers, "{}", self.item);
        by_rules
    }
}

#[test]
fn the_rules_and_the_triggers_agree() {
    let folder = tempfile::tempdir().unwrap();
    compare(&Ledger::local(&State::open(folder.path()).unwrap()));
}

#[test]
#[ignore = "needs a PostgreSQL of its own, as under `pg_virtualenv -t`"]
fn the_rules_and_the_triggers_agree_on_postgres() {
    let folder = tempfile::tempdir().unwrap();
    let port = std::env::var("PGPORT").expect("pg_virtualenv names its server");
    let schema = hex::encode(random::<8>().unwrap());
    let url = format!("postgres://localhost:{port}/postgres?schema=test_{schema}");
    compare(&Ledger::on_server(&State::open(folder.path()).unwrap(), &url, "it").unwrap());
}

fn compare(ledger: &Ledger) {
    use StepKind::{Close, Open, Refuse, Resolve};

    let (ada, bob, cy) = (key("ada", 1), key("bob", 2), key("cy", 3));
    let (same_name, same_key) = (key("ada", 4), key("alias", 1));
    let signers = [&ada, &bob, &same_name, &same_key];
    let trust = Trust::new([1, 2, 3, 4, 9].map(|secret| key("any", secret).public));
    let histories: [&[(StepKind, &Key)]; 9] = [
        &[],
        &[(Refuse, &bob)],
        &[(Open, &bob)],
        &[(Open, &bob), (Refuse, &bob)],
        &[(Open, &bob), (Resolve, &ada)],
        &[(Open, &bob), (Resolve, &ada), (Refuse, &bob)],
        &[(Open, &bob), (Resolve, &ada), (Resolve, &cy)],
        &[(Open, &bob), (Resolve, &ada), (Close, &bob)],
        &[(Open, &bob), (Resolve, &ada), (Close, &bob), (Refuse, &ada)],
    ];
    let closures = Proof::VARIANTS.iter().map(|&proof| (Close, proof));
    let steps: Vec<_> = closures
        .chain([Open, Resolve, Refuse].map(|kind| (kind, Proof::Absent)))
        .collect();

    let mut answers = BTreeSet::new();
    for (number, history) in histories.iter().enumerate() {
        for signer in signers {
            for &(kind, proof) in &steps {
                let item = format!(
                    "history {number}, then {kind} by {:?}, {proof:?}",
                    signer.id()
                );
                let mut bench = Bench {
                    ledger,
                    trust: &trust,
                    item,
                    last_fix: None,
                };
                for &(kind, signer) in *history {
                    assert_eq!(bench.take(kind, signer, Proof::Sound), None);
                }
                answers.insert(bench.take(kind, signer, proof));
            }
        }
    }

    let refusals = Violation::VARIANTS
        .iter()
        .map(|violation| Some(violation.to_string()));
    assert_eq!(
        answers,
        refusals.chain([None]).collect(),
        "each rule must have been met"
    );
}
