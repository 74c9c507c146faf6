"""The files that the scripted agent writes."""

PRICES = '''\
def total(prices, discount_percent=0):
    """The sum of the prices, less a discount."""
    subtotal = sum(prices)
    return round(subtotal * discount_percent / 100, 2)
'''

TEST_PRICES = """\
from prices import total

for prices, discount, expected in [([], 0, 0), ([40, 60], 50, 50), ([20, 5], 20, 20)]:
    got = total(prices, discount)
    mark = "\\033[32mPASS" if got == expected else "\\033[1;31mFAIL"
    print(f"{mark}\\033[0m total({prices}, {discount}) = {got}, expected {expected}")
"""

SERVE = """\
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    def log_request(self, code="", size=""):
        print(f"\\033[32m{code:d}\\033[0m {self.command} {self.path}")


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"Serving on port \\033[1;36m{server.server_port}\\033[0m until ctrl+c")
try:
    server.serve_forever()
except KeyboardInterrupt:
    print(" Stopped.")
"""

PAGE = """\
<!doctype html><meta charset="utf-8"><title>Invoice 204</title><link rel="icon" href="data:,">
<style>
body { margin: 0; font: 14px/1.5 sans-serif; color: #1f2933; background: #f5f7fa }
nav { padding: 12px 32px; background: #14304f } nav a { margin-right: 24px; color: white }
main { width: 640px; margin: 24px 32px; padding: 8px 24px 24px; background: white }
table { width: 100%; border-collapse: collapse } td, th { padding: 6px 0; text-align: left }
input, button { padding: 6px 12px; font: inherit } button { border: 0; color: white; background: #1b6e3c }
</style>
<nav><a href="#">Invoices</a><a href="#">Suppliers</a><a href="#">Reports</a></nav>
<main><h1>Invoice 204</h1><p>North Mill, due on 9 March. Status: <b id="state">open</b>
<table><tr><th>Item<th>Quantity<th>Amount
<tr><td>Bread flour, 25 kg<td>240<td>7,188.00<tr><td>Rye flour, 25 kg<td>55<td>1,977.25
<tr><td>Delivery<td>1<td>173.10<tr><th>Total<td><th>9,338.35</table>
<p><label>Reference <input id="reference" autocomplete="off"></label> <button id="pay">Mark as paid</button>
</main>
<script>
pay.onclick = async () => {
  if (!confirm("Pay 9,338.35? This cannot be undone")) return;
  await fetch("?paid=" + reference.value);
  state.textContent = "paid, with thanks";
};
</script>
"""
