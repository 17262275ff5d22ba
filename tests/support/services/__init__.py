"""A real Gitea and mocks of GitHub and Discourse, all of which tests drive in the same way."""
