//! A team's store: a schema on a PostgreSQL server. This level tries again when that is lost.

mod connection;
mod failure;
mod pool;
mod schema;
mod session;

use std::{
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use self::{
    connection::Connection,
    failure::Failure,
    pool::Pool,
    session::{Appended, Reader, Transaction},
};
use super::{Tables, Wait};
use crate::{Error, Result, system::task::lock};

/// How long a server that we have reached before may be away. A restart or a failover fits in it.
const OUTAGE: Duration = Duration::from_secs(15);
/// No statement is planned anew while the lock is held.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL plan_cache_mode = force_generic_plan; SELECT 1 FROM lock_ledger()";

pub(super) struct Server {
    pool: Box<Pool>,
    /// Once the outage is a long one, each caller makes one attempt, and so none piles up.
    lost_since: Mutex<Option<Instant>>,
}

impl Server {
    /// It connects on first use. An error calls the URL `name`, since that may hold a password.
    pub fn new(url: &str, name: &str) -> Result<Self> {
        Ok(Self {
            pool: Box::new(Pool::new(url, name).map_err(Error::Usage)?),
            lost_since: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.pool.name
    }

    pub fn open(&self, wait: &Wait) -> Result<()> {
        self.persist("open", wait, |_| Ok(()))
    }

    /// Each statement stands alone, so a long read outlives a restart of the server.
    pub fn read<T>(&self, wait: &Wait, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        work(&Reader { server: self, wait })
    }

    pub fn write<T>(
        &self,
        wait: &Wait,
        mut work: impl FnMut(&Tables<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut in_doubt = None;
        self.persist("write to", wait, |connection| {
            write_once(connection, &mut work, &mut in_doubt)
        })?
    }

    #[cfg(feature = "cli")]
    pub fn check_health(&self, must_write: bool) -> Result<()> {
        let ask = || {
            let connection = self.pool.take_for_health()?;
            schema::check_writable(&connection)?;
            if must_write {
                connection.run(&format!("{BEGIN}; {}; COMMIT", super::index::TOUCH))?;
            }
            *lock(&self.lost_since) = None;
            Ok(())
        };
        // A connection from before a restart says nothing of the server as it is now.
        let answer = match ask() {
            Err(Failure::Lost(_)) => ask(),
            answer => answer,
        };
        answer.map_err(|failure| self.error("write to", &failure))
    }

    /// Makes attempts until one ends in something else than a taken lock or a lost server.
    fn persist<T>(
        &self,
        verb: &str,
        wait: &Wait,
        mut attempt: impl FnMut(&Connection<'_>) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        loop {
            let failure = match self.pool.take().and_then(|connection| attempt(&connection)) {
                Ok(value) => {
                    *lock(&self.lost_since) = None;
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            match failure {
                Failure::Locked => wait.for_lock(self.name())?,
                Failure::Lost(_) if !wait.is_cancelled() && self.pause_for_outage(&failure) => {}
                _ => return Err(self.error(verb, &failure)),
            }
        }
    }

    /// False if there is no use in trying again.
    fn pause_for_outage(&self, failure: &Failure) -> bool {
        if !self.pool.has_connected() {
            return false;
        }
        let since = *lock(&self.lost_since).get_or_insert_with(|| {
            tracing::warn!("{}; trying again", self.error("reach", failure));
            Instant::now()
        });
        let lasted = since.elapsed();
        if lasted < OUTAGE {
            thread::sleep((lasted / 4).min(Duration::from_millis(250)));
        }
        lasted < OUTAGE
    }

    fn error(&self, verb: &str, failure: &Failure) -> Error {
        if let Failure::Rule(rule) = failure {
            return Error::Refused(rule.clone());
        }
        Error::System {
            action: format!("{verb} the ledger {}", self.name()),
            cause: self.pool.scrub(&failure.to_string()),
        }
    }
}

/// The inner error is one of `work`'s own.
///
/// `in_doubt` is what an attempt came to whose commit got no answer. By the time that we have the
/// lock again, that transaction has ended, one way or the other, and the chain shows which.
fn write_once<T>(
    connection: &Connection<'_>,
    work: &mut impl FnMut(&Tables<'_>) -> Result<T>,
    in_doubt: &mut Option<(Appended, T)>,
) -> std::result::Result<Result<T>, Failure> {
    let transaction = Transaction::begin(connection)?;
    let has_landed = match in_doubt {
        Some((appended, _)) => transaction.has(appended)?,
        None => false,
    };
    if let Some((_, value)) = in_doubt.take()
        && has_landed
    {
        return Ok(Ok(value));
    }
    let value = match work(&transaction) {
        Ok(value) => value,
        Err(error) => return transaction.failure.take().map_or(Ok(Err(error)), Err),
    };
    if let Err(failure) = transaction.commit() {
        *in_doubt = transaction.appended.take().map(|last| (last, value));
        return Err(failure);
    }
    Ok(Ok(value))
}
