"""The Model Context Protocol. Importing this package does not load its SDK, which is slow."""
