"""What a live view and a replay share: computers, their shells and desktops, and the calls."""
