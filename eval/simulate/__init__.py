"""How often each kind of gate passes a false claim, and how often a true one."""
