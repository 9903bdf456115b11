#nullable enable
using System.Collections.Generic;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>How a client gets its grant.</summary>
    public enum OAuthGrant
    {
        /// <summary>Signing in gives a URL for the user's browser, and catches the redirect.</summary>
        Code = mcp_oauth_grant.MCP_GRANT_CODE,
        /// <summary>Signing in gives a URL and a code, which the user enters on any machine.</summary>
        Device = mcp_oauth_grant.MCP_GRANT_DEVICE,
        /// <summary>For a service, with a secret or a key. It needs no sign-in, and nothing is stored.</summary>
        ClientCredentials = mcp_oauth_grant.MCP_GRANT_CLIENT_CREDENTIALS,
    }

    /// <summary>How a client signs in. Most servers need none of these. They win over a config file's.</summary>
    public sealed class OAuthOptions
    {
        /// <summary>How the grant is got.</summary>
        public OAuthGrant Grant { get; set; }

        /// <summary>
        /// Where grants are kept. Unless set, in the user's folder, apart for each <see cref="ClientOptions.Name"/>.
        /// </summary>
        public string? StoreDirectory { get; set; }
        /// <summary>At least 16 random bytes that encrypt the store.</summary>
        public byte[]? StoreKey { get; set; }
        /// <summary>Whether the grant outlives this client. True unless set.</summary>
        public bool UseStore { get; set; } = true;

        /// <summary>A client that was registered beforehand.</summary>
        public string? ClientId { get; set; }
        /// <summary>That client's secret.</summary>
        public string? ClientSecret { get; set; }
        /// <summary>In place of a secret: the text of a key that signs a JWT.</summary>
        public string? PrivateKeyPem { get; set; }
        /// <summary>That JWT's "kid".</summary>
        public string? PrivateKeyId { get; set; }
        /// <summary>The https URL of the program's client metadata document.</summary>
        public string? ClientMetadataUrl { get; set; }

        /// <summary>The only authorization server to use. Set it with a secret or a key.</summary>
        public string? Issuer { get; set; }
        /// <summary>The issuer that the metadata of <see cref="Issuer"/> gives, if that is another.</summary>
        public string? MetadataIssuer { get; set; }
        /// <summary>On loopback unless set. An https one needs <see cref="McpClient.PassRedirect"/>.</summary>
        public string? RedirectUri { get; set; }
        /// <summary>The scopes to ask for. If there are none, those that the server asks for.</summary>
        public IList<string> Scopes { get; } = new List<string>();
        /// <summary>The "resource" parameter; "" for none; null for what the server publishes.</summary>
        public string? Resource { get; set; }
        /// <summary>Added to the authorization and token requests, such as Auth0's "audience".</summary>
        public IDictionary<string, string> Parameters { get; } = new Dictionary<string, string>();
        /// <summary>Uses PKCE although the authorization server does not advertise it. Entra needs this.</summary>
        public bool AssumePkce { get; set; }
        /// <summary>Lets the server's metadata lead to private addresses that the server itself is not on.</summary>
        public bool AllowPrivateAddresses { get; set; }

        internal unsafe mcp_oauth_options ToNative(Arena arena) => new()
        {
            size = (nuint)sizeof(mcp_oauth_options),
            grant = (mcp_oauth_grant)Grant,
            store_dir = arena.Text(StoreDirectory),
            store_key = StoreKey is null ? null : arena.Copy(StoreKey, part => part),
            store_key_size = (nuint)(StoreKey?.Length ?? 0),
            no_store = Flag(!UseStore),
            client_id = arena.Text(ClientId),
            client_secret = arena.Text(ClientSecret),
            private_key_pem = arena.Text(PrivateKeyPem),
            private_key_id = arena.Text(PrivateKeyId),
            client_metadata_url = arena.Text(ClientMetadataUrl),
            issuer = arena.Text(Issuer),
            metadata_issuer = arena.Text(MetadataIssuer),
            redirect_uri = arena.Text(RedirectUri),
            scopes = Scopes.Count == 0 ? null : arena.Text(string.Join(" ", Scopes)),
            resource = arena.Text(Resource),
            @params = arena.Copy(
                Parameters,
                pair => new mcp_oauth_param { name = arena.Text(pair.Key), value = arena.Text(pair.Value) }),
            param_count = (nuint)Parameters.Count,
            assume_pkce = Flag(AssumePkce),
            allow_private_addresses = Flag(AllowPrivateAddresses),
        };
    }
}
