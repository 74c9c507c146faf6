"""Live shells: their processes, screens and transcripts."""
