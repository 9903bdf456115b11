"""Writes the options, fields and enums of the C++, Go and Swift bindings from the header. `make header` runs it."""

from bindings.generator.regions import regenerated

for path, text in regenerated():
    if text != path.read_text(encoding="utf-8"):
        path.write_text(text, encoding="utf-8")
