#nullable enable
using System;

namespace McpListen.Interop
{
    // For a handler's exception that no task can carry. It must neither unwind into the library nor be lost.
    internal sealed class ExceptionReporter
    {
        private readonly Action<Exception> report;

        public ExceptionReporter(Action<Exception>? report) => this.report = report ?? HostDefaults.Report;

        public void Run<T>(Action<T> handler, T argument)
        {
            try
            {
                handler(argument);
            }
            catch (Exception failure)
            {
                Report(failure);
            }
        }

        private void Report(Exception failure)
        {
            try
            {
                report(failure);
            }
            catch (Exception second)
            {
                HostDefaults.Report(new AggregateException(failure, second));
            }
        }
    }
}
