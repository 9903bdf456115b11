"""A user's CMake project, outside the checkout."""

import shutil

from support.programs import ROOT, SPRINT, run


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
