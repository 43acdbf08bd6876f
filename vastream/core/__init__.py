"""What every other layer shares: records, settings, windows, errors and protocols."""
