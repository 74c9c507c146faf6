"""Ordinary pages with 14-pixel text."""

import random

STYLE = """<!doctype html><meta charset=utf-8><style>
body { font: 14px/1.45 Arial, sans-serif; margin: 0; color: #222 }
header { background: #1f3a5f; color: white; padding: 10px 24px }
header a { color: #cfe3ff; margin-left: 24px }
main { padding: 8px 24px } h1 { font-size: 22px; margin: 8px 0 } h2 { font-size: 17px; margin: 12px 0 4px }
input, select, textarea, button { font: inherit; padding: 4px 8px } small { color: #999 }
.primary { background: #1a7f37; color: white; border: 0; padding: 6px 16px }
</style>"""
HEADER = """<header><b>North Mill</b><a href=#a>Orders</a><a href=#b>Invoices</a><a href=#c>Customers</a>
<span style="float:right">Signed in as ana</span></header>"""

_VOCABULARY = """the of a to and is in that it for as with on by this be are from or an which each when not
will file value returns default option process system argument directory otherwise specified environment
descriptor signal terminal buffer error status current following permission between request memory library"""
_WORDS = _VOCABULARY.split()
_NAMES = ["North Mill", "Harbour Freight", "Okafor & Sons", "Lindqvist AB", "Bluebell Bakery", "Tanaka Tools"]


def _prose(chance, words):
    parts = chance.choices(_WORDS, k=words)
    for at in range(7, words, 17):
        parts[at] = chance.choice(["<a href=#x>{}</a>", "<code>{}()</code>", "<b>{}</b>,"]).format(parts[at])
    return "The " + " ".join(parts) + "."


def form():
    fields = {"Company": "Harbour Freight", "Contact": "Ines Okafor", "Street": "14 Quay Road", "Town": ""}
    rows = "".join(
        f'<tr><td>{name}<td><input size=36 value="{value}" placeholder="Required">'
        "<td><small>As on the contract"
        for name, value in fields.items()
    )
    return f"""{STYLE}<title>Invoice 204</title>{HEADER}<main><h1>Invoice 204</h1>
<p>Check the details below, then settle the invoice. See the <a href=#terms>payment terms</a> if in doubt.
<table cellpadding=4>{rows}<tr><td>Currency<td><select><option>Euro<option>Yen</select>
<tr><td valign=top>Notes<td><textarea rows=3 cols=40>Deliver to the side gate</textarea></table>
<p><label><input type=checkbox checked> Send a receipt</label> <label><input type=radio> Monthly</label>
<p>Total <b>9,338.35</b><p><button id=pay class=primary
 onclick="window.paid = confirm('Pay 9338.35? This cannot be undone')"
>Mark as paid</button> <button>Discard</button></main>"""


def table():
    chance = random.Random(1)
    heads = [
        "Invoice",
        "Customer",
        "Description",
        "Issued",
        "Due",
        "Owner",
        "Status",
        "Net",
        "Total",
        "Action",
    ]
    rows = "".join(
        f"<tr><td>INV-{2000 + n}<td>{chance.choice(_NAMES)}<td>{' '.join(chance.choices(_WORDS, k=4))}"
        f"<td>2026-03-{n % 28 + 1:02}<td>2026-04-{n % 28 + 1:02}<td>{chance.choice(['ana', 'bo'])}@mill.test"
        f"<td>{chance.choice(['paid', 'overdue', ''])}<td class=n>{10 ** chance.uniform(1, 5):,.2f}"
        f"<td class=n>{10 ** chance.uniform(1, 5):,.2f}<td><a href=#{n}>open{n}</a>"
        for n in range(60)
    )
    titles = "".join(f"<th class={'n' if head in ('Net', 'Total') else 't'}>{head}" for head in heads)
    return f"""{STYLE}<title>Invoices</title><style>table {{ width: 100%; border-collapse: collapse }}
td, th {{ padding: 1px 6px; border-bottom: 1px solid #ddd; text-align: left }} .n {{ text-align: right }}
tr:nth-child(even) {{ background: #f3f5f8 }}</style>{HEADER}<main><h1>Invoices</h1>
<table><tr>{titles}{rows}</table>"""


def manual(side_bar=True):
    chance = random.Random(2)
    links = "".join(
        f"<div><a href=#{n}>{n}. {' '.join(chance.choices(_WORDS, k=2))}</a></div>" for n in range(40)
    )
    side = f'<nav style="flex:0 0 210px;background:#eef1f5;padding:12px;line-height:23px">{links}</nav>'
    sections = "".join(
        f"<h2>Section {n}</h2><p>{_prose(chance, 130)}<p>{_prose(chance, 90)}"
        f"<ul><li>{_prose(chance, 9)}<li>{_prose(chance, 12)}</ul>"
        '<pre style="background:#222;color:#9e9;padding:8px">if ready:\n    run(job, retries=3)</pre>'
        for n in range(1, 9)
    )
    body = f"{side if side_bar else ''}<main>{sections}</main>"
    return f'{STYLE}<title>Manual</title>{HEADER}<div style="display:flex">{body}</div>'


def chinese():
    chance = random.Random(3)
    words = ["发票", "客户", "付款", "订单", "系统", "文件", "设置", "确认", "ありがとう", "設定を", "한국어"]
    paragraphs = "".join(f"<p>{''.join(chance.choices(words, k=90))}。" for _ in range(12))
    body = f"<h1>发票管理</h1><button>确认付款</button>{paragraphs}"
    return f"{STYLE}<title>发票管理</title>{HEADER}<main>{body}</main>"


def sign_in():
    return f"""{STYLE}<title>Sign in</title><body style="background:#eef1f5">{HEADER}
<form style="width:320px;margin:90px auto;background:white;padding:24px"
 onsubmit="window.got = Object.fromEntries(new FormData(this));
  this.outerHTML = '<p>Welcome back'; return false">
<h1>Your account</h1><p><label>Email<br><input name=email size=32 placeholder="you@example.test"></label>
<p><label>Password<br><input name=password type=password size=32></label>
<p><label><input name=stay type=checkbox> Remember me</label> <a href=#lost style="float:right">Forgot it?</a>
<p><button class=primary>Continue</button></form>"""
