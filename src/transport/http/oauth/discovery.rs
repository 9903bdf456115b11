//! Finds the authorization server of an MCP server, as the spec's "Authorization Server Discovery" says.

use url::Url;

use super::OAuth;
use crate::protocol::oauth::{
    Challenge, ResourceMetadata, Scope, ServerMetadata, canonical_resource, is_same_issuer, resource_metadata_urls,
    server_metadata_urls,
};
use crate::protocol::{Error, Result, Status, excerpt};
use crate::transport::http::url::is_loopback;

const RESOURCE_METADATA: &str = "the server's resource metadata";
const SERVER_METADATA: &str = "the authorization server's metadata";

pub struct Discovered {
    pub metadata: ServerMetadata,
    /// The `resource` parameter of every request.
    pub resource: Option<String>,
    /// What the MCP server lists as its basic scopes.
    pub scopes: Scope,
}

impl OAuth {
    /// `None` if the server has never asked for a token and publishes nothing. Of several authorization servers,
    /// `known_issuer` is preferred.
    pub(super) async fn discover(&self, known_issuer: Option<&str>) -> Result<Option<Discovered>> {
        let (server, challenge) = (&self.fetcher.endpoint.url, self.challenge.borrow().clone());
        if challenge.is_none() && server.scheme() == "http" && !is_loopback(server) {
            return Ok(None);
        }
        let published = self.resource_metadata(challenge.as_ref()).await?;
        let listed = published.as_ref().map_or(&[][..], |published| &published.issuers);
        let metadata = match (self.named_metadata().await?, self.choose_issuer(listed, known_issuer)?) {
            (Some(named), _) => named,
            (None, Some(issuer)) => self.metadata_of(issuer).await?,
            (None, None) => match self.metadata_at_origin().await? {
                Some(metadata) => metadata,
                None if challenge.is_none() => return Ok(None),
                None => ServerMetadata::of_bare_origin(&server.origin().ascii_serialization()),
            },
        };
        let (resource, scopes) = match published {
            Some(published) => (published.resource, published.scopes),
            None => (canonical_resource(server), Scope::default()),
        };
        let resource = Some(self.options.resource.clone().unwrap_or(resource)).filter(|resource| !resource.is_empty());
        Ok(Some(Discovered { metadata, resource, scopes }))
    }

    async fn resource_metadata(&self, challenge: Option<&Challenge>) -> Result<Option<ResourceMetadata>> {
        let server = &self.fetcher.endpoint.url;
        let named = challenge.and_then(|challenge| challenge.resource_metadata.clone());
        let urls = named.clone().map_or_else(|| resource_metadata_urls(server), |url| vec![url]);
        match (self.first_document(&urls, RESOURCE_METADATA, ResourceMetadata::parse).await?, named) {
            (Some(published), _) if self.options.resource.is_none() && !published.describes(server) => {
                Err(Error::protocol(format!(
                    "{RESOURCE_METADATA} is for {:?}, which is not this server; if that is right, set `resource`",
                    excerpt(&published.resource)
                )))
            }
            (None, Some(url)) => Err(Error::protocol(format!("{RESOURCE_METADATA} is not at {:?}", excerpt(&url)))),
            (published, _) => Ok(published),
        }
    }

    fn choose_issuer<'a>(&'a self, listed: &'a [String], known: Option<&str>) -> Result<Option<&'a str>> {
        let find = |wanted: &str| listed.iter().find(|issuer| is_same_issuer(issuer, wanted));
        let chosen = match &self.options.issuer {
            Some(issuer) if listed.is_empty() || find(issuer).is_some() => Some(issuer),
            Some(issuer) => {
                let listed = excerpt(&listed.join(", "));
                let message = format!("the server's authorization server is {listed:?}, and `issuer` is {issuer:?}");
                return Err(Error::new(Status::Unauthorized, message));
            }
            None => known.and_then(find).or(listed.first()),
        };
        Ok(chosen.map(String::as_str))
    }

    async fn metadata_of(&self, issuer: &str) -> Result<ServerMetadata> {
        let url = self.fetcher.policy().await?.fetchable_url(issuer, "the authorization server")?;
        let found = self.first_document(&server_metadata_urls(&url), SERVER_METADATA, ServerMetadata::parse).await?;
        let absent = || Error::protocol(format!("the authorization server {:?} has no metadata", excerpt(issuer)));
        self.checked(found.ok_or_else(absent)?, issuer)
    }

    /// RFC 8414, section 3.3. Entra's endpoints for many tenants publish a template, which the host has to expect.
    fn checked(&self, metadata: ServerMetadata, issuer: &str) -> Result<ServerMetadata> {
        if is_same_issuer(&metadata.issuer, issuer) || self.options.metadata_issuer.as_ref() == Some(&metadata.issuer) {
            return Ok(metadata);
        }
        Err(wrong_issuer(&metadata, issuer))
    }

    /// In revision 2025-03-26 the MCP server's origin is the authorization server.
    async fn metadata_at_origin(&self) -> Result<Option<ServerMetadata>> {
        let mut root = self.fetcher.endpoint.url.clone();
        root.set_path("");
        match self.first_document(&server_metadata_urls(&root), SERVER_METADATA, ServerMetadata::parse).await? {
            Some(metadata) if !Url::parse(&metadata.issuer).is_ok_and(|issuer| issuer.origin() == root.origin()) => {
                Err(wrong_issuer(&metadata, &root.origin().ascii_serialization()))
            }
            found => Ok(found),
        }
    }

    /// What a config file says in place of discovery.
    async fn named_metadata(&self) -> Result<Option<ServerMetadata>> {
        let (named, issuer) = (&self.options.named_urls, &self.options.issuer);
        if let (Some(authorization), Some(token)) = (&named.authorization, &named.token) {
            let url = self.fetcher.policy().await?.secure_url(authorization, "the authorization endpoint")?;
            return Ok(Some(ServerMetadata {
                issuer: issuer.clone().unwrap_or_else(|| url.origin().ascii_serialization()),
                authorization_endpoint: Some(authorization.clone()),
                token_endpoint: token.clone(),
                registration_endpoint: named.registration.clone(),
                has_s256: true,
                ..ServerMetadata::default()
            }));
        }
        let Some(url) = &named.metadata else { return Ok(None) };
        let found = self.first_document(std::slice::from_ref(url), SERVER_METADATA, ServerMetadata::parse).await?;
        let metadata = found.ok_or_else(|| Error::protocol(format!("{SERVER_METADATA} is not at {url:?}")))?;
        match issuer {
            Some(issuer) => self.checked(metadata, issuer).map(Some),
            None => Ok(Some(metadata)),
        }
    }

    async fn first_document<T>(&self, urls: &[String], what: &str, parse: fn(&[u8]) -> Option<T>) -> Result<Option<T>> {
        for url in urls {
            if let Some(document) = self.fetcher.document(url, what).await?.and_then(|body| parse(&body)) {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }
}

fn wrong_issuer(metadata: &ServerMetadata, expected: &str) -> Error {
    Error::protocol(format!(
        "the metadata of {:?} names another issuer, {:?}; if that is right, set `issuer` and `metadata_issuer` to the two",
        excerpt(expected),
        excerpt(&metadata.issuer)
    ))
}
