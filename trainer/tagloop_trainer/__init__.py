"""The trainer: count updates in, model versions out."""
