"""Learns where kube-scheduler would allow a pod, without letting it place the pod."""

import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

from testbed import LOOPBACK, Json
from testbed.serving import LoopbackServer


class VetoingExtender(LoopbackServer):
    """A filter extender is offered the nodes that passed every built-in filter, if any did.

    This one notes them and rejects them all.
    """

    def __init__(self) -> None:
        super().__init__(_Handler)
        self.feasible_nodes: dict[str, list[str]] = {}  # By the pod's name.

    @property
    def configuration(self) -> Json:
        url = f"http://{LOOPBACK}:{self.port}"
        return {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}


class _Handler(BaseHTTPRequestHandler):
    server: VetoingExtender

    def do_POST(self) -> None:
        offer = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.feasible_nodes[offer["Pod"]["metadata"]["name"]] = offer["NodeNames"]
        vetoes = dict.fromkeys(offer["NodeNames"], "node(s) would do")
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(json.dumps({"NodeNames": [], "FailedNodes": vetoes}).encode())

    def log_message(self, format: str, *args: object) -> None:
        """Offers are kept, not logged."""
