"""An ordinary site with 14-pixel text, for a sandbox to run: python3 shop.py PORT.

It also serves the files in its folder, and `/seen` says what it was sent.
"""

import json
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

SUPPLIERS = ["North Mill", "Harbour Foods", "Elm Street Press", "Quarry Lane Tools", "Blue Heron Linen"]
HEAD = """<!doctype html><meta charset=utf-8><title>{}</title><link rel=icon href=data:,>
<style>body {{ font: 14px sans-serif; margin: 0 24px }}
td, th {{ padding: 3px 14px; text-align: left }}</style>
<nav><a href=/>Invoices</a> <a href=/suppliers>Suppliers</a> <a href=/settings>Settings</a></nav>"""
LIST = """<h1>Invoices</h1><label>Filter <input id=filter></label>
<table><thead><tr><th>Number<th>Supplier<th>Due<th>Total<th>Status<tbody id=rows>{}</table>
<script>filter.oninput = () => {{
  for (const row of rows.rows)
    row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase())
}}</script>"""
INVOICE = """<h1>Invoice {number}</h1><p>{supplier}<p>Total <b>{total}</b>
<p><a href=/pdf/{number}>Download PDF</a>
<p><label>Receipt <input type=file id=receipt></label><p><button id=pay>Mark as paid</button><p id=state>Open
<script>pay.onclick = async () => {{
  if (!confirm("Pay {total}? This cannot be undone")) return;
  await fetch("/pay/{number}", {{method: "POST", body: receipt.files[0]}});
  state.textContent = "Paid, with thanks";
}}</script>"""
seen = []


def facts(number):
    total = "9338.35" if number == 204 else f"{number * 37 % 900 + 100}.{number % 90 + 10}"
    return {"number": number, "supplier": SUPPLIERS[number % 5], "total": total}


def row(number):
    link = f"<a href=/invoice/{number} target=_blank>Invoice {number}</a>"
    about = facts(number)
    return (
        f"<tr><td>{link}<td>{about['supplier']}<td>2031-03-{number % 28 + 1:02}<td>{about['total']}<td>Open"
    )


class Shop(SimpleHTTPRequestHandler):
    def do_GET(self):
        kind, _, number = self.path[1:].partition("/")
        if self.path == "/":
            self.answer(HEAD.format("Invoices") + LIST.format("".join(map(row, range(180, 240)))))
        elif kind == "invoice":
            self.answer(HEAD.format(f"Invoice {number}") + INVOICE.format(**facts(int(number))))
        elif kind == "pdf":
            self.answer(
                f"%PDF invoice {number}", {"content-disposition": f"attachment; filename={number}.pdf"}
            )
        elif kind == "seen":
            self.answer(json.dumps(seen))
        else:
            super().do_GET()

    def do_POST(self):
        seen.append([self.path, self.rfile.read(int(self.headers["content-length"] or 0)).decode()])
        self.answer("")

    def answer(self, text, headers=None):
        self.send_response(200)
        for name, value in (headers or {"content-type": "text/html; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop)
    print("listening", flush=True)
    server.serve_forever()
