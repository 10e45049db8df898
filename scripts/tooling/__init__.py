"""What the launcher and the scripts share. It needs only the standard library."""
