"""The Unity package, unpacked outside the checkout, compiled as Unity would, and run on Mono. See mk/unity.mk."""

import json
import os
import platform
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.servers import HttpServer, command

HERE = Path(__file__).resolve().parent
DOTNET = Path(os.environ["DOTNET"]).resolve()
(BOARD_SERVER,) = command("rust")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unity")
    with tarfile.open(os.environ["PACKAGE"]) as archive:
        archive.extractall(folder, filter="data")
    return folder / "package"


def compile_assembly(output, sources, references, *flags):
    """With Unity's language level and API profile, no nullable context, and no warning allowed."""
    compiler = max(DOTNET.parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    profile = max(DOTNET.parent.glob("packs/NETStandard.Library.Ref/*/ref/netstandard2.1/netstandard.dll"))
    settings = ["-nologo", "-langversion:9.0", "-warnaserror", "-define:UNITY_2021_2_OR_NEWER", f"-out:{output}"]
    settings += [f"-target:{'exe' if output.suffix == '.exe' else 'library'}", *flags]
    libraries = [profile, *(output.with_name(f"{name}.dll") for name in references)]
    subprocess.run([DOTNET, compiler, *settings, *(f"-reference:{each}" for each in libraries), *sources], check=True)


@pytest.fixture(scope="module")
def run_scene(package):
    built = package.parent
    compile_assembly(built / "UnityApi.dll", [HERE / "UnityApi.cs"], [])
    for folder in (package / "Runtime", package / "Editor"):
        (asmdef,) = (json.loads(file.read_text()) for file in folder.glob("*.asmdef"))
        references = ["UnityApi", *asmdef.get("references", [])]
        unsafe = f"-unsafe{'+' if asmdef.get('allowUnsafeCode') else '-'}"
        compile_assembly(built / f"{asmdef['name']}.dll", folder.rglob("*.cs"), references, unsafe)
    scripts = [HERE / "Scenes.cs", *package.glob("Samples~/*/*.cs")]
    compile_assembly(built / "Scenes.exe", scripts, ["UnityApi", "McpListen"])
    environment = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": str(package / f"Plugins/{platform.machine()}-linux")}

    def run(scene, server=BOARD_SERVER, reloads=1):
        subprocess.run(["mono", built / "Scenes.exe", scene, server, str(reloads)], env=environment, check=True)

    return run


def test_the_readmes_sample_shows_the_servers_image(package, run_scene):
    (shown,) = re.findall(r"```csharp\n(.*?)```", (package / "README.md").read_text(), re.DOTALL)
    (sample,) = json.loads((package / "package.json").read_text())["samples"]
    assert shown == (package / sample["path"] / "LiveTexture.cs").read_text()
    with HttpServer("rust") as server:
        run_scene("TheSampleShowsTheServersImage", server.url)


def test_ten_script_reloads_with_open_watches_leave_no_thread(run_scene):
    run_scene("TheEditorPumpsAndClosesItsClientsBeforeAReload", reloads=10)


@pytest.mark.parametrize(
    "scene",
    [
        "AnEditorToolsClientOutlivesAPlay",
        "APlayerClosesItsClientsWhenItQuits",
        "AFrameKeepsToItsBudgetHoweverOftenPlayBegins",
        "AHandlersExceptionReachesTheConsole",
    ],
)
def test_scene(run_scene, scene):
    run_scene(scene)


def test_every_asset_has_a_guid_of_its_own(package):
    imported = {path for path in package.rglob("*") if "~" not in str(path.relative_to(package))}
    metas = {path for path in imported if path.suffix == ".meta"}
    assert {meta.with_suffix("") for meta in metas} == imported - metas
    assert len({re.search(r"^guid: [0-9a-f]{32}$", meta.read_text(), re.MULTILINE)[0] for meta in metas}) == len(metas)


def test_each_system_loads_only_its_own_library(package):
    expected = {"x86_64-linux": ["Linux", "Linux64"], "x86_64-windows": ["Windows", "Win64"], "aarch64-linux": []}
    for name in expected.keys() & os.environ["PLATFORMS"].split():
        (meta,) = package.glob(f"Plugins/{name}/*.meta")
        assert re.findall(r"(?:OS|Standalone): (\w+)", meta.read_text()) == expected[name]
