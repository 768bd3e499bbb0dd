//! `ui`.

use anyhow::Result;
use axum::{middleware, response::Response};
use clap::Args;

use super::{Exit, output};
use crate::{
    Gate,
    serve::Listener,
    system::{random, task::blocking},
    ui,
};

/// Show what the agents did, as pages in your browser
#[derive(Args)]
#[command(after_help = "Example:\n  donegate ui")]
pub(super) struct Ui {
    /// The TCP address; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: String,
}

impl Ui {
    pub async fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        // A ledger that cannot be read says so here, and an old one is indexed.
        gate.list(&crate::TickFilter::new().limit(1))?;
        gate.close_ledger();
        // Any user, any command under check and any web page can reach loopback.
        let base = format!("/{}/ui", hex::encode(random::<16>()?));
        let pages = ui::router(gate.clone(), &base);
        let close_ledger = middleware::map_response(move |response: Response| {
            let gate = gate.clone();
            async move {
                blocking(move || gate.close_ledger()).await;
                response
            }
        });
        let listener = Listener::tcp(&self.listen).await?;
        let address = listener.address()?;
        let ready = || output::line(format_args!("listening on {address}{base}"));
        listener.serve_pages(pages.layer(close_ledger), ready).await;
        Ok(Exit::Done)
    }
}
