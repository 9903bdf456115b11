"""One story that every real authorization server has to go through."""

import json
import shutil

from support import servers
from support.browser import Browser
from support.library import Client
from support.protected import age, needs_sign_in, no_browser
from support.values import OFFLINE, resynced
from support.waiting import wait_until

# Of an access token. It really expires once in the story.
LIFETIME_S = 6


def read_board(client):
    assert client.read(servers.BOARD, bypass_cache=True).text == servers.board_text()


def live_a_whole_life(url, folder, **oauth):
    store, copy = folder / "grants", folder / "copy"

    def new_client(store_dir=store):
        return Client.http(url, oauth={"store_dir": store_dir, **oauth})

    def grant_file(store_dir=store):
        return next(store_dir.glob("*.json"))

    def stored():
        return json.loads(grant_file().read_text())["contents"]

    # A watch waits for the sign-in.
    client, browser = new_client(), Browser()
    watch = client.watch(servers.BOARD, min_backoff_ms=600_000, max_backoff_ms=600_000)
    event = watch.next()
    assert (event, event.error.needs_sign_in) == (OFFLINE, True)
    client.sign_in(browser)
    assert resynced(servers.BOARD) in watch.until_synced()
    watch.close()
    first = stored()

    # The token is refreshed as it expires, and a later run finds the new one.
    shutil.copytree(store, copy)
    wait_until(lambda: read_board(client) or stored()["grant"]["refresh_token"] != first["grant"]["refresh_token"])
    later = new_client()
    later.sign_in(no_browser)
    read_board(later)
    for each in (client, later):
        each.close()

    # A copy of the store replays the spent refresh token. Some servers then end the whole grant.
    age(grant_file(copy), -1)
    client = new_client(copy)
    with needs_sign_in():
        read_board(client)

    # The registration still serves for the next sign-in.
    client.sign_in(browser)
    assert browser.asked["client_id"] == first["registration"]["client"]["id"]
    read_board(client)

    # Signing out revokes the grant, so a copy of it is worthless too.
    shutil.copy(grant_file(copy), grant_file())
    client.sign_out()
    age(grant_file(), -1)
    for each in (client, new_client()):
        with needs_sign_in():
            read_board(each)

    # A registration that the server does not know is replaced before the browser opens.
    if not oauth.get("client_id"):
        grant_file().write_text(grant_file().read_text().replace(browser.asked["client_id"], "deleted"))
        client = new_client()
        client.sign_in(browser)
        read_board(client)
