"""Jobs, runs and the rules that move them: data and pure functions, with no I/O."""
