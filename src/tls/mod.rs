//! The one choice of cryptography behind every TLS connection.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

#[expect(deprecated, reason = "the alternative needs cmake; ring builds with a C compiler alone")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// reqwest and kube take the process's default provider.
pub fn install() {
    // Fails only when one is installed already.
    let _ = Arc::unwrap_or_clone(provider()).install_default();
}
