package mcplisten

// #include <mcp_listen.h>
import "C"

import "context"

// Grant is how a client gets its tokens.
type Grant int

// The grants of OAuth.
const (
	// BEGIN GENERATED values mcp_oauth_grant

	// mcp_sign_in gives a URL for the user's browser, and catches the redirect.
	GrantCode Grant = C.MCP_GRANT_CODE

	// mcp_sign_in gives a URL and a code, which the user enters on any machine.
	GrantDevice Grant = C.MCP_GRANT_DEVICE

	// For a service, with client_secret or private_key_pem. Requests get a token by themselves, and nothing is
	// stored.
	GrantClientCredentials Grant = C.MCP_GRANT_CLIENT_CREDENTIALS
	// END GENERATED
)

// OAuthOptions say how a client signs in. A zero field means the default.
type OAuthOptions struct {
	// BEGIN GENERATED options mcp_oauth_options

	// Where grants are kept, one file for each server. Default: the user's folder for such state, apart for each
	// host `name`, and without a name for each executable.
	StoreDir string

	// At least 16 random bytes that encrypt the store, such as the host keeps in the system's keychain.
	StoreKey []byte

	// A client that was registered beforehand. Default: ClientMetadataURL, or else dynamic registration.
	ClientID string

	ClientSecret string

	// In place of a secret: the text of a P-256, P-384, Ed25519 or RSA key, which signs a JWT (`private_key_jwt`).
	PrivateKeyPEM string

	// That JWT's `kid`.
	PrivateKeyID string

	// The https URL of the program's client metadata document. It is used where the authorization server takes
	// those.
	ClientMetadataURL string

	// The only authorization server to use. Set it with a secret or a key. Default: the one that the server names.
	Issuer string

	// The issuer that the metadata of `Issuer` gives, if that is another, as with Entra for many tenants.
	MetadataIssuer string

	// Default "http://127.0.0.1/callback". On loopback, a free port is added if it has none. An https URI is not
	// listened on: the host passes the redirect to mcp_sign_in_redirect.
	RedirectURI string

	// With spaces between them. Default: what the server asks for.
	Scopes string

	// The `Resource` parameter, or set NoResource to send none. Default: what the server publishes.
	Resource string

	// Use none, whatever Resource and its default are.
	NoResource bool

	// Added to the authorization and token requests, such as Auth0's `audience`.
	Params map[string]string

	Grant Grant

	// Keep the grant in this client's memory only.
	NoStore bool

	// Use PKCE with S256 although the authorization server does not advertise it. Entra needs this.
	AssumePKCE bool

	// Let the server's metadata lead to private and loopback addresses that the server itself is not on.
	AllowPrivateAddresses bool
	// END GENERATED
}

func (o *OAuthOptions) toC(a *arguments) (raw C.mcp_oauth_options) {
	// BEGIN GENERATED to_c mcp_oauth_options
	raw.size = C.sizeof_mcp_oauth_options
	raw.store_dir = a.optionalText(o.StoreDir)
	raw.store_key = (*C.uint8_t)(pin(a, o.StoreKey))
	raw.store_key_size = C.size_t(len(o.StoreKey))
	raw.client_id = a.optionalText(o.ClientID)
	raw.client_secret = a.optionalText(o.ClientSecret)
	raw.private_key_pem = a.optionalText(o.PrivateKeyPEM)
	raw.private_key_id = a.optionalText(o.PrivateKeyID)
	raw.client_metadata_url = a.optionalText(o.ClientMetadataURL)
	raw.issuer = a.optionalText(o.Issuer)
	raw.metadata_issuer = a.optionalText(o.MetadataIssuer)
	raw.redirect_uri = a.optionalText(o.RedirectURI)
	raw.scopes = a.optionalText(o.Scopes)
	raw.resource = a.textOrNone(o.Resource, o.NoResource)
	raw.params = pairs[C.mcp_oauth_param](a, o.Params)
	raw.param_count = C.size_t(len(o.Params))
	raw.grant = C.mcp_oauth_grant(o.Grant)
	raw.no_store = C.bool(o.NoStore)
	raw.assume_pkce = C.bool(o.AssumePKCE)
	raw.allow_private_addresses = C.bool(o.AllowPrivateAddresses)
	// END GENERATED
	return raw
}

// SignInPrompt is where the user signs in.
type SignInPrompt struct {
	URL      string // to open in a browser, or to show
	UserCode string // with [GrantDevice], the user needs to see it
}

// SignIn signs the user in, and keeps the grant for later requests and runs. It runs show on the calling goroutine,
// unless there is nothing to do, and gives up with show's error if that has one. Without a deadline or a timeout, the
// user has five minutes.
func (c *Client) SignIn(ctx context.Context, show func(SignInPrompt) error, options ...CallOption) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var failure error
	err := await(ctx, &arguments{}, options, func(call *call, err **C.mcp_error) {
		call.prompts.handleWith(func(prompt SignInPrompt) {
			if failure = show(prompt); failure != nil {
				giveUp()
			}
		})
		C.mcp_sign_in_cb(c.handle, onPrompt, &call.options, onDone, call.user, err)
	}).err
	if err != nil && failure != nil {
		return failure
	}
	return err
}

// SignInRedirect gives a waiting [Client.SignIn] the URL at which the browser has ended up, where that could not reach
// this machine.
func (c *Client) SignInRedirect(url string) error {
	var args arguments
	cURL := args.text(url)
	return args.call(func(err **C.mcp_error) { C.mcp_sign_in_redirect(c.handle, cURL, err) })
}

// SignOut deletes the stored grant, and revokes it if the authorization server offers that.
func (c *Client) SignOut(ctx context.Context, options ...CallOption) error {
	return await(ctx, &arguments{}, options, func(call *call, err **C.mcp_error) {
		C.mcp_sign_out_cb(c.handle, &call.options, onDone, call.user, err)
	}).err
}

// SetToken is for tokens of your own: later requests carry this one. After "", the next asks [Options.Token] again.
func (c *Client) SetToken(token string) error {
	var args arguments
	cToken := args.optionalText(token)
	return args.call(func(err **C.mcp_error) { C.mcp_client_set_token(c.handle, cToken, err) })
}
