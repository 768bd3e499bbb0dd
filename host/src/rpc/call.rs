//! The methods.

use std::{path::Path, time::Duration};

use futures_util::FutureExt;
use serde_json::{Value, json};

use super::{
    Backend,
    guard::Guard,
    params::{self, Source, Vars},
    wire::{Failure, Outbox, Request},
};
use crate::{
    Approved, Cancel, Error, Gate, PublicKey, Result, Tick, TickBuilder,
    gate::expected::{self, Expected},
    report,
    serve::Client,
    turn::Caller,
};

/// One request, as it is answered.
pub(super) struct Call {
    pub backend: Backend,
    pub cancel: Cancel,
}

impl Call {
    /// Its progress goes out under its id.
    pub fn new(backend: &Backend, outbox: &Outbox, id: &Value) -> Self {
        let (outbox, id) = (outbox.clone(), id.clone());
        let backend = match backend {
            Backend::Local(gate) => {
                Backend::Local(gate.with_progress(move |progress| outbox.progress(&id, progress)))
            }
            Backend::Remote(_) => backend.clone(),
        };
        Self {
            backend,
            cancel: Cancel::new(),
        }
    }

    pub async fn answer(&self, request: &Request) -> std::result::Result<Value, Failure> {
        Ok(match request.method.as_str() {
            "tick" => with_receipt(&self.tick(request.params()?).await?),
            "status" => self.status(request.params()?).await?,
            "verify" => with_receipt(&self.verify(request.params()?)?),
            "approve" => json!(self.approve(request.params()?).await?),
            "key" => self.key()?.to_pem().into(),
            "begin" => json!(Guard::new(self, request.params()?).begin().boxed().await?),
            "stop" => json!(Guard::new(self, request.params()?).stop().boxed().await?),
            other => return Err(Failure::no_method(other)),
        })
    }

    async fn tick(&self, mut params: params::Tick) -> Result<Tick> {
        params.nonce = params.nonce.as_deref().map(expected::nonce).transpose()?;
        match &self.backend {
            Backend::Local(gate) if params.approved => {
                let run = async |approved: Approved| {
                    self.run(approved.tick(params.vars.clone())?, &params).await
                };
                gate.run_approved(&params.contract.locate(gate)?, run).await
            }
            Backend::Local(gate) => {
                let builder = gate.tick(&params.contract.load()?);
                self.run(builder.vars(params.vars.clone()), &params).await
            }
            Backend::Remote(_) if !params.only.is_empty() || !params.tags.is_empty() => {
                let why = "a server runs the whole contract; leave out `only` and `tags`";
                Err(Error::Usage(why.into()))
            }
            Backend::Remote(client) => {
                let question = Question {
                    contract: &params.contract,
                    vars: params.vars,
                    offered: Vars::new(),
                    nonce: params.nonce,
                    caller: Caller::default(),
                };
                self.ask(client, question).await
            }
        }
    }

    async fn run(&self, builder: TickBuilder, params: &params::Tick) -> Result<Tick> {
        let mut builder = builder.subset(&params.only, &params.tags);
        if let Some(nonce) = &params.nonce {
            builder = builder.nonce(nonce);
        }
        builder.cancel_on(&self.cancel).run().await
    }

    pub async fn ask(&self, client: &Client, question: Question<'_>) -> Result<Tick> {
        let (local, folder) = question.contract.for_server()?;
        let folders = [folder];
        let asking = client.tick(
            &folders,
            local.as_ref(),
            question.vars,
            question.offered,
            question.nonce,
            &question.caller,
        );
        self.unless_cancelled(asking).await
    }

    async fn status(&self, params: params::Filled) -> Result<Value> {
        let gate = self.local("`status`")?;
        let contract = params.contract.load()?;
        let status = self.unless_cancelled(gate.status(&contract, params.vars));
        Ok(report::json::status(&status.await?))
    }

    fn verify(&self, params: params::Verify) -> Result<Tick> {
        // An approval has its own values for the variables, in place of the defaults.
        let contract = params.contract.as_ref().filter(|_| !params.approved);
        let expected = Expected {
            keys: match &params.keys {
                Some(keys) => keys
                    .iter()
                    .map(|key| PublicKey::from_argument(key, Path::new("")))
                    .collect::<Result<_>>()?,
                None => self.trusted_keys()?,
            },
            contract: contract.map(Source::load).transpose()?,
            vars: params.vars,
            nonce: params.nonce.as_deref().map(expected::nonce).transpose()?,
            max_age: params.max_age_ms.map(Duration::from_millis),
            commit: params.commit.as_deref().map(expected::commit).transpose()?,
            subjects: params.subjects,
            confined: params.confined,
        };
        let tick = expected.verify(&params.receipt.read()?)?.tick;
        if params.approved {
            let gate = self.local("`approved`")?;
            let contract = params.contract.ok_or_else(|| {
                Error::Usage("`approved` needs the `contract` that was approved".into())
            })?;
            expected.verify_approved(&gate.approved(&contract.locate(gate)?)?, &tick)?;
        }
        Ok(tick)
    }

    async fn approve(&self, params: params::Filled) -> Result<()> {
        let gate = self.local("`approve`")?;
        let contract = params.contract.load()?;
        let proposing = gate.propose(&contract, params.vars);
        gate.approve(self.unless_cancelled(proposing).await?)
    }

    fn key(&self) -> Result<PublicKey> {
        match &self.backend {
            Backend::Local(gate) => gate.public_key(),
            Backend::Remote(client) => Ok(client.key.clone()),
        }
    }

    fn trusted_keys(&self) -> Result<Vec<PublicKey>> {
        match &self.backend {
            Backend::Local(gate) => gate.trusted_keys(),
            Backend::Remote(client) => Ok(vec![client.key.clone()]),
        }
    }

    fn local(&self, method: &str) -> Result<&Gate> {
        match &self.backend {
            Backend::Local(gate) => Ok(gate),
            Backend::Remote(_) => Err(Error::Usage(format!(
                "{method} needs the ledger, which is on the server; do it there, with a local gate"
            ))),
        }
    }

    /// For work that leaves nothing to record when it is dropped.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let ended = self.cancel.0.run_until_cancelled(work).await;
        ended.ok_or(Error::Cancelled)?
    }
}

/// For a server.
pub(super) struct Question<'a> {
    pub contract: &'a Source,
    pub vars: Vars,
    /// Sent only where the contract has a use for them.
    pub offered: Vars,
    pub nonce: Option<String>,
    pub caller: Caller,
}

pub(super) fn with_receipt(tick: &Tick) -> Value {
    let mut report = json!(report::json::tick(tick, &[]));
    report["receipt"] = tick.receipt().into();
    report
}
