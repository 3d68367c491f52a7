"""One module for each page, with its template beside it.

A page is a function from a result to HTML. It needs no registration: its workflow imports and calls it.
"""
