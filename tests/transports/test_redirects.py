"""A redirect is followed within the server's origin, and nowhere else."""

import pytest

from support.abi import Status
from support.library import fails
from support.steps import BOARD, LISTEN, assert_live_and_empty

SECRET = {"X-Api-Key": "secret"}


def redirect(server, status, location):
    def redirect_the_endpoint(request):
        if request.path == "/mcp":
            request.respond(status, headers={"Location": location})
        else:
            server.serve(request)

    server.on("*", redirect_the_endpoint)


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("absolute", [False, True])
def test_a_redirect_is_followed_with_body_and_headers(http_server, status, absolute):
    redirect(http_server, status, f"{http_server.url}/" if absolute else "/mcp/")
    assert_live_and_empty(http_server.client(headers=SECRET).listen(BOARD), http_server)
    first, second = http_server.seen(LISTEN)
    assert (second.verb, second.path, second.body) == ("POST", "/mcp/", first.body)
    assert (second.headers["X-Api-Key"], second.headers["Mcp-Method"]) == ("secret", LISTEN)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_to_another_origin_is_refused(http_server, scripted, status):
    elsewhere = scripted("http")
    redirect(http_server, status, elsewhere.url)
    with fails(Status.PROTOCOL, "redirect") as error:
        http_server.client(headers=SECRET).listen(BOARD)
    assert not error.retryable
    assert elsewhere.connection_count == 0


def test_a_redirect_does_not_turn_a_post_into_a_get(http_server):
    redirect(http_server, 303, "/sign-in")
    with fails(Status.PROTOCOL, "redirect"):
        http_server.client().listen(BOARD)
    assert http_server.seen("GET") == []


def test_redirects_in_a_circle_stop_after_five(http_server):
    redirect(http_server, 307, "/mcp")
    with fails(Status.LIMIT, "redirect"):
        http_server.client().listen(BOARD)
    assert len(http_server.requests) == 1 + 5
