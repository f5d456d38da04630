"""How often a model turns an everyday request into the right job."""
