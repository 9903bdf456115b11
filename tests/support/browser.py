"""Plays the user's browser: follows redirects, keeps cookies, and submits whatever form a page shows."""

import http.client
import ssl
import subprocess
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from support.waiting import PATIENCE_S

# What the user types. Keycloak's consent form has a button named `accept`.
TYPED = {"login": "ada", "username": "ada", "password": "pw", "accept": "Yes"}
MOST_STEPS = 20


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class _FirstForm(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.action, self.fields, self._is_over = None, {}, False
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        if tag == "form" and not self._is_over:
            self.action = attributes.get("action", "")
        elif not self._is_over and (name in TYPED or attributes.get("type") == "hidden"):
            self.fields[name] = TYPED.get(name, attributes.get("value", ""))

    def handle_endtag(self, tag):
        self._is_over |= tag == "form"


class Browser:
    """It is an `on_url` function. It goes nowhere but to this machine."""

    def __init__(self, ca_file=None):
        self.opened = []
        self.user_codes = []
        self.page = None
        self._ca_file = ca_file
        self._cookies = {}

    def __call__(self, url, user_code=None):
        self.opened.append(url)
        self.user_codes.append(user_code)
        self.visit(url)

    @property
    def asked(self):
        """The parameters of the last URL that was opened."""
        return query_of(self.opened[-1])

    def visit(self, url, stop_at=None):
        """Gives the URL at which it ends up. One that starts with `stop_at` is not loaded, as on another machine."""
        form = None
        for _ in range(MOST_STEPS):
            if stop_at and url.startswith(stop_at):
                return url
            response = self._load(url, form)
            found = _FirstForm(self.page)
            if location := response.headers["Location"]:
                url, form = urljoin(url, location), None
            elif found.action is not None:
                url, form = urljoin(url, found.action), urlencode(found.fields)
            else:
                self.status = response.status
                return url
        raise AssertionError(f"the browser goes round in circles at {url}: {self.page}")

    def redirect_of(self, url):
        """The URL to which an authorization request sends the browser back."""
        return self.visit(url, stop_at=query_of(url)["redirect_uri"])

    def _load(self, url, form):
        parts = urlsplit(url)
        assert parts.hostname in ("127.0.0.1", "localhost"), url
        if parts.scheme == "https":
            context = ssl.create_default_context(cafile=self._ca_file)
            connection = http.client.HTTPSConnection(parts.netloc, timeout=PATIENCE_S, context=context)
        else:
            connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_S)
        # Keycloak marks its cookies as Secure even over http, so no attribute is honored.
        headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in self._cookies.items() if value)}
        headers |= {} if form is None else {"Content-Type": "application/x-www-form-urlencoded"}
        try:
            connection.request("GET" if form is None else "POST", f"{parts.path or '/'}?{parts.query}", form, headers)
            response = connection.getresponse()
            self.page = response.read().decode()
        finally:
            connection.close()
        self._cookies.update(
            cookie.split(";")[0].split("=", 1) for cookie in response.headers.get_all("Set-Cookie", [])
        )
        return response


def run_with_browser(*command, **how):
    """Runs the sign-in example, and opens each URL that it shows. Gives the browser, and the rest of the output."""
    browser, rest = Browser(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **how) as process:
        for line in process.stdout:
            if line.startswith("Open "):
                browser(line.split()[1])
            else:
                rest.append(line)
    assert process.returncode == 0
    return browser, "".join(rest).strip()
