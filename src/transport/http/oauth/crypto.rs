//! Random secrets and hashes, and the two uses of a host's key: encrypting the store, and signing a JWT.
//!
//! The keys are used through the TLS library, off the I/O thread. A build without it refuses them on opening.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

pub use self::keys::{SigningKey, StoreKey};
use crate::protocol::{Error, Result};

pub fn base64url(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// Sixteen hex digits that stand for `bytes` in a file's name or a path.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    sha256(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 256 random bits as text, for a `state`, a PKCE verifier or a JWT's id. Early in a boot the system may make it wait.
pub fn random_text() -> Result<String> {
    random::<32>().map(base64url)
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| Error::exhausted("get random numbers", cause))?;
    Ok(bytes)
}

#[cfg(feature = "tls")]
mod keys {
    use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
    use aws_lc_rs::rand::SystemRandom;
    use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, RsaKeyPair};
    use rustls::pki_types::PrivateKeyDer;
    use rustls::pki_types::pem::PemObject;
    use serde_json::{Value, json};

    use super::{base64url, random, sha256};
    use crate::protocol::{Error, Result, Status};
    use crate::transport::http::tls;

    const SHORTEST_STORE_KEY: usize = 16;

    /// For AES-256-GCM: the SHA-256 of the host's key.
    pub struct StoreKey([u8; 32]);

    impl StoreKey {
        pub fn new(key: &[u8]) -> Result<Self> {
            if key.len() < SHORTEST_STORE_KEY {
                return Err(Error::invalid(format!("store_key must have at least {SHORTEST_STORE_KEY} bytes")));
            }
            Ok(Self(sha256(key)))
        }

        /// A random nonce, then the ciphertext with its tag.
        pub fn encrypt(&self, mut data: Vec<u8>) -> Result<Vec<u8>> {
            let nonce = random::<NONCE_LEN>()?;
            let sealed =
                self.cipher().seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut data);
            sealed.map_err(|_| Error::new(Status::Internal, "the grant could not be encrypted"))?;
            Ok([&nonce, &data[..]].concat())
        }

        /// `None` if the key is another, or the data has been altered.
        pub fn decrypt(&self, mut data: Vec<u8>) -> Option<Vec<u8>> {
            let (nonce, sealed) = data.split_first_chunk_mut()?;
            let opened = self.cipher().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed);
            opened.ok().map(|plain| plain.to_vec())
        }

        fn cipher(&self) -> LessSafeKey {
            tls::provider();
            LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &self.0).expect("the key has 256 bits"))
        }
    }

    /// A private key in DER.
    #[derive(Clone)]
    pub struct SigningKey(Vec<u8>);

    impl SigningKey {
        pub fn from_pem(pem: &str) -> Result<Self> {
            // The parser's own words may quote a line of the key.
            let key = PrivateKeyDer::from_pem_slice(pem.as_bytes())
                .map_err(|_| Error::invalid("private_key_pem holds no unencrypted private key in PEM form"))?;
            Ok(Self(key.secret_der().to_vec()))
        }

        /// A JWT, signed with the algorithm that goes with the kind of key (RFC 7518, section 3.1).
        pub fn sign(&self, key_id: Option<&str>, claims: &Value) -> Result<String> {
            let message = |algorithm: &str| {
                let mut header = json!({ "alg": algorithm, "typ": "JWT" });
                if let Some(key_id) = key_id {
                    header["kid"] = key_id.into();
                }
                format!("{}.{}", base64url(header.to_string()), base64url(claims.to_string()))
            };
            let (message, signature) = self.signature(message).ok_or_else(|| {
                Error::invalid("private_key_pem must be a P-256, P-384, Ed25519 or RSA key of at least 2048 bits")
            })?;
            Ok(format!("{message}.{}", base64url(signature)))
        }

        fn signature(&self, message_for: impl Fn(&str) -> String) -> Option<(String, Vec<u8>)> {
            tls::provider();
            let (der, random) = (&self.0[..], SystemRandom::new());
            for (name, curve) in [
                ("ES256", &signature::ECDSA_P256_SHA256_FIXED_SIGNING),
                ("ES384", &signature::ECDSA_P384_SHA384_FIXED_SIGNING),
            ] {
                if let Ok(key) = EcdsaKeyPair::from_private_key_der(curve, der) {
                    let message = message_for(name);
                    let signature = key.sign(&random, message.as_bytes()).ok()?;
                    return Some((message, signature.as_ref().to_vec()));
                }
            }
            if let Ok(key) = Ed25519KeyPair::from_pkcs8(der) {
                let message = message_for("EdDSA");
                let signature = key.sign(message.as_bytes());
                return Some((message, signature.as_ref().to_vec()));
            }
            let key = RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).ok()?;
            let (message, mut signature) = (message_for("RS256"), vec![0; key.public_modulus_len()]);
            key.sign(&signature::RSA_PKCS1_SHA256, &random, message.as_bytes(), &mut signature).ok()?;
            Some((message, signature))
        }
    }
}

#[cfg(not(feature = "tls"))]
mod keys {
    use crate::protocol::{Error, Result};

    pub enum StoreKey {}

    #[derive(Clone)]
    pub enum SigningKey {}

    fn needs_tls<T>(option: &str) -> Result<T> {
        Err(Error::invalid(format!("{option} needs the `tls` feature, which this build of mcp-listen leaves out")))
    }

    impl StoreKey {
        pub fn new(_key: &[u8]) -> Result<Self> {
            needs_tls("store_key")
        }

        pub fn encrypt(&self, _data: Vec<u8>) -> Result<Vec<u8>> {
            match *self {}
        }

        pub fn decrypt(&self, _data: Vec<u8>) -> Option<Vec<u8>> {
            match *self {}
        }
    }

    impl SigningKey {
        pub fn from_pem(_pem: &str) -> Result<Self> {
            needs_tls("private_key_pem")
        }

        pub fn sign(&self, _key_id: Option<&str>, _claims: &serde_json::Value) -> Result<String> {
            match *self {}
        }
    }
}
