#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // A request for a token or for input, from the moment that the host is asked until it answers or is too late.
    internal sealed class Question
    {
        private static readonly unsafe mcp_reply_end_fn EndCallback = OnEnd;

        private readonly mcp_reply reply;
        private readonly CancellationTokenSource withdrawal;
        private readonly ExceptionReporter reporter;

        private Question(mcp_reply reply, CancellationTokenSource withdrawal, ExceptionReporter reporter) =>
            (this.reply, this.withdrawal, this.reporter) = (reply, withdrawal, reporter);

        // The source is never disposed: the host may keep its token, and it holds no timer or registration.
        public static void Ask(
            mcp_reply reply, Func<CancellationToken, Task<string?>> ask, ExceptionReporter reporter) =>
            _ = new Question(reply, new CancellationTokenSource(), reporter).AnswerAsync(ask);

        private async Task AnswerAsync(Func<CancellationToken, Task<string?>> ask)
        {
            try
            {
                // This throws if the question has been withdrawn already, and then the host is not asked.
                ExpectEnd();
                Send(await ask(withdrawal.Token).ConfigureAwait(false));
            }
            catch (Exception failure)
            {
                Fail(failure.Message.Replace('\0', ' '));
            }
        }

        private unsafe void ExpectEnd() =>
            UserData.Lend(this, (_, user, error) => mcp_reply_on_end(reply, EndCallback, user, error));

        private unsafe void Send(string? answer)
        {
            using var arena = new Arena();
            mcp_error* error;
            Check(mcp_reply_send(reply, arena.Text(answer), &error), ref error);
        }

        private unsafe void Fail(string reason)
        {
            using var arena = new Arena();
            // This fails only when nobody waits for the reply any more.
            _ = mcp_reply_fail(reply, arena.Text(reason), null);
        }

        [MonoPInvokeCallback(typeof(mcp_reply_end_fn))]
        private static unsafe void OnEnd(void* user, byte isWithdrawn)
        {
            var question = UserData.TakeBack<Question>(user);
            if (isWithdrawn != 0)
            {
                question.reporter.Run(source => source.Cancel(), question.withdrawal);
            }
        }
    }
}
