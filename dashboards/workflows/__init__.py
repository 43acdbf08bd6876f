"""The Workflows page: launch, follow and decide runs, and read the history of versions."""
