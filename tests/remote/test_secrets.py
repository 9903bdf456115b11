"""No token, header value, password or query string shows in an error or a log, even if the server sends it back."""

import base64
import json

import pytest

from support.abi import LogLevel, McpError, Status
from support.library import Client, fails, shut_down
from support.values import OFFLINE

TOKEN, KEY, PASSWORD, QUERY = "token-71ad9c", "key-40be12", "password-93f0", "query-5c77e1"
SECRETS = (TOKEN, KEY, PASSWORD, QUERY, base64.b64encode(f"me:{PASSWORD}".encode()).decode())


def with_secrets(url):
    return url.replace("//", f"//me:{PASSWORD}@") + f"?page=1&api_key={QUERY}"


def echo(request):
    """What was sent, both whole and picked apart, as a careless server quotes it."""
    return f"{request.path} {request.headers['Authorization']} {request.headers['X-Key']} / {TOKEN} {QUERY} {PASSWORD}"


def assert_no_secret_in(*said):
    assert [secret for secret in SECRETS if secret in json.dumps(said)] == []


class Host:
    """Gives a client every kind of secret, and keeps all that it logs."""

    def __init__(self, url, **options):
        self.log = []
        logging = {"log_level": LogLevel.DEBUG, "on_log": lambda _level, line: self.log.append(line)}
        self.client = Client.http(with_secrets(url), **logging, **options)

    @classmethod
    def with_callback(cls, url):
        return cls(url, headers={"X-Key": KEY}, on_token=lambda _challenge, reply: reply.send(TOKEN))

    @classmethod
    def with_header(cls, url):
        return cls(url, headers={"X-Key": KEY, "Authorization": f"Bearer {TOKEN}"})

    def assert_fails_discreetly(self):
        with pytest.raises(McpError) as failure:
            self.client.listen("note://a")
        event = self.client.watch("note://a").next()
        assert event == OFFLINE
        shut_down()
        assert_no_secret_in(self.log, *([error.message, error.data] for error in (failure.value, event.error)))


FAILURES = {
    "a JSON-RPC error": lambda request: request.refuse(-32000, echo(request), {"request": echo(request)}),
    "a 401": lambda request: request.respond(401, echo(request).encode(), {"WWW-Authenticate": f"Bearer {TOKEN}"}),
    "a 500": lambda request: request.respond(500, echo(request).encode(), {"Content-Type": "text/plain"}),
    "a web page": lambda request: request.respond(200, echo(request).encode(), {"Content-Type": "text/html"}),
    "a frame that is not JSON": lambda request: (request.send(echo(request).encode()), request.finish()),
    "a redirect elsewhere": lambda request: request.respond(
        307, headers={"Location": f"https://{request.headers['Host']}{request.path}"}
    ),
    "a redirect to itself": lambda request: request.respond(307, headers={"Location": request.path}),
    "a dropped connection": lambda request: request.drop(),
}


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("make_host", [Host.with_callback, Host.with_header], ids=["callback", "header"])
def test_no_secret_shows_after(http_server, make_host, failure):
    http_server.on("*", FAILURES[failure])
    make_host(http_server.url).assert_fails_discreetly()
    assert echo(http_server.requests[0]).startswith(f"/mcp?page=1&api_key={QUERY} Bearer {TOKEN} {KEY}")


def test_no_secret_shows_when_nobody_listens(http_server):
    http_server.stop()
    Host.with_callback(http_server.url).assert_fails_discreetly()


def test_no_secret_shows_when_tls_fails(nginx):
    Host.with_callback(nginx().url).assert_fails_discreetly()


def test_no_secret_shows_in_the_error_that_ends_a_stream(http_server):
    sub = Host.with_callback(http_server.url).client.listen("note://a")
    FAILURES["a JSON-RPC error"](http_server.expect("subscriptions/listen"))
    with fails(Status.LOST) as error:
        sub.next()
    assert_no_secret_in(error.message, error.data)


def test_a_urls_password_is_sent_as_basic_authentication_and_hidden_in_that_form(http_server):
    http_server.on("*", lambda request: request.refuse(-32000, f"not {request.headers['Authorization']}"))
    Host(http_server.url).assert_fails_discreetly()
    assert http_server.requests[0].headers["Authorization"] == f"Basic {SECRETS[-1]}"


def test_a_token_stays_secret_after_it_is_replaced(http_server):
    tokens = iter([TOKEN, "its-successor"])
    http_server.once("*", lambda request: request.respond(401))
    http_server.on("*", lambda request: request.refuse(-32000, f"{TOKEN} was revoked"))
    with fails(Status.REJECTED, "was revoked") as error:
        http_server.client(on_token=lambda _challenge, reply: reply.send(next(tokens))).listen("note://a")
    assert_no_secret_in(error.message)


@pytest.mark.parametrize(
    "quote",
    [
        lambda request, text: request.respond(500, text.encode()),
        lambda request, text: request.refuse(-32000, text),
        lambda request, text: request.send(text.encode()),
        lambda request, text: request.answer({"tools": text}),
    ],
    ids=["a body", "an error", "a frame", "a result of the wrong type"],
)
def test_a_long_token_is_not_shown_in_part_where_a_servers_words_are_cut(http_server, quote):
    long_token = "eyJhbGciOi" * 500
    http_server.on("*", lambda request: quote(request, f"refused: {long_token}"))
    with pytest.raises(McpError) as failure:
        http_server.client(headers={"Authorization": f"Bearer {long_token}"}).list_tools()
    assert long_token[:10] not in failure.value.message


def test_a_token_is_hidden_in_the_escapes_that_json_allows(http_server):
    def refuse_as_php_and_gson_write(request):
        error = json.dumps(request.error(-32000, "refused", {"token": "c2Vj/cmV0=="}))
        request.conclude(error.replace("/", "\\/").replace("=", "\\u003d").encode())

    http_server.on("*", refuse_as_php_and_gson_write)
    with fails(Status.REJECTED) as error:
        http_server.client(headers={"X-Key": "c2Vj/cmV0=="}).listen("note://a")
    assert error.data == {"token": "[hidden]"}


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/mcp", "http://127.0.0.1:port/mcp", "//127.0.0.1/mcp"])
def test_a_url_that_is_refused_is_not_quoted_with_its_secrets(url):
    with fails(Status.INVALID) as error:
        Client.http(with_secrets(url))
    assert_no_secret_in(error.message)


def test_a_header_that_is_refused_is_named_without_its_value(http_server):
    with fails(Status.INVALID, "X-Key") as error:
        http_server.client(headers={"X-Key": f"{KEY}\n"})
    assert_no_secret_in(error.message)


def test_short_values_do_not_garble_a_message(http_server):
    http_server.on("*", lambda request: request.refuse(-32000, "line 1 is not a task"))
    with fails(Status.REJECTED, "line 1 is not a task"):
        http_server.client(headers={"X-Version": "1", "X-Mode": "a"}).listen("note://a")
