//! Filling a ledger without running a probe, for our own example and benchmarks. It is no part of
//! the library's promise, and does nothing that the owner of a key could not do by hand.

use std::{sync::Arc, time::SystemTime};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::Gate;
use crate::{
    ContractPath, Event, EventKind, Origin, Result, Tick, TickId,
    ledger::{self, NewTick},
    record::{Contents, ResultId, Signed, event::Named},
    system::random,
    text,
};

/// A real tick with its evidence, to be recorded again and again.
#[doc(hidden)]
#[derive(Debug)]
pub struct Sample {
    tick: Tick,
    evidence: Arc<Contents>,
}

impl Gate {
    /// `tick` is in this gate's ledger. Its copies say that the contract was in `folder`.
    #[doc(hidden)]
    pub fn sample(&self, tick: &Tick, folder: &str) -> Result<Sample> {
        let ledger = &self.runner.ledger;
        let mut contents = Contents::new();
        for digest in tick.record.evidence(&tick.checks) {
            let evidence = ledger.evidence(digest)?;
            contents.extend(ledger.manifests(&evidence)?);
            contents.insert(digest, text::json(&evidence).into());
        }
        let mut tick = tick.clone();
        tick.record.root = folder.into();
        tick.record.contract.path = ContractPath::new(format!("{folder}/done.toml"));
        tick.record.nonce = Some("sample".into());
        Ok(Sample {
            tick,
            evidence: Arc::new(contents),
        })
    }

    #[doc(hidden)]
    pub fn record_sample(
        &self,
        sample: &Sample,
        origin: &Origin,
        time: SystemTime,
    ) -> Result<Tick> {
        let key = self.runner.key()?;
        let mut record = sample.tick.record.clone();
        let mut checks = sample.tick.checks.clone();
        record.tick = TickId::new(random()?);
        record.origin = origin.clone();
        record.link = ledger::unplaced(key);
        let mut results: Vec<Signed> = Vec::new();
        for (check, listed) in checks.iter_mut().zip(&mut record.checks) {
            check.tick = record.tick.clone();
            let signed = key.sign(check);
            *listed = ResultId::new(check, &signed);
            results.push(signed);
        }
        let tick = NewTick {
            record,
            checks,
            results,
            evidence: sample.evidence.clone(),
            time: Timestamp::try_from(time).ok(),
        };
        let ledger = &self.runner.ledger;
        ledger.append_tick(key, tick, &CancellationToken::new())
    }

    /// An event for the sample's contract. Its reason is the sample's feedback, unless one is given.
    #[doc(hidden)]
    pub fn record_sample_event(
        &self,
        sample: &Sample,
        (kind, reason): (EventKind, Option<&str>),
        origin: &Origin,
        time: SystemTime,
    ) -> Result<()> {
        let contract = &sample.tick.record.contract;
        self.runner
            .ledger
            .append_event(self.runner.key()?, |mut link| {
                link.time = time.try_into().unwrap_or(link.time);
                Event {
                    kind,
                    contract: Named {
                        name: contract.name.clone(),
                        path: contract.path.clone(),
                    },
                    reason: reason.map_or_else(|| sample.tick.feedback(), Into::into),
                    origin: origin.clone(),
                    link,
                }
            })
    }
}
