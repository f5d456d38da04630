"""Phrases in English and Chinese. A grammar fills in a `Reading`, which is then resolved."""
