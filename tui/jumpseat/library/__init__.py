"""What `import jumpseat` offers: a client for agent loops, and a reader for recordings."""
