"""The worker: questions in, predictions and count updates out."""
