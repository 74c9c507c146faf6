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

# The field and the button sit at fixed shares of the page, so that the script knows where to click.
# The letters are huge so that they can be read in a terminal without graphics.
PAGE = """\
<!doctype html><meta charset="utf-8"><title>Boarding</title><link rel="icon" href="data:,">
<style>
body { margin: 0; background: #14304f; color: white; font: 29vh/1 sans-serif; text-align: center }
h1, input, button { position: fixed; left: 6vw; width: 88vw; margin: 0; font: inherit; border: 0 }
h1 { top: 1vh } input { top: 32vh; height: 32vh; padding: 0; text-align: center }
button { top: 67vh; height: 29vh; background: #f5a623 }
.done h1 { top: 8vh; font-size: 36vh } .done form { display: none } .done { background: #1b6e3c }
</style>
<h1>Name?</h1>
<form><input name="name" autocomplete="off"><button>Go</button></form>
<script>
const name = new URLSearchParams(location.search).get("name");
if (name) document.querySelector("h1").innerText = "Hello\\n" + name;
if (name) document.body.className = "done";
</script>
"""
