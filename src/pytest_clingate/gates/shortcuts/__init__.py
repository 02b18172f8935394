"""Gates on whether the system could lean, or does lean, on something other than the condition."""
