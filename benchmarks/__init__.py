"""Measurements of wakeful. None of this is installed with it."""
