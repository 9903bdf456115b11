//! A last word when the module that holds us is unloaded or the process exits, after the host's own `atexit` handlers.

use std::sync::OnceLock;

static HANDLER: OnceLock<fn()> = OnceLock::new();

/// Only on Linux. The handler must not wait for long.
pub fn on_unload(handler: fn()) {
    let _ = HANDLER.set(handler);
}

/// The low number puts it after a plugin's own destructors, one of which may call `mcp_shutdown`.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array.00099")]
static ON_UNLOAD: extern "C" fn() = {
    extern "C" fn unload() {
        HANDLER.get().inspect(|handler| handler());
        #[cfg(target_env = "gnu")]
        super::platform::keys::give_back();
    }
    unload
};

/// Runs `first_use` once, so as to give back on unloading the thread-specific key that it takes. Only with glibc.
#[cfg(feature = "tls")]
pub fn note_tls_key(first_use: impl FnOnce()) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    super::platform::keys::note_tls_key(first_use);
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    drop(first_use);
}
