"""The page's four views, and what they are built of. Only these modules draw anything."""
