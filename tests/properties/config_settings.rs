//! What the config reader makes of each program's settings for signing in and for HTTP+SSE.

use std::fs;
use std::path::Path;

use crate::config_reader::{Context, OAuth, Server, server};

/// `prefers_sse` and `oauth` of the only server in a file. `${input:secret}` and `{file:secret}` are "s3".
fn read(test: &str, file: &str, contents: &str) -> (bool, Result<Box<OAuth>, String>) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test).join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, contents).unwrap();
    fs::write(path.with_file_name("secret"), "s3\n").unwrap();
    let context = Context { workspace: None, inputs: [("secret".to_owned(), "s3".to_owned())].into() };
    match server(&path, None, &context) {
        Ok(Server::Url { prefers_sse, oauth, .. }) => (prefers_sse, oauth),
        other => panic!("{contents} gave no URL: {:?}", other.err()),
    }
}

fn in_section(section: &str, fields: &str) -> String {
    format!(r#"{{"{section}": {{"a": {{"url": "u", {fields}}}}}}}"#)
}

fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

#[test]
fn each_programs_oauth_settings_are_read() {
    let public = || OAuth { client_id: some("id"), ..OAuth::default() };
    let private = || OAuth { client_secret: some("s3"), ..public() };
    let scopes = || vec!["read".to_owned(), "write".to_owned()];
    let disabled = || OAuth { disabled: true, ..OAuth::default() };
    let claude =
        r#""oauth": {"clientId": "id", "callbackPort": 8080, "scopes": "read write", "authServerMetadataUrl": "m"}"#;
    let cursor = r#""auth": {"CLIENT_ID": "id", "CLIENT_SECRET": "${input:secret}", "scopes": ["read", "write"]}"#;
    let gemini = r#""oauth": {"enabled": true, "clientId": "id", "clientSecret": "s3", "issuer": "i", "redirectUri": "r",
        "authorizationUrl": "a", "tokenUrl": "t", "registrationUrl": "g", "audiences": ["x", "y"]}"#;
    let opencode = r#""oauth": {"clientId": "id", "clientSecret": "{file:secret}", "scope": "read write"}"#;
    let cline = r#""oauthClient": {"clientId": "id"}, "oauth": {"redirectUrl": "r", "tokens": {"access_token": "t"}}"#;
    let codex = r#"mcp_oauth_callback_port = 1
        mcp_oauth_callback_url = "r"
        [mcp_servers.a]
        url = "u"
        auth = "oauth"
        scopes = ["read", "write"]
        oauth_resource = "api://x"
        oauth = { client_id = "id", callback_port = 2 }"#;
    let cases = [
        (".mcp.json", in_section("mcpServers", r#""type": "http""#), OAuth::default()),
        (
            ".mcp.json",
            in_section("mcpServers", claude),
            OAuth { callback_port: Some(8080), scopes: scopes(), metadata_url: some("m"), ..public() },
        ),
        (".cursor/mcp.json", in_section("mcpServers", cursor), OAuth { scopes: scopes(), ..private() }),
        (".vscode/mcp.json", in_section("servers", r#""oauth": {"clientId": "id"}"#), public()),
        (
            ".gemini/settings.json",
            in_section("mcpServers", gemini),
            OAuth {
                issuer: some("i"),
                redirect_uri: some("r"),
                authorization_url: some("a"),
                token_url: some("t"),
                registration_url: some("g"),
                parameters: vec![("audience".to_owned(), "x y".to_owned())],
                ..private()
            },
        ),
        (".gemini/settings.json", in_section("mcpServers", r#""oauth": {"enabled": false}"#), disabled()),
        ("opencode.json", in_section("mcp", opencode), OAuth { scopes: scopes(), ..private() }),
        ("opencode.json", in_section("mcp", r#""oauth": false"#), disabled()),
        (
            "zed.json",
            in_section("context_servers", r#""oauth": {"client_id": "id", "client_secret": "s3"}"#),
            private(),
        ),
        ("cline_mcp_settings.json", in_section("mcpServers", cline), public()),
        (
            "config.toml",
            codex.to_owned(),
            OAuth {
                scopes: scopes(),
                resource: some("api://x"),
                callback_port: Some(2),
                redirect_uri: some("r"),
                ..public()
            },
        ),
    ];
    for (file, contents, expected) in cases {
        assert!(*read("oauth", file, &contents).1.unwrap() == expected, "{file}: {contents}");
    }
}

#[test]
fn a_mistake_in_the_oauth_settings_is_kept_for_signing_in_to_report() {
    for (fields, words) in [
        (r#""oauth": {"callbackPort": 65536}"#, r#""oauth.callbackPort", a port number"#),
        (r#""auth": {"CLIENT_SECRET": "${input:other}"}"#, "${input:other}"),
        (r#""oauth": {"scopes": [{}]}"#, r#""oauth.scopes", a string"#),
    ] {
        let message = read("mistakes", "mcp.json", &in_section("mcpServers", fields)).1.err().unwrap();
        assert!(message.contains("mcp.json, line 1") && message.contains(words), "{message}");
    }
}

#[test]
fn each_way_to_say_sse_is_a_hint_to_try_it_first() {
    for (file, fields, expected) in [
        ("mcp.json", r#""type": "sse""#, true),
        ("mcp.json", r#""type": "http", "transport": "sse""#, true),
        ("mcp.json", r#""transportType": "sse""#, true),
        ("mcp.json", r#""transport": {"type": "sse"}"#, true),
        ("cline_mcp_settings.json", r#""timeout": 60"#, true),
        ("cline_mcp_settings.json", r#""type": "streamableHttp""#, false),
        ("mcp.json", r#""timeout": 60"#, false),
        ("mcp.json", r#""type": "sse", "httpUrl": "h""#, false),
    ] {
        assert_eq!(read("sse", file, &in_section("mcpServers", fields)).0, expected, "{file}: {fields}");
    }
}
