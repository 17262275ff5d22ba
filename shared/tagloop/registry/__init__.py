"""The model registry: how a site's model versions are stored, chosen and loaded."""
