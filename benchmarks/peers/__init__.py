"""wakeful and its peers on the same work in one run: `uv run python -m benchmarks.peers`."""
