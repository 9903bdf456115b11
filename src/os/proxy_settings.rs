//! The proxy settings of Windows and macOS. Linux has none but the environment's, which `transport` reads itself.

/// Each proxy is a URL, or `host:port` for one that speaks plain HTTP.
#[derive(Default)]
pub struct ProxySettings {
    /// The proxy for http URLs.
    pub http: Option<String>,
    /// The proxy for https URLs. That says nothing of how the proxy itself is spoken to.
    pub https: Option<String>,
    /// Patterns for the hosts that are reached directly.
    pub exceptions: Vec<String>,
}

impl ProxySettings {
    /// `None` if the system has no proxy switched on.
    #[cfg(target_os = "linux")]
    pub fn of_system() -> Option<Self> {
        None
    }

    /// `None` if the system has no proxy switched on.
    #[cfg(windows)]
    pub fn of_system() -> Option<Self> {
        let key = windows_registry::CURRENT_USER.open(r"Software\Microsoft\Windows\CurrentVersion\Internet Settings");
        let key = key.ok().filter(|key| key.get_u32("ProxyEnable").is_ok_and(|enabled| enabled != 0))?;
        let list = |name| -> Vec<String> {
            let text = key.get_string(name).unwrap_or_default();
            text.split([';', ' ']).filter(|entry| !entry.is_empty()).map(String::from).collect()
        };
        // An entry is `host:port` for every scheme, or `scheme=host:port` for URLs of one (see WINHTTP_PROXY_INFO).
        let proxies = list("ProxyServer");
        let proxy = |prefix: &str| {
            let for_scheme = proxies.iter().find_map(|entry| entry.strip_prefix(prefix));
            for_scheme.map(String::from).or_else(|| proxies.iter().find(|entry| !entry.contains('=')).cloned())
        };
        Some(Self { http: proxy("http="), https: proxy("https="), exceptions: list("ProxyOverride") })
    }

    /// `None` if the settings cannot be read.
    #[cfg(target_os = "macos")]
    pub fn of_system() -> Option<Self> {
        use system_configuration::core_foundation::array::CFArray;
        use system_configuration::core_foundation::base::{CFType, TCFType};
        use system_configuration::core_foundation::number::CFNumber;
        use system_configuration::core_foundation::string::CFString;
        use system_configuration::dynamic_store::SCDynamicStoreBuilder;

        // The keys are the values of kSCPropNetProxies* in SCSchemaDefinitions.h.
        let settings = SCDynamicStoreBuilder::new("mcp-listen").build()?.get_proxies()?;
        let value = |key: &str| settings.find(CFString::new(key)).map(|value| CFType::clone(&value));
        let number = |key: &str| value(key)?.downcast::<CFNumber>()?.to_i32();
        let proxy = |scheme: &str| {
            number(&format!("{scheme}Enable")).filter(|enabled| *enabled != 0)?;
            let host = value(&format!("{scheme}Proxy"))?.downcast::<CFString>()?;
            Some(number(&format!("{scheme}Port")).map_or_else(|| host.to_string(), |port| format!("{host}:{port}")))
        };
        let mut exceptions = Vec::new();
        if let Some(list) = value("ExceptionsList").and_then(|list| list.downcast::<CFArray>()) {
            // SAFETY: the elements of a property list's array are Core Foundation objects, which the array keeps alive.
            let entries = list.iter().map(|entry| unsafe { CFType::wrap_under_get_rule(*entry) });
            exceptions.extend(entries.filter_map(|entry| Some(entry.downcast::<CFString>()?.to_string())));
        }
        Some(Self { http: proxy("HTTP"), https: proxy("HTTPS"), exceptions })
    }
}
