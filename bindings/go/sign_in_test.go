package mcplisten_test

import (
	"errors"
	"net/http"
	"testing"

	"mcplisten"
)

func TestSigningIn(t *testing.T) {
	mirror := openMirror(t, nil)
	url := text(must(mirror.CallTool(t.Context(), "start_guarded", nil)))
	open := func(t *testing.T, oauth mcplisten.OAuthOptions) *mcplisten.Client {
		return openHTTP(t, url, &mcplisten.Options{OAuth: oauth})
	}
	enter := func(client *mcplisten.Client) error { return errorOf(client.CallTool(t.Context(), "enter", nil)) }

	t.Run("lasts beyond its client, until signing out", func(t *testing.T) {
		oauth := mcplisten.OAuthOptions{
			StoreDir: t.TempDir(), StoreKey: []byte("sixteen or more bytes"), Params: map[string]string{"audience": "team"},
		}
		client := open(t, oauth)
		refusal := failsWith(t, enter(client), mcplisten.ErrUnauthorized)
		equal(t, refusal.NeedsSignIn, true)
		contains(t, refusal.Challenge, "resource_metadata")

		succeed(client.SignIn(t.Context(), func(prompt mcplisten.SignInPrompt) error {
			contains(t, prompt.URL, "audience=team")
			return must(http.Get(prompt.URL)).Body.Close()
		}))
		succeed(enter(open(t, oauth)))
		succeed(client.SignOut(t.Context()))
		failsWith(t, enter(client), mcplisten.ErrUnauthorized)
	})

	t.Run("takes a redirect that is passed on", func(t *testing.T) {
		client := open(t, mcplisten.OAuthOptions{NoStore: true})
		succeed(client.SignIn(t.Context(), func(prompt mcplisten.SignInPrompt) error {
			return client.SignInRedirect(text(must(mirror.CallTool(t.Context(), "approve", object{"url": prompt.URL}))))
		}))
		succeed(enter(client))
	})

	t.Run("gives up if the URL cannot be shown", func(t *testing.T) {
		noBrowser := errors.New("no browser")
		client := open(t, mcplisten.OAuthOptions{NoStore: true})
		failsWith(t, client.SignIn(t.Context(), func(mcplisten.SignInPrompt) error { return noBrowser }), noBrowser)
	})

	t.Run("is not needed with a token of the host's own", func(t *testing.T) {
		client := open(t, mcplisten.OAuthOptions{NoStore: true})
		succeed(client.SetToken("own-token"))
		succeed(enter(client))
	})
}
