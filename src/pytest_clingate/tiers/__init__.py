"""The shipped assists. They plug into the engine exactly as a user's system does."""
