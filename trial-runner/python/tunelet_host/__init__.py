"""The Python host: standard library only, Python 3.8 and later.

A fresh process starts for most trials, so a module that only some trials need is imported where it is used, and
`typing` never is: each file sets its own `TYPE_CHECKING`, which type checkers take as true.
"""
