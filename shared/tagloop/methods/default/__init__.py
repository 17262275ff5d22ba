"""The default model: Naive Bayes counts, a linear SVM and a small ranker over both."""
