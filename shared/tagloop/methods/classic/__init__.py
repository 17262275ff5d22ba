"""The classic methods: each scores tags its own way, and all share the rest."""
