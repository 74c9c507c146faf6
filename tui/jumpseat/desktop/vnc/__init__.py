"""A desktop that a VNC server shows. Nothing that the server sends is trusted."""
