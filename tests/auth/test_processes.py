"""Eight processes share one grant whose refresh token rotates, and which dies if one is used twice."""

import itertools
import json
import random
import subprocess
import time
from collections import defaultdict

import pytest

from support.abi import ROOT

PROCESSES = 8
EXPIRIES = 100
NUMBERS = itertools.count()


class Reader:
    def __init__(self, site):
        self.name = str(next(NUMBERS))
        command = [ROOT / "target/auth/reader", site.server.url, site.store_dir, self.name]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def begin(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def outcome(self):
        return self.process.stdout.readline().strip()

    def kill(self):
        with self.process:
            self.process.kill()


@pytest.fixture
def readers(site):
    site.signed_in()
    readers = [Reader(site) for _ in range(PROCESSES)]
    yield readers
    for reader in readers:
        reader.kill()


def test_each_expiry_costs_one_refresh(site, readers):
    for _ in range(EXPIRIES):
        site.issuer.expire_access_tokens()
        for reader in readers:
            reader.begin()
        assert [reader.outcome() for reader in readers] == ["ok"] * PROCESSES
    assert len(site.issuer.seen("refresh_token")) == EXPIRIES


def test_only_a_kill_between_a_refresh_and_its_save_signs_them_out(site, readers):
    chance, killed, sign_outs = random.Random(1), set(), 0
    for _ in range(EXPIRIES):
        site.issuer.expire_access_tokens()
        for reader in readers:
            reader.begin()
        # This is the random moment of the kills. It waits for nothing.
        time.sleep(chance.uniform(0, 0.02))
        victims = chance.sample(readers, 2)
        for victim in victims:
            victim.kill()
            killed.add(victim.name)
            readers.remove(victim)
        outcomes = {reader.outcome() for reader in readers}
        readers.extend(Reader(site) for _ in victims)
        assert json.loads(site.grant_file.read_text())["version"] == 1
        if outcomes != {"ok"}:
            assert outcomes <= {"ok", "signed out"}
            assert site.issuer.grants[-1].is_revoked
            sign_outs += 1
            site.issuer.expire_access_tokens()
            site.signed_in()

    users = defaultdict(list)
    for asked in site.issuer.seen("refresh_token"):
        users[asked["refresh_token"]].append(asked.get("process"))
    replays = [names for token, names in users.items() if token in site.issuer.issued and len(names) > 1]
    # The server had the request of a process that did not live to save the answer.
    assert all(killed & set(names[:2]) for names in replays)
    assert sign_outs <= len(replays)
    print(f"{len(killed)} kills, {sign_outs} of them between a refresh and its save")
