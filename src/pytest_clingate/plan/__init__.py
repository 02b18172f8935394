"""Plans: their schema, their model and their locks."""
