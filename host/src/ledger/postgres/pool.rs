//! A few connections to one server, made as they are needed and kept for the next caller.

use std::{
    path::Path,
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use sqlx_core::connection::{ConnectOptions, Connection as _};
use sqlx_postgres::{PgConnectOptions, PgConnection};

use super::{
    Connection, Failure,
    connection::on_driver,
    schema::{self, Schema},
};
use crate::{
    system::{database::Address, task::lock},
    text::database::Engine,
};

/// Ticks are written in groups, so most of these serve readers. A health check may add its own.
const MAX_CONNECTIONS: usize = 8;
const CONNECT_WAIT: Duration = Duration::from_secs(5);
/// The server ends a statement before this. It is for one that has fallen silent.
const ANSWER_WAIT: Duration = Duration::from_secs(25);
/// Whoever asks for health would soon give up on us.
#[cfg(feature = "cli")]
const HEALTH_WAIT: Duration = Duration::from_secs(2);
const CLOSE_WAIT: Duration = Duration::from_millis(200);

pub(super) struct Pool {
    /// The URL, with no password or setting.
    pub name: String,
    address: Address,
    options: PgConnectOptions,
    schema: Schema,
    state: Mutex<State>,
    returned: Condvar,
    has_connected: AtomicBool,
}

#[derive(Default)]
struct State {
    idle: Vec<PgConnection>,
    taken: usize,
}

impl Pool {
    pub fn new(url: &str, name: &str) -> Result<Self, String> {
        if Engine::of_url(url.trim()) != Some(Engine::Postgres) {
            return Err(format!(
                "{name} must be a URL such as postgres://user@host/database"
            ));
        }
        let mut address = Address::parse(url, name)?;
        let schema = Schema::parse(address.take_setting("schema").as_deref())
            .map_err(|why| format!("{name}: {why}"))?;
        let address = address.checked(Path::new(""), name)?;
        let mut options = address
            .postgres_options()
            .map_err(|error| format!("{name}: {}", address.scrub(&error.to_string())))?;
        if options.get_application_name().is_none() {
            options = options.application_name("donegate");
        }
        Ok(Self {
            name: address.public_url(),
            address,
            options: options.disable_statement_logging(),
            schema,
            state: Mutex::default(),
            returned: Condvar::new(),
            has_connected: AtomicBool::new(false),
        })
    }

    pub fn scrub(&self, message: &str) -> String {
        self.address.scrub(message)
    }

    pub fn has_connected(&self) -> bool {
        self.has_connected.load(Ordering::Relaxed)
    }

    pub fn take(&self) -> Result<Connection<'_>, Failure> {
        self.take_within(MAX_CONNECTIONS, ANSWER_WAIT)
    }

    #[cfg(feature = "cli")]
    pub fn take_for_health(&self) -> Result<Connection<'_>, Failure> {
        self.take_within(MAX_CONNECTIONS + 2, HEALTH_WAIT)
    }

    fn take_within(&self, most: usize, patience: Duration) -> Result<Connection<'_>, Failure> {
        let waiting = self
            .returned
            .wait_timeout_while(lock(&self.state), patience, |state| state.taken >= most);
        let (mut state, waited) = waiting.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(Failure::Other("all its connections are busy".into()));
        }
        state.taken += 1;
        let idle = state.idle.pop();
        drop(state);

        let connection = Connection::new(self, patience);
        if let Some(idle) = idle {
            connection.attach(idle);
            return Ok(connection);
        }
        let options = self.options.clone();
        let connecting = async move { options.connect().await };
        connection.attach(on_driver(patience.min(CONNECT_WAIT), connecting)??);
        if let Err(failure) = schema::enter(&connection, &self.schema) {
            connection.discard();
            return Err(failure);
        }
        self.has_connected.store(true, Ordering::Relaxed);
        Ok(connection)
    }

    /// Whatever has ended one connection has most likely ended the idle ones too.
    pub fn give_back(&self, connection: Option<PgConnection>) {
        let mut state = lock(&self.state);
        state.taken -= 1;
        match connection {
            Some(connection) => state.idle.push(connection),
            None => state.idle.clear(),
        }
        self.returned.notify_all();
    }
}

impl Drop for Pool {
    /// The server logs a client that leaves without a word.
    fn drop(&mut self) {
        for connection in lock(&self.state).idle.drain(..) {
            let _ = on_driver(CLOSE_WAIT, connection.close());
        }
    }
}
