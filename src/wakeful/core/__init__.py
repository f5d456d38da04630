"""Jobs, runs and the rules that move them: data and pure functions, with no I/O.

The types that every run passes through form no cycles, so `gc=False` spares the collector them.
"""
