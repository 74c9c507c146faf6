"""The call log, and what one call did."""
