"""What crosses between the daemon, its clients and the journal."""
