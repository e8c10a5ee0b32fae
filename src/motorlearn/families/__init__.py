"""What each part of a learner adds to prediction, in a family of combinations."""
