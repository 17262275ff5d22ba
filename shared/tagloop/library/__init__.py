"""The parts of `Tagger`: its input, its model, its file and its results."""
