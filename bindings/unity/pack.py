"""Writes the Unity package: this folder's `package`, the C# binding's sources, the libraries, and a .meta for each."""

import argparse
import hashlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CSHARP = HERE.parent / "csharp"
# Unity's names for a platform's processor, for the editor's system and for the player.
TARGETS = {
    "x86_64-linux": ("x86_64", "Linux", "Linux64"),
    "x86_64-windows": ("x86_64", "Windows", "Win64"),
    "x86_64-macos": ("x86_64", "OSX", "OSXUniversal"),
    "aarch64-macos": ("ARM64", "OSX", "OSXUniversal"),
}


def plugin_settings(platform: str) -> str:
    """Without these, Unity would load every system's library on every system."""
    rows: list[tuple[str, int, dict[str, str]]] = [("Any: ", 0, {})]
    if platform in TARGETS:
        processor, system, player = TARGETS[platform]
        rows.append(("Editor: Editor", 1, {"CPU": processor, "DefaultValueInitialized": "true", "OS": system}))
        rows.append((f"Standalone: {player}", 1, {"CPU": processor}))
    lines = ["PluginImporter:", "  serializedVersion: 2", "  platformData:"]
    for target, enabled, settings in rows:
        lines += ["  - first:", f"      {target}", "    second:", f"      enabled: {enabled}"]
        lines += ["      settings:" if settings else "      settings: {}"]
        lines += [f"        {name}: {value}" for name, value in settings.items()]
    return "\n".join(lines) + "\n"


def write_meta_files(package: Path) -> None:
    """Unity ignores a packaged asset that has no .meta. A GUID goes by the path, so references survive an upgrade."""
    for asset in list(package.rglob("*")):
        path = asset.relative_to(package)
        # Unity imports nothing from such a folder.
        if path.parts[0].endswith("~"):
            continue
        guid = hashlib.sha256(f"mcp-listen/{path.as_posix()}".encode()).hexdigest()[:32]
        meta = f"fileFormatVersion: 2\nguid: {guid}\n"
        if asset.is_dir():
            meta += "folderAsset: yes\n"
        elif path.parts[0] == "Plugins":
            meta += plugin_settings(asset.parent.name)
        asset.with_name(f"{asset.name}.meta").write_text(meta)


def assemble(package: Path, version: str, libraries: list[list[str]], licences: list[str]) -> None:
    shutil.copytree(HERE / "package", package)
    shutil.copytree(
        CSHARP / "McpListen",
        package / "Runtime",
        ignore=shutil.ignore_patterns("*.csproj", "bin", "obj"),
        dirs_exist_ok=True,
    )
    copies = [(HERE / "README.md", "README.md"), (CSHARP / "README.md", "Documentation~/csharp.md")]
    copies += [(Path(file), f"Plugins/{platform}/{Path(file).name}") for platform, file in libraries]
    copies += [(Path(file), f"Licenses/{Path(file).name}") for file in licences]
    for source, name in copies:
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, package / name)
    manifest = package / "package.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": version}, indent=2) + "\n")
    write_meta_files(package)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--version", required=True)
    parser.add_argument("--library", nargs=2, action="append", required=True, metavar=("PLATFORM", "FILE"))
    parser.add_argument("--licences", nargs="+", required=True)
    arguments = parser.parse_args()
    arguments.archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        assemble(Path(folder, "package"), arguments.version, arguments.library, arguments.licences)
        with tarfile.open(arguments.archive, "w:gz", compresslevel=6) as archive:
            archive.add(Path(folder, "package"), "package")
