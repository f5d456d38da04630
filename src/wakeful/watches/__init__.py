"""Looks at the sources that jobs watch. Each kind has a reader, which is loaded when it is used."""
