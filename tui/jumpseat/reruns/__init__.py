"""Makes a recording's agent calls again, through the pipeline."""
