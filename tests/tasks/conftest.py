"""Fixtures for the tests of tasks."""

from real.conftest import deploy, real  # noqa: F401 (fixtures)
