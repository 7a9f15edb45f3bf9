"""`[notify]`: what the person is told."""
