"""What every page shares. The address holds the whole view, and each panel is a function of it."""
