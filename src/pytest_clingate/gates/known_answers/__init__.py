"""Named cases whose answer is known: they show that a rule fires, not how often it is right."""
