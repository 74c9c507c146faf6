"""The terminal interface. It draws a `Source`, and acts only through `Controls`."""
