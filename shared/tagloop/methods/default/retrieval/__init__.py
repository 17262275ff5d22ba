"""From a question's words to the few tags that are worth a closer look."""
