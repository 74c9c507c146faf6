"""A desktop's text as real characters over its picture.

`letters`, `blocks`, `columns` and `rows` lay the text out on a `Sheet`, which may be larger than the pane.
`painter` draws a `Window` onto that, and `reader` holds where the person has moved it.
"""
