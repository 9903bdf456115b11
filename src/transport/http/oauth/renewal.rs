//! Getting the next access token without a person: from the store, where another process may have put it, or by a refresh.
//!
//! A refresh token that is used twice kills the grant at many servers. So a refresh takes the store's lock, reads the
//! record again, asks, and saves before it lets go. Once it has asked, nothing cancels it.

use std::rc::Rc;
use std::time::Duration;

use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};

use super::OAuth;
use super::record::{Grant, Record};
use super::store::Locked;
use crate::protocol::{Error, Result, Status};
use crate::sync::OnDrop;
use crate::task::{Task, contained};
use crate::transport::{GrantType, Level};

/// While a token still works, a refresh that has failed is not tried again sooner than this.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
/// How often, and for how long after a request has needed a sign-in, the store is read for another process's grant.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const POLL_FOR: Duration = Duration::from_secs(15 * 60);

impl OAuth {
    /// Replaces what is held, if anything better can be had. Callers at the same time share one attempt.
    pub(super) async fn renew_held(self: &Rc<Self>) -> Result<()> {
        let attempt = || {
            let this = Rc::clone(self);
            async move {
                this.is_renewing.set(true);
                let _over = OnDrop::new(|| this.is_renewing.set(false));
                let renewed = Box::pin(this.attempt_renewal()).await;
                this.next_attempt
                    .set(Instant::now() + if renewed.is_ok() { Duration::ZERO } else { PAUSE_AFTER_FAILURE });
                renewed
            }
        };
        self.renewal.get(|()| false, attempt).await
    }

    /// The client is gone. A refresh that has been asked for is still saved, but none begins.
    pub fn stop_renewing(&self) {
        self.renewal.cancel();
    }

    async fn attempt_renewal(self: &Rc<Self>) -> Result<()> {
        if self.options.grant_type == GrantType::ClientCredentials {
            return self.hold(Some(self.grant_for_service().await?), false);
        }
        // Most of the time this settles it, and takes no lock.
        if self.settle_with(&self.store.load().await?)?.is_none() {
            return Ok(());
        }
        let locked = self.store.lock().await?;
        let record = self.store.load().await?;
        let Some(grant) = self.settle_with(&record)? else { return Ok(()) };
        // A task of its own outlives even the client, and keeps the I/O thread for a few seconds.
        let refreshing = spawn_local(contained(Rc::clone(self).refresh_and_save(locked, record, grant)));
        refreshing.await.unwrap_or_else(|_| Err(Error::cancelled("the library is shutting down")))
    }

    /// Holds the record's grant if that is as good as it gets. Otherwise gives the grant, which needs a refresh.
    fn settle_with(&self, record: &Record) -> Result<Option<Grant>> {
        let Some(grant) = record.grant.as_ref().filter(|grant| self.is_ours(grant)) else {
            return self.hold(None, false).map(|()| None);
        };
        let is_spent = grant.is_due() || self.refused_token.borrow().as_ref() == Some(&grant.access_token);
        let may_refresh = grant.refresh_token.is_some();
        // A token that has expired is never sent: FastMCP would revoke its refresh token.
        if may_refresh || grant.ms_left() > 0 {
            self.hold(Some(grant.clone()), true)?;
        } else {
            self.hold(None, false)?;
        }
        Ok((is_spent && may_refresh).then(|| grant.clone()))
    }

    async fn refresh_and_save(self: Rc<Self>, locked: Locked, mut record: Record, old: Grant) -> Result<()> {
        record.grant = match self.refresh(&old, old.refresh_token.as_deref().unwrap_or_default()).await {
            Ok(new) => Some(new),
            // Only these two end a grant.
            Err(failed) if failed.is(&["invalid_grant", "invalid_client"]) => {
                self.context.log(Level::Warn, format_args!("the grant has ended: {}", failed.error));
                None
            }
            Err(failed) => {
                let error =
                    Error { message: format!("the token could not be refreshed: {}", failed.error), ..failed.error };
                self.context.log(Level::Warn, format_args!("{error}"));
                return Err(if error.status == Status::Unauthorized { self.needing_sign_in(error) } else { error });
            }
        };
        let grant = record.grant.clone();
        if let Err(error) = locked.save(record).await {
            self.context.log(Level::Warn, format_args!("{error}; it is kept in memory only"));
        }
        self.hold(grant, false)
    }

    /// Holds a grant that another process has saved, if there is one, and wakes the watches that wait for it.
    pub(super) fn adopt_if_new(&self, saved: Option<&Grant>) -> Result<bool> {
        let is_new = |grant: &&Grant| {
            let held = self.held.borrow();
            let is_held = held.grant.as_ref().is_some_and(|held| held.access_token == grant.access_token);
            !is_held && self.is_ours(grant) && (grant.ms_left() > 0 || grant.refresh_token.is_some())
        };
        let Some(grant) = saved.filter(is_new) else { return Ok(false) };
        self.hold(Some(grant.clone()), true)?;
        self.context.retry_now.notify_waiters();
        Ok(true)
    }

    pub(super) fn poll_store(&self) {
        let was_polling = self.poll_until.replace(Instant::now() + POLL_FOR) > Instant::now();
        if was_polling || !self.store.is_shared() {
            return;
        }
        let weak = self.this.clone();
        self.polling.replace(Some(Task::spawn(async move {
            loop {
                sleep(POLL_INTERVAL).await;
                let Some(this) = weak.upgrade().filter(|this| this.poll_until.get() > Instant::now()) else { return };
                // What was read may be older than a token that has come in the meantime.
                let changes = this.changes();
                if let Ok(record) = this.store.load().await
                    && changes == this.changes()
                {
                    let _ = this.adopt_if_new(record.grant.as_ref());
                }
                if this.is_signed_in() {
                    return this.poll_until.set(Instant::now());
                }
            }
        })));
    }
}
