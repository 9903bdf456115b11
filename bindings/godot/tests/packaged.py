"""The addon, unzipped into a copy of the demo project outside the checkout, in a real Godot. See mk/godot.mk."""

import configparser
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.abi import ROOT
from support.servers import command

HERE = Path(__file__).resolve().parent
(BOARD_SERVER,) = command("rust")
# What OS.shell_open runs on Linux. The test's authorization server redirects at once, with no form.
BROWSER = f"""#!{sys.executable}
import sys, urllib.request
urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(sys.argv[1])
"""


class Project:
    def __init__(self, home):
        self.folder = home / "project"
        shutil.copytree(ROOT / "examples/godot", self.folder, ignore=shutil.ignore_patterns(".godot", "addons"))
        with zipfile.ZipFile(os.environ["ADDON"]) as addon:
            addon.extractall(self.folder)
        for script in HERE.glob("*.gd"):
            shutil.copy(script, self.folder)
        (home / "xdg-open").write_text(BROWSER)
        (home / "xdg-open").chmod(0o755)
        self.environment = {
            "HOME": str(home),
            "PATH": f"{home}:/usr/bin:/bin",
            "BOARD_SERVER": BOARD_SERVER,
            "MIRROR_SERVER": os.environ["MIRROR_SERVER"],
        }

    def godot(self, *arguments, **variables):
        """Godot's exit status says little, so no error or warning may be in its output."""
        line = [shutil.which(os.environ["GODOT"]), "--headless", "--max-fps", "200", "--path", self.folder, *arguments]
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(["timeout", "240", *line], env=self.environment | variables, **merged) as godot:
            output = ""
            for printed in godot.stdout:
                output += printed
                # A test that has failed may wait for ever, so only the lines that tell where are read.
                if re.search("ERROR|WARNING", printed):
                    threading.Timer(1, godot.terminate).start()
        assert godot.returncode == 0 and not re.search("ERROR|WARNING", output), output
        return output

    def write_scene(self, name, script, children=""):
        """The root has the script. The children may use the addon's, as the resources "client" and "watch"."""
        addon = {node: f"addons/mcp_listen/mcp_{node}.gd" for node in ("client", "watch")}
        lines = ["[gd_scene format=3]"]
        for key, path in (addon | {"root": script}).items():
            lines.append(f'[ext_resource type="Script" path="res://{path}" id="{key}"]')
        lines += ['[node name="Root" type="Node"]', 'script = ExtResource("root")', children]
        (self.folder / name).write_text("\n".join(lines))

    def run_tests(self, script, *arguments, **variables):
        self.write_scene("tests.tscn", script)
        output = self.godot(*arguments, "res://tests.tscn", **variables)
        expected = re.findall(r"^func (test_\w+)", (HERE / script).read_text(), re.MULTILINE)
        assert re.findall(r"^finished (\w+)", output, re.MULTILINE) == expected


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("godot"))
    # Godot crashes if it quits just after finding any new extension (godotengine/godot#111048), so it is told of ours.
    (made.folder / ".godot").mkdir()
    (made.folder / ".godot/extension_list.cfg").write_text("res://addons/mcp_listen/mcp_listen.gdextension\n")
    made.godot("--import")
    return made


def test_as_a_game(project):
    project.run_tests("as_a_game.gd")


def test_as_the_editor(project):
    project.run_tests("as_the_editor.gd", "--editor")


def test_the_demo(project):
    serve = [os.environ["FOLDER_SERVER"], project.folder / "assets", "--http", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            project.run_tests("in_the_demo.gd", FOLDER_URL=server.stdout.readline().strip())
        finally:
            server.kill()


def test_the_readmes_example_prints_the_change(project):
    (shown,) = re.findall(r"```gdscript\n(.*?)```", (project.folder / "addons/mcp_listen/README.md").read_text(), re.S)
    # The example would run for ever.
    ending = """\t$McpClient/McpWatch.changed.connect(func(_uri, it): if "[x] ship" in it.text: get_tree().quit())\n"""
    (project.folder / "readme.gd").write_text(shown.replace("\tvar done", f"{ending}\tvar done"))
    nodes = f"""\
[node name="McpClient" type="Node" parent="."]
script = ExtResource("client")
command = PackedStringArray("{BOARD_SERVER}")
[node name="McpWatch" type="Node" parent="McpClient"]
script = ExtResource("watch")
uris = PackedStringArray("board://sprint")
"""
    project.write_scene("readme.tscn", "readme.gd", nodes)
    assert "board://sprint\n[ ] design\n[ ] build\n[x] ship" in project.godot("res://readme.tscn")


def test_all_that_is_public_has_help(project, tmp_path):
    project.godot("--doctool", tmp_path, "--gdscript-docs", "res://addons/mcp_listen")
    for name in ("McpClient", "McpWatch", "McpResult", "McpItem", "McpError"):
        page = ElementTree.parse(tmp_path / f"{name}.xml").getroot()
        entries = [entry for kind in ("method", "member", "signal", "constant") for entry in page.iter(kind)]
        public = {entry.get("name"): "".join(entry.itertext()).strip() for entry in entries}
        assert page.findtext("brief_description").strip() and public
        assert [entry for entry, words in public.items() if not words and not entry.startswith("_")] == []


def test_the_manifest_names_each_platforms_library(project):
    addon = project.folder / "addons/mcp_listen"
    manifest = configparser.ConfigParser()
    manifest.read(addon / "mcp_listen.gdextension")
    present = [path for path in (addon / path.strip('"') for path in manifest["libraries"].values()) if path.exists()]
    assert sorted(path.suffixes[0][1:] for path in present) == sorted(os.environ["PLATFORMS"].split())
