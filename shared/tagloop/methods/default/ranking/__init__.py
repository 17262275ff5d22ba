"""From the candidates' signals to their probabilities, and to the chosen tags."""
