"""The search among more columns than rows, where the RSS of a larger model bounds nothing."""
