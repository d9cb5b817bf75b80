"""Keeps forked workers from one comparison for the next, where a new fork would answer the same.

Forking a test's process costs more than a small comparison does. But a worker that was forked earlier has an older
copy of everything, so it may only run a side that is *self-contained*: all that the side can read is listed by
`description`, or watched by `standard`, and is the same in that worker as it is here now.

`standard` does not see a patch to the private tables of the modules that it trusts, or to other modules that they call.
"""
