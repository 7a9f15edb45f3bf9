"""Layer 2: one model for each cluster. numpy scores it; torch trains it, in a child process."""
