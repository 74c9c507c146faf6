"""The places where a process can run: this machine, an ssh host or a sandbox."""
