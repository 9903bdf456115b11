#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>Opens a URL in the user's browser, or shows it. An exception cancels the sign-in.</summary>
    /// <param name="url">It is https, or http on loopback.</param>
    /// <param name="userCode">With <see cref="OAuthGrant.Device"/>: what the user has to enter there.</param>
    public delegate void SignInHandler(string url, string? userCode);

    // Signing in with OAuth, and tokens of the host's own.
    public sealed partial class McpClient
    {
        /// <summary>
        /// Signs the user in, and keeps the grant for later requests, runs and processes. Watches then resume. Call it
        /// at each start, or after a failure with <see cref="McpException.NeedsSignIn"/>.
        /// </summary>
        /// <param name="showUrl">Not called if the kept grant still serves, or the server wants none.</param>
        /// <param name="options">It waits for a person, so the timeout is 5 minutes unless set.</param>
        /// <param name="cancellation">Gives up the sign-in.</param>
        public unsafe Task SignInAsync(
            SignInHandler showUrl, CallOptions? options = null, CancellationToken cancellation = default) =>
            Call.RunAsync<bool>(
                (_, native, user, error) =>
                    mcp_sign_in_cb(handle, Call.SignInCallback, native, Call.DoneCallback, user, error),
                options,
                cancellation,
                showUrl ?? throw new ArgumentNullException(nameof(showUrl)));

        /// <summary>Gives a waiting sign-in the URL where the browser ended up, if that did not reach us.</summary>
        public unsafe void PassRedirect(string url)
        {
            using var arena = new Arena();
            mcp_error* error;
            Check(mcp_sign_in_redirect(handle, arena.Text(url), &error), ref error);
        }

        /// <summary>Revokes and deletes the kept grant. Subscriptions end, and watches go offline.</summary>
        public unsafe Task SignOutAsync(CallOptions? options = null, CancellationToken cancellation = default) =>
            Call.RunAsync<bool>(
                (_, native, user, error) => mcp_sign_out_cb(handle, native, Call.DoneCallback, user, error),
                options,
                cancellation);

        /// <summary>
        /// Later requests carry this bearer token. After null, <see cref="ClientOptions.OnToken"/> is asked again.
        /// </summary>
        public unsafe void SetToken(string? token)
        {
            using var arena = new Arena();
            mcp_error* error;
            Check(mcp_client_set_token(handle, arena.Text(token), &error), ref error);
        }
    }
}
