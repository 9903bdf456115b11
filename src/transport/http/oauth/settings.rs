//! What the host's options for signing in come to: its keys, and the store's place. It is made when the client is opened.

use url::Url;

use super::crypto::{SigningKey, StoreKey};
use super::store::Location;
use crate::protocol::{Result, Secrets};
use crate::transport::OAuthOptions;

pub struct Settings {
    pub options: OAuthOptions,
    pub signing_key: Option<SigningKey>,
    pub location: Location,
}

impl Settings {
    pub fn new(mut options: OAuthOptions, server: &Url, secrets: &mut Secrets) -> Result<Self> {
        if let Some(secret) = &options.client_secret {
            secrets.add(secret);
        }
        let signing_key = options.private_key_pem.take().map(|pem| SigningKey::from_pem(&pem)).transpose()?;
        let store_key = options.store_key.take().map(|key| StoreKey::new(&key)).transpose()?;
        Ok(Self { location: Location::new(&options, store_key, server)?, signing_key, options })
    }
}
