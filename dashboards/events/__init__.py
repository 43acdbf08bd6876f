"""The Events page: what is breaking, why it was called an event, and what other settings would find."""
