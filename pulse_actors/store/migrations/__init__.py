"""The step from the format of release 1.1 to that of 1.2, one topic a file."""
