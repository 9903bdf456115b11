// Runs every public method of the classes named ...Tests, or those whose name holds the first argument.
using System.Reflection;

if (args.Contains(McpListen.Tests.HostTests.ScriptArgument))
{
    McpListen.Tests.HostTests.LeaveWatchesOpen();
    return 0;
}

var tests = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
    .Where(test => args.Length == 0 || test.Name.Contains(args[0]))
    .ToList();

var failed = 0;
foreach (var test in tests)
{
    try
    {
        await Soon(Task.Run(() => test.Invoke(null, null) as Task ?? Task.CompletedTask));
        That(McpListen.McpClient.Shutdown(Patience), "the library shuts down");
        Console.WriteLine($"ok {test.Name}");
    }
    catch (Exception failure)
    {
        failed++;
        Console.WriteLine($"FAILED {test.Name}: {failure}");
    }
}
Console.WriteLine($"{tests.Count - failed} passed, {failed} failed");
return failed == 0 && tests.Count > 0 ? 0 : 1;
