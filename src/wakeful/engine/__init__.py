"""The node and its services. The engine knows an agent only as a callable."""
