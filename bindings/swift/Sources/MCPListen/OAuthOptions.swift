import CMCPListen

/// How a client signs in. What is left nil has the library's default.
public struct OAuthOptions: Sendable {
    // BEGIN GENERATED options mcp_oauth_options

    /// Where grants are kept, one file for each server. Default: the user's folder for such state, apart for each
    /// host `name`, and without a name for each executable.
    public var storeDirectory: String?
    /// At least 16 random bytes that encrypt the store, such as the host keeps in the system's keychain.
    public var storeKey: [UInt8] = []
    /// A client that was registered beforehand. Default: clientMetadataURL, or else dynamic registration.
    public var clientID: String?
    public var clientSecret: String?
    /// In place of a secret: the text of a P-256, P-384, Ed25519 or RSA key, which signs a JWT (`private_key_jwt`).
    public var privateKeyPEM: String?
    /// That JWT's `kid`.
    public var privateKeyID: String?
    /// The https URL of the program's client metadata document. It is used where the authorization server takes
    /// those.
    public var clientMetadataURL: String?
    /// The only authorization server to use. Set it with a secret or a key. Default: the one that the server names.
    public var issuer: String?
    /// The issuer that the metadata of `issuer` gives, if that is another, as with Entra for many tenants.
    public var metadataIssuer: String?
    /// Default "http://127.0.0.1/callback". On loopback, a free port is added if it has none. An https URI is not
    /// listened on: the host passes the redirect to mcp_sign_in_redirect.
    public var redirectURI: String?
    /// With spaces between them. Default: what the server asks for.
    public var scopes: String?
    /// The `resource` parameter, or "" to send none. Default: what the server publishes.
    public var resource: String?
    /// Added to the authorization and token requests, such as Auth0's `audience`.
    public var params: [String: String] = [:]
    public var grant: Grant?
    /// If false: keep the grant in this client's memory only.
    public var usesStore = true
    /// Use PKCE with S256 although the authorization server does not advertise it. Entra needs this.
    public var assumesPKCE = false
    /// Let the server's metadata lead to private and loopback addresses that the server itself is not on.
    public var allowsPrivateAddresses = false
    // END GENERATED

    public init() {}

    func native(in arena: Arena) throws -> mcp_oauth_options {
        // BEGIN GENERATED to_c mcp_oauth_options
        var native = mcp_oauth_options()
        native.size = MemoryLayout<mcp_oauth_options>.size
        native.store_dir = try arena.text(storeDirectory)
        native.store_key = storeKey.isEmpty ? nil : arena.copy(storeKey)
        native.store_key_size = storeKey.count
        native.client_id = try arena.text(clientID)
        native.client_secret = try arena.text(clientSecret)
        native.private_key_pem = try arena.text(privateKeyPEM)
        native.private_key_id = try arena.text(privateKeyID)
        native.client_metadata_url = try arena.text(clientMetadataURL)
        native.issuer = try arena.text(issuer)
        native.metadata_issuer = try arena.text(metadataIssuer)
        native.redirect_uri = try arena.text(redirectURI)
        native.scopes = try arena.text(scopes)
        native.resource = try arena.text(resource)
        native.params = try arena.pairs(params, mcp_oauth_param.init)
        native.param_count = params.count
        native.grant = grant?.native ?? 0
        native.no_store = !usesStore
        native.assume_pkce = assumesPKCE
        native.allow_private_addresses = allowsPrivateAddresses
        // END GENERATED
        return native
    }
}

/// How a client gets its tokens.
public struct Grant: Sendable, Hashable {
    // BEGIN GENERATED values mcp_oauth_grant

    /// mcp_sign_in gives a URL for the user's browser, and catches the redirect.
    public static let code = Self(native: number(MCP_GRANT_CODE))
    /// mcp_sign_in gives a URL and a code, which the user enters on any machine.
    public static let device = Self(native: number(MCP_GRANT_DEVICE))
    /// For a service, with client_secret or private_key_pem. Requests get a token by themselves, and nothing is
    /// stored.
    public static let clientCredentials = Self(native: number(MCP_GRANT_CLIENT_CREDENTIALS))
    // END GENERATED

    fileprivate let native: Int32
}
