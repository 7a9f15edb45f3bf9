"""The methods of `PulseClient`, one job a file."""
