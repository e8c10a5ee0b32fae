"""Three ways to run a filter for many parameter sets, each quickest for one size of state."""
