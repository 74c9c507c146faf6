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

# The field and the button sit at fixed shares of the page, so that the script knows where to click.
PAGE = """\
<!doctype html><meta charset="utf-8"><title>Boarding</title>
<style>
body { margin: 0; background: #14304f; color: white; font: bold 9vh sans-serif; text-align: center }
h1, input, button { position: fixed; left: 15vw; width: 70vw; margin: 0; font: inherit; border: 0 }
h1 { top: 6vh } input { top: 28vh; height: 28vh; text-align: center }
button { top: 64vh; height: 28vh; background: #f5a623 }
</style>
<h1>Who flies today?</h1>
<form><input name="name" autocomplete="off"><button>Board</button></form>
<script>
const name = new URLSearchParams(location.search).get("name");
if (name) document.querySelector("h1").textContent = "Welcome, " + name;
if (name) document.body.style.background = "#1b6e3c";
</script>
"""
