namespace McpListen.Tests;

internal static class Expect
{
    public static readonly TimeSpan Patience = TimeSpan.FromMinutes(5);

    public static void That(bool holds, string claim)
    {
        if (!holds)
        {
            throw new InvalidOperationException($"It is not so that {claim}.");
        }
    }

    public static void Equal<T>(T expected, T actual) => That(Equals(expected, actual), $"'{actual}' is '{expected}'");

    public static void Same<T>(T[] expected, IEnumerable<T> actual) =>
        Equal(string.Join(", ", expected), string.Join(", ", actual));

    public static void Contains(string part, string? text) =>
        That(text?.Contains(part) == true, $"'{text}' has '{part}'");

    public static async Task<T> Throws<T>(Func<Task> action) where T : Exception
    {
        try
        {
            await action();
        }
        catch (T failure)
        {
            return failure;
        }
        throw new InvalidOperationException($"No {typeof(T).Name} was thrown.");
    }

    public static async Task<McpException> Fails(ErrorKind kind, Func<Task> action)
    {
        var failure = await Throws<McpException>(action);
        Equal(kind, failure.Kind);
        return failure;
    }

    public static async Task Soon(Task task)
    {
        That(await Task.WhenAny(task, Task.Delay(Patience)) == task, "it finished in time");
        await task;
    }

    public static async Task Until(Func<bool> condition)
    {
        while (!condition())
        {
            await Task.Delay(5);
        }
    }
}
