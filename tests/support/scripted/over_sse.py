"""The HTTP+SSE transport of 2024: a GET stream is a session, and carries the responses to what is POSTed."""

from support.scripted.exchange import Exchange


class SseExchange(Exchange):
    """A POST that has been accepted. All that the server says goes to the session's stream."""

    def __init__(self, post, stream):
        super().__init__(post.message)
        self.connection = stream.connection
        self.headers = post.headers
        self.path = post.path
        self.body = post.body
        self.session_id = post.path
        self.frame = stream.frame
        self.write = stream.write
        self.drop = stream.drop

    def conclude(self, message, status=None):
        """`status` means something only on Streamable HTTP."""
        self.concluded = True
        self.send(message)

    def accept(self):
        self.concluded = True


class SseSessions:
    def __init__(self):
        # By the path that each session's messages are POSTed to.
        self.streams = {}
        self.endpoint = "/messages?session={}"

    def receive(self, request, dispatch):
        stream = self.streams.get(request.path)
        if request.verb == "GET":
            endpoint = self.endpoint.format(len(self.streams))
            self.streams[endpoint] = request
            request.write(f"event: endpoint\ndata: {endpoint}\n\n".encode())
        elif stream and stream.is_open and not stream.connection.is_cut:
            request.respond(202, b"Accepted")
            dispatch(SseExchange(request, stream))
        else:
            request.respond(405 if request.path == "/mcp" else 404)
