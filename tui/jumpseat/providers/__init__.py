"""One provider for each kind of computer. Nothing outside this package asks which kind a computer is."""
