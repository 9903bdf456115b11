//! The device authorization grant (RFC 8628): the user enters a code on any other machine, while we poll.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::OAuth;
use super::discovery::Discovered;
use super::fetch::Failed;
use super::record::{Grant, Record};
use super::token_endpoint::DEVICE_GRANT;
use crate::protocol::oauth::{DeviceAuthorization, Scope};
use crate::protocol::{Error, Status};
use crate::transport::Prompt;

/// What `slow_down` adds to the interval (section 3.5).
const SLOWER: Duration = Duration::from_secs(5);

impl OAuth {
    pub(super) async fn device_flow(
        &self,
        discovered: &Discovered,
        record: &Record,
        scope: &Scope,
        prompt: &dyn Fn(Prompt),
    ) -> Result<Grant, Failed> {
        let Some(endpoint) = &discovered.metadata.device_authorization_endpoint else {
            return Err(
                Error::new(Status::Unsupported, "the authorization server does not offer the device grant").into()
            );
        };
        let authority = discovered.authority(self.client(discovered, record, None, scope).await?);
        let (what, words) = ("the device authorization endpoint", scope.to_string());
        let device = self.post_for_resource(&authority, endpoint, what, &[("scope", &words)]).await?;
        let device = DeviceAuthorization::parse(&device)?;
        let url = self.fetcher.policy().await?.secure_url(&device.url, "the verification URI")?;
        prompt(Prompt { url: url.into(), user_code: Some(device.user_code) });

        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        let (start, mut interval) = (Instant::now(), seconds(device.interval));
        let form = [("grant_type", DEVICE_GRANT), ("device_code", &device.device_code)];
        while device.expires_in.is_none_or(|life| start.elapsed() < seconds(life)) {
            sleep(interval).await;
            match self.request_grant(&authority, scope, &form).await {
                Err(failed) if failed.is(&["authorization_pending"]) => {}
                Err(failed) if failed.is(&["slow_down"]) || failed.error.retryable => interval += SLOWER,
                outcome => return outcome,
            }
        }
        Err(Error::new(Status::Timeout, "the user code expired before anybody entered it").into())
    }
}
