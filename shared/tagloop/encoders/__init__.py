"""Sentence encoders, which turn a text into a vector that stands for its meaning.

Only `loading` and `onnx_encoder` import the optional packages, and only when an encoder is loaded.
"""
