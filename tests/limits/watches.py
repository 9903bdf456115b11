"""The cost of many watches on one client grows no faster than their number."""

from pathlib import Path

from support.steps import OLDER, numbered
from support.values import updated


def library_cpu_s():
    """Of this process's threads that are the library's."""
    threads = [task for task in Path("/proc/self/task").iterdir() if (task / "comm").read_text().startswith("mcp-")]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def cpu_s_for_one_change_each(server, count):
    client, uris = server.client(), numbered(count)
    watches = [client.watch(uri, no_polling=True) for uri in uris]
    for watch in watches:
        watch.until_synced()
    before = library_cpu_s()
    server.touch(*uris)
    assert [watch.next() for watch in watches] == list(map(updated, uris))
    return library_cpu_s() - before


def test_6000_watches_on_an_older_server_get_one_change_each_in_linear_time(scripted):
    tenth, full = (cpu_s_for_one_change_each(scripted("stdio", revision=OLDER), count) for count in (600, 6000))
    assert full < 40 * tenth
