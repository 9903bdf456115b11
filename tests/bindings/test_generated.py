"""What `make header` writes into the bindings is current, and follows the header."""

from bindings.generator.regions import regenerated
from bindings.header import HEADER


def test_the_generated_regions_are_current():
    stale = [path.name for path, text in regenerated() if text != path.read_text()]
    assert stale == [], "run `make header`"


def test_a_new_option_reaches_each_language_with_no_edit():
    header = HEADER.read_text().replace("} mcp_watch_options;", "  int32_t nap_time_ms;\n} mcp_watch_options;")
    texts = {path.name: text for path, text in regenerated(header)}
    assert "raw.nap_time_ms = options.nap_time ?" in texts["mcp_listen.hpp"]
    assert "raw.nap_time_ms = milliseconds(o.NapTime)" in texts["watch.go"]
    assert "native.nap_time_ms = milliseconds(napTime)" in texts["WatchOptions.swift"]
