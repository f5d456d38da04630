"""Short digests, by which a reader remembers what it has seen."""

from base64 import b64encode
from hashlib import blake2b


def mark(*values: object) -> str:
    return b64encode(blake2b(ascii(values).encode(), digest_size=9).digest()).decode()
