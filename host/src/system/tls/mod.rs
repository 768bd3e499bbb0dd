//! Which servers' certificates we believe.

mod self_signed;

use std::sync::{Arc, LazyLock};

use rustls::{
    ClientConfig, RootCertStore,
    client::WebPkiServerVerifier,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::text;

/// Loading them takes milliseconds, so it waits until TLS can come up.
static SYSTEM_ROOTS: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

/// TLS that trusts the system's roots, if asked to, and those in a PEM file.
pub(crate) fn config(
    system_roots: bool,
    extra_roots: Option<&[u8]>,
) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    if system_roots {
        roots.add_parsable_certificates(SYSTEM_ROOTS.iter().cloned());
    }
    let mut pinned = Vec::new();
    if let Some(pem) = extra_roots {
        let pem = text::decode(pem).unwrap_or_default();
        pinned.extend(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        let (added, _ignored) = roots.add_parsable_certificates(pinned.iter().cloned());
        if added == 0 {
            return Err("`ca_file` holds no certificate in PEM".into());
        }
    }
    // The one lint that is muted. Ring lacks only post-quantum key exchange, and the other
    // provider, aws-lc, spends 30 ms gathering entropy before a process's first handshake.
    #[expect(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    if pinned.is_empty() {
        return Ok(builder.with_root_certificates(roots).with_no_client_auth());
    }
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
        .build()
        .map_err(|error| error.to_string())?;
    let verifier = Arc::new(self_signed::Verifier { usual, pinned });
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth())
}
