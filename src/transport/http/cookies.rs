//! The cookies of the server's origin, kept in memory. A load balancer may route a session by one.

use std::cell::RefCell;

use cookie_store::CookieStore;
use reqwest::Url;
use reqwest::header::{COOKIE, HeaderMap, SET_COOKIE};

use super::endpoint::sensitive;
use crate::transport::Context;

// What RFC 6265, section 6.1, asks a client to hold at least.
const MOST_COOKIES: usize = 50;
const LONGEST_COOKIE: usize = 4096;

#[derive(Default)]
pub struct Cookies(RefCell<CookieStore>);

impl Cookies {
    pub fn store(&self, url: &Url, response: &HeaderMap, context: &Context) {
        if !response.contains_key(SET_COOKIE) {
            return;
        }
        let mut store = self.0.borrow_mut();
        for line in response.get_all(SET_COOKIE).iter().filter(|line| line.len() <= LONGEST_COOKIE) {
            // One that is malformed, or for another host, is ignored as a browser would.
            let _ = store.parse(&String::from_utf8_lossy(line.as_bytes()), url);
        }
        if store.iter_any().count() > MOST_COOKIES {
            let kept = store.iter_unexpired().take(MOST_COOKIES).cloned().map(Ok::<_, ()>);
            *store = CookieStore::from_cookies(kept, false).unwrap_or_default();
        }
        context.secrets.borrow_mut().set_cookies(store.iter_any().map(|cookie| cookie.value()));
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    /// Joins them with the host's own `Cookie` header, but for the names that the server has set anew.
    pub fn add_to(&self, request: &mut HeaderMap, url: &Url) {
        let store = self.0.borrow();
        if store.iter_any().next().is_none() {
            return;
        }
        let ours: Vec<(&str, &str)> = store.get_request_values(url).collect();
        let hosts = request.get_all(COOKIE).iter().filter_map(|value| value.to_str().ok());
        let is_replaced = |pair: &&str| ours.iter().any(|(name, _)| pair.split('=').next() == Some(name));
        let hosts = hosts.flat_map(|line| line.split(';')).map(str::trim).filter(|pair| !is_replaced(pair));
        let pairs: Vec<String> =
            hosts.map(String::from).chain(ours.iter().map(|(name, value)| format!("{name}={value}"))).collect();
        if let Some(value) = sensitive(&pairs.join("; ")).filter(|value| !value.is_empty()) {
            request.insert(COOKIE, value);
        }
    }
}
