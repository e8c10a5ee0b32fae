"""What a group's people share of their noise, which every way of fitting takes as given."""
