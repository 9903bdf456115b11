"""A user's CMake project outside the checkout, and a repository for it to fetch."""

import shutil

from support.programs import ROOT, SPRINT, run

QUICK_BUILD = {
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
    "CARGO_PROFILE_RELEASE_LTO": "off",
    "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "16",
}


def snapshot_repository(folder):
    """The URL of a repository that holds the work tree as it is now."""
    run("git", "init", "--bare", "--initial-branch=main", folder)
    git = ("git", f"--git-dir={folder}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--message=Snapshot", cwd=ROOT)
    return folder.as_uri()


class Consumer:
    def __init__(self, folder):
        self.folder = folder
        self.build = folder / "build"
        for source in (SPRINT, ROOT / "examples/example.h", ROOT / "tests/packaging/consumer/CMakeLists.txt"):
            shutil.copy(source, folder)

    def configure(self, **settings):
        run("cmake", "-S", self.folder, "-B", self.build, *(f"-D{name}={value}" for name, value in settings.items()))

    def compile(self, **env):
        run("cmake", "--build", self.build, **env)
