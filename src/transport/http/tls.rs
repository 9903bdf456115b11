//! TLS: whom we trust and who we are in a handshake, where the handshake runs, and what its failures mean.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{CertificateError, ClientConfig};
use rustls_platform_verifier::Verifier;
use tower::layer::layer_fn;
use tower::{BoxError, Service};

use crate::protocol::{Error, Result, Status};
use crate::sync::lock;
use crate::task::offload_polls;
use crate::transport::Network;

/// The OS's trust store, which takes milliseconds to load, for as long as a client uses it.
static SYSTEM_TRUST: Mutex<Weak<Verifier>> = Mutex::new(Weak::new());

#[derive(Clone)]
pub struct Material {
    extra_roots: Vec<CertificateDer<'static>>,
    identity: Option<(Vec<CertificateDer<'static>>, Arc<PrivateKeyDer<'static>>)>,
}

impl Material {
    pub fn read(network: &Network) -> Result<Self> {
        let extra_roots =
            network.ca_file.as_deref().map(|path| read_pem(path, "ca_file", "certificate")).transpose()?;
        let identity = match (&network.cert_file, &network.key_file) {
            (Some(cert_file), key_file) => {
                let chain = read_pem(cert_file, "cert_file", "certificate")?;
                let (option, path) = key_file.as_ref().map_or(("cert_file", cert_file), |path| ("key_file", path));
                Some((chain, Arc::new(read_pem(path, option, "unencrypted private key")?.remove(0))))
            }
            (None, Some(_)) => return Err(Error::invalid("key_file is set but cert_file is not")),
            (None, None) => None,
        };
        Ok(Self { extra_roots: extra_roots.unwrap_or_default(), identity })
    }

    /// For another origin than the server's, which is not told who we are.
    pub fn without_identity(self) -> Self {
        Self { identity: None, ..self }
    }

    /// Reads the trust store, so it is not for the I/O thread.
    pub fn into_config(self) -> Result<ClientConfig> {
        let provider = Arc::new(provider());
        let verifier = verifier(self.extra_roots, &provider).map_err(|cause| Error {
            retryable: false,
            ..Error::new(Status::Unreachable, format!("the trusted certificates cannot be loaded: {cause}"))
        })?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::new(Status::Internal, cause.to_string()))?
            // Only rustls's name for any verifier but its own. This one is the platform's.
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        let mut config = match self.identity {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key.clone_key()).map_err(|cause| {
                Error::invalid(format!("the client certificate and its key cannot be used: {cause}"))
            })?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config)
    }
}

/// Comes before any other use of the TLS library's cryptography, and off the I/O thread.
pub fn provider() -> CryptoProvider {
    let provider = aws_lc_rs::default_provider();
    // This also seeds the random numbers, which takes milliseconds, here and not in the first handshake.
    crate::os::note_tls_key(|| _ = provider.secure_random.fill(&mut [0]));
    provider
}

/// Makes the client that `builder` builds speak TLS as `config` says.
///
/// It connects off the I/O thread. rustls checks the server's certificate in the middle of a poll, and on Windows and
/// macOS the system may then go to the network, for a missing issuer or a revocation list, and wait there for seconds.
pub fn configure(builder: reqwest::ClientBuilder, config: ClientConfig) -> reqwest::ClientBuilder {
    builder.tls_backend_preconfigured(config).connector_layer(layer_fn(OffloadedConnector))
}

#[derive(Clone)]
struct OffloadedConnector<S>(S);

impl<S, Target> Service<Target> for OffloadedConnector<S>
where
    S: Service<Target, Response: Send + 'static, Error = BoxError, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, target: Target) -> Self::Future {
        let connecting = self.0.call(target);
        Box::pin(async { offload_polls(connecting).await? })
    }
}

fn verifier(
    roots: Vec<CertificateDer<'static>>,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<Verifier>, rustls::Error> {
    if !roots.is_empty() {
        return Verifier::new_with_extra_roots(roots, Arc::clone(provider)).map(Arc::new);
    }
    let mut shared = lock(&SYSTEM_TRUST);
    let verifier = shared.upgrade().map_or_else(|| Verifier::new(Arc::clone(provider)).map(Arc::new), Ok)?;
    *shared = Arc::downgrade(&verifier);
    Ok(verifier)
}

/// At least one object.
fn read_pem<T: PemObject>(path: &Path, option: &str, expected: &str) -> Result<Vec<T>> {
    let refuse = |why: String| Error::invalid(format!("{option} {} {why}", path.display()));
    let text = std::fs::read(path).map_err(|cause| refuse(format!("cannot be read: {cause}")))?;
    let text = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text);
    // The parser's own words may quote a line of a key.
    match T::pem_slice_iter(text).collect::<Result<Vec<T>, pem::Error>>() {
        Ok(objects) if !objects.is_empty() => Ok(objects),
        Ok(_) => Err(refuse(format!("holds no {expected} in PEM form"))),
        Err(_) => Err(refuse("is not valid PEM".into())),
    }
}

/// What went wrong in a handshake, if that is what `cause` is about.
pub fn explain(cause: &(dyn std::error::Error + 'static)) -> Option<String> {
    let cause = cause.downcast_ref::<rustls::Error>()?;
    let advice = match cause {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "; its issuer is not trusted: add it to the OS trust store or name it in ca_file"
        }
        rustls::Error::InvalidCertificate(CertificateError::Other(other))
            if other.to_string().contains("CaUsedAsEndEntity") =>
        {
            "; a CA's certificate cannot be the server's own: a self-signed one needs basicConstraints=CA:FALSE"
        }
        rustls::Error::InvalidMessage(_) => "; the server may be speaking plain http",
        rustls::Error::AlertReceived(_) => "; the server may want a client certificate, or another one",
        _ => "",
    };
    Some(format!("TLS failed: {cause}{advice}"))
}
