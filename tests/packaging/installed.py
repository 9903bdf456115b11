"""What `make install` and `make dist` give, used from outside the checkout."""

import filecmp
import os
import re
import shlex

import pytest

from support.consumer import Consumer
from support.programs import ROOT, STRICT, assert_runs_the_sprint, exported_symbols, needed_libraries, run


def install(*settings):
    run("make", "-C", ROOT, "-o", "lib", "install", *settings)


@pytest.fixture(scope="module", params=["install", "dist"])
def prefix(request, tmp_path_factory):
    """Each is moved after it was made, so no path in it can be absolute."""
    first = tmp_path_factory.mktemp(request.param)
    if request.param == "install":
        install(f"PREFIX={first}/usr")
    else:
        run("tar", "-xzf", os.environ["ARCHIVE"], "-C", first)
    [tree] = first.iterdir()
    return tree.rename(first / "moved")


@pytest.fixture
def consumer(tmp_path):
    return Consumer(tmp_path)


def pkg_config(prefix, *query):
    return shlex.split(run("pkg-config", *query, PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig"))


def compile_sprint(consumer, *flags):
    run("cc", *STRICT, "sprint.c", *flags, "-o", "sprint", cwd=consumer.folder)
    return consumer.folder / "sprint"


def needs_the_shared_library(program):
    return any("mcp_listen" in name for name in needed_libraries(program))


def test_pkg_config_links_the_shared_library_by_its_soname(prefix, consumer, transport):
    sprint = compile_sprint(consumer, *pkg_config(prefix, "--cflags", "--libs", "mcp_listen"))
    assert "libmcp_listen.so.0" in needed_libraries(sprint)
    assert_runs_the_sprint(sprint, transport=transport, LD_LIBRARY_PATH=f"{prefix}/lib")


def test_pkg_config_links_the_static_library(prefix, consumer, transport):
    sprint = compile_sprint(consumer, *pkg_config(prefix, "--cflags", "--libs", "mcp_listen_static"))
    assert not needs_the_shared_library(sprint)
    assert_runs_the_sprint(sprint, transport=transport)


def test_pkg_config_links_a_fully_static_program(prefix, consumer):
    sprint = compile_sprint(consumer, "-static", *pkg_config(prefix, "--static", "--cflags", "--libs", "mcp_listen"))
    assert needed_libraries(sprint) == []
    assert_runs_the_sprint(sprint)


def test_find_package_gives_both_libraries(prefix, consumer):
    consumer.configure(CMAKE_PREFIX_PATH=prefix, WANTED_VERSION="0.1")
    consumer.compile()

    assert_runs_the_sprint(consumer.build / "sprint")
    assert_runs_the_sprint(consumer.build / "sprint-static")
    assert not needs_the_shared_library(consumer.build / "sprint-static")
    assert exported_symbols(consumer.build / "libplugin.so") == ["main"]


def test_find_package_refuses_a_version_that_is_too_old(prefix, consumer):
    with pytest.raises(AssertionError, match="considered but not accepted"):
        consumer.configure(CMAKE_PREFIX_PATH=prefix, WANTED_VERSION="0.999")


def test_the_shared_library_exports_what_cargo_s_does_and_is_never_unmapped(prefix):
    library = prefix / "lib/libmcp_listen.so"
    assert "mcp_listen" in exported_symbols(library)
    assert exported_symbols(library) == exported_symbols(ROOT / "target/release/libmcp_listen.so")
    assert "NODELETE" in run("readelf", "--dynamic", library)


def test_mcp_tail_finds_the_library_beside_it(prefix):
    [version] = pkg_config(prefix, "--modversion", "mcp_listen")
    assert version in run(prefix / "bin/mcp-tail", "--version")


def test_the_notices_cover_what_is_linked_and_no_more(prefix):
    docs = prefix / "share/doc/mcp_listen"
    crates = set(re.findall(r"^(\S+) \d+\.\d+\.\d+\S* \(", (docs / "THIRD-PARTY-NOTICES").read_text(), re.MULTILINE))
    assert {"aws-lc-sys", "hyper", "rustls", "serde_json", "tokio", "windows-sys"} <= crates
    assert not {"cbindgen", "proptest", "syn"} & crates
    assert (docs / "LICENSE-MIT").is_file() and (docs / "LICENSE-APACHE").is_file()


def test_destdir_is_put_before_the_prefix(tmp_path):
    install(f"DESTDIR={tmp_path}/a package", "PREFIX=/opt/mcp")
    assert (tmp_path / "a package/opt/mcp/include/mcp_listen.hpp").is_file()


def test_the_library_that_is_installed_is_the_one_that_the_suites_test(tmp_path):
    install(f"PREFIX={tmp_path}")
    assert filecmp.cmp(tmp_path / "lib/libmcp_listen.so", ROOT / "target/release/libmcp_listen.so", shallow=False)


def test_cargo_s_own_library_needs_no_installing(consumer):
    built = ROOT / "target/release"
    sprint = compile_sprint(consumer, f"-I{ROOT}/include", f"-L{built}", "-lmcp_listen")
    assert "libmcp_listen.so.0" in needed_libraries(sprint)
    assert_runs_the_sprint(sprint, LD_LIBRARY_PATH=str(built))
