import sys

import mcp_listen

with mcp_listen.Client.stdio(sys.argv[1:]) as client:
    for event in client.watch("board://sprint", fetch=True):
        if event.result:
            print(event.result.text, flush=True)
        elif event.error:
            print(event.error, file=sys.stderr)  # The watch goes on.
