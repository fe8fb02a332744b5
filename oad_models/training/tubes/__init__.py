"""Training the deployed stream on a benchmark whose actors have boxes."""
