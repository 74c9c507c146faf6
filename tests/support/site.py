"""A small web server for a sandbox to run, with the standard library alone. It prints its port."""

import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        self.send_response(302 if self.path == "/away" else 200)
        if self.path == "/away":
            self.send_header("location", f"http://{self.headers['host']}/there?a=1")
            self.send_header("set-cookie", "own=1; Domain=localhost")
        self.end_headers()
        if self.path == "/stream":
            self.wfile.write(b"first\n")
            while not os.path.exists("go"):
                time.sleep(0.02)
            self.wfile.write(b"second\n")
            time.sleep(600)
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.wfile.write(json.dumps({"path": self.path, "headers": headers, "size": len(body)}).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    print(server.server_port, flush=True)
    server.serve_forever()
