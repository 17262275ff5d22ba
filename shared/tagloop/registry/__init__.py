"""Model versions in the store: their format, their catalog, and loading them."""
