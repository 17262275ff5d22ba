"""From a history to the weights of the SVMs and of the ranker."""
